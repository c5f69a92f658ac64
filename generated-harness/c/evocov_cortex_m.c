/* A board for any Cortex-M: start-up, output and exit by semihosting, faults, a time limit and
 * reset. It goes with evocov_cortex_m.ld. EVOCOV_OWN_BOARD leaves all of it to the user. */
#include "evocov_testing.h"

#if defined EVOCOV_BARE_METAL && defined __ARM_ARCH_PROFILE && __ARM_ARCH_PROFILE == 'M' && !defined EVOCOV_OWN_BOARD
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of 2^24 cycles each: half a minute at 25 MHz. */
#ifndef EVOCOV_TICKS_PER_TEST
#define EVOCOV_TICKS_PER_TEST 45
#endif

#define SYSTICK_CONTROL (*(volatile uint32_t *)0xE000E010u)
#define SYSTICK_RELOAD (*(volatile uint32_t *)0xE000E014u)
#define SYSTICK_CURRENT (*(volatile uint32_t *)0xE000E018u)
#define RESET_CONTROL (*(volatile uint32_t *)0xE000ED0Cu)
#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88u)

enum { WRITE_CHARACTER = 0x03, EXIT_WITH_STATUS = 0x20, APPLICATION_EXIT = 0x20026 };

extern char evocov_data_image[], evocov_data_start[], evocov_data_end[], evocov_bss_end[], evocov_stack_top[];
extern void (*evocov_constructors[])(void), (*evocov_constructors_end[])(void);
int main(int, char **);

static void ask_host(int operation, const void *argument)
{
    register int r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;

    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

int _write(int file, const char *text, int length)
{
    (void)file;
    for (int at = 0; at < length; at++)
        ask_host(WRITE_CHARACTER, text + at);
    return length;
}

void _exit(int status)
{
    const int report[] = { APPLICATION_EXIT, status };

    for (;;)
        ask_host(EXIT_WITH_STATUS, report);
}

/* Only for newlib itself, which allocates in order to print a floating-point number. */
void *_sbrk(int size)
{
    static char room[12 << 10] __attribute__((aligned(8)));
    static int used;

    if (used + size < 0 || used + size > (int)sizeof room)
        return (void *)-1;
    used += size;
    return room + used - size;
}

/* newlib's streams and signals refer to these. */
#define UNSUPPORTED(name) int name(void) { return -1; }
UNSUPPORTED(_close)
UNSUPPORTED(_fstat)
UNSUPPORTED(_getpid)
UNSUPPORTED(_isatty)
UNSUPPORTED(_kill)
UNSUPPORTED(_lseek)
UNSUPPORTED(_read)
UNSUPPORTED(_fini)

void evocov_board_reset(void)
{
    __asm__ volatile("dsb" ::: "memory");
    for (;;)
        RESET_CONTROL = 0x05FA0004u;
}

/* For a program that has no runner. */
__attribute__((weak)) void evocov_test_stopped(const char *why)
{
    puts(why);
    _exit(1);
}

static void on_fault(void)
{
    evocov_test_stopped("Crashed: the processor took a fault");
}

static volatile unsigned ticks;

static void on_tick(void)
{
    if (++ticks == EVOCOV_TICKS_PER_TEST)
        evocov_test_stopped("Timed out");
}

unsigned long long evocov_board_cycles(void)
{
    unsigned before, left;

    do {
        before = ticks;
        left = SYSTICK_CURRENT;
    } while (before != ticks);
    /* The counter is at 0 when it starts and when it ticks. */
    return ((unsigned long long)before << 24) + ((0u - left) & 0xFFFFFFu);
}

void evocov_board_start(void)
{
#ifdef __ARM_FP
    COPROCESSOR_ACCESS |= 0xFu << 20;
    __asm__ volatile("dsb\n\tisb");
#endif
    memcpy(evocov_data_start, evocov_data_image, (size_t)(evocov_data_end - evocov_data_start));
    memset(evocov_data_end, 0, (size_t)(evocov_bss_end - evocov_data_end));
    setvbuf(stdout, NULL, _IONBF, 0);
    for (void (**constructor)(void) = evocov_constructors; constructor < evocov_constructors_end; constructor++)
        (*constructor)();
    SYSTICK_RELOAD = 0xFFFFFFu;
    SYSTICK_CURRENT = 0;
    SYSTICK_CONTROL = 7;
    exit(main(0, NULL));
}

__attribute__((section(".evocov_vectors"), used)) static const struct { char *stack; void (*handlers[15])(void); } vectors = {
    evocov_stack_top, { evocov_board_start, [1 ... 13] = on_fault, on_tick }
};
#endif
