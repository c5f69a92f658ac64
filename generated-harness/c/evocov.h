/* What generated tests use besides Unity's own macros. */
#ifndef EVOCOV_H
#define EVOCOV_H

#ifndef EVOCOV_MODELS_H
#include "evocov_environment.h"
#include "evocov_fake_libc.h"
#endif

/* Each test runs in a process of its own or after a reset, with fresh globals and a time limit. */
#define RUN_TEST(test) evocov_run(test, #test, __LINE__)

#include "evocov_digests.h"
#include "unity.h"

#ifndef NULL
#define NULL ((void *)0)
#endif
#ifndef NAN
#define NAN __builtin_nanf("")
#endif
#ifndef INFINITY
#define INFINITY __builtin_inff()
#endif
#define COMPLEX(type, re, im) __builtin_complex((type)(re), (type)(im))

/* Arrange. */

/* Objects that the code under test may free, given their initialisers. */
#define HEAP_NEW(type, ...) HEAP_FLEXIBLE(type, 0, __VA_ARGS__)
#define HEAP_FLEXIBLE(type, size, ...) \
    ((__typeof__(type) *)evocov_heap_copy(&(type){ __VA_ARGS__ }, sizeof(type), size))
#define HEAP_ARRAY(type, count, ...) \
    ((__typeof__(type) *)evocov_heap_copy((__typeof__(type)[count]){ __VA_ARGS__ }, sizeof(type) * (count), 0))

/* For an input of code that looks at the low bits of its address. */
#define ALIGNED __attribute__((__aligned__(64)))

/* Sets successive elements of an array, starting at `first`. */
#define SET_ELEMENTS(first, ...) \
    evocov_copy(&(first), (__typeof__(first)[]){ __VA_ARGS__ }, sizeof((__typeof__(first)[]){ __VA_ARGS__ }))
/* Sets the start of a character array, without adding a terminator. */
#define SET_TEXT(array, literal) evocov_copy(array, literal, sizeof(literal) - 1)

/* A constant that nobody defines, whose storage a test may fill. */
#define WRITABLE(type, name) (*(__typeof__(type) *)evocov_writable(&(name)))
/* The one member of an atomic_flag, which each compiler names differently. */
#define FLAG_IS_SET(flag) (*(volatile unsigned char *)&(flag))

/* The stream of fake_libc.files[descriptor]. */
#define FAKE_FILE(descriptor) ((void *)&fake_libc.files[descriptor])

/* The nth allocation that the code under test makes, counted from 1, fails. */
#define FAIL_ALLOCATION(n) evocov_fail_allocation(n)
/* The nth allocation from here to ALLOW_ALLOCATIONS fails. How many allocations a call makes is no
 * behaviour, so if it no longer makes that one, the test is ignored. */
#define FAIL_ALLOCATION_IN_CALL(n) evocov_fail_allocation_in_call(n)
#define ALLOW_ALLOCATIONS() evocov_allow_allocations()

#define DECLARE_STUB(name) extern struct evocov_stub evocov_script_##name
#define DECLARE_STUB_RETURNING(name, type) \
    typedef __typeof__(type) evocov_result_##name; \
    extern struct evocov_stub evocov_script_##name

