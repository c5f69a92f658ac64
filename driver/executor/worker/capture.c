/* Preloaded into every process of a captured command. It swaps a program of the project for its
 * instrumented replica, and holds that still at calls while evocov reads its memory. */
#define _GNU_SOURCE
#include "probes.h"
#include "protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The sandbox passes on only the standard descriptors, so the socket arrives as stderr. */
#define SOCKET 251
/* Every call of a function is shown up to twice this number, and then so many for each doubling. */
#define CALLS_SHOWN 32
#define COUNTERS (1 << 20)

static void ask(struct capture_request *request, volatile struct capture_answer *answer)
{
    int error = errno;

    answer->is_given = answer->program[0] = 0;
    request->process = (uint64_t)getpid();
    request->answer = (uintptr_t)answer;
    if (write(SOCKET, request, sizeof *request) == sizeof *request) {
        while (!answer->is_given)
            nanosleep(&(struct timespec){ .tv_nsec = 20000 }, NULL);
    }
    errno = error;
}

__attribute__((constructor)) static void start(int count, char **words, char **environment)
{
    struct capture_request request = { .goal = CAPTURE_STARTED };
    struct capture_answer answer;
    struct stat file;

    (void)count;
    if (fcntl(SOCKET, F_GETFD) < 0 && fstat(STDERR_FILENO, &file) == 0 && S_ISSOCK(file.st_mode)) {
        dup2(STDERR_FILENO, SOCKET);
        dup2(STDOUT_FILENO, STDERR_FILENO);
    }
    ask(&request, &answer);
    if (answer.program[0] != 0)
        execve(answer.program, words, environment);
}

int __evocov_enter(unsigned goal)
{
    static uint64_t counters[COUNTERS];
    uint64_t calls = __atomic_add_fetch(&counters[goal % COUNTERS], 1, __ATOMIC_RELAXED);

    return calls >> __builtin_ctzll(calls) < 2 * CALLS_SHOWN;
}

void __evocov_called(unsigned goal, unsigned count, ...)
{
    struct capture_request request = { .goal = goal, .count = count };
    struct capture_answer answer;
    va_list arguments;

    va_start(arguments, count);
    for (unsigned i = 0; i < count && i < CAPTURED_ARGUMENTS; i++)
        request.arguments[i] = va_arg(arguments, unsigned long long);
    va_end(arguments);
    ask(&request, &answer);
}

/* The sandbox lets no file be written. So that a program still gets on, it writes to a copy in memory. */
int openat(int folder, const char *path, int flags, ...)
{
    char bytes[4096];
    ssize_t size;
    int original, copy;

    if (!(flags & (O_ACCMODE | O_CREAT | O_TRUNC)))
        return (int)syscall(SYS_openat, folder, path, flags);
    original = flags & O_TRUNC ? -1 : (int)syscall(SYS_openat, folder, path, O_RDONLY);
    if (original < 0 && errno == ENOENT && !(flags & (O_CREAT | O_TRUNC)))
        return -1;
    copy = memfd_create("discarded", 0);
    if (original >= 0) {
        while ((size = read(original, bytes, sizeof bytes)) > 0 && write(copy, bytes, (size_t)size) == size)
            continue;
        close(original);
        lseek(copy, 0, flags & O_APPEND ? SEEK_END : SEEK_SET);
    }
    return copy;
}

int open(const char *path, int flags, ...)
{
    return openat(AT_FDCWD, path, flags);
}

FILE *fopen(const char *path, const char *mode)
{
    int creation = *mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT | O_APPEND : 0;
    int descriptor = open(path, creation | (strpbrk(mode, "wa+") != NULL ? O_RDWR : O_RDONLY));

    return descriptor < 0 ? NULL : fdopen(descriptor, mode);
}

FILE *tmpfile(void)
{
    return fopen("", "w+");
}

/* Test runners and daemons close all descriptors that they do not know. */
int close(int descriptor)
{
    return descriptor == SOCKET ? 0 : (int)syscall(SYS_close, descriptor);
}

int open64(const char *, int, ...) __attribute__((alias("open")));
int openat64(int, const char *, int, ...) __attribute__((alias("openat")));
FILE *fopen64(const char *, const char *) __attribute__((alias("fopen")));
