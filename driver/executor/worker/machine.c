/* Answers for the processor, so that no run depends on the one that it happens to have. The usual
 * one has no features, and each layout has another. */
#include "registers.h"
#include "worker.h"

#define USUAL_TICKS (1 << 20)
#define EXTENDED_LEAVES 0x80000000u
#define MOST_LEAVES 32

/* In the order of the registers. */
volatile struct { uint32_t a, d, c, b; } __evocov_answer;

/* Whether this run's processor is another than the usual one. */
INLINE bool is_another(void)
{
    w.trail.marks |= MARK_MACHINE;
    return w.variation >= FIRST_LAYOUT;
}

/* The same question has the same answer throughout a run. Some processors have every feature. */
INLINE uint64_t features(uint64_t question)
{
    if (!is_another())
        return 0;
    return w.variation % 4 == 1 ? UINT64_MAX : scramble(scramble(question) + w.variation);
}

INLINE void answer(uint64_t first, uint64_t second)
{
    __evocov_answer.a = (uint32_t)first;
    __evocov_answer.d = (uint32_t)(first >> 32);
    __evocov_answer.c = (uint32_t)second;
    __evocov_answer.b = (uint32_t)(second >> 32);
}

KEEPS_REGISTERS void __evocov_ask_identity(void)
{
    static const union { char name[12]; uint32_t words[3]; } vendors[] = {
        { "GenuineIntel" }, { "AuthenticAMD" }, { "HygonGenuine" }, { "CentaurHauls" }, { "  Shanghai  " },
    };
    uint32_t leaf = __evocov_answer.a;

    answer(features(leaf), features(~(uint64_t)leaf));
    if ((leaf == 0 || leaf == EXTENDED_LEAVES) && is_another()) {
        const uint32_t *vendor = vendors[w.variation % (sizeof vendors / sizeof *vendors)].words;

        __evocov_answer.a = leaf + __evocov_answer.a % MOST_LEAVES;
        __evocov_answer.b = vendor[0];
        __evocov_answer.d = vendor[1];
        __evocov_answer.c = vendor[2];
    }
}

/* It goes forward by steps of any order of magnitude. */
KEEPS_REGISTERS void __evocov_ask_counter(void)
{
    uint64_t noise = is_another() ? next_noise() : 0;

    w.ticks += noise != 0 ? 1 + (noise >> (24 + noise % 32)) : USUAL_TICKS;
    answer(w.ticks + (features(0) >> 2), noise >> 56);
}

KEEPS_REGISTERS void __evocov_ask_register(void)
{
    answer(features(UINT32_MAX), 0);
}

/* It has a sequence of its own, which no fill changes. A real generator may be out of numbers. */
KEEPS_REGISTERS void __evocov_ask_random(void)
{
    uint64_t number = scramble(++w.ticks + ((uint64_t)(is_another() ? w.variation : 0) << 48));

    answer(number, !is_another() || scramble(number) % 4 != 0);
}

INLINE uint64_t answered_pair(void)
{
    return (uint64_t)__evocov_answer.d << 32 | __evocov_answer.a;
}

int __evocov_processor_has(const char *name)
{
    uint64_t question = 0;

    while (*name != '\0')
        question = question * 31 + (uint8_t)*name++;
    return features(question) & 1;
}

unsigned long long __evocov_counter(void)
{
    __evocov_ask_counter();
    return answered_pair();
}

unsigned long long __evocov_counter_and_core(unsigned *core)
{
    check_range(core, sizeof *core, true);
    __evocov_ask_counter();
    *core = __evocov_answer.c;
    return answered_pair();
}

unsigned long long __evocov_register(void)
{
    __evocov_ask_register();
    return answered_pair();
}

int __evocov_random(void *to, unsigned size)
{
    uint64_t number;

    check_range(to, size, true);
    __evocov_ask_random();
    number = answered_pair();
    __builtin_memcpy(to, &number, size);
    return (int)__evocov_answer.c;
}

#pragma clang attribute pop
