/* Runs each test in a child process, and reports in Unity's format however the child ends. */
#define _XOPEN_SOURCE 700
#include "evocov_testing.h"

#ifndef EVOCOV_BARE_METAL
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

/* Exit statuses besides EVOCOV_ASSERTION_FAILED. */
#define TIMED_OUT 87
#define IGNORED 88

static int selected_count;
static char **selected;

/* Two programs of one project may each define a variable, and a test may be linked with both. */
const char *__asan_default_options(void)
{
    return "detect_odr_violation=0";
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

#if defined __linux__ && (defined __i386__ || (defined __x86_64__ && defined __LP64__))
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

extern char __executable_start[], etext[];
extern char _DYNAMIC[] __attribute__((weak)), __sanitizer_print_stack_trace[] __attribute__((weak));

/* Stubs cannot stand in for a system call in assembly, so one made from this program's own code
 * gets the `verdict`. That cannot be told apart where the C library or a sanitizer is linked in. */
static void filter_raw_system_calls(unsigned verdict)
{
    unsigned long start = (unsigned long)__executable_start, end = (unsigned long)etext;
    unsigned long sanitizer = (unsigned long)__sanitizer_print_stack_trace;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, instruction_pointer) + 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)(start >> 16 >> 16), 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, instruction_pointer)),
        BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, (unsigned)start),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, (unsigned)(end - start), 1, 0),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = { sizeof steps / sizeof *steps, steps };

    if (_DYNAMIC != NULL && (sanitizer < start || sanitizer > end) && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0)
        prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program);
}

/* Filters add up, and the strictest verdict wins. */
static void forbid_raw_system_calls(void)
{
    filter_raw_system_calls(SECCOMP_RET_KILL);
}

/* Constructors and destructors of the code under test run outside any test. To end the program
 * there would fail every test, so their calls only fail. */
static void refuse_raw_system_calls(void)
{
    static int is_done;

    if (!is_done)
        filter_raw_system_calls(SECCOMP_RET_ERRNO | EPERM);
    is_done = 1;
}

/* The first list runs before all constructors, and the code under test is moved out of it when it is
 * confined. The second is for C libraries that ignore the first. */
__attribute__((__used__, __section__(".preinit_array"))) static void (*before_all)(void) = refuse_raw_system_calls;
__attribute__((__used__, __section__(".init_array.00000"))) static void (*first_constructor)(void) = refuse_raw_system_calls;
#else
static void forbid_raw_system_calls(void)
{
}
#endif

/* A confined emulator cannot pass on a death by signal, since it may not signal itself. */
static void end_as_timed_out(int number)
{
    (void)number;
    _exit(TIMED_OUT);
}

/* The child leaves by exit, which is what makes gcov write its counts. */
static void run_in_child(void (*test)(void), const char *name, int line)
{
    struct itimerval limit = { { 0, 0 }, { EVOCOV_SECONDS_PER_TEST, 0 } };

    signal(SIGPROF, end_as_timed_out);
    setitimer(ITIMER_PROF, &limit, NULL);
    forbid_raw_system_calls();
    Unity.TestFailures = 0;
    Unity.TestIgnores = 0;
    UnityDefaultTestRun(test, name, line);
    exit(Unity.TestFailures != 0 ? EVOCOV_ASSERTION_FAILED : Unity.TestIgnores != 0 ? IGNORED : 0);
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
    if (WIFEXITED(status) && WEXITSTATUS(status) == IGNORED) {
        Unity.TestIgnores++;
        return;
    }
    Unity.TestFailures++;
    if (WIFEXITED(status) && WEXITSTATUS(status) == EVOCOV_ASSERTION_FAILED)
        return;
    printf("\n%s:%d:%s:FAIL: ", Unity.TestFile, line, name);
    if (status == 0)
        printf("Crashed: no process could be started for the test\n");
    else if (WIFEXITED(status) && WEXITSTATUS(status) == TIMED_OUT)
        printf("Timed out after %d seconds\n", EVOCOV_SECONDS_PER_TEST);
    else if (WIFEXITED(status))
        printf("Crashed with exit status %d\n", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGSYS)
        printf("Crashed: the code under test made a system call of its own\n");
    else
        printf("Crashed with signal %d\n", WTERMSIG(status));
}
#endif
