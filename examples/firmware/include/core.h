/* Instructions of the Cortex-M core that C has no words for. */
#ifndef CORE_H
#define CORE_H

#include <stdint.h>

static inline uint32_t core_get_primask(void)
{
    uint32_t mask;

    __asm__ volatile("mrs %0, primask" : "=r"(mask));
    return mask;
}

static inline void core_disable_irq(void)
{
    __asm__ volatile("cpsid i" ::: "memory");
}

static inline void core_enable_irq(void)
{
    __asm__ volatile("cpsie i" ::: "memory");
}

#define CORE_SLEEP() __asm__ volatile("wfi")

#endif
