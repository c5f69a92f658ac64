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
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define REFUSED (SECCOMP_RET_ERRNO | EPERM)
#define REFUSE BPF_STMT(BPF_RET | BPF_K, REFUSED)
#define REFUSE_CALL(name) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), REFUSE
#define REFUSE_FLAGS(name, argument, flags) \
    LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 3), LOAD(args[argument]), \
    BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, flags, 0, 1), REFUSE
#ifdef __i386__
#define OWN_ARCHITECTURE AUDIT_ARCH_I386
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#endif
/* From pidfd_send_signal on, all architectures number their calls alike. */
#define FIRST_RECENT_CALL 424

extern char __executable_start[], etext[];
extern char __sanitizer_print_stack_trace[] __attribute__((weak)), __llvm_profile_write_file[] __attribute__((weak));

/* Filters add up, and the strictest verdict wins. */
static void add_filter(struct sock_filter *steps, size_t size)
{
    struct sock_fprog program = { (unsigned short)(size / sizeof *steps), steps };

    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0)
        prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program);
}

/* Whether the C library or a sanitizer is part of this program, so that its own code must make system calls. */
static int has_runtime_within(void)
{
    unsigned long sanitizer = (unsigned long)__sanitizer_print_stack_trace;

    return getauxval(AT_BASE) == 0 || (sanitizer >= (unsigned long)__executable_start && sanitizer <= (unsigned long)etext);
}

/* Stubs cannot stand in for a system call in assembly, so one made from this program's own code gets the `verdict`. */
static void filter_own_calls(unsigned verdict)
{
    unsigned long start = (unsigned long)__executable_start, end = (unsigned long)etext;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, instruction_pointer) + 4),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)(start >> 16 >> 16), 0, 4),
        LOAD(instruction_pointer),
        BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, (unsigned)start),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, (unsigned)(end - start), 1, 0),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    add_filter(steps, sizeof steps);
}

/* Where the place of a call says nothing, those are refused that do harm and that no test needs. gcov opens its
 * files to read and write, but LLVM's profiles need the other ways too. */
static void refuse_harmful_calls(void)
{
    unsigned writing = __llvm_profile_write_file != NULL ? 0 : O_WRONLY | O_TRUNC;
    struct sock_filter steps[] = {
        LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 1, 0), REFUSE,
        /* The C library falls back on older calls. */
        LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_RECENT_CALL, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        REFUSE_CALL(unlink), REFUSE_CALL(unlinkat), REFUSE_CALL(rmdir), REFUSE_CALL(rename), REFUSE_CALL(renameat),
        REFUSE_CALL(renameat2), REFUSE_CALL(creat), REFUSE_CALL(truncate), REFUSE_CALL(link), REFUSE_CALL(linkat),
        REFUSE_CALL(symlink), REFUSE_CALL(symlinkat), REFUSE_CALL(mknod), REFUSE_CALL(mknodat), REFUSE_CALL(chmod),
        REFUSE_CALL(fchmod), REFUSE_CALL(fchmodat), REFUSE_CALL(chown), REFUSE_CALL(fchown), REFUSE_CALL(lchown),
        REFUSE_CALL(fchownat), REFUSE_CALL(kill), REFUSE_CALL(rt_sigqueueinfo), REFUSE_CALL(socket), REFUSE_CALL(mount),
        REFUSE_CALL(umount2), REFUSE_CALL(reboot), REFUSE_CALL(swapoff), REFUSE_CALL(init_module), REFUSE_CALL(finit_module),
        REFUSE_CALL(delete_module), REFUSE_CALL(settimeofday), REFUSE_CALL(clock_settime), REFUSE_CALL(sethostname),
#ifdef __i386__
        REFUSE_CALL(truncate64), REFUSE_CALL(chown32), REFUSE_CALL(fchown32), REFUSE_CALL(lchown32), REFUSE_CALL(socketcall),
#endif
        REFUSE_FLAGS(open, 1, writing), REFUSE_FLAGS(openat, 2, writing),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    add_filter(steps, sizeof steps);
}

static void forbid_raw_system_calls(void)
{
    if (!has_runtime_within())
        filter_own_calls(SECCOMP_RET_KILL);
}

/* Constructors and destructors of the code under test run outside any test. To end the program
 * there would fail every test, so their calls only fail. */
static void refuse_raw_system_calls(void)
{
    static int is_done;

    if (is_done)
        return;
    is_done = 1;
    if (has_runtime_within())
        refuse_harmful_calls();
    else
        filter_own_calls(REFUSED);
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

static int seconds_per_test(void)
{
    const char *given = getenv("EVOCOV_SECONDS_PER_TEST");

    return given != NULL && atoi(given) > 0 ? atoi(given) : EVOCOV_SECONDS_PER_TEST;
}

/* The child leaves by exit, which is what makes gcov write its counts. */
static void run_in_child(void (*test)(void), const char *name, int line)
{
    struct itimerval limit = { { 0, 0 }, { 0, 0 } };

    limit.it_value.tv_sec = seconds_per_test();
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
        printf("Timed out after %d second%s\n", seconds_per_test(), seconds_per_test() == 1 ? "" : "s");
    else if (WIFEXITED(status))
        printf("Crashed with exit status %d\n", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGSYS)
        printf("Crashed: the code under test made a system call of its own\n");
    else
        printf("Crashed with signal %d\n", WTERMSIG(status));
}
#endif
