/* One run: put an input in place, make its calls, report, and undo it all. */
#include "evocov_models.h"
#include "worker.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Frames of inline functions from system headers do not report how deep they go. */
#define STACK_MARGIN 4096
#define SITES_PER_STEP 3
#define LONGEST_SCANNED 1024
#define LONGEST_TRACED_SERIES 8

extern const struct __evocov_unit evocov_unit;
void MODEL(free)(void *block);

/* Linked first after the code under test, so its address is where that code ends. */
void evocov_runtime_start(void)
{
}

void fault_at(uintptr_t place, void **frame, enum status status, const char *detail, uintptr_t address)
{
    if (!w.is_running) {
        fprintf(stderr, "before any test ran: %s\n", detail);
        _exit(1);
    }
    w.result->status = status;
    w.result->place = is_subject_code(place) ? (uint32_t)place : subject_place(frame);
    if (w.phase == PHASE_BEFORE)
        w.result->place = BEFORE_THE_CALL;
    w.result->callers = digest_of_callers(frame);
    if (UNLIKELY(w.flags & FLAG_DIAGNOSE)) {
        if (is_subject_code(place))
            add_event(EVENT_FRAME, 0, place, 0, 0);
        report_frames(frame, 0);
        if (status == STATUS_OUT_OF_STEPS && (w.flags & FLAG_LEAKS))
            report_holders(frame);
    }
    if (w.was_null_given)
        w.result->marks |= RESULT_NULL_WAS_GIVEN;
    w.result->detail = (uint32_t)(uintptr_t)detail;
    w.result->address = w.apart != 0 ? w.apart : address;
    w.apart = 0;
    w.result->seam = is_within_seam(frame, SIZE_MAX) ? w.seam.channel : 0;
    for (uint32_t age = 0; age < RECENT_NULLS && age < w.null_count; age++)
        w.result->nulls[age] = w.nulls[(w.null_count - 1 - age) % RECENT_NULLS];
    clear_stack_shadow(w.stack_low < STACK_BASE + STACK_MARGIN ? STACK_BASE : w.stack_low - STACK_MARGIN);
    __builtin_longjmp(w.resume, 1);
}

void fault(enum status status, const char *detail, uintptr_t address)
{
    fault_at(0, __builtin_frame_address(0), status, detail, address);
}

/* A test can expect a trap only of its very last call. One in a contract means that it does not hold. */
void evocov_trap(const char *name, int status)
{
    if (w.phase != PHASE_CALL || !w.is_last_call)
        mark_test_as_failing();
    if (w.phase != PHASE_CALL)
        fault(w.phase == PHASE_BEFORE ? STATUS_UNMET : STATUS_BREACH, name, 0);
    fault(w.is_last_call ? STATUS_TRAPPED : STATUS_DISCARDED, name, (uintptr_t)status);
}

struct input {
    const struct request *request;
    const struct object *objects;
    const struct call *calls;
    const struct link *links;
    const struct feed *feeds;
};

/* The input of the run whose effects are still in memory. */
static struct { uint32_t slots[SLOTS], count; } placed;

void undo_run(void)
{
    while (w.saved_count > 0) {
        const struct saved_line *line = &w.saved[--w.saved_count];

        memcpy((void *)(uintptr_t)line->address, line->bytes, LINE);
        w.line_index[line->address / LINE] = 0;
    }
    while (placed.count > 0) {
        uint32_t slot = placed.slots[--placed.count];
        w.slots[slot].size = w.slots[slot].is_freed = w.slots[slot].is_cleaned_up = 0;
    }
    if (w.heap_used > w.heap_floor)
        memset(&SHADOW(HEAP_BASE + w.heap_floor), 0, (w.heap_used - w.heap_floor) / 8);
    w.heap_used = w.heap_floor;
    w.block_count = w.block_floor;
    while (w.stub_count > 0)
        w.stubs_called[--w.stub_count]->evocov_calls = 0;
    forget_goals();
    forget_features();
}

