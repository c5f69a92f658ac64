/* Models of allocation, sorting, and the ways to end a program or leave a function. */
#include "evocov_models.h"

#include <setjmp.h>

#define DEFAULT_ALIGNMENT 16

static void *allocate(size_t size, size_t alignment)
{
    if (evocov_allocation_fails() || size > EVOCOV_LARGEST_ALLOCATION || alignment > EVOCOV_LARGEST_ALLOCATION) {
        errno = ENOMEM;
        return NULL;
    }
    return evocov_heap_allocate(size, alignment < DEFAULT_ALIGNMENT ? DEFAULT_ALIGNMENT : alignment);
}

size_t evocov_product(size_t count, size_t size)
{
    return size != 0 && count > (size_t)-1 / size ? (size_t)-1 : count * size;
}

int evocov_fail(int error)
{
    errno = error;
    return -1;
}

/* The search has its own. */
__attribute__((__weak__)) void evocov_spend_steps(size_t count)
{
    (void)count;
}

static int is_alignment(size_t alignment)
{
    return alignment != 0 && (alignment & (alignment - 1)) == 0;
}

void *MODEL(malloc)(size_t size)
{
    return allocate(size, 1);
}

void *MODEL(calloc)(size_t count, size_t size)
{
    void *block = allocate(evocov_product(count, size), 1);

    if (block != NULL)
        evocov_heap_clear(block, count * size);
    return block;
}

void *MODEL(aligned_alloc)(size_t alignment, size_t size)
{
    return is_alignment(alignment) ? allocate(size, alignment) : NULL;
}

void *MODEL(valloc)(size_t size)
{
    return allocate(size, 4096);
}

ALIAS(memalign, aligned_alloc);

size_t MODEL(malloc_usable_size)(void *block)
{
    return block != NULL ? evocov_heap_size(block) : 0;
}

int MODEL(posix_memalign)(void **result, size_t alignment, size_t size)
{
    void *block;

    if (!is_alignment(alignment) || alignment % sizeof(void *) != 0)
        return EINVAL;
    block = allocate(size, alignment);
    if (block == NULL)
        return ENOMEM;
    memcpy(result, &block, sizeof block);
    return 0;
}

void MODEL(free)(void *block)
{
    if (block != NULL)
        evocov_heap_release(block);
}

/* The block always moves, so that code which assumes otherwise is found out. */
void *MODEL(realloc)(void *old, size_t size)
{
    size_t old_size = old != NULL ? evocov_heap_size(old) : 0;
    void *block = NULL;

    if (old == NULL || size > 0) {
        block = allocate(size, 1);
        if (block == NULL || old == NULL)
            return block;
        memcpy(block, old, old_size < size ? old_size : size);
    }
    evocov_heap_release(old);
    return block;
}

void *MODEL(reallocarray)(void *old, size_t count, size_t size)
{
    return MODEL(realloc)(old, evocov_product(count, size));
}

char *MODEL(strndup)(const char *text, size_t most)
{
    const char *end = most == (size_t)-1 ? text + strlen(text) : (const char *)memchr(text, 0, most);
    size_t length = end != NULL ? (size_t)(end - text) : most;
    char *copy = (char *)allocate(length + 1, 1);

    if (copy != NULL)
        memset((char *)memcpy(copy, text, length) + length, 0, 1);
    return copy;
}

char *MODEL(strdup)(const char *text)
{
    return MODEL(strndup)(text, (size_t)-1);
}

char *MODEL(strtok)(char *text, const char *separators)
{
    static char *rest;
    return text != NULL || rest != NULL ? strtok_r(text, separators, &rest) : (evocov_misuse(NULL, "calls strtok without a text"), NULL);
}

/* An insertion sort: which comparisons are made must not depend on the C library. */
void MODEL(qsort_r)(void *base, size_t count, size_t size, int (*compare)(const void *, const void *, void *), void *context)
{
    size_t sorted, at;
    char *right, byte;

    for (sorted = 1; sorted < count; sorted++) {
        for (right = (char *)base + sorted * size; right != base && compare(right - size, right, context) > 0; right -= size) {
            for (at = 0; at < size; at++) {
                memcpy(&byte, right + at, 1);
                memcpy(right + at, right - size + at, 1);
                memcpy(right - size + at, &byte, 1);
            }
        }
    }
}

static int compare_plainly(const void *left, const void *right, void *compare)
{
    return (*(int (**)(const void *, const void *))compare)(left, right);
}

void MODEL(qsort)(void *base, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    MODEL(qsort_r)(base, count, size, compare_plainly, &compare);
}

void (*evocov_before_exit)(int status), (*evocov_flush_at_exit)(void);

void MODEL(exit)(int status)
{
    if (evocov_before_exit != NULL)
        evocov_before_exit(status);
    if (evocov_flush_at_exit != NULL)
        evocov_flush_at_exit();
    evocov_trap("exit", status);
}

void MODEL(_exit)(int status)
{
    evocov_trap("exit", status);
}

void MODEL(_Exit)(int status)
{
    evocov_trap("exit", status);
}

void MODEL(abort)(void)
{
    evocov_trap("abort", 0);
}

void MODEL(__assert_fail)(const char *condition, const char *file, unsigned line, const char *function)
{
    (void)condition, (void)file, (void)line, (void)function;
    evocov_trap("assert", 0);
}

/* A jump to a buffer that this test never set would leave for a caller that is not there. */
void MODEL(longjmp)(jmp_buf buffer, int value)
{
    size_t size = sizeof(jmp_buf) < EVOCOV_JUMP_SIZE ? sizeof(jmp_buf) : EVOCOV_JUMP_SIZE, at;
    unsigned char set = 0;

    /* setjmp leaves parts of the buffer unset, so how far this reads must not depend on its bytes. */
    for (at = 0; at < size; at++)
        set |= ((const unsigned char *)buffer)[at];
    if (set == 0)
        evocov_trap("longjmp", 0);
    longjmp(buffer, value);
}

void MODEL(_longjmp)(jmp_buf buffer, int value)
{
    MODEL(longjmp)(buffer, value);
}

void MODEL(siglongjmp)(jmp_buf buffer, int value)
{
    MODEL(longjmp)(buffer, value);
}
