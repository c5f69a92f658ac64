/* Models of fenv.h. The real functions do the work, on copies that are checked. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <fenv.h>

/* If this is linked, the search keeps its own arithmetic out of the flags. */
const char evocov_reads_float_flags = 1;

/* Such as FE_DFL_ENV, which is a small negative number and no address. */
static int is_constant(const void *state)
{
    return (size_t)state >= (size_t)-4;
}

/* Zeros are what an input holds that no call has filled, and on x86 they would make every exception trap. */
static const void *copy_of(void *copy, const void *state, size_t size)
{
    unsigned char set = 0;
    size_t at;

    if (is_constant(state))
        return state;
    memcpy(copy, state, size);
#if defined __i386__ || defined __x86_64__
    for (at = 0; at < sizeof(short); at++)
        set |= ((const unsigned char *)copy)[at];
    if (set == 0)
        evocov_limit("restores a floating-point environment that it has not saved");
#else
    (void)set, (void)at;
#endif
    return copy;
}

#define SAVING(name, type) \
    int MODEL(name)(type *to) \
    { \
        type state; \
        int result = name((type *)memset(&state, 0, sizeof state)); \
        memcpy(to, &state, sizeof state); \
        return result; \
    }
#define RESTORING(name, type) \
    int MODEL(name)(const type *state) \
    { \
        type copy; \
        return name((const type *)copy_of(&copy, state, sizeof copy)); \
    }
#define OF_NUMBER(name) \
    int MODEL(name)(int number) { return name(number); }

SAVING(fegetenv, fenv_t)
SAVING(feholdexcept, fenv_t)
RESTORING(fesetenv, fenv_t)
RESTORING(feupdateenv, fenv_t)
OF_NUMBER(fesetround)
OF_NUMBER(feclearexcept)
OF_NUMBER(feraiseexcept)
OF_NUMBER(fetestexcept)
OF_NUMBER(feenableexcept)
OF_NUMBER(fedisableexcept)

int MODEL(fegetround)(void) { return fegetround(); }
int MODEL(fegetexcept)(void) { return fegetexcept(); }

int MODEL(fegetexceptflag)(fexcept_t *to, int exceptions)
{
    fexcept_t flags = 0;
    int result = fegetexceptflag(&flags, exceptions);

    *to = flags;
    return result;
}

int MODEL(fesetexceptflag)(const fexcept_t *flags, int exceptions)
{
    fexcept_t copy = *flags;
    return fesetexceptflag(&copy, exceptions);
}

/* These came with glibc 2.25. */
#ifdef FE_DFL_MODE
SAVING(fegetmode, femode_t)
RESTORING(fesetmode, femode_t)
OF_NUMBER(fesetexcept)

int MODEL(fetestexceptflag)(const fexcept_t *flags, int exceptions)
{
    fexcept_t copy = *flags;
    return fetestexceptflag(&copy, exceptions);
}
#endif
