/* What the parts of the differential test share. */
#ifndef COMPARE_H
#define COMPARE_H

#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <stdlib.h>

/* Declares the model of a function or variable, with the type of the real one. */
#define DECLARE(name) extern __typeof__(name) fake_##name __asm__("evocov_libc_" #name)

/* A number below the bound. */
unsigned below(unsigned bound);
#define ONE_OF(...) ((const char *[]){ __VA_ARGS__ })[below(COUNT(((const char *[]){ __VA_ARGS__ })))]
/* A text of up to `longest` of these letters, which lasts for some more calls. */
char *text_of(const char *letters, unsigned longest);

/* Adds to the story that is told if a difference is found. */
void note(const char *format, ...);
void expect_same(long long real, long long fake, const char *what, int line);
void expect_same_bytes(const void *real, const void *fake, size_t size, const char *what, int line);
void expect_same_text(const char *real, const char *fake, const char *what, int line);
/* For long texts: only what follows the lines that agree is told. */
void expect_same_lines(const char *real, const char *fake, const char *what, int line);

#define SAME(real, fake) expect_same((long long)(real), (long long)(fake), #real, __LINE__)
#define SAME_BYTES(real, fake, size) expect_same_bytes(real, fake, size, #real, __LINE__)
#define SAME_TEXT(real, fake) expect_same_text(real, fake, #real, __LINE__)
#define SAME_LINES(real, fake) expect_same_lines(real, fake, #real, __LINE__)

/* Makes both calls, and gives their result. If that is negative, errno must be the same too. */
#define BOTH(real, fake) \
    ({ \
        long long real_result = (errno = 0, (long long)(real)); \
        int real_error = errno; \
        long long fake_result = (errno = 0, (long long)(fake)); \
        int fake_error = errno; \
        note("%s = %lld\n", #real, real_result); \
        expect_same(real_result, fake_result, #real, __LINE__); \
        if (real_result < 0) \
            expect_same(real_error, fake_error, "errno", __LINE__); \
        real_result; \
    })
#define CALL(name, ...) BOTH(name(__VA_ARGS__), fake_##name(__VA_ARGS__))

/* Each is run in a fresh process for each seed. */
void compare_files(void);
void compare_streams(void);
void compare_memory_streams(void);
void compare_options(void);
void compare_dates(void);
void compare_text(void);
void compare_encodings(void);
void compare_regular_expressions(void);
void compare_containers(void);
void compare_locks(void);
void compare_process(void);
void compare_arguments(void);
void compare_hierarchies(void);
void compare_words(void);
void compare_numbers(void);
void compare_vectors(void);
void compare_addresses(void);
void compare_records(void);
void compare_cookies(void);
void compare_gnu_expressions(void);

#endif
