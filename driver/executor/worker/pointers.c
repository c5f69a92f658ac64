/* Checks the pointers that go to real library functions, and replaces those that come back. */
#include "pointers.h"

#include "evocov_models.h"
#include "worker.h"

void check_read(const void *start, size_t size, size_t count)
{
    check_range(start, evocov_product(size, count), false);
}

void check_write(void *start, size_t size, size_t count)
{
    check_range(start, evocov_product(size, count), true);
}

void check_update(void *start, size_t size, size_t count)
{
    check_read(start, size, count);
    check_write(start, size, count);
}

size_t check_text(const void *start, size_t size, size_t most)
{
    const wchar_t *wide = start;
    size_t length = 0;

    if (size == 1)
        return checked_length(start, most);
    for (; length < most; length++) {
        take_steps(length % 8 == 7);
        check_range(wide + length, sizeof *wide, false);
        if (wide[length] == 0)
            break;
    }
    return length;
}

char *reachable_text(const char *text)
{
    /* On lines of its own, since undoing a write restores the whole line. */
    static struct { size_t used; char bytes[8192]; } __attribute__((aligned(LINE))) copies;
    size_t size, at = 0;

    if (text == NULL || !w.is_running || extent((uintptr_t)text, 1) == 1)
        return (char *)text;
    while (at < copies.used && strcmp(copies.bytes + at, text) != 0)
        at += strlen(copies.bytes + at) + 1;
    if (at < copies.used)
        return copies.bytes + at;
    size = strlen(text) + 1;
    if (size > sizeof copies.bytes - at)
        evocov_limit("takes too many texts from the C library");
    will_write((uintptr_t)&copies.used, sizeof copies.used);
    will_write((uintptr_t)copies.bytes + at, size);
    copies.used += size;
    return memcpy(copies.bytes + at, text, size);
}
