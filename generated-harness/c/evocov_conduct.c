/* What a stub does once it has logged its call: it fills its outputs, and gives a result that the real
 * function could. In the search nothing here is traced, so only what the back end reads counts as an input. */
#include "evocov_environment.h"
#include "evocov_fake_libc.h"

#include <stdint.h>
#include <string.h>

/* Past its script, a clock stands for so many readings. It then ticks once for each of so many more,
 * so that a wait for an exact time ends, and from there ever faster, so that a long wait does too. */
#define STILL_READINGS 4
#define STEADY_READINGS 256

int evocov_stubs_are_plain(void)
{
    return fake_libc.is_plain;
}

void evocov_stub_write(struct evocov_stub *stub, unsigned parameter, volatile void *destination, __UINT64_TYPE__ room,
                       enum evocov_output manner)
{
    const unsigned channel = stub->evocov_channel + parameter;
    evocov_size size = room < SIZE_MAX / 2 ? (evocov_size)room : SIZE_MAX / 2;

    if (destination == NULL || evocov_is_device(destination))
        return;
    if (!fake_libc.is_plain && manner >= EVOCOV_FILLED)
        evocov_clear_output((void *)destination, size);
    if (fake_libc.is_plain || manner == EVOCOV_FILLED_AT_LEAST)
        size = SIZE_MAX / 2;
    if (manner != EVOCOV_LEFT_ALONE || evocov_script_length(channel, sizeof(void *)) > 0)
        evocov_copy_written(stub, channel, (void *)destination, size);
}

int evocov_stub_is_format(const char *format, const char *known)
{
    size_t size = strlen(known) + 1;

    return format != NULL && evocov_stub_reads(format, size, 1) == size - 1 && memcmp(format, known, size) == 0;
}

int evocov_stub_is_unscripted(struct evocov_stub *stub)
{
    return !fake_libc.is_plain && evocov_script_length(stub->evocov_channel, 1) == 0;
}

void evocov_stub_promises(int holds)
{
    if (!holds && !fake_libc.is_plain)
        evocov_refuse_script();
}

static void store(void *place, size_t size, uint64_t value)
{
    union { uint8_t u8; uint16_t u16; uint32_t u32; uint64_t u64; } number;

    if (size == 1)
        number.u8 = (uint8_t)value;
    else if (size == 2)
        number.u16 = (uint16_t)value;
    else if (size == 4)
        number.u32 = (uint32_t)value;
    else
        number.u64 = value;
    memcpy(place, &number, size);
}

void evocov_keep_time(struct evocov_stub *stub, void *reading, evocov_size size)
{
    const uint64_t now = evocov_load(reading, size), scripted = evocov_script_length(stub->evocov_channel, size);
    uint64_t before = 0, late;

    if (fake_libc.is_plain)
        return;
    if (stub->evocov_calls > 1 && stub->evocov_calls <= scripted) {
        struct evocov_stub earlier = *stub;

        earlier.evocov_calls--;
        evocov_copy_scripted(&earlier, stub->evocov_channel, &before, size);
        /* A counter may wrap, so a step is forward if it is less than half of its range. */
        evocov_stub_promises(((now - evocov_load(&before, size)) >> (8 * size - 1) & 1) == 0);
    } else if (stub->evocov_calls > scripted + STILL_READINGS) {
        late = stub->evocov_calls - scripted - STILL_READINGS;
        if (late > STEADY_READINGS && size >= 4)
            late += (late - STEADY_READINGS) * (late - STEADY_READINGS);
        store(reading, size, now + late);
    }
}
