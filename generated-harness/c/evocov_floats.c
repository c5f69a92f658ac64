/* Compares floating-point results: exactly, or within so many units in the last place (ULPs).
 * Only bits are looked at, since flags such as -ffast-math change what == means. */
#include "evocov.h"
#include "evocov_tolerances.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Results are recorded with the plain arithmetic of x86-64: no fused or wider operations. */
#ifndef EVOCOV_ULPS
#if defined __x86_64__ && __FLT_EVAL_METHOD__ == 0 && !defined __FMA__ && !defined __FAST_MATH__
#define EVOCOV_ULPS 0
#else
#define EVOCOV_ULPS EVOCOV_TOOLCHAIN_ULPS
#endif
#endif

#define UNRELATED UINT64_MAX
/* A greater distance tells a reader nothing. */
#define FARTHEST_SHOWN 1000000

/* All NaNs are one value. No tolerance bridges a change of sign, or reaches an infinity. */
static uint64_t distance(uint64_t a, uint64_t b, uint64_t sign, uint64_t infinity)
{
    uint64_t size_a = a & ~sign, size_b = b & ~sign;

    if (a == b || (size_a > infinity && size_b > infinity))
        return 0;
    if (size_a >= infinity || size_b >= infinity || (a & sign) != (b & sign))
        return UNRELATED;
    return a > b ? a - b : b - a;
}

static uint64_t float_distance(float a, float b)
{
    uint32_t bits[2];

    memcpy(&bits[0], &a, sizeof a);
    memcpy(&bits[1], &b, sizeof b);
    return distance(bits[0], bits[1], UINT32_C(1) << 31, UINT32_C(0xFF) << 23);
}

static uint64_t double_distance(double a, double b)
{
    uint64_t bits[2];

    if (sizeof(double) == sizeof(float))
        return float_distance((float)a, (float)b);
    memcpy(&bits[0], &a, sizeof a);
    memcpy(&bits[1], &b, sizeof b);
    return distance(bits[0], bits[1], UINT64_C(1) << 63, UINT64_C(0x7FF) << 52);
}

uint64_t evocov_tolerance(int is_from_libm)
{
    uint64_t always = EVOCOV_ULPS, for_libm = EVOCOV_LIBM_ULPS;

    return is_from_libm && for_libm > always ? for_libm : always;
}

int evocov_float_matches(float expected, float actual, int is_from_libm)
{
    return float_distance(expected, actual) <= evocov_tolerance(is_from_libm);
}

int evocov_double_matches(double expected, double actual, int is_from_libm)
{
    return double_distance(expected, actual) <= evocov_tolerance(is_from_libm);
}

static void fail(double expected, double actual, int digits, uint64_t apart, int is_from_libm, int line)
{
    static char message[160];
    int length = snprintf(message, sizeof message, "Expected %.*g Was %.*g", digits, expected, digits, actual);

    if (apart <= FARTHEST_SHOWN)
        snprintf(message + length, sizeof message - (size_t)length, " (ULPs: %lu apart, %lu allowed)",
                 (unsigned long)apart, (unsigned long)evocov_tolerance(is_from_libm));
    UNITY_TEST_FAIL(line, message);
}

void evocov_assert_float(float expected, float actual, int is_from_libm, int line)
{
    if (!evocov_float_matches(expected, actual, is_from_libm))
        fail(expected, actual, 9, float_distance(expected, actual), is_from_libm, line);
}

void evocov_assert_double(double expected, double actual, int is_from_libm, int line)
{
    if (!evocov_double_matches(expected, actual, is_from_libm))
        fail(expected, actual, 17, double_distance(expected, actual), is_from_libm, line);
}

/* An emulator such as Valgrind may compute in double precision although the type is x87's. */
static int has_x87_precision(void)
{
    volatile long double one = 1, above_one = one + __LDBL_EPSILON__;

    return __LDBL_MANT_DIG__ == 64 && above_one != one;
}

int evocov_long_double_matches(long double expected, long double actual, int is_from_libm)
{
    long double allowed = __builtin_fabsl(expected) * __LDBL_EPSILON__ * (unsigned)evocov_tolerance(is_from_libm);

    if (!evocov_double_matches((double)expected, (double)actual, is_from_libm))
        return 0;
    return !has_x87_precision() || __builtin_fabsl(expected - actual) <= allowed;
}

void evocov_assert_long_double(long double expected, long double actual, int is_from_libm, int line)
{
    static char message[160];

    if (!has_x87_precision()) {
        evocov_assert_double((double)expected, (double)actual, is_from_libm, line);
    } else if (!evocov_long_double_matches(expected, actual, is_from_libm)) {
        snprintf(message, sizeof message, "Expected %.21Lg Was %.21Lg", expected, actual);
        UNITY_TEST_FAIL(line, message);
    }
}
