/* The back end of the environment in the search: scripts come from the input, and the heap is an
 * arena that is given back after each run. */
#include "evocov_models.h"
#include "worker.h"

#define ENVIRONMENT ((uint64_t *)SLOT_ADDRESS(0))
#define REDZONE 64
/* To look further up at each call would make a deep recursion quadratic. */
#define DEEPEST_SEAM 32

void evocov_stub_count(struct evocov_stub *stub)
{
    take_steps(1);
    if (stub->evocov_calls == 0) {
        if (w.stub_count == MOST_STUBS_CALLED)
            fault(STATUS_DISCARDED, "calls too many different stubs", 0);
        w.stubs_called[w.stub_count++] = stub;
        /* Its line may be saved later, with a neighbour's write; by then the count must be 0. */
        will_write((uintptr_t)&stub->evocov_calls, sizeof stub->evocov_calls);
    }
    stub->evocov_calls++;
    if (UNLIKELY(w.flags & FLAG_STUB_ORDER))
        add_event(EVENT_STUB, 0, stub->evocov_channel, stub->evocov_calls, 0);
}

/* Not noted as a read, since what a stub is sent decides no branch. */
size_t evocov_stub_reads(const void *start, size_t size, int is_text)
{
    size_t valid = w.is_running ? extent((uintptr_t)start, size) : size;
    size_t length = is_text && valid > 0 ? strnlen(start, valid) : valid;

    if (length == valid && valid < size)
        bad_access((uintptr_t)start, is_text ? valid + 1 : size, false);
    return length;
}

size_t evocov_readable(const void *start, size_t size)
{
    return w.is_running ? extent((uintptr_t)start, size) : 0;
}

int evocov_digests_every_stub(void)
{
    return is_looked_at();
}

void evocov_limit(const char *what)
{
    fault(STATUS_DISCARDED, what, 0);
}

void evocov_stub_logs(int is_starting)
{
    (void)is_starting;
}

int evocov_is_unset(const void *start, size_t size)
{
    uintptr_t first = (uintptr_t)start;

    /* On the heap the trace knows what was never written, whatever it holds. */
    if (w.is_tracing && first >= HEAP_BASE + w.heap_floor && first < HEAP_BASE + w.heap_used) {
        uint32_t line = w.line_index[first / LINE];

        if (line == 0 || !(w.saved[line - 1].written >> first % LINE & 1))
            return 1;
    }
    while (size > 0 && ((const uint8_t *)start)[size - 1] == FRESH_BYTE)
        size--;
    return size == 0;
}

/* Loads a pointer that is part of a script, so that the search knows it could be set. */
static uintptr_t load_script_pointer(uintptr_t address)
{
    note_access(address, sizeof(uintptr_t), false);
    if (*(uintptr_t *)address == 0)
        w.nulls[w.null_count++ % RECENT_NULLS] = (uint32_t)address;
    return *(uintptr_t *)address;
}

int evocov_is_scripted(struct evocov_stub *stub)
{
    uintptr_t channel = (uintptr_t)&ENVIRONMENT[1 + stub->evocov_channel];
    void **frame = *(void ***)__builtin_frame_address(0);

    note_access(channel, sizeof channel, false);
    if (*(uintptr_t *)channel == 0 && !is_within_seam(frame[0], DEEPEST_SEAM)) {
        w.seam.frame = frame;
        w.seam.caller = frame[1];
        w.seam.channel = (uint32_t)channel;
    }
    return *(uintptr_t *)channel != 0;
}

size_t evocov_script_length(unsigned channel, size_t size)
{
    uintptr_t script = (uintptr_t)ENVIRONMENT[1 + channel];

    return script != 0 ? extent(script, SIZE_MAX) / size : 0;
}

/* A channel points to an array: of results, or of pointers to the objects to write. Gives 0 if it is empty. */
static uintptr_t current_item(const struct evocov_stub *stub, unsigned channel, size_t size)
{
    uintptr_t script = load_script_pointer((uintptr_t)&ENVIRONMENT[1 + channel]);
    size_t count = evocov_script_length(channel, size);

    return count == 0 ? 0 : script + ((stub->evocov_calls < count ? stub->evocov_calls : count) - 1) * size;
}

void evocov_copy_scripted(struct evocov_stub *stub, unsigned channel, void *destination, size_t size)
{
    uintptr_t item = current_item(stub, channel, size);

    if (item == 0)
        return;
    if (size == sizeof(uintptr_t))
        load_script_pointer(item);
    check_range((void *)item, size, false);
    memmove(destination, (void *)item, size);
}

void evocov_copy_written(struct evocov_stub *stub, unsigned channel, void *destination, size_t room)
{
    uintptr_t item = current_item(stub, channel, sizeof item), object = item != 0 ? load_script_pointer(item) : 0;
    size_t size;

    if (object == 0)
        return;
    size = extent(object, room);
    if (extent((uintptr_t)destination, size) < size)
        fault(STATUS_DISCARDED, "a stub's script does not fit", object + extent((uintptr_t)destination, size));
    check_range(destination, size, true);
    check_range((void *)object, size, false);
    memmove(destination, (void *)object, size);
}

