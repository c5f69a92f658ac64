/* The worker's state, and the checks that every access by the code under test goes through. */
#ifndef WORKER_H
#define WORKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "evocov_environment.h"
#include "probes.h"
#include "protocol.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))

/* As the compiler's instrumentation has it: one byte for eight, 0 if all are addressable, 1 to 7
 * if only so many are, negative if none. */
#define SHADOW_OFFSET 0x7fff8000UL
#define SHADOW(address) (((int8_t *)SHADOW_OFFSET)[(uintptr_t)(address) >> 3])
#define POISON_REDZONE ((int8_t)0xFA)
#define POISON_MARGIN ((int8_t)0xF7)
#define POISON_FREED ((int8_t)0xFD)

#define FRESH_PATTERN (UINTPTR_MAX / 0xFF * FRESH_BYTE)

#define FEATURES (1 << 16)
#define MOST_STUBS_CALLED 256
#define MONITORED_CALLS 62
#define KEPT_OPERANDS 256
#define RECENT_LOOKUPS 1024
/* Well below the 8 MiB of a test program, whose frames are larger under the sanitizers. */
#define STACK_ALLOWANCE (2UL << 20)
#define DEEP_STACK_ALLOWANCE (STACK_SPAN - (1UL << 20))
/* The closeness to a mutant that would change a value, though perhaps none that a test sees. */
#define INFECTED (COVERED - 1)

/* A line of memory as it was before the run first touched it. */
struct saved_line {
    uint64_t address;
    /* A bit for each byte, kept only in a traced run. */
    uint64_t seen, written;
    uint8_t bytes[LINE];
};

struct block {
    uint32_t start, size;
    /* With FLAG_LEAKS: where it was allocated, and a digest of the calls that led there. */
    uint32_t place, callers;
    /* And how many calls the input had made by then. */
    uint32_t call;
    /* 1 + its place among the blocks that a digest has come to, or 0. */
    uint32_t visible_number;
    /* `was_live` is of the checkpoint. */
    bool is_live, was_live, is_reached, has_holder;
    /* It is lost, and another lost block points to it. */
    bool is_lost_part;
    /* It stands for a variable of a test of C++, and so cannot leak. */
    bool is_tests_own;
    /* An accessor has allocated it, which a test need not call. */
    bool is_accessors;
};

/* Of a contract's wrapper, which has these as numbers. A call without one has only the middle. */
enum phase { PHASE_CALL, PHASE_BEFORE, PHASE_AFTER };

/* How far the search for an endless loop has got. See endless.c. */
enum watch { WATCH_NOT_YET, WATCH_LEARNING, WATCH_COMPARING, WATCH_OVER };

struct float_state { uint32_t x87[7], sse; };

/* One struct, so that it can be put out of reach of the code under test. */
struct worker {
    struct shared *shared;
    struct result *result;
    bool is_running, is_tracing, is_public, is_cleaning_up;
    /* The tested call is being made, for the last time if it is repeated. */
    bool is_last_call;
    /* Observers or a clean-up follow that call. */
    bool has_ending;
    /* Distances are wanted even to goals that are covered. */
    bool measures_all;
    enum phase phase;
    /* No allocation counts, or fails. */
    bool spares_allocations;
    /* From the start of the call under way. */
    struct { int64_t steps_left, allocated, peak; uintptr_t stack_top; } meter;
    /* There are monitors, or the path or the trail is to be reported. */
    bool is_following, has_trail;
    uint32_t flags, variation;
    struct { uint64_t path; uint32_t marks; } trail;
    /* The state of the variation's random stream, and of the processor's counters. */
    uint64_t noise, ticks;
    /* If not 0, the address that a discarded run reports. */
    uint64_t apart;
    int64_t steps_left;
    uint32_t step_limit, calls_made;
    enum watch watch;
    /* The call is over, and the methods that show an object's state are being called. */
    bool is_in_accessor;
    /* 1 + the entry goal of each function that constructors or the user's set-up have called. */
    uint32_t starting_functions[MOST_STARTING_FUNCTIONS], starting_count;
    /* How many places of mutants the run has passed. */
    uint32_t sites;
    void *resume[5];
    /* Counts runs, for the watchdog. */
    volatile uint64_t serial;

