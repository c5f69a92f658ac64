/* Runs an input again with one mutant at a time, and reports those that a test would notice. */
#include "worker.h"

#define MOST_MET 4096
/* While exploring, the focus and so many others get a try. A run that is kept tries them all. */
#define TRIES_WHEN_EXPLORING 2
/* No further mutant starts after so many steps. */
#define MOST_STEPS (1u << 20)

/* Whether a test ends this way even without sanitizers. */
static bool is_fatal(const struct result *result)
{
    switch (result->status) {
    case STATUS_NULL:
    case STATUS_INVALID_FREE:
    case STATUS_DOUBLE_FREE:
    case STATUS_STACK_OVERFLOW:
    case STATUS_OUT_OF_STEPS:
    case STATUS_CRASHED:
    case STATUS_BREACH:
        return true;
    default:
        return false;
    }
}

static void report_kill(const struct request *request, struct result *original, uint32_t mutant)
{
    if (mutant == request->focus)
        original->focus_closeness = COVERED;
    if (request->flags & FLAG_GOALS)
        add_event(EVENT_GOAL, 0, mutant, 0, 0);
    if ((request->flags & FLAG_EXPLORE) && w.shared->best[mutant].clean != COVERED) {
        w.shared->best[mutant].clean = w.shared->best[mutant].any = COVERED;
        add_event(EVENT_IMPROVED, 0, mutant, COVERED, 0);
    }
}

void kill_mutants(const uint64_t *start)
{
    static uint32_t met[MOST_MET], turn;
    const struct request *request = (const struct request *)start;
    struct result *original = w.result, result;
    bool has_focus = w.closeness[request->focus] == INFECTED;
    uint32_t count = 0, steps = 0, tries, done;
    uint64_t digest;

    for (uint32_t i = 0; i < w.approached_count && count < MOST_MET; i++) {
        if (w.closeness[w.approached[i]] == INFECTED && w.approached[i] != request->focus)
            met[count++] = w.approached[i];
    }
    if (count == 0 && !has_focus)
        return;
    digest = visible_digest(start);
    tries = request->flags & FLAG_EXPLORE && count > TRIES_WHEN_EXPLORING ? TRIES_WHEN_EXPLORING : count;
    for (done = !has_focus; done <= tries && steps < MOST_STEPS; done++) {
        uint32_t mutant = done == 0 ? request->focus : met[(request->flags & FLAG_EXPLORE ? turn++ : done - 1) % count];

        run_mutant(start, mutant, 2 * original->steps + 256, &result);
        original->further_runs++;
        /* A search traces many runs, and goes by what they cost. A test has its million steps. */
        steps += result.steps + request->word_count + (request->flags & FLAG_TRACE ? result.further_steps : 0);
        original->further_steps += result.steps + result.further_steps + request->word_count;
        if (result.status <= STATUS_TRAPPED ? visible_digest(start) != digest : is_fatal(&result))
            report_kill(request, original, mutant);
        else if (result.status == STATUS_INPUT_OVERFLOW && mutant == request->focus)
            add_event(EVENT_OVERRUN, 0, mutant, result.address, 0);
    }
    for (; done <= tries && (request->flags & FLAG_EVERY_CALL); done++)
        add_event(EVENT_UNTRIED, 0, met[done - 1], 0, 0);
    w.result = original;
}