static struct input place_input(const uint64_t **cursor)
{
    struct input input;
    const struct word *words;

    input.request = (const struct request *)*cursor;
    input.objects = (const struct object *)(input.request + 1);
    input.calls = (const struct call *)(input.objects + input.request->object_count);
    input.links = (const struct link *)(input.calls + input.request->call_count);
    input.feeds = (const struct feed *)(input.links + input.request->link_count);
    words = (const struct word *)(input.feeds + input.request->feed_count);
    *cursor = (const uint64_t *)(words + input.request->word_count);
    w.words = words;
    w.words_end = words + input.request->word_count;

    for (const struct object *object = input.objects; object < (const struct object *)input.calls; object++) {
        w.slots[object->slot].size = object->size;
        placed.slots[placed.count++] = object->slot;
    }
    for (const struct word *word = words; word < (const struct word *)*cursor; word++) {
        will_write(word->address, sizeof word->value);
        *(uint64_t *)(uintptr_t)word->address = word->value;
    }
    return input;
}

static void place_scan(const struct scan *scan)
{
    uint64_t *word = (uint64_t *)(uintptr_t)scan->address;

    will_write(scan->address, sizeof *word);
    *word = (*word & ~scan->mask) | ((*word + scan->done * scan->stride) & scan->mask);
}

/* Earlier calls only prepare a state: a test is about the goals of its last. Where the state is
 * hidden, how often the same function took each goal before is all that tells states apart. */
static void forget_earlier_calls(const struct call *previous, const struct call *next, const struct call *last)
{
    if (w.flags & FLAG_EVERY_CALL)
        return;
    if (!(w.flags & FLAG_HISTORY) || previous != next)
        forget_goals();
    if (!(w.flags & FLAG_HISTORY) || previous->caller != last->caller)
        forget_features();
}

/* Marks the run if no caller should pass this pointer. */
static void check_passed(uintptr_t pointer)
{
    const struct block *block;

    if (pointer == 0)
        w.result->marks |= RESULT_PASSED_NULL;
    else if (pointer - HEAP_BASE < w.heap_used && SHADOW(pointer) < 0 && (block = block_at(pointer)) != NULL && !block->is_live)
        w.result->marks |= RESULT_PASSED_FREED;
}

/* A call that is repeated may itself have freed what it is passed. */
static void check_passed_again(const struct input *input, const struct call *call)
{
    for (const struct link *link = input->links; link < input->links + input->request->link_count; link++) {
        if (slot_of(link->to) == call->slot)
            check_passed(*(uintptr_t *)(uintptr_t)link->to);
    }
}

static void *linked_pointer(const struct link *link)
{
    uintptr_t pointer = *(uintptr_t *)(uintptr_t)link->from;

    if (UNLIKELY(link->member != NONE)) {
        if (extent(pointer + link->member, sizeof pointer) < sizeof pointer)
            fault(STATUS_DISCARDED, "the object whose member is to be passed is gone", 0);
        __builtin_memcpy(&pointer, (const void *)(pointer + link->member), sizeof pointer);
    }
    check_passed(pointer);
    return (void *)pointer;
}

/* Copies the earlier results that a call takes, and the numbers that are set just before it. */
INLINE void prepare_call(const struct input *input, const struct call *call)
{
    /* A caller stores its result without a hook. */
    will_write(SLOT_ADDRESS(call->slot), w.slots[call->slot].size);
    for (const struct link *link = input->links; link < input->links + input->request->link_count; link++) {
        if (slot_of(link->to) == call->slot)
            *(void **)(uintptr_t)link->to = linked_pointer(link);
    }
    /* Not traced as a write, so that reading the variable still counts as reading an input. */
    for (const struct feed *feed = input->feeds; feed < input->feeds + input->request->feed_count; feed++) {
        if (feed->slot == call->slot) {
            uintptr_t to = feed->to + (feed->holder != 0 ? *(uintptr_t *)(uintptr_t)feed->holder : 0);

            if (to < (uintptr_t)__data_start || extent(to, feed->size) < feed->size)
                fault(STATUS_DISCARDED, "the object whose field is to be set is gone", 0);
            will_write(to, feed->size);
            memcpy((void *)to, (void *)(uintptr_t)feed->from, feed->size);
        }
    }
}

