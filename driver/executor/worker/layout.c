/* Layouts of memory, and what the code under test may do with addresses.
 *
 * In a layout the inputs, the heap and the stack really move. Globals and functions cannot, and no
 * address can have high bits; but where the code converts an address to a number, it is given the
 * number that it would have had. */
#include "worker.h"

/* As the ABI aligns stack frames, and arrays of that size or more. */
#define USUAL_ALIGNMENT 16
#define LARGEST_HEAP_SHIFT 0x20000
#define LARGEST_STACK_SHIFT 0x10000
/* It changes the sign of an address that is cut to 16 bits. */
#define OTHER_HEAP_SHIFT 0x8240

/* What each of a layout's seeded choices is for. Slots have their own numbers. */
enum choice { CHOICE_PAGES = SLOTS, CHOICE_IMAGE, CHOICE_STACK, CHOICE_FRAME };

static uint64_t choose(uint32_t choice)
{
    return scramble((uint64_t)w.variation << 32 | choice);
}

static bool is_layout(void)
{
    return w.is_running && w.variation >= FIRST_LAYOUT;
}

static bool is_in_image(uintptr_t address)
{
    return address >= (uintptr_t)__executable_start && address <= (uintptr_t)_end;
}

static bool is_in_heap(uintptr_t address)
{
    return address - HEAP_BASE < HEAP_SPAN;
}

void skip_heap(size_t size)
{
    uintptr_t start = HEAP_BASE + w.heap_used;

    size &= -(size_t)USUAL_ALIGNMENT;
    if (w.heap_used + size > HEAP_SPAN)
        return;
    poison(start, start + size, POISON_REDZONE);
    w.heap_used += size;
}

void shift_heap(void)
{
    if (w.flags & FLAG_OTHER_HEAP)
        skip_heap(OTHER_HEAP_SHIFT);
    if (w.variation >= FIRST_LAYOUT)
        skip_heap(next_noise() % LARGEST_HEAP_SHIFT);
}

/* Whole lines, so that frames which the compiler aligns keep their distances. */
size_t stack_shift(void)
{
    return w.variation >= FIRST_LAYOUT ? choose(CHOICE_FRAME) % LARGEST_STACK_SHIFT & -LINE : 0;
}

/* The inverse of `moved_slot` in the supervisor. */
uint32_t usual_slot(uint32_t slot)
{
    uint32_t count = SLOTS - 1, turned;

    if (slot == 0 || w.variation < FIRST_LAYOUT)
        return slot;
    turned = (slot - 1 + count - w.variation * SLOT_STRIDE % count) % count;
    return 1 + (w.variation % 2 == 0 ? turned : count - 1 - turned);
}

/* Every third layout only moves things, and so is valid however the code mixes pointers and numbers. */
static bool displaces(void)
{
    return is_layout() && w.variation % 3 != 0;
}

/* Whole pages. It takes every address of the worker beyond the end of its memory. */
static uint64_t displacement(void)
{
    uint64_t pages = choose(CHOICE_PAGES) & -(uint64_t)PAGE;

    if (sizeof(void *) == 4)
        return 0x60000000u + pages % 0x40000000u;
    return (1ULL << 32) + pages % ((1ULL << 47) - (1ULL << 33));
}

/* The further displacement within a page, which the heap has from its real moves. */
static uintptr_t low_displacement(uintptr_t address)
{
    if (is_in_objects(address) && !(w.flags & FLAG_ALIGNED_INPUTS)) {
        uint32_t size = w.slots[slot_of(address)].size | USUAL_ALIGNMENT;

        /* The alignment of a type divides its size. */
        return choose(slot_of(address)) % LINE & -(uintptr_t)(size & -size);
    }
    if (is_in_objects(address) || is_in_heap(address))
        return 0;
    return choose(is_in_stack(address) ? CHOICE_STACK : CHOICE_IMAGE) % PAGE & -USUAL_ALIGNMENT;
}

static bool is_address(uint64_t number)
{
    uintptr_t address = (uintptr_t)number;

    return number < MEMORY_END && (is_in_image(address) || is_in_objects(address) || is_in_heap(address) || is_in_stack(address));
}

unsigned long long __evocov_exposed(unsigned long long address)
{
    if (LIKELY(!w.has_trail && w.variation == 0) || !is_address(address))
        return address;
    w.trail.marks |= MARK_ADDRESS;
    if (!displaces())
        return address;
    w.trail.marks |= MARK_DISPLACED;
    return address + displacement() + low_displacement((uintptr_t)address);
}

unsigned long long __evocov_restored(unsigned long long number)
{
    uintptr_t address;

    if (LIKELY(!displaces()))
        return number;
    address = (uintptr_t)(number - displacement());
    if (is_address(address) || is_address(address - PAGE))
        return address - low_displacement(address);
    return number;
}

static bool is_input(uintptr_t address)
{
    return is_in_objects(address) && w.slots[slot_of(address)].size > 0 && !w.slots[slot_of(address)].is_freed;
}

/* Whether it points into a live object, or just past one. */
static bool is_valid(uintptr_t address)
{
    return extent(address, 1) > 0 || extent(address - 1, 1) > 0;
}

/* False where that is not known: code often compares a pointer that has gone past its array. */
static bool are_in_different_objects(uintptr_t a, uintptr_t b)
{
    /* A loop compares ever new pointers into one array, which may be long. */
    static struct { uintptr_t low, high; uint64_t serial; } known;
    uintptr_t low = a < b ? a : b, high = a < b ? b : a;

    if (known.serial == w.serial && low >= known.low && high <= known.high)
        return false;
    if (!is_valid(low) || !is_valid(high))
        return false;
    if (is_in_heap(low) || is_in_heap(high))
        return block_at(low) != block_at(high);
    if (extent(low, high - low) < high - low)
        return true;
    known.low = low;
    known.high = low + extent(low, STACK_ALLOWANCE);
    known.serial = w.serial;
    return false;
}

/* No test may do it, but it is the input that is at fault. The search repairs that. */
__attribute__((noreturn)) static void reject_pair(uintptr_t end, uintptr_t start)
{
    w.apart = APART | (uint64_t)end << 32 | start;
    fault(STATUS_DISCARDED, "subtracts or orders pointers into different objects", 0);
}

static bool are_different_inputs(uintptr_t a, uintptr_t b)
{
    if (a == 0 || b == 0)
        return is_input(a | b);
    return slot_of(a) != slot_of(b) && is_input(a) && is_input(b);
}

void __sanitizer_ptr_sub(uintptr_t end, uintptr_t start)
{
    bool has_input = is_in_objects(end) || is_in_objects(start);

    if (LIKELY(has_input ? slot_of(end) == slot_of(start) : !w.has_trail) || !w.is_running)
        return;
    /* The distance between a null pointer and any object is that object's address. */
    if (are_different_inputs(end, start) || are_in_different_objects(end, start) || ((end == 0 || start == 0) && is_valid(end | start)))
        reject_pair(end, start);
}

bool is_order_reversed(uintptr_t end, uintptr_t start)
{
    if (!w.is_running)
        return false;
    if (are_different_inputs(end, start))
        reject_pair(end, start);
    if ((!w.has_trail && w.variation == 0) || !are_in_different_objects(end, start))
        return false;
    w.trail.marks |= MARK_ADDRESS;
    return is_layout() && w.variation / 2 % 2 == 1;
}
