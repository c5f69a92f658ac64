/* The back end of the environment in emitted tests, and the functions behind evocov.h's macros.
 * Every test starts with fresh variables, so nothing here is ever reset. */
#include "evocov_contracts.h"
#include "evocov_models.h"
#include "evocov_testing.h"

#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>

#if defined __has_include && !defined EVOCOV_BARE_METAL
#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#endif
#endif

#define MOST_SCRIPTS 1024
#define NOISY_STACK_WORDS 2048

/* Items of one size that follow each other in a channel's script. */
struct items {
    unsigned channel;
    const char *first;
    size_t size, count;
};

static struct items scripts[MOST_SCRIPTS];
static size_t script_count;
static unsigned long long failing_allocations;
static unsigned allocations;
/* The test is about an allocation that fails, and none has failed yet. */
static int awaits_failure;
static struct {
    const char *name;
    int status, line;
    jmp_buf resume;
} expected_trap;

char evocov_message[2 * EVOCOV_LOGGED_CALL_SIZE + 32];
unsigned evocov_all_stub_calls;

#ifndef EVOCOV_BARE_METAL
/* The test's frames come to lie where that of setUp was, and a frame of this function's own would keep the
 * noise from the nearest of them. A seed of 0 leaves zeros. */
__attribute__((__always_inline__)) static __inline__ void leave_noise_on_stack(unsigned long long state)
{
    volatile unsigned long long words[NOISY_STACK_WORDS];

    for (size_t i = 0; i < NOISY_STACK_WORDS; i++) {
        state = state * 0xD1342543DE82EF95ULL;
        words[i] = state ^ state >> 32;
    }
    (void)words;
}
#endif

void setUp(void)
{
    evocov_set_up();
    evocov_heap_test_starts();
    evocov_all_stub_calls = evocov_call_log.evocov_count = allocations = 0;
    errno = 0;
#ifndef EVOCOV_BARE_METAL
    /* evocov sets it when it runs the tests itself. */
    const char *seed = getenv("EVOCOV_STACK_NOISE");

    if (seed != NULL)
        leave_noise_on_stack(strtoul(seed, NULL, 10));
#endif
}

void tearDown(void)
{
    evocov_tear_down();
}

void evocov_stub_count(struct evocov_stub *stub)
{
    evocov_all_stub_calls++;
    stub->evocov_calls++;
}

size_t evocov_stub_reads(const void *start, size_t size, int is_text)
{
    return is_text ? strnlen((const char *)start, size) : size;
}

void evocov_stub_given(const volatile void *argument, size_t size)
{
    (void)argument, (void)size;
}

/* Code may pass a struct or a buffer that it has set only in part. To memcheck, spelling that out
 * would be a use of it; but it is a copy, and a test expects `?` in its place. */
void evocov_stub_logs(int is_starting)
{
#ifdef VALGRIND_DISABLE_ERROR_REPORTING
    if (is_starting) {
        VALGRIND_DISABLE_ERROR_REPORTING;
    } else {
        VALGRIND_ENABLE_ERROR_REPORTING;
        (void)VALGRIND_MAKE_MEM_DEFINED(&evocov_call_log, sizeof evocov_call_log);
    }
#else
    (void)is_starting;
#endif
}

int evocov_is_unset(const void *start, size_t size)
{
    (void)start, (void)size;
    return 0;
}

/* Of one character of a logged string, which may be an escape. */
static size_t character_length(const char *text)
{
    return strnlen(text, *text != '\\' ? 1 : text[1] == 'x' ? 4 : 2);
}

static const char *after_value(const char *text)
{
    if (*text == '"') {
        for (text++; *text != '"' && *text != '\0';)
            text += character_length(text);
    }
    return text + strcspn(text, ", }>)");
}

/* Without printf, since that of a small C library has no 64-bit numbers. */
static char *after_digits(char *end, uint64_t value)
{
    if (value >= 10)
        end = after_digits(end, value / 10);
    *end = (char)('0' + value % 10);
    return end + 1;
}

const char *evocov_call_text(const char *text, const __INT64_TYPE__ *values)
{
    static char call[EVOCOV_LOGGED_CALL_SIZE + sizeof "-9223372036854775808"];
    char *end = call;
    int is_in_string = 0;

    while (*text != '\0' && end < call + EVOCOV_LOGGED_CALL_SIZE) {
        size_t length = is_in_string ? character_length(text) : 1;

        if (!is_in_string && strncmp(text, "%d", 2) == 0) {
            if (*values < 0)
                *end++ = '-';
            end = after_digits(end, *values < 0 ? 0 - (uint64_t)*values : (uint64_t)*values);
            values++;
            text += 2;
        } else {
            is_in_string ^= *text == '"';
            memcpy(end, text, length);
            end += length;
            text += length;
        }
    }
    *end = '\0';
    return call;
}

void evocov_assert_call(const char *expected, const char *actual, int line)
{
    const char *wanted = expected, *found = actual;
    int is_in_string = 0;

    while (*wanted != '\0' && *found != '\0') {
        size_t length = is_in_string ? character_length(wanted) : 1;

        if (!is_in_string && *wanted == '?')
            found = after_value(found);
        else if (is_in_string && strncmp(wanted, "\\?", 2) == 0)
            found += character_length(found);
        else if (strncmp(wanted, found, length) == 0)
            found += length;
        else
            break;
        is_in_string ^= *wanted == '"';
        wanted += length;
    }
    if (*wanted != '\0' || *found != '\0')
        FAIL_AT(line, "Expected '%s' Was '%s'", expected, actual);
}

