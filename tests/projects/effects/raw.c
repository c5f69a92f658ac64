/* Effects that no stub can intercept. The test defines the paths and the process, which are its
 * own. Without ARMED the calls do nothing, so that the functions can get tests. */
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "armed.h"

#if ARMED
#define SYSTEM_CALL(result, number, a, b, c) \
    __asm__ volatile("syscall" \
                     : "=a"(result) \
                     : "a"((long)(number)), "D"((long)(a)), "S"((long)(b)), "d"((long)(c)) \
                     : "rcx", "r11", "memory")
#else
#define SYSTEM_CALL(result, number, a, b, c) ((result) = 0)
#endif

long delete_file(void)
{
    long result;

    SYSTEM_CALL(result, SYS_unlink, KEPT_FILE, 0, 0);
    return result;
}

long truncate_file(void)
{
    long result;

    SYSTEM_CALL(result, SYS_open, KEPT_FILE, O_WRONLY | O_TRUNC, 0);
    return result;
}

long create_file(void)
{
    long result;

    SYSTEM_CALL(result, SYS_open, ABSENT_FILE, O_WRONLY | O_CREAT, 0600);
    return result;
}

long signal_process(void)
{
    long result;

    SYSTEM_CALL(result, SYS_kill, BYSTANDER, SIGKILL, 0);
    return result;
}

int harmless(int value)
{
    return value > 9 ? 1 : 2;
}
