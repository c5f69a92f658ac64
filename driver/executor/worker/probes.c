/* The probes: which way each condition went, and its branch distance (Korel), which says how far it
 * was from going the other way. Hit counts fall into buckets, as in AFL, to tell which runs are new. */
#include "worker.h"

#include <stdarg.h>
#include <string.h>

/* Pointers into different objects are all equally far apart. */
#define FAR_POINTERS 0x10000
#define MEASURED_LABELS 12

#define FRAME() (*(uintptr_t *)__builtin_frame_address(0))
/* The instrumented function's caller. Goals met through different callers are different features. */
#define CALL_SITE() ((uintptr_t)(*(void ***)__builtin_frame_address(0))[1])

INLINE uint64_t bits(double value)
{
    uint64_t result;
    memcpy(&result, &value, sizeof result);
    return result;
}

/* `value` is what decided it. For a comparison, use `take` and `follow` apart. */
#define TAKE(goal, value) (take(goal, CALL_SITE()), UNLIKELY(w.is_following) ? follow(goal, FRAME(), CLASS_MASK, value, 0) : (void)0)

static void follow(uint32_t goal, uintptr_t frame, enum operand_class class, uint64_t a, uint64_t b)
{
    if (w.has_trail)
        trail_operands(goal, class, a, b);
    follow_goal(goal, frame, class == CLASS_MASK ? 0 : a, b);
}

INLINE void take(uint32_t goal, uintptr_t call_site)
{
    take_steps(1);
    approach(goal, COVERED);
    hit_feature(goal, call_site);
}

/* Adds to a flag's distance what its makers have run up, and charges a maker's to its flag. Each
 * miss costs one, and a little more for each doubling of its distance. */
static double settle(uint32_t goal, double distance)
{
    uint32_t flag = w.shared->best[goal].flag;

    KEEP_FLOAT_FLAGS(goal, distance);
    if (w.shared->best[goal].is_flag && w.debts[goal].serial == w.serial) {
        distance = 1 + w.debts[goal].sum;
        w.debts[goal].serial = 0;
    }
    if (flag != 0 && flag < w.shared->goal_count) {
        double cost = 1 + (double)(bits(1 + distance) - bits(1)) / (double)(1ULL << 58);

        w.debts[flag].sum = (w.debts[flag].serial == w.serial ? w.debts[flag].sum : 0) + cost;
        w.debts[flag].serial = w.serial;
    }
    return distance;
}

/* `distance` is positive. A trace holds the first comparisons, and then those that came closer. */
__attribute__((noinline)) void miss(uint32_t goal, double distance, enum operand_class class, uint64_t a, uint64_t b)
{
    bool is_closer;

    if (is_watching())
        watch_value(goal, scramble(a) + b);
    /* The result of strcmp or the like, if that has been called since the last probe. */
    if (UNLIKELY(w.text.steps_left == w.steps_left + 1) && class == CLASS_INTEGER && b == 0 && a != 0)
        distance = w.text.distance;
    if (UNLIKELY(w.shared->best[goal].flag | w.shared->best[goal].is_flag))
        distance = settle(goal, distance);
    is_closer = approach(goal, ~bits(distance));
    if (UNLIKELY(w.flags & FLAG_TRACE) && w.compares_left > (is_closer ? 0 : EVENTS_PER_RUN / 16)) {
        w.compares_left--;
        add_event(EVENT_COMPARE, class, goal, a, b);
    }
}

/* The least change to an operand that would turn a comparison: the gap between the two, and one
 * more if the other outcome does not hold when they are equal. */
#define INTEGER_DISTANCE(a, b, beyond) \
    ((double)((a) < (b) ? (uint64_t)(b) - (uint64_t)(a) : (uint64_t)(a) - (uint64_t)(b)) + (beyond))
#define POINTER_DISTANCE(a, b, beyond) \
    ((a) - (b) + FAR_POINTERS < 2 * FAR_POINTERS ? INTEGER_DISTANCE(a, b, beyond) : FAR_POINTERS)