    uintptr_t stack_top, stack_low, stack_allowance;
    struct { uint32_t size; bool is_freed, is_cleaned_up; } slots[SLOTS];
    const struct word *words, *words_end;
    uint32_t nulls[RECENT_NULLS], null_count;
    /* See RESULT_NULL_WAS_GIVEN. */
    bool was_null_given;
    /* For each line of memory, 1 + its index in `saved`, or 0. */
    uint32_t *line_index;
    struct saved_line *saved;
    uint32_t saved_count;
    /* The state before the clean-up, or before the observer that is being appraised. See ending.c. */
    struct { struct saved_line *lines; uint32_t line_count, stub_count; uintptr_t heap_used; int error; } checkpoint;
    /* How many bytes of state that observer has read, and how many of them the tested call wrote. */
    struct { bool is_reading; uint32_t read, news; } appraisal;

    /* The heap below the floor was allocated by constructors, and stays. */
    uintptr_t heap_floor, heap_used;
    struct block *blocks;
    uint32_t block_floor, block_count, allocations;

    /* The frame of the function that the input calls, and where its further arguments are. */
    uintptr_t entry_frame;
    struct { uintptr_t rows, row_size; const struct __evocov_column *columns; uint32_t count; } variadic;
    struct evocov_stub *stubs_called[MOST_STUBS_CALLED];
    uint32_t stub_count;
    /* The last call to another unit's real function that was not made from within another such. */
    struct { void **frame, *caller; uint32_t channel; } seam;

    uint32_t focus, mutant, event_end, compares_left;
    /* This run's closeness to each goal, and the goals for which that is not 0. */
    uint64_t *closeness;
    uint32_t *approached, approached_count;
    /* What the constructors and the set-up have left. */
    struct float_state starting_floats;
    /* For each flag, the distances that its makers have run up in the run with this serial. */
    struct { double sum; uint64_t serial; } *debts;
    /* For each monitor, its state in each call that is under way. They hold only for this serial. */
    struct monitor { uint64_t serial; uint32_t depth; struct { uint32_t frame, state; } calls[MONITORED_CALLS]; } *monitors;
    uint64_t monitor_serial;
    /* The left operands of the operations whose risks are being measured. */
    struct { uint32_t goal; int64_t value; } kept[KEPT_OPERANDS];
    uint32_t kept_count;
    /* How much has been searched for the blocks that stubs were given. */
    uint32_t given_words;
    /* How far the last comparison of texts was from equal, and the steps that were left by then. */
    struct { double distance; int64_t steps_left; } text;
    /* What has been reported, in the run with each serial. */
    struct { uint32_t hash, serial; } lookups[RECENT_LOOKUPS];
    /* How often this run met each feature, and the counts, in buckets, that any run has had. */
    uint32_t feature_count;
    uint16_t features[FEATURES], hits[FEATURES];
    uint32_t known_buckets[FEATURES];
} __attribute__((aligned(LINE)));

extern struct worker w;

/* From the linker. The code under test is linked before `evocov_runtime_start`. */
extern char __executable_start[], __data_start[], _end[];
void evocov_runtime_start(void);

/* run.c */
void run_scan(const uint64_t **cursor, struct result *result, struct scan *scan);
void run_request(const uint64_t **cursor, struct result *result);
void undo_run(void);
/* Runs the request at `start` again with a mutant switched on, and reports nothing. */
void run_mutant(const uint64_t *start, uint32_t mutant, uint32_t step_limit, struct result *result);
/* Ends the run. Outside a run, which means in a constructor, it ends the worker. */
__attribute__((noreturn)) void fault(enum status status, const char *detail, uintptr_t address);
__attribute__((noreturn)) void fault_at(uintptr_t place, void **frame, enum status, const char *detail, uintptr_t address);

