/* What only the models of the C library need of the back end in the search. */
#include "evocov_models.h"
#include "worker.h"

#define LARGEST_PIECE (32UL << 20)
#define MARGIN 32

/* A piece of the arena that is no block, so that it can neither leak nor be freed. */
void *evocov_model_memory(size_t size, size_t alignment)
{
    uintptr_t step = alignment > 8 ? alignment : 8, first = HEAP_BASE + w.heap_used;
    uintptr_t start = (first + MARGIN + step - 1) & -step, end = (start + size + MARGIN) & -8UL;

    if (size > LARGEST_PIECE || end > HEAP_BASE + HEAP_SPAN)
        evocov_limit("allocates too much memory");
    poison(first, start, POISON_REDZONE);
    poison(start + size, end, POISON_REDZONE);
    w.heap_used = end - HEAP_BASE;
    take_steps(1 + size / 4096);
    /* The arena is zero between runs, but for what the standard library of C++ has written. */
    if (reset_objects != NULL)
        memset((void *)start, 0, size);
    return (void *)start;
}

void evocov_spend_steps(size_t count)
{
    take_steps(count);
}
