/* What follows the tested call: the observers, the moment at which a test asserts, and the clean-up.
 *
 * A test asserts before it cleans up. So a run that is looked at keeps a checkpoint of that moment
 * and goes back to it, and of its clean-up there remains only how it ended and what it left. */
#include "worker.h"

#include <errno.h>
#include <string.h>

#define WORD sizeof(uintptr_t)

/* One for each of the lines that had been saved by the checkpoint. */
static struct saved_line *copies(void)
{
    if (w.checkpoint.lines == NULL)
        w.checkpoint.lines = reserve(0, MOST_LINES * sizeof *w.checkpoint.lines);
    return w.checkpoint.lines;
}

static void take_checkpoint(void)
{
    struct saved_line *lines = copies();

    for (uint32_t line = 0; line < w.saved_count; line++) {
        lines[line].written = w.saved[line].written;
        memcpy(lines[line].bytes, (void *)(uintptr_t)w.saved[line].address, LINE);
    }
    w.checkpoint.line_count = w.saved_count;
    w.checkpoint.stub_count = w.stub_count;
    w.checkpoint.heap_used = w.heap_used;
    w.checkpoint.error = errno;
    for (struct block *block = w.blocks + w.block_floor; block < w.blocks + w.block_count; block++)
        block->was_live = block->is_live;
}

static const uint8_t *bytes_at_checkpoint(uint32_t line)
{
    return line < w.checkpoint.line_count ? copies()[line].bytes : w.saved[line].bytes;
}

void start_tested_call(void)
{
    for (uint32_t line = 0; is_appraising() && line < w.saved_count; line++)
        w.saved[line].written = 0;
}

void start_appraised_observer(void)
{
    take_checkpoint();
    for (uint32_t line = 0; line < w.saved_count; line++)
        w.saved[line].seen = w.saved[line].written = 0;
    w.appraisal.is_reading = true;
}

void start_clean_up(void)
{
    take_checkpoint();
    w.is_cleaning_up = true;
    if (!(w.result->marks & RESULT_HAD_UNDEFINED))
        w.result->marks |= RESULT_REACHED_CLEAN_UP;
    if (is_looked_at())
        evocov_call_log.evocov_is_off = 1;
}

void count_blocks(void)
{
    for (const struct block *block = w.blocks + w.block_floor; block < w.blocks + w.block_count; block++) {
        if (block->is_tests_own)
            continue;
        w.result->blocks_left += block->is_live;
        if (!block->is_accessors)
            w.result->marks |= RESULT_HAS_ALLOCATED;
        else if (block->is_live)
            w.result->marks |= RESULT_ACCESSOR_LEAKS;
    }
}

void undo_clean_up(void)
{
    for (uint32_t line = 0; line < w.saved_count; line++) {
        memcpy((void *)(uintptr_t)w.saved[line].address, bytes_at_checkpoint(line), LINE);
        w.saved[line].written = line < w.checkpoint.line_count ? copies()[line].written : 0;
    }
    for (struct block *block = w.blocks + w.block_floor; block < w.blocks + w.block_count; block++) {
        uintptr_t end = (uintptr_t)block->start + block->size;

        if (block->was_live && !block->is_live) {
            memset(&SHADOW(block->start), 0, block->size / 8);
            poison(end, (end + 7) & -8UL, POISON_REDZONE);
        }
        block->is_live = block->was_live;
    }
    for (uint32_t slot = 0; slot < SLOTS; slot++)
        w.slots[slot].is_freed &= !w.slots[slot].is_cleaned_up;
    w.stub_count = w.checkpoint.stub_count;
    errno = w.checkpoint.error;
}

void appraise_read(uintptr_t address, size_t size)
{
    if (address < (uintptr_t)__data_start || address >= HEAP_BASE + w.checkpoint.heap_used)
        return;
    will_write(address, size);
    for (uintptr_t at = address, end = address + size; at < end; at = (at | (LINE - 1)) + 1) {
        const uint32_t line = w.line_index[at / LINE] - 1;
        const uint64_t bytes = bytes_in_line(at, end) & ~w.saved[line].seen;

        w.saved[line].seen |= bytes;
        w.appraisal.read += (uint32_t)__builtin_popcountll(bytes);
        if (line < w.checkpoint.line_count)
            w.appraisal.news += (uint32_t)__builtin_popcountll(bytes & copies()[line].written);
    }
}

/* Reports each object that the observer has changed, and tells whether it has changed anything else. */
static bool report_changes(void)
{
    bool has_others = errno != w.checkpoint.error;

    for (uint32_t line = 0; line < w.saved_count; line++) {
        uintptr_t address = (uintptr_t)w.saved[line].address;
        /* A setter may store what is there already, and the counts of stubs change without a hook. */
        bool is_changed = w.saved[line].written != 0 || memcmp((void *)address, bytes_at_checkpoint(line), LINE) != 0;

        if (address >= HEAP_BASE + w.checkpoint.heap_used || !is_changed)
            continue;
        if (is_in_objects(address))
            add_event(EVENT_CHANGED, 0, slot_of(address), 0, 0);
        else
            has_others = true;
    }
    for (const struct block *block = w.blocks + w.block_floor; block < w.blocks + w.block_count; block++)
        has_others |= block->was_live && !block->is_live;
    return has_others;
}

/* Marks the blocks that a global variable or a live block points into. */
static void mark_pointed_to(void)
{
    for (const struct saved_line *line = w.saved; line < w.saved + w.saved_count; line++) {
        for (uintptr_t at = line->address; at < line->address + LINE && !is_in_objects(at); at += WORD) {
            uintptr_t value = *(const uintptr_t *)at;
            struct block *to = value - HEAP_BASE < w.heap_used ? block_at(value) : NULL;
            const struct block *from = to != NULL && at >= HEAP_BASE ? block_at(at) : NULL;

            if (to != NULL && (at < HEAP_BASE || (from != NULL && from->is_live)))
                to->is_reached = true;
        }
    }
}

static enum pointee pointee_of(uint64_t value)
{
    const struct block *block = value - HEAP_BASE < w.heap_used ? block_at((uintptr_t)value) : NULL;

    if (block == NULL || block < w.blocks + w.block_floor)
        return POINTEE_OTHER;
    if (block->is_live)
        return POINTEE_LIVE;
    return block->was_live && block->is_reached ? POINTEE_MISSED : POINTEE_FREED;
}

void report_appraisal(const struct request *request)
{
    const struct object *objects = (const struct object *)(request + 1);

    if (w.appraisal.is_reading) {
        bool has_changed_state = report_changes();

        add_event(EVENT_OBSERVED, 0, has_changed_state, w.appraisal.read, w.appraisal.news);
    }
    if (w.is_cleaning_up)
        mark_pointed_to();
    for (const struct object *object = objects; object < objects + request->object_count; object++) {
        uint64_t value = *(const uint64_t *)SLOT_ADDRESS(object->slot);

        if (w.slots[object->slot].is_freed)
            add_event(EVENT_FREED, 0, object->slot, 0, 0);
        else if (value != 0)
            add_event(EVENT_HELD, pointee_of(value), object->slot, value, 0);
    }
}
