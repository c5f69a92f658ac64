/* Sums up a run, so that runs of one input in different variations can be compared cheaply.
 *
 * The path is all that memcheck would want to be defined: each operand of a condition, each address
 * that is used, and each byte that a string function looks at. So it differs between two fills even
 * if both take the same branches. The effects are all that the run wrote. Both count an address by
 * its object and its offset, so that a mere move changes neither. */
#include "worker.h"

#include <string.h>

#define WORD sizeof(uintptr_t)
/* As libstdc++ lays out a short string: a pointer to its own buffer, a length, and that buffer. */
#define SHORT_STRING_BUFFER 16

static uint64_t mix(uint64_t digest, uint64_t value)
{
    return scramble(digest * 31 + value);
}

/* Any other number is left as it is. */
static uint64_t placeless(uintptr_t address)
{
    const struct block *block;

    if (is_in_objects(address))
        return address - SLOT_ADDRESS(slot_of(address)) + SLOT_ADDRESS(usual_slot(slot_of(address)));
    if (is_in_stack(address))
        return STACK_BASE + (w.stack_top - address);
    if (address - HEAP_BASE >= w.heap_used)
        return address;
    /* Code that checks a bound may point past the end of its block. */
    block = block_before(address);
    return block != NULL ? (uint64_t)(block - w.blocks + 1) << 32 | (address - block->start) : HEAP_BASE;
}

void trail_operands(uint32_t goal, enum operand_class class, uint64_t a, uint64_t b)
{
    if (class == CLASS_POINTER) {
        a = placeless((uintptr_t)a);
        b = placeless((uintptr_t)b);
    }
    w.trail.path = mix(mix(w.trail.path + goal, a), b);
}

void trail_bytes(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at++)
        w.trail.path = w.trail.path * 0x100000001B3ULL + ((const uint8_t *)start)[at];
}

/* Whether a character lies in the buffer of a short std::string, behind its terminator. What is
 * there may be left from an earlier value, and so no fill would show it. */
static bool is_spare_capacity(uintptr_t address)
{
    for (uintptr_t buffer = address & -WORD; address - buffer < SHORT_STRING_BUFFER; buffer -= WORD) {
        const uintptr_t *header = (const uintptr_t *)buffer - 2;

        if (extent((uintptr_t)header, 2 * WORD) == 2 * WORD && header[0] == buffer && header[1] < SHORT_STRING_BUFFER)
            return address - buffer > header[1] && ((const char *)buffer)[header[1]] == '\0';
    }
    return false;
}

void trail_access(uintptr_t address, size_t size, bool is_write)
{
    bool is_cxx = reset_objects != NULL;

    if (is_cxx && size == 1 && !is_write && w.is_running && is_spare_capacity(address))
        fault(STATUS_DISCARDED, "reads past the end of a string", 0);
    w.trail.path = mix(w.trail.path + size, placeless(address));
}

static uint64_t word_digest(uintptr_t address, uintptr_t value)
{
    return mix(placeless(address), placeless(value));
}

static uint64_t written_digest(const struct saved_line *line)
{
    uint64_t digest = 0;

    for (unsigned offset = 0; offset < LINE && line->written >> offset != 0; offset += WORD) {
        uintptr_t address = (uintptr_t)line->address + offset, value = 0;
        unsigned written = line->written >> offset & ((1u << WORD) - 1);

        if (written == 0 || (!is_in_objects(address) && SHADOW(address) == POISON_FREED))
            continue;
        for (unsigned byte = 0; byte < WORD; byte++)
            value |= written >> byte & 1 ? (uintptr_t)((const uint8_t *)address)[byte] << 8 * byte : 0;
        digest += word_digest(address, value);
    }
    return digest;
}

static uint64_t effects(const struct request *request)
{
    const struct object *objects = (const struct object *)(request + 1);
    const struct call *calls = (const struct call *)(objects + request->object_count);
    uint64_t digest = stub_digest() + mix(w.result->status, w.result->address);

    if (w.result->status == STATUS_TRAPPED) {
        for (const char *name = (const char *)(uintptr_t)w.result->detail; *name != '\0'; name++)
            digest = mix(digest, (uint8_t)*name);
    }
    for (const struct object *object = objects; object < objects + request->object_count; object++)
        digest += w.slots[object->slot].is_freed ? mix(usual_slot(object->slot), 1) : 0;
    for (const struct saved_line *line = w.saved; line < w.saved + w.saved_count; line++)
        digest += written_digest(line);
    /* Results are stored without a hook. */
    for (const struct call *call = calls; call < calls + request->call_count; call++) {
        for (uintptr_t at = SLOT_ADDRESS(call->slot); at < SLOT_ADDRESS(call->slot) + w.slots[call->slot].size; at += WORD)
            digest += word_digest(at, *(const uintptr_t *)at);
    }
    return digest;
}

void report_trail(const struct request *request)
{
    bool has_effects = (w.flags & FLAG_OBSERVE) && w.result->status <= STATUS_TRAPPED;

    add_event(EVENT_TRAIL, 0, w.trail.marks, w.trail.path, has_effects ? effects(request) : 0);
}
