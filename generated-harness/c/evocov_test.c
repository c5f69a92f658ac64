/* The back end of the environment in emitted tests, and the functions behind evocov.h's macros.
 * Every test has a fresh process, so nothing here is ever reset. */
#include "evocov_models.h"
#include "evocov.h"

#include <setjmp.h>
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
    int is_live;
};

struct item {
    unsigned channel;
    const void *data;
    size_t size;
};

static struct block *blocks;
static size_t block_count, live_bytes;
static struct item *items;
static size_t item_count;
static unsigned long long failing_allocations;
static unsigned allocations;
static struct {
    const char *name;
    int status, line;
    jmp_buf resume;
} expected_trap;
static char message[2 * EVOCOV_LOGGED_CALL_SIZE + 32];

#define FAIL_AT(line, ...) \
    do { \
        snprintf(message, sizeof message, __VA_ARGS__); \
        UNITY_TEST_FAIL((line), message); \
    } while (0)
#define FAIL(...) FAIL_AT(Unity.CurrentTestLineNumber, __VA_ARGS__)

/* Makes room for one more element in an array whose capacity is a power of two. */
static void *grown(void *array, size_t count, size_t size)
{
    if ((count & (count - 1)) == 0)
        array = realloc(array, (count == 0 ? 1 : 2 * count) * size);
    if (array == NULL)
        abort();
    return array;
}

unsigned evocov_all_stub_calls;

void evocov_stub_count(struct evocov_stub *stub)
{
    evocov_all_stub_calls++;
    stub->evocov_calls++;
}

size_t evocov_stub_reads(const void *start, size_t size, int is_text)
{
    return is_text ? strnlen((const char *)start, size) : size;
}

void evocov_stub_given(const volatile void *argument, size_t size)
{
    (void)argument, (void)size;
}

int evocov_is_unset(const void *start, size_t size)
{
    (void)start, (void)size;
    return 0;
}

/* Of one character of a logged string, which may be an escape. */
static size_t character_length(const char *text)
{
    return strnlen(text, *text != '\\' ? 1 : text[1] == 'x' ? 4 : 2);
}

static const char *after_value(const char *text)
{
    if (*text == '"') {
        for (text++; *text != '"' && *text != '\0';)
            text += character_length(text);
    }
    return text + strcspn(text, ", }>)");
}

void evocov_assert_call(const char *expected, const char *actual, int line)
{
    const char *wanted = expected, *found = actual;
    int is_in_string = 0;

    while (*wanted != '\0' && *found != '\0') {
        size_t length = is_in_string ? character_length(wanted) : 1;

        if (!is_in_string && *wanted == '?')
            found = after_value(found);
        else if (is_in_string && strncmp(wanted, "\\?", 2) == 0)
            found += character_length(found);
        else if (strncmp(wanted, found, length) == 0)
            found += length;
        else
            break;
        is_in_string ^= *wanted == '"';
        wanted += length;
    }
    if (*wanted != '\0' || *found != '\0')
        FAIL_AT(line, "Expected '%s' Was '%s'", expected, actual);
}

void *evocov_writable(const volatile void *variable)
{
    return (void *)variable;
}

void evocov_script_items(unsigned channel, const void *data, size_t item_size, size_t total_size)
{
    size_t at = 0;

    do {
        items = grown(items, item_count, sizeof *items);
        items[item_count++] = (struct item){ channel, item_size > 0 ? (const char *)data + at : NULL, item_size };
        at += item_size;
    } while (at < total_size);
}

int evocov_is_scripted(struct evocov_stub *stub)
{
    for (size_t i = 0; i < item_count; i++) {
        if (items[i].channel == stub->evocov_channel)
            return 1;
    }
    return 0;
}

void evocov_script_copy(struct evocov_stub *stub, unsigned channel, void *destination, size_t size)
{
    const struct item *item = NULL;
    unsigned seen = 0;

    for (size_t i = 0; i < item_count && seen < stub->evocov_calls; i++) {
        if (items[i].channel == channel) {
            item = &items[i];
            seen++;
        }
    }
    if (item != NULL && item->size > 0)
        memmove(destination, item->data, size > 0 && size < item->size ? size : item->size);
}

void evocov_fail_allocation(unsigned number)
{
    if (number < 1 || number > 64)
        FAIL("Only allocations 1 to 64 can be made to fail");
    else
        failing_allocations |= 1ULL << (number - 1);
}

int evocov_allocation_fails(void)
{
    return allocations++ < 64 && (failing_allocations >> (allocations - 1) & 1);
}

void *evocov_heap_allocate(size_t size, size_t alignment)
{
    void *start = NULL;

    live_bytes += size;
    if (live_bytes > MOST_LIVE_BYTES || posix_memalign(&start, alignment, size) != 0 || start == NULL) {
        FAIL("Out of memory with %lu bytes allocated", (unsigned long)live_bytes);
        abort();
    }
    blocks = grown(blocks, block_count, sizeof *blocks);
    blocks[block_count++] = (struct block){ KEY(start), size, 1 };
    return memset(start, EVOCOV_HEAP_FILL, size);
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
    free(start);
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
    evocov_copy(start, value, size);
    return start;
}

void evocov_copy(volatile void *destination, const volatile void *source, size_t size)
{
    memcpy((void *)destination, (const void *)source, size);
}

void evocov_misuse(const void *pointer, const char *what)
{
    (void)pointer;
    FAIL("The code under test %s", what);
    abort();
}

void evocov_require_input(const char *contents, size_t size)
{
    (void)contents, (void)size;
}

int evocov_scan(const char *text, size_t size, size_t *used, const char *format, va_list arguments)
{
    return evocov_real_scan(text, size, used, format, arguments);
}

void *evocov_expect_trap(const char *name, int status, int line)
{
    expected_trap.name = name;
    expected_trap.status = status;
    expected_trap.line = line;
    return expected_trap.resume;
}

void evocov_trap(const char *name, int status)
{
    if (expected_trap.name == NULL)
        FAIL("Unexpected %s", name);
    else if (strcmp(name, expected_trap.name) != 0)
        FAIL_AT(expected_trap.line, "Expected %s Was %s", expected_trap.name, name);
    else if (status != expected_trap.status)
        FAIL_AT(expected_trap.line, "Expected %s(%d) Was %s(%d)", name, expected_trap.status, name, status);
    expected_trap.name = NULL;
    longjmp(expected_trap.resume, 1);
}
