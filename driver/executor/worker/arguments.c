/* Turns arguments into words, for the worker and for the programs that `capture` builds. */
#include "probes.h"

#include <string.h>

#define COPIES 16
#define LARGEST_COPY 4096

unsigned long long __evocov_real_bits(double value)
{
    unsigned long long bits;

    memcpy(&bits, &value, sizeof bits);
    return bits;
}

unsigned long long __evocov_copy_of(const volatile void *value, unsigned long size)
{
    static char copies[COPIES][LARGEST_COPY] __attribute__((aligned(64)));
    static unsigned next;

    return (unsigned long)memcpy(copies[next++ % COPIES], (const void *)value, size < LARGEST_COPY ? size : LARGEST_COPY);
}