#define REAL_DISTANCE(a, b, beyond) real_distance((double)((a) - (b)))
#define MASK_DISTANCE(set) ((set) != 0 ? __builtin_popcountll(set) : 1)

INLINE double real_distance(double difference)
{
    return difference == difference ? __builtin_fabs(difference) + __DBL_MIN__ : __builtin_inf();
}

/* Meets a mutant that would change something here, and says whether it is switched on. */
INLINE int infect(uint32_t mutant)
{
    if (w.shared->best[mutant].is_wanted)
        approach(mutant, INFECTED);
    return mutant == w.mutant;
}

/* A mutant and its boundary, which the operands are `distance` from. */
static __attribute__((noinline)) int touch_edge(uint32_t mutant, bool is_on, double distance, enum operand_class class, uint64_t a, uint64_t b)
{
    for (uint32_t goal = mutant; !is_on && goal <= mutant + 1; goal++) {
        if (w.shared->best[goal].is_wanted)
            miss(goal, distance, class, a, b);
    }
    if (is_on && w.shared->best[mutant + 1].is_wanted)
        approach(mutant + 1, COVERED);
    return is_on && infect(mutant);
}

/* For an ordered comparison of pointers. */
INLINE bool is_reversed(uint64_t a, uint64_t b, bool is_greater)
{
    uintptr_t end = (uintptr_t)(is_greater ? a : b), start = (uintptr_t)(is_greater ? b : a);
    bool has_input = is_in_objects(end) || is_in_objects(start);

    if (LIKELY(has_input ? slot_of(end) == slot_of(start) : !w.has_trail && w.variation == 0))
        return false;
    return is_order_reversed(end, start);
}

#define IS_MUTATED(mutant) UNLIKELY((w.flags & (FLAG_KILL | FLAG_MUTANT)) && (mutant) != 0)

/* `side` is 0 for == and !=. Otherwise it is what to add to `b` for the nearest `a` that gives the
 * other outcome than `b` itself does. */
#define PROBE(name, type, op, side, class, DISTANCE, ENCODE) \
    int __evocov_##name(unsigned goal, unsigned mutant, type a, type b) \
    { \
        int outcome = a op b; \
        if (class == CLASS_POINTER && side != 0 && is_reversed(ENCODE(a), ENCODE(b), 1 op 0)) \
            outcome = b op a; \
        take(goal + outcome, CALL_SITE()); \
        KEEP_FLOAT_FLAGS(a, b); \
        if (UNLIKELY(w.is_following)) { \
            follow_miss(goal + !outcome, FRAME(), DISTANCE(a, b, outcome == (0 op 0)), class, ENCODE(a), ENCODE(b)); \
            follow(goal + outcome, FRAME(), class, ENCODE(a), ENCODE(b)); \
        } \
        if (is_wanted(goal + !outcome)) \
            miss(goal + !outcome, DISTANCE(a, b, outcome == (0 op 0)), class, ENCODE(a), ENCODE(b)); \
        if (!IS_MUTATED(mutant)) \
            return outcome; \
        if (side == 0) \
            return outcome ^ infect(mutant + !outcome); \
        outcome ^= touch_edge(mutant, a == b, DISTANCE(a, b, 0), class, ENCODE(a), ENCODE(b)); \
        if (class == CLASS_INTEGER) { \
            type next = (type)(ENCODE(b) + (uint64_t)(side)); \
            outcome ^= touch_edge(mutant + 2, a == next, DISTANCE(a, next, 0), class, ENCODE(a), ENCODE(next)); \
        } \
        return outcome; \
    }