void evocov_clear_output(void *start, size_t size)
{
    check_range(start, size, true);
    memset(start, 0, size);
}

void evocov_refuse_script(void)
{
    fault(STATUS_DISCARDED, "a stub gives what the real function cannot", 0);
}

void evocov_misuse(const void *pointer, const char *what)
{
    mark_test_as_failing();
    if (is_in_objects((uintptr_t)pointer))
        fault(STATUS_DISCARDED, what, 0);
    fault(pointer == NULL ? STATUS_NULL : STATUS_UNDEFINED, pointer == NULL ? "passes a null pointer to the C library" : what, 0);
}

void evocov_require_input(const char *contents, size_t size)
{
    if (size > 0 && extent((uintptr_t)contents, size) < size)
        fault(STATUS_DISCARDED, "a file is shorter than its size", 0);
}

int evocov_allocation_fails(void)
{
    const bool fails = !w.spares_allocations && w.allocations++ < FAILABLE_ALLOCATIONS && (ENVIRONMENT[0] >> (w.allocations - 1) & 1);

    w.was_null_given &= !fails;
    return fails;
}

bool has_missed_failure(void)
{
    return w.is_public && ENVIRONMENT[0] != 0 && (uint32_t)__builtin_ctzll(ENVIRONMENT[0]) >= w.allocations;
}

static void note_origin(struct block *block, void **frame)
{
    block->place = subject_place(frame);
    block->callers = digest_of_callers(frame);
    block->call = w.calls_made;
    if (w.flags & FLAG_DIAGNOSE)
        report_frames(frame, block->start);
}

void *evocov_heap_allocate(size_t size, size_t alignment)
{
    uintptr_t start = (HEAP_BASE + w.heap_used + REDZONE + alignment - 1) & -alignment;
    uintptr_t end = (start + size + REDZONE + (size < 4096 ? size : 4096)) & -8UL;

    if (size > HEAP_SPAN || alignment > HEAP_SPAN || end > HEAP_BASE + HEAP_SPAN)
        fault(STATUS_DISCARDED, "allocates too much memory", w.spares_allocations ? 0 : w.allocations);
    poison(HEAP_BASE + w.heap_used, start, POISON_REDZONE);
    poison(start + size, end, POISON_REDZONE);
    w.heap_used = end - HEAP_BASE;
    w.blocks[w.block_count++] = (struct block){
        .start = (uint32_t)start,
        .size = (uint32_t)size,
        .is_live = true,
        .is_accessors = w.is_in_accessor,
    };
    if (UNLIKELY(w.flags & FLAG_LEAKS))
        note_origin(&w.blocks[w.block_count - 1], __builtin_frame_address(0));
    w.meter.allocated += (int64_t)size;
    w.meter.peak = w.meter.allocated > w.meter.peak ? w.meter.allocated : w.meter.peak;
    take_steps(4 + size / 256);
    if (UNLIKELY(save_for_library != NULL) && size > 0)
        will_write(start, size);
    prepare_block(start, size);
    return (void *)start;
}

struct block *block_before(uintptr_t address)
{
    uint32_t low = 0, high = w.block_count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (w.blocks[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &w.blocks[low - 1] : NULL;
}

struct block *block_at(uintptr_t address)
{
    struct block *block = block_before(address);

    return block != NULL && address - block->start <= block->size ? block : NULL;
}

/* A test of C has an allocator that notices this. In a test of C++, `delete` goes to the C library's. */
__attribute__((noreturn)) static void free_wrongly(enum status status, const char *detail, uintptr_t start)
{
    if (reset_objects == NULL)
        mark_test_as_failing();
    fault(status, detail, start);
}

/* Null for an object of the input, which the test will then allocate. */
static struct block *live_block(uintptr_t start)
{
    struct block *block = block_at(start);
    uint32_t slot = slot_of(start);

    if (is_in_objects(start) && start == SLOT_ADDRESS(slot) && w.slots[slot].size > 0) {
        if (w.slots[slot].is_freed)
            free_wrongly(STATUS_DOUBLE_FREE, "frees memory twice", start);
        return NULL;
    }
    if (block == NULL || block->start != start)
        free_wrongly(STATUS_INVALID_FREE, "frees memory that was not allocated", start);
    if (!block->is_live)
        free_wrongly(STATUS_DOUBLE_FREE, "frees memory twice", start);
    return block;
}

size_t evocov_heap_size(void *start)
{
    const struct block *block = live_block((uintptr_t)start);
    return block != NULL ? block->size : w.slots[slot_of((uintptr_t)start)].size;
}

void evocov_heap_release(void *start)
{
    struct block *block = live_block((uintptr_t)start);

    if (block == NULL) {
        w.slots[slot_of((uintptr_t)start)].is_freed = true;
        w.slots[slot_of((uintptr_t)start)].is_cleaned_up = w.is_cleaning_up;
    } else if (block >= w.blocks + w.block_floor) {
        block->is_live = false;
        w.meter.allocated -= block->size;
        poison(block->start, (block->start + block->size + 7UL) & -8UL, POISON_FREED);
    }
}
