/* The heap that code under test sees in emitted tests. */
#include "evocov_models.h"
#include "evocov_testing.h"

#include <stdint.h>
#include <stdlib.h>

/* What fresh heap memory holds. Tests are verified with two values. */
#ifndef EVOCOV_HEAP_FILL
#define EVOCOV_HEAP_FILL 0xA5
#endif

#define MOST_LIVE_BYTES (256UL << 20)

/* A leak checker takes a block for reachable if it finds its address. That suits tests, which do
 * not free what they are given, and not the reproducers of leaks. */
#ifdef EVOCOV_FINDINGS
#define KEY(start) (~(uintptr_t)(start))
#else
#define KEY(start) ((uintptr_t)(start))
#endif

struct block {
    uintptr_t start;
    size_t size;
    char is_live;
    /* The test has made it as an input, so the code under test need not free it. */
    char is_input;
};

static size_t block_count, live_bytes, first_block_of_test;

#ifdef EVOCOV_BARE_METAL
#ifndef EVOCOV_ARENA_BYTES
#define EVOCOV_ARENA_BYTES (64 << 10)
#endif

static struct block blocks[EVOCOV_ARENA_BYTES / 64];

/* There is no heap, and a test is short enough never to need memory back. */
static void *obtain(size_t size, size_t alignment)
{
    static char arena[EVOCOV_ARENA_BYTES];
    static size_t used;
    size_t start = used + (0 - (uintptr_t)(arena + used)) % alignment;

    if (block_count == sizeof blocks / sizeof *blocks || start + size >= sizeof arena)
        return NULL;
    used = start + size + 1;
    return arena + start;
}

static void give_back(void *start)
{
    (void)start;
}
#else
static struct block *blocks;

/* Also makes room for one more of `blocks`, whose capacity is a power of two. */
static void *obtain(size_t size, size_t alignment)
{
    void *start = NULL;

    if ((block_count & (block_count - 1)) == 0)
        blocks = realloc(blocks, (block_count == 0 ? 1 : 2 * block_count) * sizeof *blocks);
    return blocks != NULL && posix_memalign(&start, alignment, size) == 0 ? start : NULL;
}

static void give_back(void *start)
{
    free(start);
}
#endif

void *evocov_heap_allocate(size_t size, size_t alignment)
{
    void *start = (live_bytes += size) <= MOST_LIVE_BYTES ? obtain(size, alignment) : NULL;

    if (start == NULL) {
        FAIL("Out of memory with %lu bytes allocated", (unsigned long)live_bytes);
        abort();
    }
    blocks[block_count++] = (struct block){ KEY(start), size, 1, 0 };
    return memset(start, EVOCOV_HEAP_FILL, size);
}

/* The pieces form a list, so that a leak checker finds them all. */
void *evocov_model_memory(size_t size, size_t alignment)
{
    static void *last;
    size_t margin = alignment > sizeof(long long) ? alignment : sizeof(long long);
    void **start = (live_bytes += size) <= MOST_LIVE_BYTES ? (void **)obtain(margin + size, margin) : NULL;

    if (start == NULL) {
        FAIL("Out of memory with %lu bytes allocated", (unsigned long)live_bytes);
        abort();
    }
    *start = last;
    last = start;
    return memset((char *)start + margin, 0, size);
}

void evocov_heap_clear(void *start, size_t size)
{
    memset(start, 0, size);
}

static struct block *live_block(const void *start)
{
    for (size_t i = block_count; i-- > 0;) {
        if (blocks[i].start == KEY(start) && blocks[i].is_live)
            return &blocks[i];
    }
    FAIL("Freed memory that is not allocated");
    abort();
}

size_t evocov_heap_size(void *start)
{
    return live_block(start)->size;
}

void evocov_heap_release(void *start)
{
    struct block *block = live_block(start);

    block->is_live = 0;
    live_bytes -= block->size;
    give_back(start);
}

/* A test's own objects are allocated first, so the first block at an address is theirs. */
int evocov_was_freed(const volatile void *start)
{
    for (size_t i = 0; i < block_count; i++) {
        if (blocks[i].start == KEY(start))
            return !blocks[i].is_live;
    }
    return 0;
}

void *evocov_heap_copy(const volatile void *value, size_t size, size_t total_size)
{
    void *start;

    total_size = total_size > size ? total_size : size;
    start = memset(evocov_heap_allocate(total_size, 64), 0, total_size);
    blocks[block_count - 1].is_input = 1;
    evocov_copy(start, value, size);
    return start;
}

void evocov_heap_test_starts(void)
{
    first_block_of_test = block_count;
}

void evocov_assert_no_leaks(size_t count, size_t bytes, int line)
{
    for (size_t i = first_block_of_test; i < block_count; i++) {
        if (blocks[i].is_live && !blocks[i].is_input) {
            count++;
            bytes += blocks[i].size;
        }
    }
    if (count > 0)
        FAIL_AT(line, "Leak: %lu block%s of %lu byte%s%s not freed by the end of the test", (unsigned long)count,
                count == 1 ? "" : "s", (unsigned long)bytes, bytes == 1 ? "" : "s", count == 1 ? "" : " in all");
}
