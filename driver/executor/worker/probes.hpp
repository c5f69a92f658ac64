/* The probes for C++, where they give a bool and may be met in a constant expression. */
namespace __evocov {
extern "C" {
#include "probes.h"
}
}
using __evocov::__evocov_exposed;
using __evocov::__evocov_restored;
using __evocov::__evocov_unit;
using __evocov::__evocov_va_arg;

#undef __EVOCOV_GOAL
#define __EVOCOV_GOAL(number) (__builtin_is_constant_evaluated() ? 0u : (unsigned)(unsigned long)__evocov::__EVOCOV_FIRST_GOAL + number)
/* Inlined even without optimisation, since a probe looks at its caller's frame. */
#define __EVOCOV_PROBE static constexpr inline __attribute__((always_inline, no_sanitize("kernel-address", "undefined")))

#define __EVOCOV_COMPARISON(name, type, op) \
    __EVOCOV_PROBE bool __evocov_##name(unsigned goal, unsigned mutant, type a, type b) \
    { \
        return __builtin_is_constant_evaluated() ? a op b : __evocov::__evocov_##name(goal, mutant, a, b); \
    }
#define __EVOCOV_COMPARISONS(kind, type) \
    __EVOCOV_COMPARISON(kind##_eq, type, ==) __EVOCOV_COMPARISON(kind##_ne, type, !=) \
    __EVOCOV_COMPARISON(kind##_lt, type, <) __EVOCOV_COMPARISON(kind##_le, type, <=) \
    __EVOCOV_COMPARISON(kind##_gt, type, >) __EVOCOV_COMPARISON(kind##_ge, type, >=)

__EVOCOV_COMPARISONS(signed, long long)
__EVOCOV_COMPARISONS(unsigned, unsigned long long)
__EVOCOV_COMPARISONS(real, double)
__EVOCOV_COMPARISONS(extended, long double)

/* A constant expression cannot make a number of an address. */
template <class T> __EVOCOV_PROBE const volatile void *__evocov_address(T *pointer) { return (const volatile void *)pointer; }
template <class T> __EVOCOV_PROBE const volatile void *__evocov_address(const T &pointer) { return (const volatile void *)pointer; }

#define __EVOCOV_ADDRESSES(name, op) \
    __EVOCOV_PROBE bool __evocov_##name(unsigned goal, unsigned mutant, const volatile void *a, const volatile void *b) \
    { \
        return __builtin_is_constant_evaluated() ? a op b : __evocov::__evocov_##name(goal, mutant, (unsigned long)a, (unsigned long)b); \
    }
__EVOCOV_ADDRESSES(pointer_eq, ==) __EVOCOV_ADDRESSES(pointer_ne, !=) __EVOCOV_ADDRESSES(pointer_lt, <)
__EVOCOV_ADDRESSES(pointer_le, <=) __EVOCOV_ADDRESSES(pointer_gt, >) __EVOCOV_ADDRESSES(pointer_ge, >=)

__EVOCOV_PROBE bool __evocov_truth(unsigned goal, unsigned mutant, bool outcome)
{
    return __builtin_is_constant_evaluated() ? outcome : __evocov::__evocov_truth(goal, mutant, outcome);
}

__EVOCOV_PROBE bool __evocov_mask(unsigned goal, unsigned mutant, unsigned long long value, unsigned long long mask)
{
    return __builtin_is_constant_evaluated() ? (value & mask) != 0 : __evocov::__evocov_mask(goal, mutant, value, mask);
}

template <class T> __EVOCOV_PROBE T __evocov_switch_on(unsigned goal, const unsigned long long *labels, unsigned count, T value)
{
    return __builtin_is_constant_evaluated() ? value : (__evocov::__evocov_switch(goal, labels, count, (unsigned long long)value), value);
}

__EVOCOV_PROBE long long __evocov_keep(unsigned goal, long long value)
{
    return __builtin_is_constant_evaluated() ? value : __evocov::__evocov_keep(goal, value);
}

__EVOCOV_PROBE long long __evocov_risk(unsigned goal, unsigned risk, unsigned bits, long long value)
{
    return __builtin_is_constant_evaluated() ? value : __evocov::__evocov_risk(goal, risk, bits, value);
}

__EVOCOV_PROBE int __evocov_mutant(unsigned goal) { return __builtin_is_constant_evaluated() ? 0 : __evocov::__evocov_mutant(goal); }
__EVOCOV_PROBE int __evocov_enter(unsigned goal) { return __builtin_is_constant_evaluated() ? 0 : __evocov::__evocov_enter(goal); }
__EVOCOV_PROBE int __evocov_line_shift() { return __builtin_is_constant_evaluated() ? 0 : __evocov::__evocov_line_shift(); }
__EVOCOV_PROBE int __evocov_step() { return __builtin_is_constant_evaluated() ? 0 : (__evocov::__evocov_step(), 0); }
