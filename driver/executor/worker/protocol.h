/* What the worker and its supervisor agree on. This is the only copy: `cargo xtask codegen` makes
 * src/protocol/generated.rs of it, so run that after any change. No struct may have padding.
 *
 * The two share one `struct shared` and take turns: the supervisor fills it and sends a byte on a
 * socket, the worker acts and sends a byte back. */
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include <stdint.h>

/* The worker's memory. Everything has a fixed address below 2 GiB, so that runs repeat exactly. */
#define OBJECTS_BASE 0x40000000UL
#define SLOTS 256
#define SLOT_SPAN 0x100000UL
/* The room before a slot's object, so that an access just before it is still known to be near it. */
#define SLOT_MARGIN 0x40000UL
/* Each slot's object lies so much further in, so that objects do not share cache sets. */
#define SLOT_STAGGER 320UL
/* Each object of an input has a slot. Slot 0 is the environment: a word with a bit for each
 * allocation that is to fail, then one pointer to a script for each stub channel. */
#define SLOT_ADDRESS(slot) (OBJECTS_BASE + (slot) * SLOT_SPAN + SLOT_MARGIN + (slot) * SLOT_STAGGER)
#define FAILABLE_ALLOCATIONS 64
/* An address below this is a null pointer plus an offset. */
#define NULL_PAGE 0x10000
#define HEAP_BASE 0x50000000UL
#define HEAP_SPAN 0x4000000UL
#define STACK_BASE 0x58000000UL
#define STACK_SPAN 0x1000000UL
#define MEMORY_END (STACK_BASE + STACK_SPAN)

#define PAGE 4096UL
/* Writes are undone and reported by lines of so many bytes. */
#define LINE 64
/* A run that writes more lines is discarded. */
#define MOST_LINES (1 << 20)
/* What each byte of memory usually holds before the code under test sets it. */
#define FRESH_BYTE 0xAA

/* A closeness is the bits of a branch distance, inverted so that more is better. It is 0 for a goal
 * that was not approached, and this for one that was taken. */
static const uint64_t COVERED = ~0ULL;

#define MOST_RUNS 256
#define REQUEST_WORDS (1 << 20)
#define MOST_EVENTS (1 << 17)
#define MOST_VISIBLE (1 << 16)
#define MOST_STARTING_FUNCTIONS 4096
/* A batch stops early rather than start a run with less room than this. */
#define EVENTS_PER_RUN (1 << 14)

enum command {
    /* Make the runs that `next`, `count` and `cursor` give. */
    COMMAND_RUN = 1,
    /* Copy the pages that `address` and `size` give over the events. */
    COMMAND_PEEK,
    /* Put there the addresses of the log of stub calls, of the unit's globals and of its functions.
     * Then come MOST_STARTING_FUNCTIONS words: 1 + the entry goal of each function that ran before
     * any test, or 0. */
    COMMAND_DESCRIBE,
    /* Become as a worker that has just started, or else exit. */
    COMMAND_RESET,
};

/* A run's request is this header, then its objects, calls, links, feeds and words. */
struct request {
    uint32_t flags, focus;
    uint32_t step_limit, word_count;
    uint16_t object_count, call_count, link_count, feed_count;
    /* The last of its calls are so many observers, and then the clean-up. The call before them is the tested one. */
    uint16_t observer_count, clean_up_count;
    /* If not 0, only the tested call's allocations count, and may fail. */
    uint32_t is_public;
};
struct object { uint32_t slot, size; };
/* `caller` numbers a function of the glue, and the slot holds its result and its arguments. */
struct call { uint32_t caller, slot, repeat, unused; };
/* In place of a caller: the C library's `free`, with its argument at the start of the slot. */
#define CALLER_FREE 0xFFFFFFFFu
/* A pointer copied before each call: an earlier result that becomes an argument. Unless `member` is NONE,
 * the argument is the pointer at that offset in what the result points to. */
struct link { uint32_t to, from, member, unused; };
/* A number copied to a variable before the call that has this slot. Unless `holder` is 0, it is
 * the address of a pointer, and `to` is an offset from that pointer. */
struct feed { uint32_t to, from, size, slot, holder, unused; };
/* A word of memory that the input sets. `pointers` has a bit for each half that holds a pointer or a part of one. */
struct word { uint32_t address, pointers; uint64_t value; };

