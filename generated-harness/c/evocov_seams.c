/* Volatile variables, registers and endless loops. A read gives what the test's script says, and
 * without one what was last written. No device is ever touched: its registers are kept here.
 * So is the memory that pointers walk over, where only the first read of a place follows the script. */
#include "evocov_models.h"
#include "evocov_seams.h"

#include <stdint.h>

#define MOST_REGIONS 256
#define POOL_WORDS 2048
/* Memory is kept in blocks of this size, so that a walk can fill the pool before it runs out of regions. */
#define BLOCK_SIZE 64
/* A lower address comes from a null pointer. */
#define LOWEST_MEMORY 0x100
#define MOST_PASSED 8

enum origin { VARIABLE, NUMBER, ANY_POINTER };

/* Whole words of a device's memory, and where they are in the pool. */
static struct region { uintptr_t start; size_t size; char *bytes; int is_memory; } regions[MOST_REGIONS];
static uint64_t pool[POOL_WORDS];
/* One bit for each byte of the pool, which says that it has been given a value. */
static unsigned char known[POOL_WORDS];
static size_t region_count, words_used;
/* The addresses among which lie the registers, and the memory, that had to make room for others. */
static struct range { uintptr_t start, end; } forgotten_registers = { UINTPTR_MAX, 0 }, forgotten_memory = { UINTPTR_MAX, 0 };
/* The addresses of devices that have been arguments most recently. */
static uintptr_t passed[MOST_PASSED];
static size_t passed_count;

static int is_known(const char *byte)
{
    size_t at = (size_t)(byte - (const char *)pool);

    return known[at / 8] >> at % 8 & 1;
}

static void make_known(const char *bytes, size_t size)
{
    size_t at = (size_t)(bytes - (const char *)pool);

    for (; size > 0; size--, at++)
        known[at / 8] |= (unsigned char)(1u << at % 8);
}

static int is_device(uintptr_t address)
{
    const struct evocov_device *device;

    for (device = evocov_devices; device->evocov_length > 0; device++) {
        if (address - device->evocov_start < device->evocov_length)
            return 1;
    }
    return 0;
}

static void forget_regions(void)
{
    while (region_count > 0) {
        const struct region *last = &regions[--region_count];
        struct range *range = last->is_memory ? &forgotten_memory : &forgotten_registers;

        range->start = last->start < range->start ? last->start : range->start;
        range->end = last->start + last->size > range->end ? last->start + last->size : range->end;
    }
    words_used = 0;
}

/* Takes over the words that an older region has too. */
static void inherit(const struct region *added, const struct region *old)
{
    size_t at;

    if (old->start - added->start >= added->size && added->start - old->start >= old->size)
        return;
    for (at = 0; at < old->size; at += sizeof *pool) {
        uintptr_t offset = old->start + at - added->start;

        if (offset < added->size) {
            size_t to = (size_t)(added->bytes + offset - (char *)pool) / sizeof *pool;
            size_t from = (size_t)(old->bytes + at - (char *)pool) / sizeof *pool;

            pool[to] = pool[from];
            known[to] = known[from];
        }
    }
}

static char *add_region(uintptr_t address, size_t size, int is_memory)
{
    size_t unit = is_memory ? BLOCK_SIZE : sizeof *pool;
    struct region added, *old;

    added.start = address - address % unit;
    added.size = (address % unit + size + unit - 1) / unit * unit;
    added.is_memory = is_memory;
    if (size > sizeof pool || added.size > sizeof pool)
        evocov_limit("uses too large a block of registers");
    if (region_count == MOST_REGIONS || words_used * sizeof *pool + added.size > sizeof pool)
        forget_regions();
    added.bytes = (char *)memset(pool + words_used, 0, added.size);
    memset(known + words_used, 0, added.size / sizeof *pool);
    words_used += added.size / sizeof *pool;
    for (old = regions; old < regions + region_count; old++) {
        if (is_memory || (old->size <= added.size && old->start - added.start <= added.size - old->size))
            inherit(&added, old);
    }
    regions[region_count++] = added;
    return added.bytes + address % unit;
}

/* Null if no region has all these bytes. */
static char *find_region(uintptr_t address, size_t size)
{
    const struct region *region = regions + region_count;

    while (region > regions) {
        region--;
        if (size <= region->size && address - region->start <= region->size - size)
            return region->bytes + (address - region->start);
    }
    return NULL;
}

/* Null for ordinary memory. */
static char *register_at(const volatile void *pointer, size_t size, int origin)
{
    uintptr_t address = (uintptr_t)pointer;
    char *kept;

    if (origin == VARIABLE || address == 0)
        return NULL;
    kept = find_region(address, size);
    if (kept == NULL && (origin == NUMBER || is_device(address)))
        kept = add_region(address, size, 0);
    return kept;
}