INLINE void make_call(const struct call *call)
{
    w.entry_frame = w.variadic.count = 0;
    w.was_null_given = false;
    w.calls_made++;
    take_steps(1);
    if (UNLIKELY(call->caller == CALLER_FREE))
        MODEL(free)(*(void **)SLOT_ADDRESS(call->slot));
    else
        evocov_unit.__evocov_callers[call->caller]((char *)SLOT_ADDRESS(call->slot));
    if (UNLIKELY(note_library_writes != NULL))
        note_library_writes();
}

/* The observers and the clean-up. None of their allocations fails, and none of them may trap. */
INLINE void make_ending(const struct input *input, const struct call *first)
{
    const struct call *clean_up = first + input->request->observer_count, *end = clean_up + input->request->clean_up_count;

    w.spares_allocations = true;
    for (const struct call *call = first; call < end; call++) {
        prepare_call(input, call);
        if (call == clean_up)
            start_clean_up();
        else if (call + 1 == end && end == clean_up && is_appraising())
            start_appraised_observer();
        for (uint32_t made = 0; made < call->repeat; made++) {
            make_call(call);
            w.phase = PHASE_CALL;
        }
    }
}

/* Never inlined: all that lies below its frame is the stack of the code under test. */
__attribute__((noinline)) static void make_calls(const struct input *input)
{
    const struct request *request = input->request;
    const uint32_t ending_count = request->observer_count + request->clean_up_count;
    const struct call *last = &input->calls[request->call_count - ending_count - 1];

    w.stack_top = w.stack_low = (uintptr_t)__builtin_frame_address(0) - 8 * sizeof(void *);
    w.has_ending = ending_count > 0;
    for (const struct call *call = input->calls; call <= last; call++) {
        w.result->later_calls = (uint32_t)(last - call);
        /* A thunk of C++ decides that itself, since its arguments allocate too. */
        if (reset_objects == NULL)
            w.spares_allocations = w.is_public && call != last;
        prepare_call(input, call);
        if (UNLIKELY(w.flags & FLAG_READS) && call == last)
            start_tested_call();
        for (uint32_t made = 0, compares_left = w.compares_left; made < call->repeat; made++) {
            /* Of a long series, the last calls tell where it has got to and how fast it goes. */
            if (call->repeat > LONGEST_TRACED_SERIES && made + 2 <= call->repeat)
                w.compares_left = made + 2 == call->repeat ? compares_left : 0;
            if (made > 0 || call != input->calls)
                forget_earlier_calls(made > 0 ? call : call - 1, call, last);
            if (made > 0)
                check_passed_again(input, call);
            w.is_last_call = call == last && made + 1 == call->repeat;
            if (UNLIKELY(w.flags & FLAGS_OF_COSTS))
                evocov_phase(PHASE_CALL);
            make_call(call);
            if (UNLIKELY(w.flags & FLAGS_OF_COSTS) && w.phase == PHASE_CALL)
                evocov_phase(PHASE_AFTER);
            w.phase = PHASE_CALL;
        }
    }
    if (UNLIKELY(w.flags & FLAG_READS))
        w.result->address = *(uint64_t *)SLOT_ADDRESS(last->slot);
    w.is_last_call = false;
    /* A test whose failure has not happened ends here. */
    if (UNLIKELY(ending_count > 0) && !has_missed_failure())
        make_ending(input, last + 1);
    if (UNLIKELY(ending_count > 0) && end_objects != NULL)
        end_objects();
    if (UNLIKELY(w.flags & FLAG_EVERY_CALL))
        count_blocks();
    /* It may fail, but comes after all that a test looks at. */
    if (!is_looked_at() && !is_appraising()) {
        w.spares_allocations |= w.is_public;
        evocov_tear_down();
    }
}

