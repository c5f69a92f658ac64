/* What the models of C library functions share. Imports of NAME are redirected to MODEL(NAME);
 * imports/libc.txt lists them. In the search they are checked like the code under test. */
#ifndef EVOCOV_MODELS_H
#define EVOCOV_MODELS_H

#define _XOPEN_SOURCE 700

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "evocov_environment.h"
#include "evocov_fake_libc.h"

#define MODEL(name) evocov_libc_##name
#define ALIAS(name, same) extern __typeof__(MODEL(same)) MODEL(name) __attribute__((alias("evocov_libc_" #same)))

/* Defines the rest of a variadic function whose last named parameter is `format`. */
#define FORWARD(call) \
    { \
        va_list arguments; \
        int result; \
        va_start(arguments, format); \
        result = call; \
        va_end(arguments); \
        return result; \
    }

void *MODEL(realloc)(void *, size_t);
/* The largest size if the product overflows. */
size_t evocov_product(size_t, size_t);
/* Copies as much of a string as fits, and gives the rest. */
const char *evocov_note_text(char *to, size_t size, const char *text);
/* Adds a string to a digest, unless it is empty. */
void evocov_note_rest(unsigned *digest, const char *text);

/* The back end. */

/* Ends the run: the code under test broke a rule of the C library, with this pointer. */
__attribute__((__noreturn__)) void evocov_misuse(const void *, const char *what);
/* The search drops an input whose file is shorter than its size says. */
void evocov_require_input(const char *contents, size_t size);
/* Like vsscanf on `size` bytes, which are at least one; also says how many it used. */
int evocov_scan(const char *text, size_t size, size_t *used, const char *format, va_list);

/* How both back ends scan, with the real library. */
static __inline__ int evocov_real_scan(const char *text, size_t size, size_t *used, const char *format, va_list arguments)
{
    FILE *stream = fmemopen((void *)text, size, "r");
    int result = vfscanf(stream, format, arguments);

    *used = (size_t)ftell(stream);
    fclose(stream);
    return result;
}

#endif
