/* Sums up what a test could assert after a run. It errs toward seeing a difference: the supervisor
 * checks each kill against the test's own assertions. The search leaves out what a test seldom
 * asserts. Judging leaves out nothing, since an equal digest there means that a mutant survives. */
#include "worker.h"

#include <errno.h>
#include <string.h>

#define WORD sizeof(uintptr_t)
#define MOST_PENDING 4096

static const struct block *pending[MOST_PENDING];
static uint32_t pending_count;
/* Whether a test may see variables that it cannot name, such as the static buffer of a function. */
static bool sees_unnamed;

static uint64_t mix(uint64_t place, uint64_t value)
{
    uint64_t hash = (place * 0x9E3779B97F4A7C15ULL ^ value) * 0xBF58476D1CE4E5B9ULL;

    return (hash ^ hash >> 31) * 0x94D049BB133111EBULL;
}

/* The search for a public test goes by what such a test could come to see. */
static bool sees_as_caller(void)
{
    return w.is_public && !is_judging();
}

/* 1 + the number of the variable that a test can name and that a word overlaps, or 0. */
static uint64_t variable_at(uintptr_t address)
{
    uint64_t low = 0, high = w.shared->visible_count;

    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (w.shared->visible[middle].start < address + WORD)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address < w.shared->visible[low - 1].end ? low : 0;
}

static bool is_named(uintptr_t address)
{
    uint64_t variable = variable_at(address);

    return variable != 0 && (!sees_as_caller() || w.shared->is_public[variable - 1]);
}

/* A caller cannot tell how many blocks were allocated before one, only by which way it is reached. */
static uint64_t block_number(const struct block *block)
{
    return sees_as_caller() ? block->visible_number : (uint64_t)(block - w.blocks);
}

/* Blocks move when earlier ones change size, so a pointer to one counts by the block's number. */
static uint64_t follow(uint64_t value)
{
    struct block *block = value - HEAP_BASE < w.heap_used ? block_at(value) : NULL;

    if (value >= (uintptr_t)__data_start && value < (uintptr_t)_end && !is_named((uintptr_t)value))
        sees_unnamed = true;
    if (block == NULL)
        return value;
    if (block->is_live && block->visible_number == 0 && block >= w.blocks + w.block_floor && pending_count < MOST_PENDING) {
        pending[pending_count++] = block;
        block->visible_number = pending_count;
    }
    return mix(block_number(block), value - block->start);
}

/* Of the words of a line that the run has changed, either those that a test can name or the others. */
static uint64_t line_digest(const struct saved_line *line, bool wants_named)
{
    uint64_t digest = 0;

    if (line->address >= HEAP_BASE + w.heap_floor || (is_in_objects(line->address) && w.slots[slot_of(line->address)].is_freed))
        return 0;
    for (uintptr_t at = line->address; at < line->address + LINE; at += WORD) {
        if (memcmp((void *)at, line->bytes + at % LINE, WORD) != 0 && (is_in_objects(at) || is_named(at)) == wants_named)
            digest += mix(at, follow(*(uintptr_t *)at));
    }
    return digest;
}

static uint64_t lines_digest(bool wants_named)
{
    uint64_t digest = 0;

    for (const struct saved_line *line = w.saved; line < w.saved + w.saved_count; line++)
        digest += line_digest(line, wants_named);
    return digest;
}

/* What was never written counts as absent, so that spare room makes no difference. */
static uint64_t block_digest(const struct block *block)
{
    uint64_t digest = 0, number = block_number(block) << 32;

    for (uint32_t offset = 0; offset < block->size; offset += WORD) {
        uintptr_t value = FRESH_PATTERN;

        if (w.line_index[(block->start + offset) / LINE] == 0) {
            offset = ((block->start + offset) | (LINE - WORD)) - block->start;
            continue;
        }
        memcpy(&value, (void *)(uintptr_t)(block->start + offset), block->size - offset < WORD ? block->size - offset : WORD);
        if (value != FRESH_PATTERN && (value != 0 || block->size <= 256 || is_judging()))
            digest += mix(number + offset, follow(value));
    }
    return digest;
}

/* The live blocks that the digest has not come to. One more of them is likely to be a leak. */
static uint32_t unseen_blocks(void)
{
    uint32_t count = 0;

    for (const struct block *block = w.blocks + w.block_floor; w.is_public && block < w.blocks + w.block_count; block++)
        count += block->is_live && block->visible_number == 0;
    return count;
}

uint64_t stub_digest(void)
{
    uint64_t digest = 0;

    for (uint32_t i = 0; i < w.stub_count; i++)
        digest += mix(w.stubs_called[i]->evocov_channel, w.stubs_called[i]->evocov_calls);
    for (uint32_t call = 0; call < evocov_call_log.evocov_count && call < EVOCOV_LOGGED_CALLS; call++) {
        const char *text = evocov_call_log.evocov_text[call];

        for (size_t at = 0, length = strnlen(text, EVOCOV_LOGGED_CALL_SIZE); at < length; at += WORD) {
            uintptr_t word;

            memcpy(&word, text + at, WORD);
            digest = mix(digest, length - at < WORD ? word << 8 * (WORD - (length - at)) : word);
        }
    }
    /* The digests are those of an earlier run until this one makes a call. */
    for (uint32_t stub = 0; evocov_call_log.evocov_count > 0 && stub < evocov_call_log.evocov_digest_count; stub++) {
        for (int at = 0; at < EVOCOV_DIGESTED_ARGUMENTS; at++)
            digest = mix(digest, evocov_call_log.evocov_digests[stub].evocov_arguments[at]);
    }
    return digest;
}

uint64_t visible_digest(const uint64_t *start)
{
    const struct request *request = (const struct request *)start;
    const struct object *objects = (const struct object *)(request + 1);
    uint64_t digest = stub_digest();
    uint32_t done = 0;

    if (w.result->status == STATUS_TRAPPED) {
        const char *name = (const char *)(uintptr_t)w.result->detail;

        digest += mix(1, w.result->address);
        for (const char *letter = name; *letter != '\0'; letter++)
            digest = mix(digest, (uint64_t)*letter);
        /* Little of the state that a trap leaves is asserted, except for a task's. */
        if (strcmp(name, "task") != 0 && !is_judging())
            return digest;
    }
    for (const struct object *object = objects; object < objects + request->object_count; object++)
        digest += w.slots[object->slot].is_freed ? mix(object->slot, 1) : w.slots[object->slot].is_cleaned_up ? mix(object->slot, 2) : 0;
    pending_count = 0;
    sees_unnamed = is_judging();
    digest += lines_digest(true);
    while (done < pending_count)
        digest += block_digest(pending[done++]);
    if (sees_unnamed)
        digest += lines_digest(false);
    while (done < pending_count)
        digest += block_digest(pending[done++]);
    if (!is_judging())
        return digest + mix(3, reset_objects == NULL ? unseen_blocks() : 0);
    /* There may have been no room to list all blocks that can be reached. */
    for (uint32_t number = w.block_floor; pending_count == MOST_PENDING && number < w.block_count; number++)
        digest += w.blocks[number].is_live && w.blocks[number].visible_number == 0 ? block_digest(&w.blocks[number]) : 0;
    return digest + mix(2, (uint64_t)errno) + mix(3, w.result->blocks_left);
}
