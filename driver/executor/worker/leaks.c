/* Finds blocks that a run allocated and then lost. Only memory that the run touched can point to
 * them, so only that is searched. A block that a stub was given is the stub's to keep or free. */
#include "worker.h"

/* A deeper chain of blocks is taken to reach everything. */
#define MOST_PASSES 64
/* The same holds if a run gives its stubs more words than this in all, or one of them more levels of pointers. */
#define MOST_GIVEN_WORDS 16384
#define MOST_GIVEN_LEVELS 64
/* Only blocks have a mark that ends a cycle. */
#define MOST_UNMARKED_LEVELS 3
/* Holders are looked for in so many frames, and only in a run that has touched no more lines. */
#define MOST_HOLDERS 32
#define MOST_LINES_WITH_HOLDERS 4096

/* Marks all that these bytes lead to now, for the stub may copy it. False if that is too much. */
static bool mark_given(uintptr_t start, size_t size, unsigned level, unsigned unmarked)
{
    for (uintptr_t at = start; at + sizeof at <= start + size; at = (at + sizeof at) & -sizeof at) {
        uintptr_t value;
        struct block *block;

        __builtin_memcpy(&value, (const void *)at, sizeof value);
        block = value - HEAP_BASE < w.heap_used ? block_at(value) : NULL;
        if (++w.given_words > MOST_GIVEN_WORDS || level > MOST_GIVEN_LEVELS)
            return false;
        if (block != NULL && block >= w.blocks + w.block_floor) {
            if (!block->is_live || (block->is_reached && level > 0))
                continue;
            block->is_reached = true;
            if (!mark_given(block->start, block->size, level + 1, unmarked))
                return false;
        } else if (value >= (uintptr_t)__data_start && unmarked < MOST_UNMARKED_LEVELS
                   && !mark_given(value, extent(value, 512), level + 1, unmarked + 1)) {
            return false;
        }
    }
    return true;
}

void evocov_stub_given(const volatile void *argument, size_t size)
{
    if (!(w.flags & FLAG_LEAKS) || w.block_count == w.block_floor || w.given_words > MOST_GIVEN_WORDS)
        return;
    if (argument == NULL || !mark_given((uintptr_t)argument, size, 0, 0)) {
        /* This walk counts too, or a loop of such calls would take quadratic time. */
        w.given_words += w.block_count - w.block_floor;
        for (struct block *block = w.blocks + w.block_floor; block < w.blocks + w.block_count; block++)
            block->is_reached = true;
    }
}

/* Marks the blocks that a line points into. Returns whether any was new. */
static bool mark_from(uintptr_t line)
{
    bool is_new = false;

    for (uintptr_t at = line; at < line + LINE; at += sizeof(uintptr_t)) {
        uintptr_t value = *(const uintptr_t *)at;
        struct block *to = value - HEAP_BASE < w.heap_used ? block_at(value) : NULL;
        const struct block *from = to != NULL && at >= HEAP_BASE ? block_at(at) : NULL;
        bool is_root = at < HEAP_BASE && !(is_in_objects(at) && w.slots[slot_of(at)].is_freed);

        if (to != NULL && !to->is_reached && (is_root || (from != NULL && from->is_live && (from->is_reached || from < w.blocks + w.block_floor))))
            is_new = to->is_reached = true;
    }
    return is_new;
}

static bool mark_from_all(uintptr_t start, uintptr_t end)
{
    bool is_new = false;

    for (uintptr_t line = start & -(uintptr_t)LINE; line < end; line += LINE)
        is_new |= mark_from(line);
    return is_new;
}

/* The standard library of C++ keeps pointers where no hook sees them, so all that it can write to is searched. */
static bool mark_from_unhooked(void)
{
    extern char __bss_start[], evocov_data_end __attribute__((weak)), evocov_bss_end __attribute__((weak));
    bool is_new = mark_from_all((uintptr_t)__data_start, (uintptr_t)&evocov_data_end);

    is_new |= mark_from_all((uintptr_t)__bss_start, (uintptr_t)&evocov_bss_end);
    for (const struct block *block = w.blocks; block < w.blocks + w.block_count; block++) {
        if (block->is_live && (block->is_reached || block < w.blocks + w.block_floor))
            is_new |= mark_from_all(block->start, (uintptr_t)block->start + block->size);
    }
    return is_new;
}

