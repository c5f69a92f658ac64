/* Lets libFuzzer run where no file can be written. Link with -Wl,--wrap=fopen.
 * Prints each input that joins the corpus as a line of hex, and at last "executions N". */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "harness.h"

static volatile sig_atomic_t time_is_up;
static unsigned long long executions;

static ssize_t print_hex(void *cookie, const char *bytes, size_t size)
{
    (void)cookie;
    for (size_t i = 0; i < size; i++)
        printf("%02x", (unsigned char)bytes[i]);
    return (ssize_t)size;
}

static int end_line(void *cookie)
{
    (void)cookie;
    return putchar('\n') == EOF ? EOF : 0;
}

FILE *__real_fopen(const char *path, const char *mode);

FILE *__wrap_fopen(const char *path, const char *mode)
{
    cookie_io_functions_t to_stdout = { .write = print_hex, .close = end_line };
    return mode[0] == 'w' ? fopencookie(NULL, mode, to_stdout) : __real_fopen(path, mode);
}

static void on_timer(int number)
{
    struct timespec used;
    (void)number;
    time_is_up = clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) != 0 || used.tv_sec >= CPU_SECONDS;
}

/* -max_total_time counts wall time, which depends on the machine's load. The timer only
 * prompts a look at the clock, because on a busy machine it runs ahead of it. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    struct itimerval timer = { .it_interval = { .tv_usec = 20000 }, .it_value = { .tv_usec = 20000 } };
    (void)argc;
    (void)argv;
    if (signal(SIGPROF, on_timer) == SIG_ERR || setitimer(ITIMER_PROF, &timer, NULL) != 0) {
        perror("cannot set the timer");
        _exit(1);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static _Alignas(max_align_t) uint8_t input[LARGEST_INPUT];
    if (time_is_up) {
        printf("executions %llu\n", executions);
        _exit(fflush(stdout) != 0);
    }
    if (size > input_size)
        size = input_size;
    memcpy(input, bytes, size);
    memset(input + size, 0, input_size - size);
    run_input(input);
    executions++;
    return 0;
}
