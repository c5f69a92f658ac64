/* Runs the inputs on stdin, a line of hex each, and writes the harness's .gcda file to stdout,
 * because no file can be opened for writing. With an argument, prints the size of an input. */
#include <stdio.h>
#include <stdlib.h>

#include <gcov.h>

#include "harness.h"

/* The harness is the only object that is compiled with -fprofile-info-section=counters. */
extern const struct gcov_info *const __start_counters[];

static void ignore_name(const char *name, void *unused)
{
    (void)name;
    (void)unused;
}

static void print(const void *bytes, unsigned size, void *unused)
{
    (void)unused;
    fwrite(bytes, 1, size, stdout);
}

static void *allocate(unsigned size, void *unused)
{
    (void)unused;
    return malloc(size);
}

int main(int argc, char **argv)
{
    char line[2 * LARGEST_INPUT + 2];
    (void)argv;
    if (argc > 1)
        return printf("%zu\n", input_size) < 0;
    while (fgets(line, sizeof line, stdin) != NULL) {
        _Alignas(max_align_t) unsigned char input[LARGEST_INPUT] = { 0 };
        size_t size = 0;
        while (size < input_size && sscanf(line + 2 * size, "%2hhx", &input[size]) == 1)
            size++;
        run_input(input);
    }
    __gcov_info_to_gcda(__start_counters[0], ignore_name, print, allocate, NULL);
    return fflush(stdout) != 0 || ferror(stdout);
}
