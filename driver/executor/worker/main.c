/* Sets the worker up, then serves the supervisor until it hangs up. */
#define _GNU_SOURCE
#include "worker.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

/* The supervisor passes its socket as standard input and the shared memory as standard output. */
#define SOCKET 200
#define PROCESS_STACK (8UL << 20)
#define MOST_BLOCKS (HEAP_SPAN / 64)
/* Processor time after which a run that counts no steps, such as a loop in assembly, is ended. */
#define WATCHDOG_MICROSECONDS 200000
/* The opcode. An import that is absent has the address 0. */
#define DIRECT_CALL 0xE8

/* For what runs before any test, such as the user's set-up. */
#define STARTING_STEPS (1 << 26)

#ifdef __i386__
#define REG_RIP REG_EIP
#define REG_RBP REG_EBP
#define REG_RSP REG_ESP
#endif

struct worker w;
extern const struct __evocov_unit evocov_unit;

/* Runs before the constructors of the code under test, which are instrumented too. */
static void prepare(void)
{
    uintptr_t stack = (uintptr_t)&SHADOW((char *)__builtin_frame_address(0) - PROCESS_STACK);
    struct stat file;

    require((uintptr_t)_end < OBJECTS_BASE, "the program's globals exceed 1 GiB");
    require(fstat(STDOUT_FILENO, &file) == 0, "finding the shared memory");
    w.shared = mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, STDOUT_FILENO, 0);
    require(w.shared != MAP_FAILED && dup2(STDIN_FILENO, SOCKET) == SOCKET, "reaching the supervisor");
    close(STDIN_FILENO);
    close(STDOUT_FILENO);

    reserve(OBJECTS_BASE, HEAP_BASE + HEAP_SPAN + PAGE - OBJECTS_BASE);
    reserve(STACK_BASE, STACK_SPAN);
    reserve(SHADOW_OFFSET, MEMORY_END / 8 + PAGE);
    reserve(stack & -PAGE, PROCESS_STACK / 8 + 2 * PAGE);
    w.line_index = reserve(0, MEMORY_END / LINE * sizeof *w.line_index);
    w.saved = reserve(0, MOST_LINES * sizeof *w.saved);
    w.blocks = reserve(0, MOST_BLOCKS * sizeof *w.blocks);
    w.closeness = reserve(0, w.shared->goal_count * sizeof *w.closeness);
    w.approached = reserve(0, w.shared->goal_count * sizeof *w.approached);
    w.debts = reserve(0, w.shared->goal_count * sizeof *w.debts);
    w.monitors = reserve(0, w.shared->goal_count * sizeof *w.monitors);
    w.steps_left = STARTING_STEPS;
    w.stack_allowance = STACK_ALLOWANCE;
    poison((uintptr_t)&w, (uintptr_t)(&w + 1), POISON_REDZONE);
}

__attribute__((section(".preinit_array"), used)) static void (*const run_first)(void) = prepare;

static void on_signal(int number, siginfo_t *info, void *context)
{
    static uint64_t serial_at_last_tick;
    static int64_t steps_at_last_tick;
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uintptr_t place = (uintptr_t)registers[REG_RIP];
    void **frame = (void **)registers[REG_RBP];

    if (number != SIGVTALRM && (uintptr_t)registers[REG_RSP] < w.stack_low)
        w.stack_low = (uintptr_t)registers[REG_RSP];
    if (number == SIGVTALRM) {
        bool is_stuck = w.is_running && w.serial == serial_at_last_tick && w.steps_left == steps_at_last_tick;

        serial_at_last_tick = w.serial;
        steps_at_last_tick = w.steps_left;
        if (is_stuck)
            fault_at(place, frame, STATUS_OUT_OF_STEPS, "does not end", 0);
    } else if (number == SIGSYS) {
        fault_at(place, frame, STATUS_SYSTEM_CALL, "makes a system call of its own", (uintptr_t)info->si_syscall);
    } else if (place == 0 && (*(const unsigned char **)registers[REG_RSP])[-5] == DIRECT_CALL) {
        fault_at(*(uintptr_t *)registers[REG_RSP] - 1, frame, STATUS_DISCARDED, "calls what is not linked", 0);
    } else if (place == 0) {
        mark_test_as_failing();
        fault_at(*(uintptr_t *)registers[REG_RSP] - 1, frame, STATUS_NULL, "call through a null pointer", 0);
    } else {
        const char *detail = number == SIGFPE                       ? "arithmetic exception"
                             : number == SIGILL || number == SIGTRAP ? "illegal instruction"
                                                                     : "segmentation fault";
        /* What else a wild pointer hits, and whether a division traps, depends on the build. The
         * kernel gives no address for one that the processor cannot even form. */
        if (number == SIGILL || number == SIGTRAP || (number == SIGSEGV && is_never_mapped((uintptr_t)info->si_addr)))
            mark_test_as_failing();
        fault_at(place, frame, STATUS_CRASHED, detail, (uintptr_t)info->si_addr);
    }
}

