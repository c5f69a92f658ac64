/* Prints outputs in place of asserting them, so that evocov can read what a toolchain gives.
 * Each call prints one line. Emitted tests never use this. */
#ifndef EVOCOV_OBSERVE_H
#define EVOCOV_OBSERVE_H

#define OBSERVE_INTEGER(actual) evocov_observe_integer((__UINT64_TYPE__)(actual))
/* A value within the tolerance counts as the expected one. */
#define OBSERVE_FLOAT(expected, actual, is_from_libm) \
    evocov_observe_real(evocov_float_matches(expected, actual, is_from_libm) ? (float)(expected) : (float)(actual))
#define OBSERVE_DOUBLE(expected, actual, is_from_libm) \
    evocov_observe_real(evocov_double_matches(expected, actual, is_from_libm) ? (double)(expected) : (double)(actual))
/* 0 for the expected pointer, 1 for null, and 2 for any other. */
#define OBSERVE_POINTER(expected, actual) \
    evocov_observe_integer((__UINTPTR_TYPE__)(actual) == (__UINTPTR_TYPE__)(expected) ? 0 : (actual) ? 2 : 1)
/* No pointer can hold the address of what does not exist. */
#define ADDRESS_IF(exists, address) ((exists) ? (__UINTPTR_TYPE__)(address) : 1)
#define OBSERVE_LONG_DOUBLE(expected, actual, is_from_libm) evocov_observe_long_double(expected, actual, is_from_libm)
#define OBSERVE_TEXT(actual) evocov_observe_text((const char *)(actual))

void evocov_observe_integer(__UINT64_TYPE__);
void evocov_observe_real(double);
/* As text: the expected value as an empty one. */
void evocov_observe_long_double(long double, long double, int);
void evocov_observe_text(const char *);
/* For a place behind a null pointer. */
void evocov_observe_absence(void);
/* A place of the digest under way lies behind a null pointer. */
void evocov_observe_gap(void);
void evocov_observe_digest(const char *, int);
/* The number of calls to stubs, and then the text of each that was logged. */
void evocov_observe_calls(void);

#endif