/* frames.c: a call is a frame whose return address is in the code under test. These give null if there is none. */
void **subject_call(void **frame);
void **outer_subject_call(void **call);
/* The place of the innermost call, or 0. */
uint32_t subject_place(void **frame);
uint32_t digest_of_callers(void **frame);
void report_frames(void **frame, uint32_t block);
/* Whether `w.seam` is among the callers of the function with this frame, or is that function.
 * It is taken to be if it lies further up than so many frames. */
bool is_within_seam(void **frame, size_t most_frames);

/* main.c: lets the supervisor look at the memory of a run that is under way. */
void pause_run(void);

/* reset.c */
/* Ends the worker, with a message, unless it is good. */
void require(bool is_good, const char *what);
/* Maps zeros at an address, or anywhere if that is 0. Pages cost nothing until they are touched.
 * The worker takes memory in no other way, or a reset would not know of it. */
void *reserve(uintptr_t address, size_t size);
/* Null if there is too much to keep. */
const struct snapshot *take_snapshot(void);
/* Call it on the process's own stack, since the one that runs use is cleared. */
void restore_snapshot(const struct snapshot *snapshot);

/* mutants.c: after the run of the request at `start`, tries the mutants that it met. */
void kill_mutants(const uint64_t *start);

/* ending.c */
void start_tested_call(void);
void start_appraised_observer(void);
void start_clean_up(void);
/* Call it after the clean-up. */
void count_blocks(void);
/* Goes back to the moment before the clean-up. */
void undo_clean_up(void);
void appraise_read(uintptr_t address, size_t size);
void report_appraisal(const struct request *request);

/* endless.c */
/* Ends the run, unless it is the trial of a mutant and gets further steps. */
void run_out_of_steps(void);
/* Call it only if `is_watching`. */
void watch_value(uint64_t place, uint64_t value);

/* digest.c: a hash of all that a test could see of the run that has just ended. */
uint64_t visible_digest(const uint64_t *start);
/* The same of its calls to stubs alone. */
uint64_t stub_digest(void);

/* fresh.c */
void fill_stack(uintptr_t start, size_t size);
/* Call it on each block that has just been allocated. */
void prepare_block(uintptr_t start, size_t size);
/* Call it after that on a block that an emitted test has on its stack. */
void prepare_variable(uintptr_t start, size_t size);

/* layout.c */
void shift_heap(void);
void skip_heap(size_t size);
size_t stack_shift(void);
/* The slot that an object has when no layout moves it. */
uint32_t usual_slot(uint32_t slot);
/* Checks two pointers that the code orders. A layout may put unrelated objects the other way round. */
bool is_order_reversed(uintptr_t end, uintptr_t start);

/* trail.c: call these only if the run has a trail. */
void trail_operands(uint32_t goal, enum operand_class class, uint64_t a, uint64_t b);
void trail_bytes(const void *start, size_t size);
void trail_access(uintptr_t address, size_t size, bool is_write);
void report_trail(const struct request *request);

/* memory.c */
void save_line(uintptr_t address);
void trace_access(uintptr_t address, size_t size, bool is_write);
void bad_access(uintptr_t address, size_t size, bool is_write);
/* How many bytes from `address` on may be read, counting no further than `most`. */
size_t extent(uintptr_t address, size_t most);
void check_range(const volatile void *start, size_t size, bool is_write);
void poison(uintptr_t start, uintptr_t end, int8_t value);
void clear_stack_shadow(uintptr_t low);

/* probes.c */
void forget_goals(void);
void forget_features(void);
void report_probes(bool is_clean);
void miss(uint32_t goal, double distance, enum operand_class class, uint64_t a, uint64_t b);