#define PROBES(kind, type, ...) \
    PROBE(kind##_eq, type, ==, 0, __VA_ARGS__) \
    PROBE(kind##_ne, type, !=, 0, __VA_ARGS__) \
    PROBE(kind##_lt, type, <, -1, __VA_ARGS__) \
    PROBE(kind##_le, type, <=, 1, __VA_ARGS__) \
    PROBE(kind##_gt, type, >, 1, __VA_ARGS__) \
    PROBE(kind##_ge, type, >=, -1, __VA_ARGS__)

PROBES(signed, long long, CLASS_INTEGER, INTEGER_DISTANCE, (uint64_t))
PROBES(unsigned, unsigned long long, CLASS_INTEGER, INTEGER_DISTANCE, (uint64_t))
PROBES(pointer, unsigned long, CLASS_POINTER, POINTER_DISTANCE, (uint64_t))
PROBES(real, double, CLASS_REAL, REAL_DISTANCE, bits)
PROBES(extended, long double, CLASS_REAL, REAL_DISTANCE, bits)

int __evocov_truth(unsigned goal, unsigned mutant, int outcome)
{
    if (UNLIKELY(w.is_following))
        follow_miss(goal + !outcome, FRAME(), 1, CLASS_MASK, 0, 0);
    TAKE(goal + outcome, 0);
    approach(goal + !outcome, ~bits(1));
    return outcome ^ (IS_MUTATED(mutant) && infect(mutant + !outcome));
}

int __evocov_mask(unsigned goal, unsigned mutant, unsigned long long value, unsigned long long mask)
{
    int outcome = (value & mask) != 0;

    if (UNLIKELY(w.is_following))
        follow_miss(goal + !outcome, FRAME(), MASK_DISTANCE(value & mask), CLASS_MASK, value, mask);
    TAKE(goal + outcome, value & mask);
    if (is_wanted(goal + !outcome))
        miss(goal + !outcome, MASK_DISTANCE(value & mask), CLASS_MASK, value, mask);
    return outcome ^ (IS_MUTATED(mutant) && infect(mutant + !outcome));
}

/* A mutant's copy of an expression has no probes, so its loop would count no steps. */
int __evocov_mutant(unsigned mutant)
{
    w.sites++;
    if (!IS_MUTATED(mutant) || !infect(mutant))
        return 0;
    take_steps(1);
    return 1;
}

int __evocov_line_shift(void)
{
    return (w.flags & FLAG_OBSERVE) && (w.flags & FLAG_OTHER_HEAP);
}

INLINE void miss_label(unsigned first, const unsigned long long *labels, unsigned label, uint64_t value)
{
    uint64_t low = labels[2 * label], high = labels[2 * label + 1];
    uint64_t gap = low - value < value - high ? low - value : value - high;

    KEEP_FLOAT_FLAGS(gap, value);
    if (UNLIKELY(w.is_following))
        follow_miss(first + label, FRAME(), (double)gap, CLASS_INTEGER, value, low);
    if (is_wanted(first + label))
        miss(first + label, (double)gap, CLASS_INTEGER, value, low);
}

/* Wrapping arithmetic serves signed and unsigned values alike. A long switch, such as a parser's, is
 * measured whole only in a trace; otherwise for the focus and for a few labels in turn. */
unsigned long long __evocov_switch(unsigned first, const unsigned long long *labels, unsigned count,
                                   unsigned long long value)
{
    unsigned taken = 0, measured = w.measures_all || count <= MEASURED_LABELS ? count : MEASURED_LABELS;
    unsigned label = measured < count ? (unsigned)(w.serial * MEASURED_LABELS % count) : 0;

    take_steps(count / 8);
    while (taken < count && value - labels[2 * taken] > labels[2 * taken + 1] - labels[2 * taken])
        taken++;
    if (measured < count && w.focus - first < count && w.focus - first != taken)
        miss_label(first, labels, w.focus - first, value);
    for (; measured > 0; measured--, label = label + 1 < count ? label + 1 : 0) {
        if (label != taken)
            miss_label(first, labels, label, value);
    }
    if (taken != count && is_wanted(first + count))
        miss(first + count, 1, CLASS_INTEGER, value, labels[2 * count - 1] + 1);
    TAKE(first + taken, value);
    return value;
}

int __evocov_enter(unsigned goal)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);

    if (w.entry_frame == 0)
        w.entry_frame = *(uintptr_t *)frame;
    if (frame < w.stack_low) {
        w.stack_low = frame;
        if (w.stack_top - frame > w.stack_allowance)
            fault(STATUS_STACK_OVERFLOW, "the stack overflows", frame);
    }
    if (UNLIKELY(!w.is_running) && w.closeness[goal] != COVERED && w.starting_count < MOST_STARTING_FUNCTIONS)
        w.starting_functions[w.starting_count++] = goal + 1;
    TAKE(goal, 0);
    return UNLIKELY(w.flags & FLAG_PAUSE) && goal == w.focus;
}

void __evocov_called(unsigned goal, unsigned count, ...)
{
    uint64_t *words = (uint64_t *)w.shared->events;
    va_list arguments;

    va_start(arguments, count);
    for (unsigned i = 0; i < count; i++)
        words[i] = va_arg(arguments, unsigned long long);
    va_end(arguments);
    w.shared->size = count + 1;
    pause_run();
    fault(STATUS_DISCARDED, "has been looked at", goal);
}

void __evocov_step(void)
{
    take_steps(1);
}

void *__evocov_jump_buffer(void *buffer)
{
    check_range(buffer, EVOCOV_JUMP_SIZE, true);
    return buffer;
}

void forget_goals(void)
{
    w.monitor_serial++;
    while (w.approached_count > 0)
        w.closeness[w.approached[--w.approached_count]] = 0;
}

void forget_features(void)
{
    while (w.feature_count > 0)
        w.hits[w.features[--w.feature_count]] = 0;
}

/* Each small count has a bucket of its own; larger ones share, two for each power of two. */
INLINE uint32_t bucket(uint32_t hits)
{
    uint32_t power, index;

    if (hits < 12)
        return 1u << (hits - 1);
    power = 31 - (uint32_t)__builtin_clz(hits);
    index = 4 + 2 * power + (hits >> (power - 1) & 1);
    return 1u << (index < 31 ? index : 31);
}

/* Says whether any is new in this context. */
static bool learn_features(uint16_t context)
{
    bool is_novel = false;

    for (uint32_t i = 0; i < w.feature_count; i++) {
        uint32_t *known = &w.known_buckets[w.features[i] ^ context], found = bucket(w.hits[w.features[i]]);

        is_novel |= (*known & found) == 0;
        *known |= found;
    }
    return is_novel;
}

static void report_progress(bool is_clean)
{
    bool is_novel;

    for (uint32_t i = 0; i < w.approached_count; i++) {
        uint32_t goal = w.approached[i];
        uint64_t closeness = w.closeness[goal], *any = &w.shared->best[goal].any;
        uint64_t *best = is_clean ? &w.shared->best[goal].clean : any;

        if (closeness > *best) {
            *best = closeness;
            *any = closeness > *any ? closeness : *any;
            add_event(EVENT_IMPROVED, 0, goal, closeness, 0);
        }
    }
    /* Of a run that fails, only the place of the failure is news. Those that a precondition
     * turns away are compared among themselves. */
    if (!is_clean && w.result->status != STATUS_UNMET) {
        forget_features();
        hit_feature(w.result->status, w.result->place);
    }
    is_novel = learn_features(w.result->status == STATUS_UNMET ? 0x5555 : 0);
    if (is_clean && (w.flags & FLAG_AT_FOCUS) && w.closeness[w.focus] != 0 && w.closeness[w.focus] != COVERED)
        is_novel |= learn_features((uint16_t)(w.focus * 0x9E3779B1u >> 16));
    if (is_novel)
        add_event(EVENT_NOVEL, 0, 0, 0, 0);
}

void report_probes(bool is_clean)
{
    w.result->focus_closeness = w.closeness[w.focus];
    for (uint32_t i = 0; (w.flags & FLAG_GOALS) && i < w.approached_count; i++) {
        if (w.closeness[w.approached[i]] == COVERED)
            add_event(EVENT_GOAL, 0, w.approached[i], 0, 0);
    }
    if ((w.flags & FLAG_EXPLORE) && w.result->status != STATUS_DISCARDED)
        report_progress(is_clean);
}
