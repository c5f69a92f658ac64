/* Tells a mutant that never ends from one that only takes long.
 *
 * A trial that has used up its steps gets two more windows of them. In the first, a Bloom filter
 * learns each operand that is compared and each address that is used. If the second brings nothing
 * new, no counter or pointer is moving toward an exit, and the run is taken to be endless. */
#include "worker.h"

#include <string.h>

#define FILTER_BITS (1 << 16)
/* A window has half of the trial's own steps, and so many more. */
#define LEAST_WINDOW 2048
/* For a run that is still moving. A counter of 16 bits comes round in about so many steps. */
#define FURTHER_STEPS 300000

static uint64_t filter[FILTER_BITS / 64];
static bool has_news;

void watch_value(uint64_t place, uint64_t value)
{
    /* A series of equal calls is no loop of the code under test. */
    uint64_t bit = scramble(scramble(place + ((uint64_t)w.calls_made << 32)) ^ value) % FILTER_BITS;

    has_news |= !(filter[bit / 64] >> bit % 64 & 1);
    filter[bit / 64] |= 1ULL << bit % 64;
}

void run_out_of_steps(void)
{
    const bool is_trial = w.is_running && (w.flags & FLAG_MUTANT) && (w.flags & FLAG_OBSERVE) && !w.is_in_accessor;

    if (!is_trial || w.watch == WATCH_OVER)
        fault(STATUS_OUT_OF_STEPS, "does not end", 0);
    if (w.watch == WATCH_COMPARING && !has_news) {
        mark_test_as_failing();
        fault(STATUS_OUT_OF_STEPS, "does not end", 0);
    }
    if (w.watch == WATCH_NOT_YET)
        memset(filter, 0, sizeof filter);
    has_news = false;
    w.watch++;
    w.steps_left = w.watch == WATCH_OVER ? FURTHER_STEPS + 2 * (int64_t)w.step_limit : LEAST_WINDOW + w.step_limit / 2;
}