void *evocov_writable(const volatile void *variable)
{
    return (void *)variable;
}

void evocov_add_script(unsigned channel, const void *data, size_t item_size, size_t total_size)
{
    if (script_count == MOST_SCRIPTS)
        FAIL("A test can have no more than %d scripts", MOST_SCRIPTS);
    else
        scripts[script_count++] = (struct items){ channel, data, item_size, item_size > 0 ? total_size / item_size : 1 };
}

size_t evocov_script_length(unsigned channel, size_t size)
{
    size_t length = 0;

    (void)size;
    for (size_t i = 0; i < script_count; i++)
        length += scripts[i].channel == channel ? scripts[i].count : 0;
    return length;
}

int evocov_is_scripted(struct evocov_stub *stub)
{
    return evocov_script_length(stub->evocov_channel, 1) > 0;
}

void evocov_clear_output(void *start, size_t size)
{
    memset(start, 0, size);
}

void evocov_refuse_script(void)
{
}

void evocov_copy_written(struct evocov_stub *stub, unsigned channel, void *destination, size_t room)
{
    evocov_copy_scripted(stub, channel, destination, room);
}

void evocov_copy_scripted(struct evocov_stub *stub, unsigned channel, void *destination, size_t size)
{
    const struct items *items = NULL;
    size_t left = stub->evocov_calls, taken = 0;

    for (size_t i = 0; i < script_count && left > 0; i++) {
        if (scripts[i].channel == channel) {
            items = &scripts[i];
            taken = left < items->count ? left : items->count;
            left -= taken;
        }
    }
    if (items != NULL && items->size > 0)
        memmove(destination, items->first + (taken - 1) * items->size, size < items->size ? size : items->size);
}

void evocov_fail_allocation(unsigned number)
{
    if (number < 1 || number > 64)
        FAIL("Only allocations 1 to 64 can be made to fail");
    else
        failing_allocations |= 1ULL << (number - 1);
}

void evocov_fail_allocation_in_call(unsigned number)
{
    evocov_fail_allocation(number);
    allocations = 0;
    awaits_failure = 1;
}

void evocov_fail_only(unsigned long long numbers)
{
    failing_allocations = numbers;
    allocations = 0;
}

void evocov_ignore_unless_allocation_failed(void)
{
    if (awaits_failure) {
        awaits_failure = 0;
        evocov_fail_only(0);
        UnityIgnore("The call no longer makes the allocation that this test lets fail", Unity.CurrentTestLineNumber);
    }
}

void evocov_allow_allocations(void)
{
    evocov_ignore_unless_allocation_failed();
    evocov_fail_only(0);
}

void evocov_leave(int how, int line, const char *message)
{
    evocov_allow_allocations();
    if (how == 1)
        UNITY_TEST_FAIL(line, message);
    if (how == 2)
        TEST_IGNORE_MESSAGE(message);
    TEST_PASS();
    abort();
}

/* For tests that register themselves. `next` gives each in turn, and then 0. `ended`, if there is one, is told how
 * each has ended, by the numbers that `evocov_leave` takes. */
int evocov_run_listed(int argc, char **argv, const char *file, int (*next)(const char **, void (**)(void), int *), void (*ended)(int))
{
    const char *name;
    void (*test)(void);
    int line;

    evocov_select(argc, argv);
    UnityBegin(strrchr(file, '/') != NULL ? strrchr(file, '/') + 1 : file);
    while (next(&name, &test, &line)) {
        const unsigned long failures = Unity.TestFailures, ignores = Unity.TestIgnores;

        evocov_run(test, name, line);
        if (ended != NULL)
            ended(Unity.TestFailures != failures ? 1 : Unity.TestIgnores != ignores ? 2 : 0);
    }
    return UNITY_END() != 0;
}

int evocov_allocation_fails(void)
{
    int fails = allocations++ < 64 && (failing_allocations >> (allocations - 1) & 1);

    if (fails)
        awaits_failure = 0;
    return fails;
}

void evocov_copy(volatile void *destination, const volatile void *source, size_t size)
{
    memcpy((void *)destination, (const void *)source, size);
}

void evocov_misuse(const void *pointer, const char *what)
{
    (void)pointer;
    FAIL("The code under test %s", what);
    abort();
}

void evocov_breach(int is_postcondition, const char *text, int line)
{
    FAIL_AT(line, "The %s does not hold: %s", is_postcondition ? "postcondition" : "precondition", text);
    abort();
}

void evocov_require_input(const char *contents, size_t size)
{
    (void)contents, (void)size;
}

int evocov_scan(const char *text, size_t size, size_t *used, const char *format, va_list arguments)
{
    return evocov_real_scan(text, size, used, format, arguments);
}

void *evocov_expect_trap(const char *name, int status, int line)
{
    expected_trap.name = name;
    expected_trap.status = status;
    expected_trap.line = line;
    return expected_trap.resume;
}

void evocov_trap(const char *name, int status)
{
    if (expected_trap.name == NULL)
        FAIL("Unexpected %s", name);
    else if (strcmp(name, expected_trap.name) != 0)
        FAIL_AT(expected_trap.line, "Expected %s Was %s", expected_trap.name, name);
    else if (status != expected_trap.status)
        FAIL_AT(expected_trap.line, "Expected %s(%d) Was %s(%d)", name, expected_trap.status, name, status);
    expected_trap.name = NULL;
    longjmp(expected_trap.resume, 1);
}
