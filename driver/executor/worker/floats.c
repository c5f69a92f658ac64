/* The state of the floating-point units, for a program that uses fenv.h. Each run starts with the same
 * rounding mode, flags and traps, and the arithmetic of distances neither shows in them nor traps. */
#include "worker.h"

/* Rounding to nearest, with every exception masked. */
#define USUAL_SSE_CONTROL 0x1F80

void hold_float_state(struct float_state *state)
{
    const uint32_t usual = USUAL_SSE_CONTROL;

    /* Storing the x87's environment masks its exceptions. */
    __asm__ volatile("fnstenv %0\nfnclex\nstmxcsr %1\nldmxcsr %2" : "=m"(state->x87), "=m"(state->sse) : "m"(usual));
}

void restore_float_state(const struct float_state *state)
{
    __asm__ volatile("fldenv %0\nldmxcsr %1" : : "m"(state->x87), "m"(state->sse));
}
