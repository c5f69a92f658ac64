/* The handlers that clang's checks for undefined behaviour call. */
#include "worker.h"

#define HANDLER(name, status, detail) \
    void __ubsan_handle_##name(void) { fault(status, detail, 0); }

HANDLER(add_overflow, STATUS_UNDEFINED, "signed overflow in an addition")
HANDLER(sub_overflow, STATUS_UNDEFINED, "signed overflow in a subtraction")
HANDLER(mul_overflow, STATUS_UNDEFINED, "signed overflow in a multiplication")
HANDLER(negate_overflow, STATUS_UNDEFINED, "signed overflow in a negation")
HANDLER(float_cast_overflow, STATUS_UNDEFINED, "a floating-point value does not fit its integer type")
HANDLER(load_invalid_value, STATUS_UNDEFINED, "a boolean is neither 0 nor 1")
HANDLER(invalid_builtin, STATUS_UNDEFINED, "an invalid argument to a built-in function")
HANDLER(builtin_unreachable, STATUS_UNDEFINED, "reaches code marked unreachable")
HANDLER(missing_return, STATUS_UNDEFINED, "reaches the end of a function that must return a value")
HANDLER(vla_bound_not_positive, STATUS_UNDEFINED, "an array's length is not positive")
HANDLER(alignment_assumption, STATUS_UNDEFINED, "a pointer is less aligned than assumed")
HANDLER(nonnull_return_v1, STATUS_UNDEFINED, "returns a null pointer, which it must not")
HANDLER(out_of_bounds, STATUS_OUT_OF_BOUNDS, "an index is outside its array")

void __ubsan_handle_divrem_overflow(void)
{
    if (w.is_running)
        w.result->marks |= RESULT_IN_DIVISION;
    fault(STATUS_UNDEFINED, "division by zero, or of the lowest value by -1", 0);
}

/* A pointer that leads nowhere crashes a test only if it is really followed, so a mutant runs on. */
static bool runs_on(uintptr_t pointer)
{
    if (!w.is_running || !(w.flags & FLAG_MUTANT) || w.is_in_accessor || !is_never_mapped(pointer))
        return false;
    w.result->marks |= RESULT_HAD_UNDEFINED;
    return true;
}

void __ubsan_handle_nonnull_arg(void)
{
    if (!runs_on(0))
        fault(STATUS_NULL, "passes a null pointer to a function that forbids it", 0);
}

/* As the compiler describes a shift. A type has twice the logarithm of its width, and one more if it is signed. */
struct shift { const char *file; uint32_t line, column; const struct { uint16_t kind, size; } *left, *right; };

/* An operand that is wider than a pointer is passed by address. */
void __ubsan_handle_shift_out_of_bounds(const struct shift *shift, uintptr_t left, uintptr_t right)
{
    uint64_t count = 1u << shift->right->size / 2 > 8 * sizeof right ? *(const uint64_t *)right : right;

    (void)left;
    if (count >= 1u << shift->left->size / 2)
        fault(STATUS_UNDEFINED, "shift by a negative count, or by the whole width or more", 0);
    fault(STATUS_UNDEFINED, "left shift of a negative value, or into the sign", 0);
}

void __ubsan_handle_type_mismatch_v1(void *description, uintptr_t pointer)
{
    (void)description;
    if (runs_on(pointer))
        return;
    if (pointer == 0)
        fault(STATUS_NULL, "use of a null pointer", 0);
    if (extent(pointer, 1) == 0)
        fault(STATUS_WILD, "use of an invalid pointer", pointer);
    fault(STATUS_UNDEFINED, "use of a misaligned pointer", pointer);
}

void __ubsan_handle_pointer_overflow(void *description, uintptr_t base, uintptr_t result)
{
    (void)description;
    /* Adding zero to a null pointer is harmless everywhere, and only older clangs report it. */
    if ((base == 0 && result == 0) || runs_on(base))
        return;
    if (base == 0)
        fault(STATUS_NULL, "arithmetic on a null pointer", 0);
    fault(STATUS_WILD, "pointer arithmetic wraps around", result);
}
