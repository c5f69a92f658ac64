/* Volatile variables, registers and endless loops. A read gives what the test's script says, and
 * without one what was last written. No device is ever touched: its registers are kept here. */
#include "evocov_models.h"
#include "evocov_seams.h"

#include <stdint.h>

#define MOST_REGIONS 256
#define POOL_WORDS 2048

enum origin { VARIABLE, NUMBER, ANY_POINTER };

/* Whole words of a device's memory, and where they are in the pool. */
static struct region { uintptr_t start; size_t size; char *bytes; } regions[MOST_REGIONS];
static uint64_t pool[POOL_WORDS];
static size_t region_count, words_used;
/* The addresses among which lie the registers that had to make room for others. */
static uintptr_t forgotten_start = UINTPTR_MAX, forgotten_end;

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

        forgotten_start = last->start < forgotten_start ? last->start : forgotten_start;
        forgotten_end = last->start + last->size > forgotten_end ? last->start + last->size : forgotten_end;
    }
    words_used = 0;
}

static char *add_region(uintptr_t address, size_t size)
{
    struct region added, *old;

    added.start = address - address % sizeof *pool;
    added.size = (address % sizeof *pool + size + sizeof *pool - 1) / sizeof *pool * sizeof *pool;
    if (added.size > sizeof pool)
        evocov_limit("uses too large a block of registers");
    if (region_count == MOST_REGIONS || words_used * sizeof *pool + added.size > sizeof pool)
        forget_regions();
    added.bytes = (char *)memset(pool + words_used, 0, added.size);
    words_used += added.size / sizeof *pool;
    for (old = regions; old < regions + region_count; old++) {
        if (old->size <= added.size && old->start - added.start <= added.size - old->size)
            memcpy(added.bytes + (old->start - added.start), old->bytes, old->size);
    }
    regions[region_count++] = added;
    return added.bytes + address % sizeof *pool;
}

/* Null for ordinary memory. */
static char *register_at(const volatile void *pointer, size_t size, int origin)
{
    uintptr_t address = (uintptr_t)pointer;
    const struct region *region = regions + region_count;

    if (origin == VARIABLE || address == 0)
        return NULL;
    while (region > regions) {
        region--;
        if (size <= region->size && address - region->start <= region->size - size)
            return region->bytes + (address - region->start);
    }
    return origin == NUMBER || is_device(address) ? add_region(address, size) : NULL;
}

/* Says whether there was a script. Reading a register is an event by itself, and always counts. */
static int follow_script(struct evocov_stub *port, void *value, const volatile void *address, size_t size, int is_register)
{
    int is_scripted = evocov_is_scripted(port);

    if (is_register && !is_scripted && (uintptr_t)address >= forgotten_start && (uintptr_t)address < forgotten_end)
        evocov_limit("reads a register after using too many others");
    if (is_scripted || is_register)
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
}

void *evocov_locate(struct evocov_stub *port, const volatile void *address, size_t size, int origin,
                    const volatile void **device)
{
    char *kept = register_at(address, size, origin);
    void *place = kept != NULL ? kept : (void *)address;
    uint64_t value;

    if (kept != NULL && device != NULL)
        *device = address;
    if (port != NULL && follow_script(port, &value, address, size, kept != NULL))
        memcpy(place, &value, size);
    return place;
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
