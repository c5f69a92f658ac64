/* The goals of the criteria beyond branches: those that monitors take, and risks. */
#include "worker.h"

/* A call that is nested too deeply has this one, from which no transition starts. */
#define UNKNOWN_STATE (NONE - 2)

#define MOST_WAITING 4096

/* The late goals whose calls are still under way, outermost first. They hold only for this serial. */
static struct { uint64_t serial; uint32_t count; struct { uintptr_t frame; uint32_t goal; } goals[MOST_WAITING]; } waiting;

/* Control is back in this frame, so what waited in it or below it has been reached. */
static void take_waiting(uintptr_t frame)
{
    if (waiting.serial != w.monitor_serial)
        waiting.serial = w.monitor_serial, waiting.count = 0;
    while (waiting.count > 0 && waiting.goals[waiting.count - 1].frame <= frame)
        approach(waiting.goals[--waiting.count].goal, COVERED);
}

static void take(uint32_t goal, uintptr_t frame)
{
    if (!(goal & LATE_GOAL)) {
        approach(goal, COVERED);
    } else if (waiting.count < MOST_WAITING) {
        waiting.goals[waiting.count].frame = frame;
        waiting.goals[waiting.count++].goal = goal & ~LATE_GOAL;
    }
}

struct transitions { const struct transition *first, *end; };

static struct transitions transitions_on(uint32_t goal)
{
    const struct range *ranges = (const struct range *)&w.shared->best[w.shared->goal_count];
    const struct transition *all = (const struct transition *)&ranges[w.shared->goal_count];

    if (w.shared->monitors.transition_count == 0)
        return (struct transitions){ all, all };
    return (struct transitions){ all + ranges[goal].start, all + ranges[goal].end };
}

/* The stack grows downward, so the calls with lower frames have ended. */
static uint32_t *state_of(uint32_t number, uintptr_t frame)
{
    static uint32_t spare;
    struct monitor *monitor = &w.monitors[number];

    frame = number == QUERY_MONITOR ? 0 : frame;
    if (monitor->serial != w.monitor_serial)
        monitor->serial = w.monitor_serial, monitor->depth = 0;
    while (monitor->depth > 0 && monitor->calls[monitor->depth - 1].frame < frame)
        monitor->depth--;
    if (monitor->depth == 0 || monitor->calls[monitor->depth - 1].frame != frame) {
        if (monitor->depth == MONITORED_CALLS)
            return spare = UNKNOWN_STATE, &spare;
        monitor->calls[monitor->depth].frame = (uint32_t)frame;
        monitor->calls[monitor->depth++].state = 0;
    }
    return &monitor->calls[monitor->depth - 1].state;
}

static void move_monitors(uint32_t goal, uintptr_t frame)
{
    struct transitions on = transitions_on(goal);
    uint32_t *state = NULL, before = 0;

    if (on.first < on.end)
        take_waiting(frame);
    for (const struct transition *step = on.first; step < on.end; step++) {
        if (step == on.first || step->monitor != step[-1].monitor)
            before = *(state = state_of(step->monitor, frame));
        if (step->from != NONE && step->from != before)
            continue;
        if (step->to != NONE)
            *state = step->to;
        if (step->goal != NONE)
            take(step->goal, frame);
    }
}

void follow_goal(uint32_t goal, uintptr_t frame, uint64_t a, uint64_t b)
{
    if (w.flags & FLAG_PATH)
        add_event(EVENT_TURN, 0, goal, a, b);
    move_monitors(goal, frame);
}

/* What a monitor would have taken with a goal is as near as that goal. */
void follow_miss(uint32_t goal, uintptr_t frame, double distance, enum operand_class class, uint64_t a, uint64_t b)
{
    struct transitions on = transitions_on(goal);

    for (const struct transition *step = on.first; step < on.end; step++) {
        if (step->goal != NONE && is_wanted(step->goal & ~LATE_GOAL) && (step->from == NONE || step->from == *state_of(step->monitor, frame)))
            miss(step->goal & ~LATE_GOAL, distance, class, a, b);
    }
}

void close_monitors(void)
{
    /* A run that goes wrong is no test, and its goals only guide the search. */
    if (w.result->status != STATUS_TRAPPED)
        take_waiting(UINTPTR_MAX);
    if (w.shared->monitors.closing != 0)
        move_monitors(w.shared->monitors.closing, 0);
}

long long __evocov_keep(unsigned goal, long long value)
{
    w.kept[w.kept_count % KEPT_OPERANDS].goal = goal;
    w.kept[w.kept_count++ % KEPT_OPERANDS].value = value;
    return value;
}

/* A jump out of an operand may have left others above it. */
static int64_t kept(unsigned goal)
{
    while (w.kept_count > 0) {
        if (w.kept[--w.kept_count % KEPT_OPERANDS].goal == goal)
            return w.kept[w.kept_count % KEPT_OPERANDS].value;
    }
    return 0;
}

/* A long double holds every 64-bit integer, so a distance near zero is exact. */
long long __evocov_risk(unsigned goal, unsigned risk, unsigned bits, long long right)
{
    KEEP_FLOAT_FLAGS(goal, right);
    long double left = risk == RISK_DIVISION ? 0 : kept(goal), value = right, low = -1, high = left;

    if (risk <= RISK_PRODUCT) {
        value = risk == RISK_SUM ? left + value : risk == RISK_DIFFERENCE ? left - value : left * value;
        high = (long double)(1ULL << (bits - 1));
        low = -high - 1;
    } else if (risk == RISK_DIVISION) {
        value = __builtin_fabsl(value), low = 0, high = 3 * value;
    }
    if (value <= low || value >= high)
        approach(goal, COVERED);
    else if (is_wanted(goal) && value - low < high - value)
        miss(goal, (double)(value - low), CLASS_INTEGER, (uint64_t)(int64_t)value, (uint64_t)(int64_t)(low + 1) - 1);
    else if (is_wanted(goal))
        miss(goal, (double)(high - value), CLASS_INTEGER, (uint64_t)(int64_t)value, (uint64_t)high);
    return right;
}
