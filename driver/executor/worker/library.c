/* Checked versions of the other pure library functions. Library data is copied into the worker's
 * own memory, so that the code under test never holds an address that differs between runs. */
#define _GNU_SOURCE
#include "pointers.h"
#include "worker.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* On a line of its own, since undoing a write restores the whole line. */
__attribute__((aligned(LINE))) int evocov_errno;

/* The real one is 0 unless a library function, such as sqrt, has set it since. */
int *evocov_checked___errno_location(void)
{
    if (errno != 0) {
        check_range(&evocov_errno, sizeof evocov_errno, true);
        evocov_errno = errno;
        errno = 0;
    }
    return &evocov_errno;
}

#define CONVERSION(name, real, type, BASE_PARAMETER, BASE_ARGUMENT) \
    type evocov_checked_##name(const char *text, char **end BASE_PARAMETER) \
    { \
        checked_length(text, SIZE_MAX); \
        check_range(end, end != NULL ? sizeof *end : 0, true); \
        return real(text, end BASE_ARGUMENT); \
    }
#define COMMA ,
#define TO_INTEGER(name, real, type) CONVERSION(name, real, type, COMMA int base, COMMA base)
#define TO_REAL(name, type) CONVERSION(name, name, type, , )

TO_INTEGER(strtol, strtol, long)
TO_INTEGER(strtoul, strtoul, unsigned long)
TO_INTEGER(strtoll, strtoll, long long)
TO_INTEGER(strtoull, strtoull, unsigned long long)
TO_INTEGER(strtoimax, strtoimax, intmax_t)
TO_INTEGER(strtoumax, strtoumax, uintmax_t)
TO_INTEGER(__isoc23_strtol, strtol, long)
TO_INTEGER(__isoc23_strtoul, strtoul, unsigned long)
TO_INTEGER(__isoc23_strtoll, strtoll, long long)
TO_INTEGER(__isoc23_strtoull, strtoull, unsigned long long)
TO_REAL(strtof, float)
TO_REAL(strtod, double)
TO_REAL(strtold, long double)

int evocov_checked_atoi(const char *text) { return (int)evocov_checked_strtol(text, NULL, 10); }
long evocov_checked_atol(const char *text) { return evocov_checked_strtol(text, NULL, 10); }
long long evocov_checked_atoll(const char *text) { return evocov_checked_strtoll(text, NULL, 10); }
double evocov_checked_atof(const char *text) { return evocov_checked_strtod(text, NULL); }

#define SPLITTER(name, type, part_type) \
    type evocov_checked_##name(type value, part_type *part) \
    { \
        check_range(part, sizeof *part, true); \
        return name(value, part); \
    }
SPLITTER(frexpf, float, int)
SPLITTER(frexp, double, int)
SPLITTER(frexpl, long double, int)
SPLITTER(modff, float, float)
SPLITTER(modf, double, double)
SPLITTER(modfl, long double, long double)

#define SINCOS(name, type) \
    void evocov_checked_##name(type angle, type *sine, type *cosine) \
    { \
        check_range(sine, sizeof *sine, true); \
        check_range(cosine, sizeof *cosine, true); \
        name(angle, sine, cosine); \
    }
SINCOS(sincosf, float)
SINCOS(sincos, double)

/* Only the comparison function touches the elements. */
void *evocov_checked_bsearch(const void *key, const void *base, size_t count, size_t size,
                             int (*compare)(const void *, const void *))
{
    return bsearch(key, base, count, size, compare);
}

/* This replaces the library's own, for the C++ library too. That one keeps a pointer into the heap
 * in the thread's control block, which resetting the worker does not restore. */
char *strerror(int number)
{
    static char unknown[32];

    return strerror_r(number, unknown, sizeof unknown);
}

char *evocov_checked_strerror(int number)
{
    static char text[128];

    will_write((uintptr_t)text, sizeof text);
    return strncpy(text, strerror(number), sizeof text - 1);
}

/* For other numbers the real one too would keep a pointer in the thread's control block. */
char *evocov_checked_strsignal(int number)
{
    static char text[32];
    bool is_real_time = number >= SIGRTMIN && number <= SIGRTMAX;

    if (number > 0 && number < 32)
        return reachable_text(strsignal(number));
    will_write((uintptr_t)text, sizeof text);
    snprintf(text, sizeof text, "%s signal %d", is_real_time ? "Real-time" : "Unknown", is_real_time ? number - SIGRTMIN : number);
    return text;
}

struct lconv *evocov_checked_localeconv(void)
{
    static struct lconv c_locale = {
        ".", "", "", "", "", "", "", "", "", "", CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX,
        CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX, CHAR_MAX,
    };
    return &c_locale;
}

/* ctype.h's macros index these tables from -128 to 255. The margins make other indexes fail. */
#define TABLE_MARGIN 16384
#define TABLE(name, type) \
    static struct { char before[TABLE_MARGIN]; type entries[384]; char after[TABLE_MARGIN]; } \
        __attribute__((aligned(LINE))) name##_table; \
    const type **evocov_checked_##name(void) \
    { \
        static const type *zero = name##_table.entries + 128; \
        return &zero; \
    }
TABLE(__ctype_b_loc, unsigned short)
TABLE(__ctype_tolower_loc, int32_t)
TABLE(__ctype_toupper_loc, int32_t)

#define FILL_TABLE(name) \
    memcpy(name##_table.entries, *name() - 128, sizeof name##_table.entries); \
    poison((uintptr_t)&name##_table, (uintptr_t)name##_table.entries, POISON_REDZONE); \
    poison((uintptr_t)name##_table.after, (uintptr_t)(&name##_table + 1), POISON_REDZONE)

__attribute__((constructor(101))) static void fill_tables(void)
{
    FILL_TABLE(__ctype_b_loc);
    FILL_TABLE(__ctype_tolower_loc);
    FILL_TABLE(__ctype_toupper_loc);
}

#define CLASSIFIER(name) \
    int evocov_checked_##name(int character) \
    { \
        if (character < -128 || character > 255) \
            fault(STATUS_UNDEFINED, #name " is given a value that is no character", 0); \
        return name(character); \
    }
CLASSIFIER(isalnum)
CLASSIFIER(isalpha)
CLASSIFIER(isblank)
CLASSIFIER(iscntrl)
CLASSIFIER(isdigit)
CLASSIFIER(isgraph)
CLASSIFIER(islower)
CLASSIFIER(isprint)
CLASSIFIER(ispunct)
CLASSIFIER(isspace)
CLASSIFIER(isupper)
CLASSIFIER(isxdigit)
