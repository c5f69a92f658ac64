/* What tests in Rust need of the runner, and cannot do themselves. */
#include "evocov.h"

#include <stdlib.h>

static void (*closure)(void *);
static void *closure_data;

static void call_closure(void)
{
    closure(closure_data);
}

/* Gives the process's exit status. */
int evocov_run_alone(void (*test)(void *), void *data, const char *file, const char *name, int line)
{
    closure = test;
    closure_data = data;
    UnityBegin(file);
    evocov_run(call_closure, name, line);
    return Unity.TestFailures != 0;
}

void evocov_end_as_failed(void)
{
    exit(EVOCOV_ASSERTION_FAILED);
}

/* Rust cannot call setjmp, which returns twice. */
void evocov_call_to_trap(void (*call)(void *), void *data, const char *trap, int status, int line)
{
    if (evocov_setjmp(evocov_expect_trap(trap, status, line)) == 0) {
        call(data);
        evocov_ignore_unless_allocation_failed();
        UNITY_TEST_FAIL(line, "Expected a trap but the call returned");
    }
}

const char *evocov_logged_call(unsigned number)
{
    return number >= 1 && number <= EVOCOV_LOGGED_CALLS ? STUB_CALL(number) : "";
}
