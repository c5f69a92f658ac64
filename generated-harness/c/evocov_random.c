/* Models of further random numbers. POSIX fixes the series of drand48 and its kin, so those are exact. */
#include "evocov_models.h"

#include <stdint.h>

#define USUAL_FACTOR 0x5DEECE66DULL
#define USUAL_ADDEND 0xB

int MODEL(rand)(void);

static unsigned short state[3];
static uint64_t factor = USUAL_FACTOR, addend = USUAL_ADDEND;

static uint64_t joined(const unsigned short *parts)
{
    return (uint64_t)parts[2] << 32 | (uint64_t)parts[1] << 16 | parts[0];
}

static uint64_t advance(unsigned short *parts)
{
    uint64_t next = joined(parts) * factor + addend;

    parts[0] = (unsigned short)next;
    parts[1] = (unsigned short)(next >> 16);
    parts[2] = (unsigned short)(next >> 32);
    return joined(parts);
}

double MODEL(erand48)(unsigned short *parts) { return (double)advance(parts) / (double)(1ULL << 48); }
long MODEL(nrand48)(unsigned short *parts) { return (long)(advance(parts) >> 17); }
long MODEL(jrand48)(unsigned short *parts) { return (int32_t)(uint32_t)(advance(parts) >> 16); }
double MODEL(drand48)(void) { return MODEL(erand48)(state); }
long MODEL(lrand48)(void) { return MODEL(nrand48)(state); }
long MODEL(mrand48)(void) { return MODEL(jrand48)(state); }

unsigned short *MODEL(seed48)(const unsigned short *seed)
{
    static unsigned short old[3];
    unsigned short given[3];

    memcpy(given, seed, sizeof given);
    memcpy(old, state, sizeof old);
    memcpy(state, given, sizeof state);
    factor = USUAL_FACTOR;
    addend = USUAL_ADDEND;
    return old;
}

void MODEL(srand48)(long seed)
{
    unsigned short parts[3] = { 0x330E, (unsigned short)seed, (unsigned short)((unsigned long)seed >> 16) };
    MODEL(seed48)(parts);
}

void MODEL(lcong48)(const unsigned short *parameters)
{
    memcpy(state, parameters, sizeof state);
    factor = joined(parameters + 3);
    addend = parameters[6];
}

/* These take their numbers from rand, and so from `fake_libc.random`. */

uint32_t MODEL(arc4random)(void)
{
    uint32_t number = (uint32_t)MODEL(rand)();
    return number | number << 1 >> 31 << 31;
}

uint32_t MODEL(arc4random_uniform)(uint32_t bound) { return bound > 1 ? MODEL(arc4random)() % bound : 0; }

void MODEL(arc4random_buf)(unsigned char *to, size_t size)
{
    while (size-- > 0)
        *to++ = (unsigned char)MODEL(rand)();
}