/* monitors.c: the function with this frame has taken a goal, or has missed one. */
void follow_goal(uint32_t goal, uintptr_t frame, uint64_t a, uint64_t b);
void follow_miss(uint32_t goal, uintptr_t frame, double distance, enum operand_class class, uint64_t a, uint64_t b);
void close_monitors(void);

/* environment.c: whether the run is public, and has made none of the allocations that are to fail. */
bool has_missed_failure(void);
/* The block that holds an address or ends there, live or not. */
struct block *block_at(uintptr_t address);
/* The last block that starts at an address or before it. */
struct block *block_before(uintptr_t address);

/* objects.c, which only a worker for C++ has: call it between runs. */
__attribute__((weak)) void reset_objects(void);
__attribute__((weak)) void end_objects(void);
__attribute__((weak)) bool is_unchecked(uintptr_t address, bool is_write);

/* prebuilt.c, which only a worker with such a library has: call these before a run and after each call. */
__attribute__((weak)) void save_for_library(void);
__attribute__((weak)) void note_library_writes(void);

/* floats.c. The model of fenv.h defines the constant, so it has an address only in a program that needs these. */
extern __attribute__((weak)) const char evocov_reads_float_flags;
#define READS_FLOAT_FLAGS UNLIKELY(&evocov_reads_float_flags != NULL)
/* Saves the state, and leaves one in which nothing traps. */
void hold_float_state(struct float_state *);
void restore_float_state(const struct float_state *);

INLINE void release_float_state(const struct float_state *state)
{
    if (READS_FLOAT_FLAGS)
        restore_float_state(state);
}

/* Until the end of the block, arithmetic on these two variables leaves no trace in the flags. They go
 * through memory so that the compiler can start none of it sooner. */
#define KEEP_FLOAT_FLAGS(a, b) \
    __attribute__((cleanup(release_float_state))) struct float_state held_state; \
    if (READS_FLOAT_FLAGS) { \
        volatile __typeof__(a) held_first = a; \
        volatile __typeof__(b) held_second = b; \
        hold_float_state(&held_state); \
        a = held_first, b = held_second; \
    }

/* phases.c */
void evocov_phase(enum phase phase);

/* leaks.c: says in the result of a run that has returned which block nothing points to any more, if any. */
void report_leak(struct result *result);
/* For a run that is stopped with this frame. */
void report_holders(void **frame);

/* library.c */
int *evocov_checked___errno_location(void);

/* variadic.c */
bool is_input_list(__builtin_va_list arguments);

/* text.c */
size_t checked_length(const char *text, size_t most);
/* For input-to-state replacement: tells the search that the code would like to find `wanted` at `address`. */
void want_text(const void *address, const void *wanted, size_t most, bool is_string);

INLINE void add_event(enum event_kind kind, uint32_t class, uint64_t id, uint64_t a, uint64_t b)
{
    if (w.shared->event_count < w.event_end)
        w.shared->events[w.shared->event_count++] = (struct event){ kind, class, id, a, b };
}

/* The last step of SplitMix64: each bit of the result depends on every bit of `value`. */
INLINE uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9ULL;
    value = (value ^ value >> 27) * 0x94D049BB133111EBULL;
    return value ^ value >> 31;
}

INLINE uint64_t next_noise(void)
{
    return scramble(w.noise += 0x9E3779B97F4A7C15ULL);
}

INLINE void take_steps(size_t count)
{
    if (UNLIKELY((w.steps_left -= (int64_t)count) < 0))
        run_out_of_steps();
}

INLINE bool is_watching(void)
{
    return UNLIKELY(w.watch == WATCH_LEARNING || w.watch == WATCH_COMPARING);
}

/* Whether the run is of a finished test and its mutants, rather than of the search for one. */
INLINE bool is_judging(void)
{
    return (w.flags & FLAG_EVERY_CALL) && (w.flags & (FLAG_KILL | FLAG_MUTANT));
}

