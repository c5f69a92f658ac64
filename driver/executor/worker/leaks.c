/* Finds blocks that a run allocated and then lost. Only memory that the run touched can point to
 * them, so only that is searched. */
#include "worker.h"

/* A deeper chain of blocks is taken to reach everything. */
#define MOST_PASSES 64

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

uint32_t leaked_block(void)
{
    bool grew = true;

    /* A stub may have been handed a block to keep or to free. */
    if (w.stub_count > 0 || w.block_count == w.block_floor)
        return 0;
    for (unsigned pass = 0; grew; pass++) {
        if (pass == MOST_PASSES)
            return 0;
        grew = false;
        for (uint32_t line = 0; line < w.saved_count; line++)
            grew |= mark_from(w.saved[line].address);
    }
    for (const struct block *block = w.blocks + w.block_floor; block < w.blocks + w.block_count; block++) {
        if (block->is_live && !block->is_reached)
            return block->place;
    }
    return 0;
}
