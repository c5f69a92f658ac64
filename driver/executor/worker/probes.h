/* The probes that the frontend splices into the code under test. A condition's false outcome is
 * the goal given, and its true outcome the next. */

#define __EVOCOV_RELATIONS(kind, type) \
    int __evocov_##kind##_eq(unsigned, type, type), __evocov_##kind##_ne(unsigned, type, type), \
        __evocov_##kind##_lt(unsigned, type, type), __evocov_##kind##_le(unsigned, type, type), \
        __evocov_##kind##_gt(unsigned, type, type), __evocov_##kind##_ge(unsigned, type, type)

__EVOCOV_RELATIONS(signed, long long);
__EVOCOV_RELATIONS(unsigned, unsigned long long);
__EVOCOV_RELATIONS(pointer, unsigned long);
__EVOCOV_RELATIONS(real, double);
__EVOCOV_RELATIONS(extended, long double);

int __evocov_truth(unsigned, int);
int __evocov_mask(unsigned, unsigned long long, unsigned long long);
/* Given the first goal, the labels as (low, high) pairs, their number and the value. */
unsigned long long __evocov_switch(unsigned, const unsigned long long *, unsigned, unsigned long long);
void __evocov_enter(unsigned);
void __evocov_step(void);
/* Given a va_list and the tag of the type that is about to be taken from it; returns the list. */
void *__evocov_va_arg(void *, unsigned);
struct __evocov_column { unsigned __evocov_tag, __evocov_offset; };
/* Given the first row of further arguments, the size of a row, its columns and their number. */
void __evocov_variadic(char *, unsigned, const struct __evocov_column *, unsigned);
void *__evocov_jump_buffer(void *);

/* What the glue after a unit's text defines for the worker. */
struct __evocov_unit {
    void (*const *__evocov_callers)(char *);
    /* Of the unit's globals and then its functions, in the order that the supervisor expects. */
    const volatile void *const *__evocov_addresses;
    unsigned __evocov_address_count;
};
