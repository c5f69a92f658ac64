#define _XOPEN_SOURCE 700
#include "evocov_timing.h"
#include "evocov_testing.h"

#include <stdio.h>

#define BILLION 1000000000u

#ifdef EVOCOV_BARE_METAL
#define UNIT "cycles"
#define now evocov_board_cycles
#else
#include <time.h>

#define UNIT "ns"

static unsigned long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (unsigned long long)time.tv_sec * BILLION + (unsigned long long)time.tv_nsec;
}
#endif

static volatile unsigned long long start;

void evocov_timing_starts(void)
{
    /* The first reading pays for bringing the clock's own code in. */
    start = now();
    start = now();
}

void evocov_timing_ends(void)
{
    unsigned long long spent = now() - start;

    /* A small C library prints no long long. */
    printf("evocov-time %lu%09lu " UNIT "\n", (unsigned long)(spent / BILLION), (unsigned long)(spent % BILLION));
}
