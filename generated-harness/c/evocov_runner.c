/* Runs each test in a child process, and reports in Unity's format however the child ends. */
#define _XOPEN_SOURCE 700
#include "evocov.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* Processor time, so that a loaded machine fails no test. A test cannot block: it has no I/O. */
#ifndef EVOCOV_SECONDS_PER_TEST
#define EVOCOV_SECONDS_PER_TEST 10
#endif

/* Not 1, which is how the sanitizers end a process. */
#define ASSERTION_FAILED 86

static int selected_count;
static char **selected;

void setUp(void)
{
}

void tearDown(void)
{
}

void evocov_select(int argc, char **argv)
{
    selected_count = argc - 1;
    selected = argv + 1;
}

static int is_selected(const char *name)
{
    int i;

    for (i = 0; i < selected_count; i++) {
        if (strcmp(selected[i], name) == 0)
            return 1;
    }
    return selected_count <= 0;
}

/* The child leaves by exit, which is what makes gcov write its counts. */
static void run_in_child(void (*test)(void), const char *name, int line)
{
    struct itimerval limit = { { 0, 0 }, { EVOCOV_SECONDS_PER_TEST, 0 } };

    setitimer(ITIMER_PROF, &limit, NULL);
    Unity.TestFailures = 0;
    UnityDefaultTestRun(test, name, line);
    exit(Unity.TestFailures == 0 ? 0 : ASSERTION_FAILED);
}

void evocov_run(void (*test)(void), const char *name, int line)
{
    int status = 0;
    pid_t child;

    if (!is_selected(name))
        return;
    fflush(NULL);
    child = fork();
    if (child == 0)
        run_in_child(test, name, line);
    Unity.NumberOfTests++;
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        return;
    Unity.TestFailures++;
    if (WIFEXITED(status) && WEXITSTATUS(status) == ASSERTION_FAILED)
        return;
    printf("\n%s:%d:%s:FAIL: ", Unity.TestFile, line, name);
    if (status == 0)
        printf("Crashed: no process could be started for the test\n");
    else if (WIFEXITED(status))
        printf("Crashed with exit status %d\n", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGPROF)
        printf("Timed out after %d seconds\n", EVOCOV_SECONDS_PER_TEST);
    else
        printf("Crashed with signal %d\n", WTERMSIG(status));
}
