/* What the wrapper of a contract uses. It follows the code under test, and includes nothing. */
#ifndef EVOCOV_CONTRACTS_H
#define EVOCOV_CONTRACTS_H

#define TEST_ASSERT_PRECONDITION(...) if (!(__VA_ARGS__)) evocov_breach(0, #__VA_ARGS__, __LINE__)
#define TEST_ASSERT_POSTCONDITION(...) if (!(__VA_ARGS__)) evocov_breach(1, #__VA_ARGS__, __LINE__)

#define EVOCOV_BYTES(array, count) ((count) > 0 ? sizeof *(array) * (__SIZE_TYPE__)(count) : 0)
/* So many elements, and a terminator, in a copy that lasts until the wrapper returns; null for null. */
#define COPY_OF(array, count) \
    ((__typeof__(&*(array)))evocov_keep(__builtin_alloca(EVOCOV_BYTES(array, count) + 1), array, EVOCOV_BYTES(array, count)))
#define RESTORE(variable, copy) __builtin_memcpy((void *)&(variable), (const void *)(copy), sizeof(variable))
#define SAME_ELEMENTS(array, other, count) evocov_same_bytes(array, other, EVOCOV_BYTES(array, count))
#define SAME_TEXT(text, other) evocov_same_text(text, other)
/* Whether a pointer is as far into an array as another is into that array's copy. */
#define SAME_PLACE(place, array, other, copy, count) evocov_same_place(place, array, other, copy, EVOCOV_BYTES(array, count))
#define SAME_REAL(real, other) ((real) == (other) || (__builtin_isnan(real) && __builtin_isnan(other)))
#define WAS_FREED(object) evocov_was_freed(object)

#ifdef __cplusplus
#define EVOCOV_EXTERN extern "C"
#else
#define EVOCOV_EXTERN
#endif

/* Given whether it is a postcondition, its text and its line. */
EVOCOV_EXTERN __attribute__((__noreturn__)) void evocov_breach(int, const char *, int);
EVOCOV_EXTERN int evocov_was_freed(const volatile void *);

static __inline__ void *evocov_keep(void *evocov_room, const void *evocov_from, __SIZE_TYPE__ evocov_count)
{
    ((char *)evocov_room)[evocov_count] = 0;
    return evocov_from ? __builtin_memcpy(evocov_room, evocov_from, evocov_count) : (void *)0;
}

static __inline__ int evocov_same_bytes(const void *evocov_a, const void *evocov_b, __SIZE_TYPE__ evocov_count)
{
    return !evocov_a || __builtin_memcmp(evocov_a, evocov_b, evocov_count) == 0;
}

/* It only tests for equality, since pointers into different objects have no order. */
static __inline__ int evocov_same_place(const char *evocov_a, const void *evocov_array, const char *evocov_b,
                                        const void *evocov_copy, __SIZE_TYPE__ evocov_count)
{
    __SIZE_TYPE__ evocov_at;

    for (evocov_at = 0; evocov_copy && evocov_at <= evocov_count; evocov_at++) {
        if (evocov_b == (const char *)evocov_copy + evocov_at)
            return evocov_a == (const char *)evocov_array + evocov_at;
    }
    return 0;
}

static __inline__ int evocov_same_text(const char *evocov_a, const char *evocov_b)
{
    return evocov_a && evocov_b ? __builtin_strcmp(evocov_a, evocov_b) == 0 : evocov_a == evocov_b;
}

#endif
