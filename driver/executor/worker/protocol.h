/* What the worker and its supervisor agree on; protocol.rs is the other copy.
 *
 * They share one array of 64-bit words and take turns: the supervisor fills it and sends a byte,
 * the worker acts and sends a byte back. */
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include <stdint.h>

/* The worker's memory. Everything has a fixed address below 2 GiB, so that runs repeat exactly. */
#define OBJECTS_BASE 0x40000000UL
#define SLOTS 256
#define SLOT_SPAN 0x100000UL
/* Slots are staggered so that they do not share cache sets. Slot 0 is the environment: a word of
 * failing allocations, then one pointer to a script for each stub channel. */
#define SLOT_ADDRESS(slot) (OBJECTS_BASE + (slot) * SLOT_SPAN + 0x40000 + (slot) * 320UL)
#define HEAP_BASE 0x50000000UL
#define HEAP_SPAN 0x4000000UL
#define STACK_BASE 0x58000000UL
#define STACK_SPAN 0x1000000UL
#define MEMORY_END (STACK_BASE + STACK_SPAN)

#define MOST_RUNS 256
#define REQUEST_WORDS (1 << 20)
#define MOST_EVENTS (1 << 17)
#define MOST_VISIBLE (1 << 16)
/* A batch stops early rather than start a run with less room than this. */
#define EVENTS_PER_RUN (1 << 14)

enum command { COMMAND_RUN = 1, COMMAND_PEEK, COMMAND_DESCRIBE };

/* A run's request is this header, then its objects, calls, links, feeds and words. */
struct request {
    uint32_t flags, focus;
    uint32_t step_limit, word_count;
    uint16_t object_count, call_count, link_count, feed_count;
};
struct object { uint32_t slot, size; };
struct call { uint32_t caller, slot, repeat, unused; };
/* A pointer copied before each call: an earlier result that becomes an argument. */
struct link { uint32_t to, from; };
/* A number copied to a variable before the call that has this slot. */
struct feed { uint32_t to, from, size, slot; };
/* `pointers` has a bit for each half that holds a pointer or a part of one. */
struct word { uint32_t address, pointers; uint64_t value; };

enum flag {
    /* Report how the run did better than all before it. */
    FLAG_EXPLORE = 1,
    FLAG_GOALS = 2,
    /* Report what the run read and compared. */
    FLAG_TRACE = 4,
    /* Report what it wrote, allocated and freed, and leave memory as it is until the next run. */
    FLAG_OBSERVE = 8,
    /* Fresh heap memory is zero and lies elsewhere. */
    FLAG_OTHER_HEAP = 16,
    /* Count the goals of all calls, not only of the last. */
    FLAG_EVERY_CALL = 32,
    /* The function keeps a hidden state, so its earlier calls count toward what is new. */
    FLAG_HISTORY = 64,
    /* If the run returns and has lost a block, its place is where that was allocated. */
    FLAG_LEAKS = 128,
    /* Measure the wanted boundaries, and run again with each wanted mutant that was met. One that
     * changes what a test can see is a goal taken. In a trace, first writes count as reads. */
    FLAG_KILL = 256,
    /* The focus is a mutant, and is switched on. */
    FLAG_MUTANT = 512,
    /* The focus is a function's entry. There the worker puts the arguments in the events and their
     * number plus one in `size`, and takes a turn; it can then be peeked at until it is told to run. */
    FLAG_PAUSE = 1024,
    /* A run is also new if it is new among those that get as far as the focus. */
    FLAG_AT_FOCUS = 2048,
    /* Repeat the run as its `struct scan` says. */
    FLAG_SCAN = 4096,
    /* Report in order each goal that a probe takes, or each call to a stub. */
    FLAG_PATH = 8192,
    FLAG_STUB_ORDER = 16384,
    /* Report what the run read and no more. If it returns, its address is the first word of its result. */
    FLAG_READS = 1 << 15,
    /* If the run returns, its address is what its last call cost. */
    FLAG_COST_STEPS = 1 << 16,
    FLAG_COST_HEAP = 1 << 17,
    FLAG_COST_STACK = 1 << 18,
    /* Report what the run looked up in constant tables. */
    FLAG_LOOKUPS = 1 << 19,
    /* Report its trail. With FLAG_OBSERVE, that takes the place of the report of memory. */
    FLAG_TRAIL = 1 << 20,
    /* Its test would align each input to a line. */
    FLAG_ALIGNED_INPUTS = 1 << 21,
    /* It may use nearly all of the worker's stack, which is more than a program has. */
    FLAG_DEEP_STACK = 1 << 22,
};
#define FLAGS_OF_COSTS (FLAG_COST_STEPS | FLAG_COST_HEAP | FLAG_COST_STACK)

/* The highest bits of the flags are the number of a variation: of what is no input, and yet may
 * differ between two runs of a test. The first few fill unset memory in other ways, most of them
 * with noise. Each of the rest is a layout, with its own addresses and its own processor. */