/* What a stub returns on successive calls. The last value repeats; without any it returns 0. */
#define STUB_RETURNS(name, ...) \
    evocov_result_##name evocov_results_##name[] = { __VA_ARGS__ }; \
    evocov_add_script(evocov_script_##name.evocov_channel, evocov_results_##name, \
                        sizeof(evocov_result_##name), sizeof evocov_results_##name)
/* A real function is not run, and its calls are logged as a stub's are. */
#define STUB_OUT(name) evocov_add_script(evocov_script_##name.evocov_channel, NULL, 0, 0)
/* What a stub copies to where a parameter, counted from 1, points on its next call. The last repeats. */
#define STUB_WRITES(name, parameter, object) \
    evocov_add_script(evocov_script_##name.evocov_channel + (parameter), &(object), sizeof(object), sizeof(object))
#define STUB_WRITES_NOTHING(name, parameter) \
    evocov_add_script(evocov_script_##name.evocov_channel + (parameter), NULL, 0, 0)

/* What successive reads of a volatile variable or a register give. The last value repeats. */
#define VOLATILE_READS(name, ...) STUB_RETURNS(volatile_##name, __VA_ARGS__)
/* Among such values or a stub's results: the same for each of these reads or calls, counted from 1. */
#define FROM_TO(first, last, value) [(first) - 1 ... (last) - 1] = value
/* How often an endless loop goes round before the test leaves it; once if it does not say. */
#define TASK_ITERATIONS(count) STUB_RETURNS(task_iterations, count)

/* Assert. */

#define STUB_CALLS(name) (evocov_script_##name.evocov_calls)
#define ALL_STUB_CALLS() evocov_all_stub_calls
#define VOLATILE_READ_COUNT(name) STUB_CALLS(volatile_##name)
#define VOLATILE_WRITE_COUNT() STUB_CALLS(all_volatile_writes)
/* The nth call to any stub or volatile write, counted from 1, as text such as "hal_write(16, ptr)"
 * or "UART_DATA = 0x41". */
#define STUB_CALL(n) (evocov_call_log.evocov_text[(n) - 1])
/* The text of a call, with these constants in place of its arguments %d. */
#define CALL_TEXT(text, ...) evocov_call_text(text, (const __INT64_TYPE__[]){ __VA_ARGS__ })
/* As TEST_ASSERT_EQUAL_STRING, but ? is any value, and \? in a string any character. */
#define TEST_ASSERT_CALL_MATCHES(expected, actual) evocov_assert_call(expected, actual, __LINE__)

/* The same bits, except that all NaNs are one value. Unity's own comparison has a wide tolerance;
 * these have a few ULPs, and only where the arithmetic is not that of the recording. */
#define TEST_ASSERT_EXACT_FLOAT(expected, actual) evocov_assert_float((float)(expected), (float)(actual), 0, __LINE__)
#define TEST_ASSERT_EXACT_DOUBLE(expected, actual) evocov_assert_double(expected, (double)(actual), 0, __LINE__)
/* A long double is compared as a double, except in the x87 format of the recording. */
#define TEST_ASSERT_EXACT_LONG_DOUBLE(expected, actual) evocov_assert_long_double(expected, actual, 0, __LINE__)
/* For code that calls sin, pow or the like, whose last digits depend on the library. */
#define TEST_ASSERT_LIBM_FLOAT(expected, actual) evocov_assert_float((float)(expected), (float)(actual), 1, __LINE__)
#define TEST_ASSERT_LIBM_DOUBLE(expected, actual) evocov_assert_double(expected, (double)(actual), 1, __LINE__)
#define TEST_ASSERT_LIBM_LONG_DOUBLE(expected, actual) evocov_assert_long_double(expected, actual, 1, __LINE__)
#define TEST_ASSERT_FREED(object) TEST_ASSERT_TRUE_MESSAGE(evocov_was_freed(object), #object " was not freed")
/* Every block that the code under test has allocated during the test has been freed. */
#define TEST_ASSERT_NO_LEAKS() evocov_assert_no_leaks(0, 0, __LINE__)

/* The call ends in "assert", "abort" or another function that never returns. */
#define TEST_ASSERT_TRAPS(trap, call) EVOCOV_ASSERT_TRAP(trap, 0, call)
/* The call stays in an endless loop for all its iterations. */
#define RUN_TASK(call) EVOCOV_ASSERT_TRAP("task", 0, call)
#define TEST_ASSERT_EXITS(status, call) EVOCOV_ASSERT_TRAP("exit", status, call)
#define EVOCOV_ASSERT_TRAP(trap, status, call) \
    do { \
        if (evocov_setjmp(evocov_expect_trap(trap, status, __LINE__)) == 0) { \
            (void)(call); \
            evocov_ignore_unless_allocation_failed(); \
            TEST_FAIL_MESSAGE("Expected " trap " but the call returned"); \
        } \
    } while (0)

/* The exit status of a test that has said why it fails. Not 1, which is that of the sanitizers. */
#define EVOCOV_ASSERTION_FAILED 86

extern unsigned evocov_all_stub_calls;

/* Only the tests named on the command line will run, or all if it names none. */
void evocov_select(int, char **);
void evocov_run(void (*)(void), const char *, int);
void *evocov_heap_copy(const volatile void *, evocov_size, evocov_size);
void evocov_copy(volatile void *, const volatile void *, evocov_size);
void evocov_fail_allocation(unsigned);
void evocov_fail_allocation_in_call(unsigned);
void evocov_ignore_unless_allocation_failed(void);
void evocov_allow_allocations(void);
/* Given how many blocks and bytes are left besides those of malloc. */
void evocov_assert_no_leaks(evocov_size, evocov_size, int);
void evocov_add_script(unsigned, const void *, evocov_size, evocov_size);
void evocov_assert_float(float, float, int, int);
void evocov_assert_double(double, double, int, int);
void evocov_assert_long_double(long double, long double, int, int);
/* In ULPs. */
__UINT64_TYPE__ evocov_tolerance(int);
int evocov_long_double_matches(long double, long double, int);
int evocov_float_matches(float, float, int);
int evocov_double_matches(double, double, int);
const char *evocov_call_text(const char *, const __INT64_TYPE__ *);
void evocov_assert_call(const char *, const char *, int);
void *evocov_writable(const volatile void *);
int evocov_was_freed(const volatile void *);
/* Gives the jump buffer through which the trap comes back. setjmp.h could clash with the unit. */
void *evocov_expect_trap(const char *, int, int);
__attribute__((__returns_twice__)) int evocov_setjmp(void *) __asm__("setjmp");

#include "evocov_unoptimised.h"

#endif
