/* The hash behind every digest. The model's `case/digest.rs` is the other copy. Suites store its
 * results, so it must never change. */
#ifndef EVOCOV_MIX_H
#define EVOCOV_MIX_H

#include <stdint.h>

static __inline__ uint64_t evocov_mix(uint64_t digest, uint64_t value)
{
    value = (value + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return digest * UINT64_C(0xD1342543DE82EF95) + (value ^ value >> 29);
}

/* For digests of 32 bits. */
static __inline__ unsigned evocov_mix_short(unsigned digest, uint64_t value)
{
    return (unsigned)(evocov_mix(0, evocov_mix(digest, value)) >> 32);
}

#endif