INLINE bool is_appraising(void)
{
    return (w.flags & FLAG_EVERY_CALL) && (w.flags & FLAG_READS);
}

/* Whether anything will look at the state in which the run's test would assert. */
INLINE bool is_looked_at(void)
{
    return (w.flags & (FLAG_OBSERVE | FLAG_KILL | FLAG_MUTANT)) != 0;
}

/* A bit for each byte from `at` on that lies in its line and before `end`. */
INLINE uint64_t bytes_in_line(uintptr_t at, uintptr_t end)
{
    return (end - at >= LINE ? UINT64_MAX : (1ULL << (end - at)) - 1) << at % LINE;
}

/* Call it before a fault that an emitted test would certainly meet too. */
INLINE void mark_test_as_failing(void)
{
    if (w.is_running)
        w.result->marks |= RESULT_FAILS_TEST;
}

/* Whether no process has memory there: it is a null or an unset pointer, plus an offset. */
INLINE bool is_never_mapped(uintptr_t address)
{
    return address < NULL_PAGE || address - FRESH_PATTERN < NULL_PAGE;
}

INLINE bool approach(uint32_t goal, uint64_t closeness)
{
    if (closeness <= w.closeness[goal])
        return false;
    if (w.closeness[goal] == 0)
        w.approached[w.approached_count++] = goal;
    w.closeness[goal] = closeness;
    return true;
}

/* Distances are worked out only for goals that still need them. */
INLINE bool is_wanted(uint32_t goal)
{
    return w.shared->best[goal].clean != COVERED || w.shared->best[goal].flag != 0 || w.measures_all || goal == w.focus;
}

/* A feature is anything whose number of occurrences in a run may be news. */
INLINE void hit_feature(uint32_t what, uintptr_t where)
{
    uint16_t feature = (uint16_t)((what * 0x9E3779B1u + (uint32_t)where * 0x85EBCA6Bu) >> 16);

    if (w.hits[feature] == 0)
        w.features[w.feature_count++] = feature;
    w.hits[feature] += w.hits[feature] < UINT16_MAX;
}

/* Call before writing, so that the write can be undone. */
INLINE void will_write(uintptr_t address, size_t size)
{
    for (uintptr_t line = address / LINE; line <= (address + size - 1) / LINE; line++) {
        if (w.line_index[line] == 0)
            save_line(line * LINE);
    }
}

INLINE uint32_t slot_of(uintptr_t address)
{
    return (uint32_t)((address - OBJECTS_BASE) / SLOT_SPAN);
}

INLINE bool is_in_objects(uintptr_t address)
{
    return address - OBJECTS_BASE < SLOTS * SLOT_SPAN;
}

INLINE bool is_in_stack(uintptr_t address)
{
    return address - STACK_BASE < STACK_SPAN;
}

INLINE bool is_subject_code(uintptr_t address)
{
    return address >= (uintptr_t)__executable_start && address < (uintptr_t)evocov_runtime_start;
}

/* An address within the instruction that has made the call. */
INLINE uint32_t place_of_call(void **call)
{
    return (uint32_t)(uintptr_t)call[1] - 1;
}

/* Whether the shadow has the last word on `address`. */
INLINE bool is_shadowed(uintptr_t address, bool is_write)
{
    uintptr_t image = (uintptr_t)(is_write ? __data_start : __executable_start);

    if (is_in_stack(address))
        return address >= (uintptr_t)__builtin_frame_address(0) && address < w.stack_top;
    return address - HEAP_BASE < w.heap_used || address - image < (uintptr_t)_end - image;
}

INLINE void note_access(uintptr_t address, size_t size, bool is_write)
{
    if (UNLIKELY(w.has_trail))
        trail_access(address, size, is_write);
    if (is_in_stack(address))
        return;
    if (is_write)
        will_write(address, size);
    if (UNLIKELY(w.is_tracing))
        trace_access(address, size, is_write);
}

#endif
