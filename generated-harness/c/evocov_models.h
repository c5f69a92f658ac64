/* What the models of C library functions share. Imports of NAME are redirected to MODEL(NAME);
 * imports/libc.txt lists them. In the search they are checked like the code under test. */
#ifndef EVOCOV_MODELS_H
#define EVOCOV_MODELS_H

#define _XOPEN_SOURCE 700

#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "evocov_environment.h"
#include "evocov_fake_libc.h"

#define MODEL(name) evocov_libc_##name
#define ALIAS(name, same) extern __typeof__(MODEL(same)) MODEL(name) __attribute__((alias("evocov_libc_" #same)))

/* The names that the headers of glibc give a function of the scanf family. */
#define BY_STANDARD(name) \
    ALIAS(__isoc99_##name, name); \
    ALIAS(__isoc23_##name, name)

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SMALLER(first, second) ((first) < (second) ? (first) : (second))

/* Defines the rest of a variadic function, given its last named parameter. */
#define FORWARD_AFTER(last, call) \
    { \
        va_list arguments; \
        int result; \
        va_start(arguments, last); \
        result = call; \
        va_end(arguments); \
        return result; \
    }
#define FORWARD(call) FORWARD_AFTER(format, call)

void *MODEL(realloc)(void *, size_t);
void MODEL(free)(void *);
void MODEL(qsort)(void *, size_t, size_t, int (*)(const void *, const void *));
__attribute__((__noreturn__)) void MODEL(exit)(int);
char *MODEL(getenv)(const char *);
/* Other files of models set these, if they are linked and used. The last gives 0 if the code has not set the name. */
extern void (*evocov_before_exit)(int status), (*evocov_flush_at_exit)(void);
extern int (*evocov_find_setting)(const char *name, char **value);

/* In milliseconds. */
extern unsigned long long evocov_time_slept;

/* Sets errno, and gives -1. */
int evocov_fail(int error);
/* The largest size if the product overflows. */
size_t evocov_product(size_t, size_t);
/* Copies as much of a string as fits, and gives the rest. */
const char *evocov_note_text(char *to, size_t size, const char *text);
/* Adds a string to a digest, unless it is empty. */
void evocov_note_rest(unsigned *digest, const char *text);
/* Tells the search that the code would have liked to find this text. */
void evocov_suggest(const char *text, const char *wanted);
/* Adds a line of up to three words to `fake_libc.changes`, and gives 0. */
int evocov_note_change(const char *call, const char *first, const char *second);

/* The back end. */

/* Zeroed memory for the models' own state. It is no allocation of the code's, and lasts until the run ends. */
void *evocov_model_memory(size_t size, size_t alignment);
/* Tells the search what a call of the real library costs. */
void evocov_spend_steps(size_t count);
/* Like vsscanf, for a format that allocates nothing. */
int evocov_scan_string(const char *text, const char *format, va_list);
/* Ends the run: the code under test broke a rule of the C library, with this pointer. */
__attribute__((__noreturn__)) void evocov_misuse(const void *, const char *what);
/* The search drops an input whose file is shorter than its size says. */
void evocov_require_input(const char *contents, size_t size);
/* Like vsscanf on `size` bytes, which are at least one; also says how many it used, and one more if it met the end. */
int evocov_scan(const char *text, size_t size, size_t *used, const char *format, va_list);

#include "evocov_scanning.h"

#endif