static int is_ticking(const struct evocov_stub *port)
{
    return port->evocov_is_clock && !evocov_stubs_are_plain();
}

/* Says whether there was a script. Reading a register or a clock is an event by itself, and always counts. */
static int follow_script(struct evocov_stub *port, void *value, const volatile void *address, size_t size, int is_register)
{
    int is_scripted = evocov_is_scripted(port);

    if (is_register && !is_scripted && (uintptr_t)address >= forgotten_registers.start
        && (uintptr_t)address < forgotten_registers.end)
        evocov_limit("reads a register after using too many others");
    if (is_scripted || is_register || is_ticking(port))
        evocov_stub_count(port);
    if (is_scripted)
        evocov_copy_scripted(port, port->evocov_channel, value, size);
    return is_scripted;
}

void evocov_read(struct evocov_stub *port, void *value, const volatile void *address, size_t size, int origin)
{
    const char *kept = register_at(address, size, origin);

    if (address != value)
        memcpy(value, kept != NULL ? kept : (const void *)address, size);
    follow_script(port, value, address, size, kept != NULL);
    if (is_ticking(port))
        evocov_keep_time(port, value, size);
}

void *evocov_locate(struct evocov_stub *port, const volatile void *address, size_t size, int origin,
                    const volatile void **device)
{
    char *kept = register_at(address, size, origin);
    void *place = kept != NULL ? kept : (void *)address;
    uint64_t value;

    if (kept != NULL && device != NULL) {
        *device = address;
        make_known(kept, size);
    }
    /* Once the test has the code itself count the ticks, they pass in no other way. */
    if (port != NULL && is_ticking(port))
        port->evocov_is_clock = 0;
    if (port != NULL && follow_script(port, &value, address, size, kept != NULL))
        memcpy(place, &value, size);
    return place;
}

/* Gives the next value of the script to those bytes of one place that have none yet. */
static void fill_place(struct evocov_stub *port, char *bytes, size_t width, uintptr_t address)
{
    char value[sizeof(uint64_t)] = { 0 };
    size_t at = 0;

    while (at < width && is_known(bytes + at))
        at++;
    if (at == width)
        return;
    if (address >= forgotten_memory.start && address < forgotten_memory.end)
        evocov_limit("comes back to a device's memory after reading too much of it");
    evocov_stub_count(port);
    if (evocov_is_scripted(port))
        evocov_copy_scripted(port, port->evocov_channel, value, width);
    for (; at < width; at++) {
        if (!is_known(bytes + at))
            bytes[at] = value[at];
    }
}

void *evocov_memory(struct evocov_stub *port, const volatile void *pointer, size_t size, size_t width, int is_of_device,
                    const volatile void **device)
{
    uintptr_t address = (uintptr_t)pointer;
    char *kept;
    size_t at;

    if (!is_of_device || address < LOWEST_MEMORY || size == 0)
        return (void *)pointer;
    /* One call of memcpy may need two blocks at once. */
    if (size > sizeof pool / 2 - 2 * BLOCK_SIZE)
        evocov_limit("uses too large a block of a device's memory at once");
    kept = find_region(address, size);
    if (kept == NULL)
        kept = add_region(address, size, 1);
    for (at = 0; port != NULL && at < size; at += width)
        fill_place(port, kept + at, width, address + at);
    make_known(kept, size);
    if (device != NULL)
        *device = pointer;
    return kept;
}

void evocov_pass(const volatile void *address, int is_of_device)
{
    if (is_of_device)
        passed[passed_count++ % MOST_PASSED] = (uintptr_t)address;
}

int evocov_was_passed(const volatile void *address)
{
    size_t at;

    for (at = 0; at < MOST_PASSED; at++) {
        if (address != NULL && passed[at] == (uintptr_t)address)
            return 1;
    }
    return 0;
}

void evocov_claim(const volatile void *address, size_t size)
{
    register_at(address, size, NUMBER);
}

void evocov_iterate(struct evocov_stub *port, int earlier)
{
    static unsigned begun;
    unsigned short wanted = 1;
    struct evocov_stub first_call = *port;

    first_call.evocov_calls = 1;
    evocov_copy_scripted(&first_call, port->evocov_channel, &wanted, sizeof wanted);
    if (++begun + (unsigned)earlier > wanted)
        evocov_trap("task", 0);
}

void evocov_assume(int holds)
{
    if (!holds)
        evocov_trap("assume", 0);
}