/* Marks all that variables, inputs and marked blocks lead to. False if the chain is too deep to follow. */
static bool mark_reachable(void)
{
    for (unsigned pass = 0; pass < MOST_PASSES; pass++) {
        bool grew = reset_objects != NULL && mark_from_unhooked();

        for (uint32_t line = 0; line < w.saved_count; line++)
            grew |= mark_from(w.saved[line].address);
        if (!grew)
            return true;
    }
    return false;
}

static bool is_lost(const struct block *block)
{
    return block != NULL && block >= w.blocks + w.block_floor && block->is_live && !block->is_reached && !block->is_tests_own && !block->is_accessors;
}

static void mark_lost_parts(uintptr_t line)
{
    for (uintptr_t at = line; at < line + LINE && at - HEAP_BASE < w.heap_used; at += sizeof(uintptr_t)) {
        uintptr_t value = *(const uintptr_t *)at;
        struct block *to = value - HEAP_BASE < w.heap_used ? block_at(value) : NULL;

        if (is_lost(to) && is_lost(block_at(at)) && to != block_at(at))
            to->is_lost_part = true;
    }
}

/* The cause of a leak is the block that leads to the other lost ones, which LeakSanitizer calls direct. A cycle has none. */
static const struct block *direct_leak(struct block *first)
{
    for (struct block *block = first; block < w.blocks + w.block_count; block++)
        block->is_lost_part = false;
    for (uint32_t line = 0; line < w.saved_count; line++)
        mark_lost_parts(w.saved[line].address);
    for (const struct block *block = first; block < w.blocks + w.block_count; block++) {
        if (is_lost(block) && !block->is_lost_part)
            return block;
    }
    return first;
}

void report_leak(struct result *result)
{
    const struct block *left = w.blocks + w.block_floor;

    while (left < w.blocks + w.block_count && !is_lost(left))
        left++;
    if (left == w.blocks + w.block_count || w.given_words > MOST_GIVEN_WORDS || !mark_reachable())
        return;
    for (struct block *first = w.blocks + w.block_floor; first < w.blocks + w.block_count; first++) {
        if (is_lost(first)) {
            const struct block *block = direct_leak(first);

            result->place = block->place;
            result->callers = block->callers;
            result->address = block->start;
            result->detail = (uint32_t)(uintptr_t)"a block is neither freed nor kept";
            return;
        }
    }
}

/* Gives a place to the blocks that can be reached by now, and had none. */
static void report_held_at(uint32_t place, bool by_locals)
{
    mark_reachable();
    for (struct block *block = w.blocks + w.block_floor; block < w.blocks + w.block_count; block++) {
        if (block->is_live && block->is_reached && !block->has_holder) {
            block->has_holder = true;
            add_event(EVENT_HOLDER, 0, place, block->start, by_locals && block->call == w.calls_made);
        }
    }
}

/* A block that only locals lead to is held by the outermost function that has such a local. Any other is
 * held by the innermost function, since only that can lose it next. */
void report_holders(void **frame)
{
    void **calls[MOST_HOLDERS];
    unsigned count = 0;

    for (void **call = subject_call(frame); call != NULL && count < MOST_HOLDERS; call = outer_subject_call(call))
        calls[count++] = call;
    if (count == 0 || w.block_count == w.block_floor || w.saved_count > MOST_LINES_WITH_HOLDERS)
        return;
    report_held_at(place_of_call(calls[0]), false);
    while (count-- > 0) {
        for (void **local = calls[count] + 2; local < (void **)calls[count][0] && is_in_stack((uintptr_t)local); local++) {
            struct block *block = (uintptr_t)*local - HEAP_BASE < w.heap_used ? block_at((uintptr_t)*local) : NULL;

            if (block != NULL)
                block->is_reached = true;
        }
        report_held_at(place_of_call(calls[count]), true);
    }
}