static void report_environment(void)
{
    for (uint32_t i = 0; i < w.stub_count; i++)
        add_event(EVENT_STUB, 0, w.stubs_called[i]->evocov_channel, w.stubs_called[i]->evocov_calls, 0);
    add_event(EVENT_ALLOCATIONS, 0, w.allocations, 0, 0);
}

static void report_memory(void)
{
    for (uint32_t i = 0; i < placed.count; i++) {
        const uint32_t slot = placed.slots[i];

        if (w.slots[slot].is_freed || w.slots[slot].is_cleaned_up)
            add_event(EVENT_FREED, 0, slot, w.slots[slot].is_cleaned_up, 0);
    }
    for (const struct block *block = w.blocks + (is_judging() ? 0 : w.block_floor); block < w.blocks + w.block_count; block++) {
        if (block->is_live)
            add_event(EVENT_BLOCK, 0, block->start, block->size, block->place);
    }
    for (uint32_t first = 0, count; first < w.saved_count; first += count) {
        const struct saved_line *line = &w.saved[first];

        count = 1;
        while (first + count < w.saved_count && line[count].address == line->address + count * LINE && line[count].written == line->written)
            count++;
        if (line->written != 0)
            add_event(EVENT_WRITTEN, 0, line->address, line->written, count);
    }
    /* A part of what it wrote must not pass for all of it. */
    if (w.shared->event_count == w.event_end)
        w.result->status = STATUS_DISCARDED;
}

/* Apart from `run_request`, because a function that can be resumed keeps nothing in registers. */
__attribute__((noinline)) static void try_calls(const struct input *input)
{
    /* Only its size matters, which moves the frames of the code under test. */
    char *volatile gap = __builtin_alloca(stack_shift());

    (void)gap;
    w.is_running = true;
    if (__builtin_setjmp(w.resume) == 0)
        make_calls(input);
    w.is_running = false;
}

/* `flags`, `focus` and `step_limit` take the place of the request's own. */
INLINE void execute(const uint64_t **cursor, struct result *result, uint32_t flags, uint32_t focus, uint32_t step_limit)
{
    struct input input;

    undo_run();
    if (reset_objects != NULL)
        reset_objects();
    input = place_input(cursor);
    if (flags & FLAG_SCAN)
        place_scan(&w.shared->scans[w.shared->next]);
    *result = (struct result){ .first_event = (uint32_t)w.shared->event_count };
    w.result = result;
    w.flags = flags;
    w.measures_all = (w.flags & (FLAG_TRACE | FLAG_OBSERVE)) != 0;
    w.has_trail = (flags & FLAG_TRAIL) != 0;
    w.is_tracing = w.measures_all || w.has_trail || (w.flags & FLAG_READS);
    w.variation = flags >> VARIATION_SHIFT;
    w.noise = (uint64_t)w.variation << 32;
    w.trail.path = w.trail.marks = w.ticks = 0;
    w.stack_allowance = flags & FLAG_DIAGNOSE ? DEEP_STACK_ALLOWANCE : STACK_ALLOWANCE;
    w.phase = PHASE_CALL;
    w.is_following = (flags & (FLAG_PATH | FLAG_TRAIL)) || w.shared->monitors.transition_count > 0;
    w.focus = focus;
    w.mutant = w.flags & FLAG_MUTANT ? focus : 0;
    w.steps_left = w.step_limit = step_limit;
    w.watch = WATCH_NOT_YET;
    w.is_in_accessor = w.is_cleaning_up = w.appraisal.is_reading = false;
    w.appraisal.read = w.appraisal.news = 0;
    w.is_public = input.request->is_public;
    w.compares_left = EVENTS_PER_RUN / 8;
    w.null_count = w.allocations = w.kept_count = w.given_words = w.sites = w.calls_made = 0;
    w.text.steps_left = -1;
    w.seam.frame = NULL;
    w.serial++;
    if (UNLIKELY((flags & FLAG_OTHER_HEAP) || w.variation != 0))
        shift_heap();
    errno = 0;
    evocov_call_log.evocov_is_off = !(w.flags & (FLAG_OBSERVE | FLAG_LEAKS | FLAG_KILL | FLAG_MUTANT));
    /* The search for leaks needs to know what stubs are given, but not as text. */
    evocov_call_log.evocov_count = is_looked_at() ? 0 : EVOCOV_LOGGED_CALLS;
    if (UNLIKELY(save_for_library != NULL))
        save_for_library();

    if (READS_FLOAT_FLAGS)
        restore_float_state(&w.starting_floats);
    try_calls(&input);
    if (READS_FLOAT_FLAGS)
        hold_float_state(&(struct float_state){ 0 });

    if (UNLIKELY(w.is_cleaning_up) && is_looked_at())
        undo_clean_up();
    if (has_missed_failure())
        result->marks |= RESULT_MISSED_FAILURE;
    for (uint32_t i = 0; i < w.stub_count; i++) {
        if (w.stubs_called[i]->evocov_calls > result->stub_calls)
            result->stub_calls = w.stubs_called[i]->evocov_calls;
    }
    result->steps = (uint32_t)(step_limit - (w.steps_left > 0 ? w.steps_left : 0));
    /* Code that computes much and branches little costs more than its steps say. */
    if (w.sites / SITES_PER_STEP > result->steps)
        result->further_steps = w.sites / SITES_PER_STEP - result->steps;
}

