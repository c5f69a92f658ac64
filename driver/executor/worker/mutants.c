/* Mutant schemata: runs an input again with one mutant at a time switched on, and reports those
 * that a test may notice. Only mutants that changed a value in the first run (that it "infected")
 * are tried. The supervisor confirms each kill against the test's own assertions. */
#include "worker.h"

#define MOST_INFECTED 4096
/* While exploring, the focus and so many others get a try. A run that is kept tries them all. */
#define TRIES_WHEN_EXPLORING 2
/* No further mutant starts after so many steps. */
#define MOST_STEPS (1u << 20)

enum effect { EFFECT_NONE, EFFECT_VISIBLE, EFFECT_UNKNOWN };

/* Of the mutant's run that has just ended. `digest` is that of the original. */
static enum effect effect_of(const struct result *result, const struct result *original, const uint64_t *start, uint64_t digest)
{
    if (result->marks & RESULT_FAILS_TEST)
        return EFFECT_VISIBLE;
    /* An assertion may fail before a clean-up goes wrong. */
    if ((result->marks & RESULT_REACHED_CLEAN_UP) && visible_digest(start) != digest)
        return EFFECT_VISIBLE;
    if (result->marks & RESULT_HAD_UNDEFINED)
        return EFFECT_UNKNOWN;
    if (result->status == STATUS_RETURNED && (result->marks & ~original->marks & RESULT_MISSED_FAILURE))
        return EFFECT_NONE;
    if ((result->marks & RESULT_REACHED_CLEAN_UP) && result->status == STATUS_RETURNED)
        return EFFECT_NONE;
    if (result->status <= STATUS_TRAPPED)
        return visible_digest(start) != digest ? EFFECT_VISIBLE : EFFECT_NONE;
    /* The supervisor's trial has more steps, and finds out whether the run is endless. */
    return result->status == STATUS_OUT_OF_STEPS ? EFFECT_VISIBLE : EFFECT_UNKNOWN;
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

/* Lists those other than the focus, and gives their number. Any that cannot be tried is reported. */
static uint32_t list_infected(const struct request *request, uint32_t *infected)
{
    uint32_t count = 0;

    for (uint32_t i = 0; i < w.approached_count; i++) {
        uint32_t goal = w.approached[i];

        if (w.closeness[goal] != INFECTED || goal == request->focus)
            continue;
        if (w.result->status <= STATUS_TRAPPED && count < MOST_INFECTED)
            infected[count++] = goal;
        else if (is_judging())
            add_event(w.result->status <= STATUS_TRAPPED ? EVENT_UNTRIED : EVENT_UNDECIDED, 0, goal, 0, 0);
    }
    return count;
}

void kill_mutants(const uint64_t *start)
{
    static uint32_t infected[MOST_INFECTED], turn;
    const struct request *request = (const struct request *)start;
    const bool has_focus = w.closeness[request->focus] == INFECTED, is_exploring = request->flags & FLAG_EXPLORE;
    const uint32_t count = list_infected(request, infected);
    const uint32_t tries = is_exploring && count > TRIES_WHEN_EXPLORING ? TRIES_WHEN_EXPLORING : count;
    struct result *original = w.result, result;
    uint32_t steps = 0, done;
    uint64_t digest;

    if (original->status > STATUS_TRAPPED || (count == 0 && !has_focus))
        return;
    digest = visible_digest(start);
    /* Try number 0 is that of the focus. */
    for (done = !has_focus; done <= tries && steps < MOST_STEPS; done++) {
        uint32_t mutant = done == 0 ? request->focus : infected[(is_exploring ? turn++ : done - 1) % count];
        enum effect effect;

        run_mutant(start, mutant, 2 * original->steps + 256, &result);
        original->further_runs++;
        /* A search traces many runs, and goes by what they cost. A test has its million steps. */
        steps += result.steps + request->word_count + (request->flags & FLAG_TRACE ? result.further_steps : 0);
        original->further_steps += result.steps + result.further_steps + request->word_count;
        effect = effect_of(&result, original, start, digest);
        if (effect == EFFECT_VISIBLE)
            report_kill(request, original, mutant);
        else if (effect == EFFECT_UNKNOWN && is_judging())
            add_event(EVENT_UNDECIDED, 0, mutant, 0, 0);
        else if (result.status == STATUS_INPUT_OVERFLOW && mutant == request->focus)
            add_event(EVENT_OVERRUN, 0, mutant, result.address, 0);
    }
    for (; done <= tries && is_judging(); done++)
        add_event(EVENT_UNTRIED, 0, infected[done - 1], 0, 0);
    w.result = original;
}
