/* The hooks on loads and stores: they check each access, make writes undoable, and trace reads.
 * The checks use the shadow memory of AddressSanitizer, and the undo log saves whole lines. */
#include "worker.h"

#include <string.h>

/* Tracing leaves room for the events that end a run. */
#define RESERVED_EVENTS (EVENTS_PER_RUN * 3 / 4)

void save_line(uintptr_t address)
{
    struct saved_line *line = &w.saved[w.saved_count];

    if (w.saved_count == MOST_LINES)
        fault(STATUS_DISCARDED, "writes too much memory", address);
    w.line_index[address / LINE] = ++w.saved_count;
    line->address = address;
    line->seen = line->written = 0;
    memcpy(line->bytes, (void *)address, LINE);
}

/* Whether an address lies within a pointer that the input has set, and not at its start. */
static bool splits_pointer(uintptr_t address)
{
    const struct word *low = w.words, *high = w.words_end;

    if (address % sizeof(void *) == 0)
        return false;
    while (low < high) {
        const struct word *middle = low + (high - low) / 2;

        if (middle->address == (address & ~(uintptr_t)7))
            return (middle->pointers >> (address / 4 % 2) & 1) && middle->value == *(const uint64_t *)(uintptr_t)middle->address;
        if (middle->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

/* A read is reported if it is the first use of some byte that may be an input. */
void trace_access(uintptr_t address, size_t size, bool is_write)
{
    bool is_new = false;

    if (is_watching())
        watch_value(size, address);
    if (w.appraisal.is_reading && !is_write)
        appraise_read(address, size);
    if (address < (uintptr_t)__data_start || (!is_write && address >= HEAP_BASE))
        return;
    /* In a test program, those bytes differ from run to run. */
    if (!is_write && w.is_running && (splits_pointer(address) || splits_pointer(address + size)))
        fault(STATUS_DISCARDED, "reads a part of an address", 0);
    will_write(address, size);
    for (uintptr_t at = address, end = address + size; at < end; at = (at | (LINE - 1)) + 1) {
        struct saved_line *line = &w.saved[w.line_index[at / LINE] - 1];
        uint64_t bytes = bytes_in_line(at, end);

        is_new |= (bytes & ~line->seen) != 0;
        line->seen |= bytes;
        line->written |= is_write ? bytes : 0;
    }
    if (is_new && !is_appraising() && (!is_write || (w.flags & FLAG_KILL)) && address < HEAP_BASE && (w.flags & (FLAG_TRACE | FLAG_READS)) && w.shared->event_count + RESERVED_EVENTS < w.event_end)
        add_event(EVENT_READ, 0, address, size, 0);
}

size_t extent(uintptr_t address, size_t most)
{
    uintptr_t at = address;

    if (is_in_objects(address)) {
        uint32_t slot = slot_of(address);
        size_t offset = address - SLOT_ADDRESS(slot), size = w.slots[slot].is_freed ? 0 : w.slots[slot].size;
        return offset >= size ? 0 : size - offset < most ? size - offset : most;
    }
    while (at - address < most && is_shadowed(at, false)) {
        if (at % LINE == 0 && *(const uint64_t *)&SHADOW(at) == 0 && is_shadowed(at + LINE, false)) {
            at += LINE;
            continue;
        }
        if (SHADOW(at) != 0) {
            at += SHADOW(at) > (int8_t)(at & 7) ? (size_t)SHADOW(at) - (at & 7) : 0;
            break;
        }
        at = (at | 7) + 1;
    }
    return at - address < most ? at - address : most;
}

void bad_access(uintptr_t address, size_t size, bool is_write)
{
    uintptr_t bad = address + extent(address, size);
    uint32_t slot = slot_of(address);

    /* Constructors run on the process's own stack, where nothing can be checked. */
    if (!w.is_running || (is_unchecked != NULL && is_unchecked(address, is_write)))
        return;
    if (is_never_mapped(address))
        mark_test_as_failing();
    if (is_write)
        w.result->marks |= RESULT_IN_WRITE;
    if (address < NULL_PAGE)
        fault(STATUS_NULL, is_write ? "write through a null pointer" : "read through a null pointer", address);
    if (is_in_objects(address) ? w.slots[slot].is_freed : is_shadowed(bad, false) && SHADOW(bad) == POISON_FREED)
        fault(STATUS_USE_AFTER_FREE, is_write ? "write to freed memory" : "read of freed memory", address);
    if (is_in_objects(address) && w.slots[slot].size > 0)
        fault(STATUS_INPUT_OVERFLOW, is_write ? "write outside an input" : "read outside an input", address + size - 1);
    if (!is_in_objects(address) && is_shadowed(bad, false) && SHADOW(bad) == POISON_MARGIN)
        evocov_limit("goes past the elements that an array of unknown length gets");
    if (is_shadowed(address, is_write))
        fault(STATUS_OUT_OF_BOUNDS, is_write ? "write outside an object" : "read outside an object", address);
    fault(STATUS_WILD, is_write ? "write through an invalid pointer" : "read through an invalid pointer", address);
}

void check_range(const volatile void *start, size_t size, bool is_write)
{
    uintptr_t address = (uintptr_t)start;

    if (size == 0)
        return;
    if (extent(address, size) < size || (is_write && address < (uintptr_t)__data_start))
        return bad_access(address, size, is_write);
    take_steps(size / 32);
    note_access(address, size, is_write);
}

__attribute__((noinline)) static void report_lookup(uintptr_t place, uintptr_t address, size_t size)
{
    uint32_t value = 0, hash, slot;

    memcpy(&value, (const void *)address, size);
    hash = (uint32_t)(((uint64_t)place << 32 | value) * 0x9E3779B97F4A7C15u >> 32);
    slot = hash % RECENT_LOOKUPS;
    if (w.lookups[slot].hash == hash && w.lookups[slot].serial == (uint32_t)w.serial)
        return;
    w.lookups[slot].hash = hash;
    w.lookups[slot].serial = (uint32_t)w.serial;
    if (place < (uintptr_t)evocov_runtime_start && w.shared->event_count + RESERVED_EVENTS < w.event_end)
        add_event(EVENT_LOOKUP, 0, hash, 0, 0);
}

/* For 1 to 8 bytes, which touch at most two shadow bytes. */
INLINE void check(uintptr_t address, size_t size, bool is_write)
{
    uintptr_t last = address + size - 1;
    bool is_good;

    if (is_in_objects(address)) {
        uint32_t slot = slot_of(address), offset = (uint32_t)(address - SLOT_ADDRESS(slot));
        is_good = offset + (uint64_t)size <= w.slots[slot].size && !w.slots[slot].is_freed;
    } else {
        is_good = is_shadowed(address, is_write) && (SHADOW(last) == 0 || SHADOW(last) > (int8_t)(last & 7))
                  && (last / 8 == address / 8 || SHADOW(address) == 0);
    }
    if (UNLIKELY(!is_good))
        return bad_access(address, size, is_write);
    if (!is_write && size == sizeof(void *) && address < STACK_BASE && *(const uintptr_t *)address == 0) {
        w.was_null_given = address < HEAP_BASE;
        if (w.was_null_given)
            w.nulls[w.null_count++ % RECENT_NULLS] = (uint32_t)address;
    }
    if (!is_write && size <= 4 && UNLIKELY(address < (uintptr_t)__data_start) && (w.flags & FLAG_LOOKUPS))
        report_lookup((uintptr_t)__builtin_return_address(0), address, size);
    note_access(address, size, is_write);
}

#define HOOKS(size) \
    void __asan_load##size##_noabort(uintptr_t address) { check(address, size, false); } \
    void __asan_store##size##_noabort(uintptr_t address) { check(address, size, true); }
HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)

void __asan_load16_noabort(void *start) { check_range(start, 16, false); }
void __asan_store16_noabort(void *start) { check_range(start, 16, true); }
void __asan_loadN_noabort(void *start, size_t size) { check_range(start, size, false); }
void __asan_storeN_noabort(void *start, size_t size) { check_range(start, size, true); }

/* `end` is a multiple of 8; `start` need not be. */
void poison(uintptr_t start, uintptr_t end, int8_t value)
{
    if (start % 8 != 0) {
        SHADOW(start) = (int8_t)(start % 8);
        start = (start | 7) + 1;
    }
    memset(&SHADOW(start), value, (end - start) / 8);
}

/* Frames that are left by a jump do not clear their own redzones. */
void clear_stack_shadow(uintptr_t low)
{
    if (is_in_stack(low) && low < w.stack_top)
        memset(&SHADOW(low), 0, (w.stack_top - low) / 8 + 1);
}

void __asan_handle_no_return(void)
{
    clear_stack_shadow((uintptr_t)__builtin_frame_address(0));
}

/* The compiler's description of a global. */
struct global { uintptr_t start, size, size_with_redzone, unused[5]; };

void __asan_register_globals(const struct global *globals, size_t count)
{
    for (const struct global *global = globals; global < globals + count; global++)
        poison(global->start + global->size, global->start + global->size_with_redzone, POISON_REDZONE);
}

/* Guards the bytes behind a variable that nobody defines, which is too well aligned for clang to. */
void evocov_mark_margin(const char *start, unsigned long size, int is_open_ended)
{
    poison((uintptr_t)start, ((uintptr_t)start + size) & -8UL, is_open_ended ? POISON_MARGIN : POISON_REDZONE);
}

void __asan_unregister_globals(void)
{
}

void __asan_before_dynamic_init(void)
{
}

void __asan_after_dynamic_init(void)
{
}

#define ALLOCA_REDZONE 32

void __asan_alloca_poison(uintptr_t start, size_t size)
{
    uintptr_t end = (start + size + 2 * ALLOCA_REDZONE - 1) & -(uintptr_t)ALLOCA_REDZONE;

    if (!w.is_running)
        return;
    if (size > w.stack_allowance || w.stack_top - start > w.stack_allowance)
        fault(STATUS_STACK_OVERFLOW, "an array does not fit on the stack", start);
    w.stack_low = start < w.stack_low ? start : w.stack_low;
    fill_stack(start, size);
    take_steps(size / 256);
    poison(start - ALLOCA_REDZONE, start, POISON_REDZONE);
    poison(start + size, end, POISON_REDZONE);
}

void __asan_allocas_unpoison(uintptr_t low, uintptr_t high)
{
    if (low != 0 && low < high)
        memset(&SHADOW(low), 0, (high - low) / 8);
}

/* std::vector calls this when its size changes, so that its spare capacity is outside the object.
 * What constructors allocated is left alone, since its shadow is not reset between runs. */
void __sanitizer_annotate_contiguous_container(uintptr_t start, uintptr_t end, uintptr_t old_middle, uintptr_t middle)
{
    uintptr_t low = (old_middle < middle ? old_middle : middle) & -8UL;
    uintptr_t high = ((old_middle < middle ? middle : old_middle) + 7) & -8UL;
    const struct block *block = w.is_running ? block_at(start) : NULL;

    if (block == NULL || block < w.blocks + w.block_floor || !block->is_live || start != block->start)
        return;
    if (end - start != block->size || old_middle - start > block->size || middle - start > block->size)
        return;
    memset(&SHADOW(low), 0, (middle - low) / 8);
    poison(middle, high, POISON_REDZONE);
}

/* Large frames set their shadow through these. */
#define SHADOW_SETTER(value) \
    void __asan_set_shadow_##value(void *shadow, size_t size) { memset(shadow, 0x##value, size); }
SHADOW_SETTER(00)
SHADOW_SETTER(f1)
SHADOW_SETTER(f2)
SHADOW_SETTER(f3)
SHADOW_SETTER(f5)
SHADOW_SETTER(f8)
