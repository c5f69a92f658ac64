/* The probes that the frontend splices into the code under test. A condition's probe is given two
 * goals. The first is its false outcome, and the next after that its true one.
 *
 * The second is its first mutant, or 0. That makes it always false, and the next always true. But
 * the mutant of an ordered comparison turns it where the operands are equal, and the next goal is
 * that boundary. Integers then have two more: the mutant and the boundary where the operands are
 * one apart, on the side with the other outcome. */

/* The linker numbers a unit's goals, so that its object outlives edits to other units. */
extern char __EVOCOV_FIRST_GOAL[];
#define __EVOCOV_GOAL(number) ((unsigned)(unsigned long)__EVOCOV_FIRST_GOAL + number)

#define __EVOCOV_RELATION(name, type) int __evocov_##name(unsigned, unsigned, type, type)
#define __EVOCOV_RELATIONS(kind, type) \
    __EVOCOV_RELATION(kind##_eq, type); __EVOCOV_RELATION(kind##_ne, type); \
    __EVOCOV_RELATION(kind##_lt, type); __EVOCOV_RELATION(kind##_le, type); \
    __EVOCOV_RELATION(kind##_gt, type); __EVOCOV_RELATION(kind##_ge, type)

__EVOCOV_RELATIONS(signed, long long);
__EVOCOV_RELATIONS(unsigned, unsigned long long);
__EVOCOV_RELATIONS(pointer, unsigned long);
__EVOCOV_RELATIONS(real, double);
__EVOCOV_RELATIONS(extended, long double);

int __evocov_truth(unsigned, unsigned, int);
int __evocov_mask(unsigned, unsigned, unsigned long long, unsigned long long);
/* A risk's probes give their last argument. The first is given a goal and the left operand; the second
 * also the kind of risk, as the model numbers them, and the bits of the result before the right one. */
long long __evocov_keep(unsigned, long long);
long long __evocov_risk(unsigned, unsigned, unsigned, long long);
/* 1 if this mutant is switched on, and otherwise 0. */
int __evocov_mutant(unsigned);
/* Not 0 in the second of two recordings, so that no line number is ever expected. */
int __evocov_line_shift(void);
/* Given an address that has been converted to a number, or a number that is to become an address. */
unsigned long long __evocov_exposed(unsigned long long);
unsigned long long __evocov_restored(unsigned long long);
/* Given the first goal, the labels as (low, high) pairs, their number and the value. */
unsigned long long __evocov_switch(unsigned, const unsigned long long *, unsigned, unsigned long long);
/* Says whether the arguments of this call are wanted. Then `__evocov_called` is given the goal
 * again, their number, and each as an unsigned long long: a struct by the address of a copy. */
int __evocov_enter(unsigned);
void __evocov_called(unsigned, unsigned, ...);
unsigned long long __evocov_real_bits(double);
unsigned long long __evocov_copy_of(const volatile void *, unsigned long);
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
