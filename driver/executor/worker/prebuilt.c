/* A library without source has no hooks. So in a program that has one, all that the library could write is
 * saved beforehand, what has changed afterwards counts as written, and every input counts as read. */
#include "worker.h"

/* Of a larger input, the search changes only so many bytes for the library's sake. */
#define MOST_READ 256

/* The lines that are saved already hold the input, which is no write of the library's. So many are copied. */
#define MOST_INPUT_LINES 1024

static uint8_t input_lines[MOST_INPUT_LINES][LINE];
static size_t input_line_count;

extern char __bss_start[], evocov_data_end, evocov_bss_end;

/* The line in which a section starts may hold the worker's own variables too. */
static void save_variables(const char *start, const char *end)
{
    uintptr_t first = ((uintptr_t)start + LINE - 1) & -(uintptr_t)LINE;

    if (first < (uintptr_t)end)
        will_write(first, (uintptr_t)end - first);
}

void save_for_library(void)
{
    input_line_count = w.saved_count < MOST_INPUT_LINES ? w.saved_count : MOST_INPUT_LINES;
    for (size_t line = 0; w.is_tracing && line < input_line_count; line++)
        memcpy(input_lines[line], (const void *)(uintptr_t)w.saved[line].address, LINE);
    save_variables(__data_start, &evocov_data_end);
    save_variables(__bss_start, &evocov_bss_end);
    if (w.heap_floor > 0)
        will_write(HEAP_BASE, w.heap_floor);
    /* The first slot holds the scripts' channels. */
    for (uint32_t slot = 1; slot < SLOTS; slot++) {
        const uint32_t size = w.slots[slot].size;

        if (size > 0)
            will_write(SLOT_ADDRESS(slot), size);
        if (size > 0 && (w.flags & FLAG_TRACE))
            trace_access(SLOT_ADDRESS(slot), size < MOST_READ ? size : MOST_READ, false);
    }
}

void note_library_writes(void)
{
    for (struct saved_line *line = w.saved; w.is_tracing && line < w.saved + w.saved_count; line++) {
        const uint8_t *now = (const uint8_t *)(uintptr_t)line->address;
        const size_t number = (size_t)(line - w.saved);
        const uint8_t *before = number < input_line_count ? input_lines[number] : line->bytes;

        for (unsigned at = 0; at < LINE; at++)
            line->written |= (uint64_t)(now[at] != before[at]) << at;
    }
}