enum flag {
    /* Report how the run did better than all before it. */
    FLAG_EXPLORE = 1,
    /* Report the goals that it took. */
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
     * changes what a test can see is a goal taken. In a trace, first writes count as reads.
     * With FLAG_EVERY_CALL the run is a finished test, and no difference may be overlooked. */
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
    /* Report what the run read and no more. If it returns, its address is the first word of its result.
     * With FLAG_EVERY_CALL it is an appraisal, and reports instead what its objects hold in the end. If it
     * ends in an observer, it also reports what that has read and changed. */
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
    /* A fault is being looked into. The run may use nearly all of the worker's stack, which is more than a
     * program has, and reports the frames in which it ends. With FLAG_LEAKS it also reports those of each
     * allocation and, if it is out of steps, who holds each block. */
    FLAG_DIAGNOSE = 1 << 22,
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
static const uint64_t APART = 1ULL << 63;

/* The bits of `mask` in a word of the input are raised by `stride` for each of `count` runs, or until
 * one has something to report or is long. The result is that of the last, which is number `done`. */
struct scan { uint64_t address, mask, stride; uint32_t count, done; };

/* How a run ended. A passing test can expect only the first two. */
enum status {
    STATUS_RETURNED,
    /* It called `abort`, `exit` or the like, or its last call threw. */
    STATUS_TRAPPED,
    STATUS_NULL,
    /* It went outside an object of the input, which a longer object might cure. */
    STATUS_INPUT_OVERFLOW,
    STATUS_OUT_OF_BOUNDS,
    /* It used a pointer to no object. */
    STATUS_WILD,
    STATUS_USE_AFTER_FREE,
    STATUS_INVALID_FREE,
    STATUS_DOUBLE_FREE,
    /* Any other undefined behaviour, such as a signed overflow. */
    STATUS_UNDEFINED,
    STATUS_STACK_OVERFLOW,
    STATUS_OUT_OF_STEPS,
    /* It raised a signal, or killed the worker. */
    STATUS_CRASHED,
    STATUS_SYSTEM_CALL,
    /* Neither a test nor a finding, such as a run that allocates more than the arena holds. */
    STATUS_DISCARDED,
    /* A precondition does not hold. */
    STATUS_UNMET,
    /* A postcondition does not hold. */
    STATUS_BREACH,
    STATUS_COUNT,
};

/* The place of whatever ends a run before a contract's wrapper has made its call. */
#define BEFORE_THE_CALL 1

#define RECENT_NULLS 4

/* What the status does not say of a run. */
enum result_mark {
    /* It ended in a way that fails an emitted test even without sanitizers. */
    RESULT_FAILS_TEST = 1,
    /* It went on after undefined behaviour, to see whether that leads to a certain crash. */
    RESULT_HAD_UNDEFINED = 2,
    /* All went well until the clean-up began, so the assertions before that mean something. */
    RESULT_REACHED_CLEAN_UP = 4,
    /* It is public, and none of the allocations that were to fail has been made. Its test would be ignored. */
    RESULT_MISSED_FAILURE = 8,
    /* With FLAG_EVERY_CALL: the code has allocated a block. */
    RESULT_HAS_ALLOCATED = 16,
    /* A block is left that an accessor of C++ has allocated. The test may not call that one. */
    RESULT_ACCESSOR_LEAKS = 32,
    /* The operation that failed was a write, or a division. */
    RESULT_IN_WRITE = 64,
    RESULT_IN_DIVISION = 128,
    /* A call was passed an earlier call's null pointer, or memory that had been freed by then. */
    RESULT_PASSED_NULL = 256,
    RESULT_PASSED_FREED = 512,
    /* The last null pointer that the call has loaded was in a variable or an input, and no allocation has failed since. */
    RESULT_NULL_WAS_GIVEN = 1024,
};

struct result {
    uint32_t status, steps;
    uint32_t first_event, event_count;
    uint64_t focus_closeness;
    /* Where the code under test was, and a string that says what happened. */
    uint32_t place, detail;
    /* The last byte of a bad access, a trap's status, or the start of a lost block. */
    uint64_t address;
    /* Where null pointers were last loaded from, the latest first. */
    uint32_t nulls[RECENT_NULLS];
    /* The further runs, of mutants or of a scan, and their steps. Long calculations add to those. */
    uint32_t further_runs, further_steps;
    /* If the run failed in a function of another unit that a test may script: the address of its channel. */
    uint32_t seam;
    /* See `enum result_mark`. */
    uint32_t marks;
    /* How many calls come after the one that is running, as far as the tested one. It is kept up to date,
     * so that it also holds for a run that kills the worker. */
    uint32_t later_calls;
    /* With FLAG_EVERY_CALL: how many blocks that the code has allocated are live after the clean-up. */
    uint32_t blocks_left;
    /* A digest of the calls that have led to the place. */
    uint32_t callers;
    /* How often it has called the stub that it called most. */
    uint32_t stub_calls;
};

/* The comments say what an event has as its `id`, `a` and `b`. */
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
    EVENT_FREED,        /* slot, and whether only the clean-up has freed it */
    EVENT_OVERRUN,      /* a mutant, and the last byte that it used outside an input */
    EVENT_TURN,         /* goal, and the operands if it is of a comparison */
    EVENT_LOOKUP,       /* a hash of a place in the code and of the constant that it loaded */
    EVENT_TRAIL,        /* marks, a digest of the path, a digest of the effects */
    EVENT_UNTRIED,      /* a mutant that a test met, and that there were no steps left for */
    EVENT_UNDECIDED,    /* a mutant whose run says nothing of what the emitted test would do */
    EVENT_HELD,         /* slot, and its first word unless that is 0; the class is a pointee */
    EVENT_CHANGED,      /* the slot of an object that the observer has changed */
    EVENT_OBSERVED,     /* whether it has changed anything else, the bytes of state that it read, and those of them that the tested call wrote */
    EVENT_FRAME,        /* a place on the stack, from the innermost on, and the block that is being allocated or else 0 */
    EVENT_HOLDER,       /* a place in the function that holds a block, that block, and whether it is new and only locals lead to it */
};
/* A block that the clean-up has freed is missed if a global variable or a live block still points into it. */
enum pointee { POINTEE_OTHER, POINTEE_LIVE, POINTEE_FREED, POINTEE_MISSED };
enum operand_class { CLASS_INTEGER, CLASS_REAL, CLASS_POINTER, CLASS_MASK };

