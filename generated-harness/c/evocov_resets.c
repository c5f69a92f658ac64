/* The runner on bare metal: one test for each reset, so that each starts with fresh variables. */
#include "evocov_testing.h"

#ifdef EVOCOV_BARE_METAL
#include <stdio.h>
#include <stdlib.h>

/* Any other value is what the memory held when the power came on. */
#define UNDER_WAY 0x7E57AB1EUL

static struct { unsigned long state; int done, failures, ignores; } kept __attribute__((section(".noinit")));

static void finish(void)
{
    kept.state = 0;
}

/* There is no command line. */
void evocov_select(int argc, char **argv)
{
    (void)argc, (void)argv;
    if (kept.state != UNDER_WAY) {
        kept.state = UNDER_WAY;
        kept.done = kept.failures = kept.ignores = 0;
    }
    atexit(finish);
}

static __attribute__((noreturn)) void go_on(void)
{
    kept.done++;
    kept.failures = (int)Unity.TestFailures;
    kept.ignores = (int)Unity.TestIgnores;
    fflush(stdout);
    evocov_board_reset();
}

void evocov_test_stopped(const char *why)
{
    printf("\n%s:%d:%s:FAIL: %s\n", Unity.TestFile, (int)Unity.CurrentTestLineNumber, Unity.CurrentTestName, why);
    Unity.TestFailures++;
    go_on();
}

void evocov_run(void (*test)(void), const char *name, int line)
{
    Unity.TestFailures = kept.failures;
    Unity.TestIgnores = kept.ignores;
    if ((int)Unity.NumberOfTests < kept.done) {
        Unity.NumberOfTests++;
        return;
    }
    UnityDefaultTestRun(test, name, line);
    go_on();
}
#endif
