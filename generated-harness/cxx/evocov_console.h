/* Connects the standard streams of C++ to those of the modelled C library. */
#ifndef EVOCOV_CONSOLE_H
#define EVOCOV_CONSOLE_H

#include <iostream>

extern "C" {
extern void *evocov_libc_stdin, *evocov_libc_stdout, *evocov_libc_stderr;
int evocov_libc_fgetc(void *), evocov_libc_ungetc(int, void *), evocov_libc_fputc(int, void *);
std::size_t evocov_libc_fwrite(const void *, std::size_t, std::size_t, void *);
}

namespace evocov {

/* It holds nothing back, so that it can be mixed with `printf` and `getchar`. */
class Console : public std::streambuf {
public:
    explicit Console(void *file) : file_(file) {}

private:
    int underflow() override
    {
        const int next = evocov_libc_fgetc(file_);

        return next != traits_type::eof() ? evocov_libc_ungetc(next, file_) : next;
    }
    int uflow() override { return last_ = evocov_libc_fgetc(file_); }
    int pbackfail(int given) override { return evocov_libc_ungetc(given != traits_type::eof() ? given : last_, file_); }
    int overflow(int given) override { return given != traits_type::eof() ? evocov_libc_fputc(given, file_) : 0; }
    std::streamsize xsputn(const char *text, std::streamsize size) override
    {
        return static_cast<std::streamsize>(evocov_libc_fwrite(text, 1, static_cast<std::size_t>(size), file_));
    }

    void *file_;
    int last_ = traits_type::eof();
};

/* The buffers are never destroyed, since the library flushes its streams last of all. */
inline void connect_console()
{
    static union Lasting {
        explicit Lasting(void *file) : console(file) {}
        ~Lasting() {}
        Console console;
    } input(evocov_libc_stdin), output(evocov_libc_stdout), errors(evocov_libc_stderr);

    std::cin.rdbuf(&input.console);
    std::cout.rdbuf(&output.console);
    std::cerr.rdbuf(&errors.console);
    std::clog.rdbuf(&errors.console);
}

}

#endif
