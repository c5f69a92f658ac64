/* What a worker for C++ needs that only C++ can say. */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cxxabi.h>
#include <exception>
#include <new>
#include <typeinfo>

#include "evocov_console.h"

/* From GCC 13 on, <iostream> leaves this to the library, but clang may have newer headers than the library that is linked. */
__attribute__((init_priority(101))) static std::ios_base::Init standard_streams;

template <class Stream> struct Snapshot {
    explicit Snapshot(Stream &stream) : place(&stream) { std::memcpy(bytes, place, sizeof bytes); }
    void restore() { std::memcpy(place, bytes, sizeof bytes); }

    void *place;
    char bytes[sizeof(Stream)];
};

extern "C" {

void *evocov_allocate_object(std::size_t);
void *evocov_room(std::size_t, std::size_t);
void evocov_release_object(void *);
void __asan_handle_no_return(void);
[[noreturn]] void evocov_library_fails(const char *, int always_aborts);

/* The name of the trap that stands for the exception being handled. */
static const char *describe(const char *message)
{
    static char words[512];
    char *type = abi::__cxa_demangle(abi::__cxa_current_exception_type()->name(), nullptr, nullptr, nullptr);
    bool is_printable = message != nullptr && std::strlen(message) < 256;

    for (const char *at = message; is_printable && *at != '\0'; at++)
        is_printable = *at >= ' ' && *at <= '~';
    std::snprintf(words, sizeof words, is_printable ? "throw %s: %s" : "throw %s", type != nullptr ? type : "?", message);
    std::free(type);
    return words;
}

/* Null, unless the body throws. */
const char *evocov_catch(void (*body)(void *), void *argument)
{
    try {
        body(argument);
    } catch (const std::exception &error) {
        return describe(error.what());
    } catch (...) {
        return describe(nullptr);
    }
    return nullptr;
}

void evocov_prepare_library(void)
{
    evocov::connect_console();
    std::set_terminate([] { evocov_library_fails("std::terminate is called", true); });
}

/* A run may have left flags in the standard streams, or been ended while it handled an exception: that is a list and a count. */
void evocov_reset_library(void)
{
    static Snapshot<std::istream> input(std::cin);
    static Snapshot<std::ostream> output(std::cout), errors(std::cerr), log(std::clog);

    input.restore(), output.restore(), errors.restore(), log.restore();
    std::memset(abi::__cxa_get_globals(), 0, sizeof(void *) + sizeof(unsigned));
}

/* The code under test fills an exception, so it must be on the heap that is checked. The library's own header comes before it. */
static const std::size_t header_room = 256;

void *__cxa_allocate_exception(std::size_t size) noexcept
{
    char *start = static_cast<char *>(evocov_room(header_room + size, 16));

    /* The frames that an exception leaves would keep their red zones, unless instrumented code throws it. */
    __asan_handle_no_return();
    if (start == nullptr)
        std::terminate();
    return static_cast<char *>(std::memset(start, 0, header_room)) + header_room;
}

void __cxa_free_exception(void *exception) noexcept
{
    evocov_release_object(static_cast<char *>(exception) - header_room);
}

void __cxa_pure_virtual()
{
    evocov_library_fails("a pure virtual function is called", true);
}

}

namespace std {

void __glibcxx_assert_fail(const char *, int, const char *, const char *) noexcept
{
    evocov_library_fails("breaks a precondition of the standard library", false);
}

}

void *operator new(std::size_t size)
{
    void *start = evocov_allocate_object(size);

    return start != nullptr ? start : throw std::bad_alloc();
}

void *operator new[](std::size_t size) { return operator new(size); }
void *operator new(std::size_t size, const std::nothrow_t &) noexcept { return evocov_allocate_object(size); }
void *operator new[](std::size_t size, const std::nothrow_t &) noexcept { return evocov_allocate_object(size); }
void operator delete(void *start) noexcept { evocov_release_object(start); }
void operator delete[](void *start) noexcept { evocov_release_object(start); }
void operator delete(void *start, std::size_t) noexcept { evocov_release_object(start); }
void operator delete[](void *start, std::size_t) noexcept { evocov_release_object(start); }
