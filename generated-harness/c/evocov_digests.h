/* Assertions of what is too long to spell out. A digest is a hash of values, not of their bytes, so
 * it is the same on every target. Like evocov_environment.h, this header names no parameter. */
#ifndef EVOCOV_DIGESTS_H
#define EVOCOV_DIGESTS_H

/* Each of these adds a value to the digest, which the next assertion of it compares and then clears. */
#define DIGEST_INTEGER(value) evocov_digest_integer((__INT64_TYPE__)(value))
#define DIGEST_FLOAT(value) evocov_digest_float((float)(value))
#define DIGEST_DOUBLE(value) evocov_digest_double((double)(value))
#define DIGEST_STRING(text) evocov_digest_text((const char *)(text))
/* Which element of an array a pointer points into, or that it is null. */
#define DIGEST_POSITION(pointer, array) evocov_digest_position(pointer, &(array)[0], sizeof((array)[0]))
/* Runs a statement for each index from `first` to `last`. */
#define EACH_INDEX(index, first, last, ...) \
    do { \
        long index; \
        for (index = first; index <= last; index++) \
            __VA_ARGS__; \
    } while (0)

#define TEST_ASSERT_DIGEST(expected) evocov_assert_digest(expected, 0, __LINE__)
/* For floating-point values of code that calls sin, pow or the like. */
#define TEST_ASSERT_LIBM_DIGEST(expected) evocov_assert_digest(expected, 1, __LINE__)

/* From here on, what the log leaves out of a stub's calls goes into a digest for each argument. */
#define DIGEST_CALLS(name) evocov_digest_calls(name)
/* Given such as "send(5D0A11C3, ?)", where ? is any digest. */
#define TEST_ASSERT_CALLS_DIGEST(expected) evocov_assert_calls_digest(expected, __LINE__)

/* The node that lies so many links along a list, or null if the list ends before it. */
#define FOLLOW_LINKS(start, link, count) \
    (__extension__({ \
        __typeof__(&*(start)) evocov_node = (start); \
        long evocov_left = (count); \
        while (evocov_left-- > 0 && evocov_node) \
            evocov_node = evocov_node->link; \
        evocov_node; \
    }))

void evocov_digest_integer(__INT64_TYPE__);
void evocov_digest_float(float);
void evocov_digest_double(double);
void evocov_digest_text(const char *);
void evocov_digest_position(const volatile void *, const volatile void *, __SIZE_TYPE__);
/* Gives the digest as text and clears it. Within the tolerance, that is the expected text. */
const char *evocov_take_digest(const char *, int);
void evocov_assert_digest(const char *, int, int);
void evocov_digest_calls(const char *);
/* Given what is expected of a stub, it gives the same text with the actual digests. */
const char *evocov_calls_digest(const char *);
void evocov_assert_calls_digest(const char *, int);

#endif