struct event { uint32_t kind, class; uint64_t id, a, b; };

/* Bytes of memory, or numbers of transitions. The end is not part of it. */
struct range { uint32_t start, end; };

/* A step of a monitor, as the model has it, with NONE for what is absent. */
struct transition { uint32_t monitor, from, to, goal; };
#define NONE 0xFFFFFFFFu
#define QUERY_MONITOR 0
/* Marks the goal of a transition that lies behind a call that may not come back. */
#define LATE_GOAL 0x80000000u
/* If there are transitions, the goals in the shared memory are followed by a `struct range` for
 * each, and then by the transitions. Those on `closing`, unless that is 0, are made when a run ends. */
struct monitor_table { uint32_t transition_count, closing; };

struct goal_state {
    /* The best closeness so far: of a run that ended cleanly, and of any run. */
    uint64_t clean, any;
    /* A mutant or a boundary is measured only while it is wanted. */
    uint64_t is_wanted;
    /* If `flag` is not 0, it is the goal of a Boolean that takes on the distances of this one. */
    uint32_t flag, is_flag;
};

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
    struct range visible[MOST_VISIBLE];
    /* For each of them, whether a public test can come to see it, by its name or through an observer. */
    uint8_t is_public[MOST_VISIBLE];
    struct scan scans[MOST_RUNS];
    struct monitor_table monitors;
    struct goal_state best[];
};

/* The instrumented code passes these by the numbers that the model gives them. protocol.rs does not
 * compile unless the two agree. */
enum risk { RISK_SUM, RISK_DIFFERENCE, RISK_PRODUCT, RISK_DIVISION, RISK_INDEX };
enum holding { HOLDS_POINTER, HOLDS_REFERENCE, HOLDS_VALUE, HOLDS_UNIQUE, HOLDS_SHARED, HOLDS_MOVED };

/* A program whose calls are being captured has no shared memory. It sends this datagram when it
 * starts, with CAPTURE_STARTED as its goal, and at each call that it reports. */
#define CAPTURED_ARGUMENTS 60
static const uint64_t CAPTURE_STARTED = ~0ULL;
struct capture_request { uint64_t process, answer, goal, count, arguments[CAPTURED_ARGUMENTS]; };
/* evocov writes it at the request's `answer` in the asking process, since all processes share the
 * socket. `program`, unless it is empty, is to be run in the place of the one that has started. */
struct capture_answer { char is_given, program[4096]; };

#endif