/* Handlers leave by a jump, so no signal may stay blocked. */
static void catch_signals(void)
{
    static const int numbers[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGVTALRM };
    struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART };
    struct itimerval ticks = { { 0, WATCHDOG_MICROSECONDS }, { 0, WATCHDOG_MICROSECONDS } };
    stack_t stack = { .ss_sp = reserve(0, 64 * PAGE), .ss_size = 64 * PAGE };

    require(sigaltstack(&stack, NULL) == 0, "setting a signal stack");
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        require(sigaction(numbers[i], &action, NULL) == 0, "catching signals");
    require(setitimer(ITIMER_VIRTUAL, &ticks, NULL) == 0, "starting the watchdog");
}

static void run_batch(struct shared *shared)
{
    const uint64_t *cursor = shared->requests + shared->cursor;

    shared->event_count = 0;
    while (shared->next < shared->count && shared->event_count + EVENTS_PER_RUN <= MOST_EVENTS) {
        if (((const struct request *)cursor)->flags & FLAG_SCAN)
            run_scan(&cursor, &shared->results[shared->next], &shared->scans[shared->next]);
        else
            run_request(&cursor, &shared->results[shared->next]);
        shared->next++;
    }
}

static bool is_mapped(uintptr_t address)
{
    return (address >= (uintptr_t)__executable_start && address < (uintptr_t)_end)
           || (address >= OBJECTS_BASE && address < HEAP_BASE + HEAP_SPAN) || is_in_stack(address);
}

/* The supervisor asks for whole pages. */
static void peek(struct shared *shared)
{
    for (uintptr_t done = 0; done < shared->size; done += PAGE) {
        if (is_mapped((uintptr_t)shared->address + done))
            memcpy((char *)shared->events + done, (void *)((uintptr_t)shared->address + done), PAGE);
        else
            memset((char *)shared->events + done, 0, PAGE);
    }
}

static void describe(struct shared *shared)
{
    uint64_t *answer = (uint64_t *)shared->events;

    *answer++ = (uintptr_t)&evocov_call_log;
    for (unsigned i = 0; i < evocov_unit.__evocov_address_count; i++)
        *answer++ = (uintptr_t)evocov_unit.__evocov_addresses[i];
    for (unsigned i = 0; i < MOST_STARTING_FUNCTIONS; i++)
        *answer++ = w.starting_functions[i];
}

void pause_run(void)
{
    char bell = 0;

    while (write(SOCKET, &bell, 1) == 1 && read(SOCKET, &bell, 1) == 1 && w.shared->command == COMMAND_PEEK)
        peek(w.shared);
}

static void give_turn_back(void)
{
    char bell = 0;

    if (write(SOCKET, &bell, 1) != 1)
        _exit(0);
}

/* Serves one job, and returns when the worker is to be reset. */
static void serve(void)
{
    char bell;

    while (read(SOCKET, &bell, 1) == 1) {
        if (w.shared->command == COMMAND_RESET)
            return;
        if (w.shared->command == COMMAND_RUN)
            run_batch(w.shared);
        else if (w.shared->command == COMMAND_PEEK)
            peek(w.shared);
        else
            describe(w.shared);
        give_turn_back();
    }
    /* Not exit: the destructors of the code under test must not run. */
    _exit(0);
}

/* Runs use a stack at a fixed address. Coming back from it also restores the rounding mode. */
static void serve_on_own_stack(void)
{
    ucontext_t here, job;

    require(getcontext(&job) == 0, "switching stacks");
    job.uc_stack = (stack_t){ .ss_sp = (void *)STACK_BASE, .ss_size = STACK_SPAN - PAGE };
    job.uc_link = &here;
    makecontext(&job, serve, 0);
    require(swapcontext(&here, &job) == 0, "switching stacks");
}

int main(void)
{
    const struct snapshot *snapshot;

    evocov_set_up();
    if (READS_FLOAT_FLAGS)
        hold_float_state(&w.starting_floats);
    /* What the constructors and the set-up did is the state that every run starts from. */
    while (w.saved_count > 0)
        w.line_index[w.saved[--w.saved_count].address / LINE] = 0;
    w.heap_floor = w.heap_used;
    w.block_floor = w.block_count;
    w.stub_count = 0;
    forget_goals();
    catch_signals();

    snapshot = take_snapshot();
    for (;;) {
        serve_on_own_stack();
        if (snapshot == NULL)
            _exit(0);
        restore_snapshot(snapshot);
        give_turn_back();
    }
}
