/* What the files behind evocov.h share. */
#ifndef EVOCOV_TESTING_H
#define EVOCOV_TESTING_H

#include "evocov.h"

#ifndef __unix__
#define EVOCOV_BARE_METAL
#endif

/* For tests of C++, whose evocov_gtest.h explains them. */
void evocov_fail_only(unsigned long long);
void evocov_leave(int, int, const char *);
int evocov_run_listed(int, char **, const char *, int (*)(const char **, void (**)(void), int *), void (*)(int));

/* The blocks that are allocated from now on are those of the test. */
void evocov_heap_test_starts(void);

extern char evocov_message[2 * EVOCOV_LOGGED_CALL_SIZE + 32];

#define FAIL_AT(line, ...) \
    do { \
        snprintf(evocov_message, sizeof evocov_message, __VA_ARGS__); \
        UNITY_TEST_FAIL((line), evocov_message); \
    } while (0)
#define FAIL(...) FAIL_AT(Unity.CurrentTestLineNumber, __VA_ARGS__)

/* On bare metal, the board resets the processor and keeps the section .noinit as it is. */
__attribute__((__noreturn__)) void evocov_board_reset(void);
/* The cycles since then. Only `evocov check --times` needs it. */
unsigned long long evocov_board_cycles(void);
/* It calls this when a test faults or takes too long, with the words for that. */
__attribute__((__noreturn__)) void evocov_test_stopped(const char *);

#endif
