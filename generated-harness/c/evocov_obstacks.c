/* Models of the functions behind the macros of obstack.h, which read and write the same struct. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <obstack.h>
#include <stdint.h>

#define USUAL_CHUNK 4064
#define USUAL_ALIGNMENT 16

static void run_out_of_memory(void)
{
    MODEL(exit)(1);
}

void (*MODEL(obstack_alloc_failed_handler))(void) = run_out_of_memory;

/* The struct has one type for functions with the extra argument and for those without. */
typedef void (*any_function)(void);

static void release(struct obstack *stack, struct _obstack_chunk *chunk)
{
    if (stack->use_extra_arg)
        stack->freefun(stack->extra_arg, chunk);
    else
        ((void (*)(void *))(any_function)stack->freefun)(chunk);
}

static char *first_object(const struct obstack *stack, struct _obstack_chunk *chunk)
{
    return chunk->contents + (-(uintptr_t)chunk->contents & (uintptr_t)stack->alignment_mask);
}

static void add_chunk(struct obstack *stack, long size, struct _obstack_chunk *previous)
{
    void *block = stack->use_extra_arg ? stack->chunkfun(stack->extra_arg, size) : ((void *(*)(long))(any_function)stack->chunkfun)(size);

    if (block == NULL)
        MODEL(obstack_alloc_failed_handler)();
    stack->chunk = (struct _obstack_chunk *)block;
    stack->chunk->prev = previous;
    stack->chunk_limit = stack->chunk->limit = (char *)block + size;
    stack->object_base = stack->next_free = first_object(stack, stack->chunk);
    stack->maybe_empty_object = 0;
}

static int begin(struct obstack *stack, int size, int alignment, any_function allocate, any_function give_back)
{
    stack->chunkfun = (struct _obstack_chunk *(*)(void *, long))allocate;
    stack->freefun = (void (*)(void *, struct _obstack_chunk *))give_back;
    stack->chunk_size = size != 0 ? size : USUAL_CHUNK;
    stack->alignment_mask = (alignment != 0 ? alignment : USUAL_ALIGNMENT) - 1;
    stack->alloc_failed = 0;
    add_chunk(stack, stack->chunk_size, NULL);
    return 1;
}

int MODEL(_obstack_begin)(struct obstack *stack, int size, int alignment, any_function allocate, any_function give_back)
{
    stack->use_extra_arg = 0;
    return begin(stack, size, alignment, allocate, give_back);
}

int MODEL(_obstack_begin_1)(struct obstack *stack, int size, int alignment, any_function allocate, any_function give_back, void *argument)
{
    stack->use_extra_arg = 1;
    stack->extra_arg = argument;
    return begin(stack, size, alignment, allocate, give_back);
}

void MODEL(_obstack_newchunk)(struct obstack *stack, int more)
{
    struct _obstack_chunk *old = stack->chunk;
    const char *object = stack->object_base;
    long grown = stack->next_free - object, size = grown + more + grown / 8 + stack->alignment_mask + 100;
    int was_alone = !stack->maybe_empty_object && object == first_object(stack, old);

    add_chunk(stack, size > stack->chunk_size ? size : stack->chunk_size, was_alone ? old->prev : old);
    memcpy(stack->object_base, object, (size_t)grown);
    stack->next_free += grown;
    if (was_alone)
        release(stack, old);
}

void MODEL(_obstack_free)(struct obstack *stack, void *object)
{
    struct _obstack_chunk *chunk = stack->chunk;

    while (chunk != NULL && ((uintptr_t)object <= (uintptr_t)chunk || (uintptr_t)object > (uintptr_t)chunk->limit)) {
        struct _obstack_chunk *previous = chunk->prev;

        release(stack, chunk);
        chunk = previous;
        stack->maybe_empty_object = 1;
    }
    if (chunk == NULL && object != NULL)
        evocov_trap("abort", 0);
    if (chunk != NULL) {
        stack->chunk = chunk;
        stack->chunk_limit = chunk->limit;
        stack->object_base = stack->next_free = (char *)object;
    }
}

int MODEL(_obstack_memory_used)(const struct obstack *stack)
{
    const struct _obstack_chunk *chunk;
    long size = 0;

    for (chunk = stack->chunk; chunk != NULL; chunk = chunk->prev)
        size += chunk->limit - (const char *)chunk;
    return (int)size;
}

int MODEL(obstack_vprintf)(struct obstack *stack, const char *format, va_list arguments)
{
    va_list copy;
    int length;

    va_copy(copy, arguments);
    length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    if (length < 0)
        return length;
    if (stack->chunk_limit - stack->next_free <= length)
        MODEL(_obstack_newchunk)(stack, length + 1);
    stack->next_free += vsnprintf(stack->next_free, (size_t)length + 1, format, arguments);
    return length;
}

int MODEL(obstack_printf)(struct obstack *stack, const char *format, ...) FORWARD(MODEL(obstack_vprintf)(stack, format, arguments))

#undef obstack_free
ALIAS(obstack_free, _obstack_free);

/* The fortified forms. The level says only how strictly %n is checked. */
int MODEL(__obstack_vprintf_chk)(struct obstack *stack, int level, const char *format, va_list arguments) { return (void)level, MODEL(obstack_vprintf)(stack, format, arguments); }
int MODEL(__obstack_printf_chk)(struct obstack *stack, int level, const char *format, ...) FORWARD(MODEL(__obstack_vprintf_chk)(stack, level, format, arguments))