void run_mutant(const uint64_t *start, uint32_t mutant, uint32_t step_limit, struct result *result)
{
    uint32_t kept = ((const struct request *)start)->flags & (FLAG_OTHER_HEAP | FLAG_EVERY_CALL | ~0u << VARIATION_SHIFT);

    execute(&start, result, kept | FLAG_MUTANT, mutant, step_limit);
}

void run_request(const uint64_t **cursor, struct result *result)
{
    const uint64_t *start = *cursor;
    const struct request *request = (const struct request *)start;
    const bool is_judged = (request->flags & FLAG_KILL) && (request->flags & FLAG_EVERY_CALL);
    const bool reports_all = is_judged || (request->flags & (FLAG_OBSERVE | FLAG_PATH | FLAG_STUB_ORDER));

    w.event_end = reports_all ? MOST_EVENTS : (uint32_t)w.shared->event_count + EVENTS_PER_RUN;
    execute(cursor, result, request->flags, request->focus, request->step_limit);

    /* What a library function left in errno is an output too. */
    if (result->status == STATUS_RETURNED && (w.flags & FLAG_OBSERVE))
        evocov_checked___errno_location();
    if (result->status == STATUS_RETURNED && (w.flags & FLAG_LEAKS))
        report_leak(result);

    if (w.has_trail)
        report_trail(request);
    if (UNLIKELY(is_appraising()) && result->status == STATUS_RETURNED)
        report_appraisal(request);
    close_monitors();
    report_probes(result->status <= STATUS_TRAPPED);
    if (w.measures_all)
        report_environment();
    if ((w.flags & FLAG_OBSERVE) && !w.has_trail)
        report_memory();
    if (w.flags & FLAG_KILL)
        kill_mutants(start);
    result->event_count = (uint32_t)w.shared->event_count - result->first_event;
}

void run_scan(const uint64_t **cursor, struct result *result, struct scan *scan)
{
    const uint64_t *start = *cursor;
    uint32_t steps = 0;

    do {
        *cursor = start;
        scan->done++;
        run_request(cursor, result);
        steps += result->steps + result->further_steps;
    } while (result->event_count == 0 && result->steps < LONGEST_SCANNED && scan->done < scan->count);
    result->further_runs = scan->done - 1;
    result->further_steps = steps - result->steps;
}
