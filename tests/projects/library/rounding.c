/* The floating-point environment. */
#include <fenv.h>
#include <math.h>

/* It leaves the mode as it has set it, for the next run to find. */
long rounds_up(void)
{
    volatile double value = 2.25;

    fesetround(FE_UPWARD);
    return lrint(value);
}

long rounds_as_usual(void)
{
    volatile double value = 2.25;

    return lrint(value) + 10 * (fegetround() != FE_TONEAREST) + 100 * fetestexcept(FE_DIVBYZERO);
}

int divides_by_zero(void)
{
    volatile double one = 1, none = 0;
    fenv_t saved;
    int flags;

    feholdexcept(&saved);
    one = one / none;
    flags = fetestexcept(FE_ALL_EXCEPT);
    feupdateenv(&saved);
    return 7 * (flags == FE_DIVBYZERO);
}

/* To compare is exact, but to measure how far the operands are apart is not. */
int compares(int count)
{
    int sign = 0;

    feclearexcept(FE_ALL_EXCEPT);
    if (count > 0.1)
        sign = 1;
    return sign + 10 * fetestexcept(FE_INEXACT);
}