#define VARIATION_SHIFT 23
enum variation { VARIATION_INVERSE = 1, VARIATION_ZEROS, VARIATION_ONES, VARIATION_NOISE, FIRST_LAYOUT = 20 };
/* How many slots further each layout puts the inputs. */
#define SLOT_STRIDE 103

/* What a run has done that may make a layout matter. */
enum mark { MARK_ADDRESS = 1, MARK_DISPLACED = 2, MARK_MACHINE = 4 };

/* Set in the address of a run that was discarded for two pointers into different objects. Its
 * halves are those pointers, with the one that should have been the end in the higher. */
#define APART (1ULL << 63)

/* The bits of `mask` in a word of the input are raised by `stride` for each of `count` runs, or until
 * one has something to report or is long. The result is that of the last, which is number `done`. */
struct scan { uint64_t address, mask, stride; uint32_t count, done; };

enum status {
    STATUS_RETURNED, STATUS_TRAPPED, STATUS_NULL, STATUS_INPUT_OVERFLOW, STATUS_OUT_OF_BOUNDS,
    STATUS_WILD, STATUS_USE_AFTER_FREE, STATUS_INVALID_FREE, STATUS_DOUBLE_FREE, STATUS_UNDEFINED,
    STATUS_STACK_OVERFLOW, STATUS_OUT_OF_STEPS, STATUS_CRASHED, STATUS_SYSTEM_CALL, STATUS_DISCARDED,
    STATUS_UNMET, STATUS_BREACH,
};

/* The place of whatever ends a run before a contract's wrapper has made its call. */
#define BEFORE_THE_CALL 1

#define RECENT_NULLS 4

struct result {
    uint32_t status, steps;
    uint32_t first_event, event_count;
    /* A distance with its bits inverted: 0 if the goal was not approached, all ones if taken. */
    uint64_t focus_closeness;
    /* Where the code under test was, and a string that says what happened. */
    uint32_t place, detail;
    /* The last byte of a bad access, or a trap's status. */
    uint64_t address;
    /* Where null pointers were last loaded from, the latest first. */
    uint32_t nulls[RECENT_NULLS];
    /* The further runs, of mutants or of a scan, and their steps. Long calculations add to those. */
    uint32_t further_runs, further_steps;
    /* If the run failed in a function of another unit that a test may script: the address of its channel. */
    uint64_t seam;
};

enum event_kind {
    EVENT_IMPROVED = 1, /* goal, closeness */
    EVENT_NOVEL,
    EVENT_GOAL,         /* goal */
    EVENT_READ,         /* address, size */
    EVENT_COMPARE,      /* the goal not taken, left, right; the class is an operand_class */
    EVENT_TEXT,         /* address, length, whether terminated; the next event is the text wanted there */
    EVENT_STUB,         /* channel, calls */
    EVENT_ALLOCATIONS,  /* count */
    EVENT_WRITTEN,      /* address of a 64-byte line, mask of its written bytes, number of lines from there that have it */
    EVENT_BLOCK,        /* address, size, place of its allocation; a live block on the heap */
    EVENT_FREED,        /* slot */
    EVENT_OVERRUN,      /* a mutant, and the last byte that it used outside an input */
    EVENT_TURN,         /* goal, and the operands if it is of a comparison */
    EVENT_LOOKUP,       /* a hash of a place in the code and of the constant that it loaded */
    EVENT_TRAIL,        /* marks, a digest of the path, a digest of the effects */
    EVENT_UNTRIED,      /* a mutant that a test met, and that there were no steps left for */
};
enum operand_class { CLASS_INTEGER, CLASS_REAL, CLASS_POINTER, CLASS_MASK };

struct event { uint32_t kind, class; uint64_t id, a, b; };

/* As the model has it, with NONE for what is absent. */
struct transition { uint32_t monitor, from, to, goal; };
#define NONE UINT32_MAX
#define QUERY_MONITOR 0

struct shared {
    uint64_t command;
    /* To run: the runs from `next` to `count`, the first at word `cursor` of the requests. The
     * worker advances `next`, so that a run that kills it is known. */
    uint64_t next, count, cursor;
    /* To peek: `size` bytes at `address` are copied over the events, zero where there are none. */
    uint64_t address, size;
    uint64_t goal_count, event_count;
    struct result results[MOST_RUNS];
    struct event events[MOST_EVENTS];
    uint64_t requests[REQUEST_WORDS];
    /* The variables that a test can name, sorted. */
    uint64_t visible_count;
    struct { uint32_t start, end; } visible[MOST_VISIBLE];
    struct scan scans[MOST_RUNS];
    /* If there are transitions, `best` is followed by where those on each goal start and end, and
     * then by themselves. Those on `closing`, unless that is 0, are made when a run ends. */
    uint32_t transition_count, closing;
    /* The best closeness to each goal: of a run that ended cleanly, and of any run. Only a wanted
     * mutant or boundary is measured. If `flag` is not 0, it is the goal of a flag that takes on the
     * distances of this one. */
    struct { uint64_t clean, any, is_wanted; uint32_t flag, is_flag; } best[];
};

#endif
