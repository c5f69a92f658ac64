/* Makes a worker that has served one job as it was when it started, so that the pool can give it
 * to another. This is snapshot fuzzing's restore, done from inside the process.
 *
 * It lists no variables, since the C and C++ libraries have state too, and wild code may have
 * written anywhere. All that is writable is either copied back or mapped anew, but for the thread's
 * control block: no function that the code may call leaves state there (see strerror in library.c). */
#define _GNU_SOURCE
#include "worker.h"

#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_REGIONS 48
/* To copy more would take longer than to start another process. */
#define LARGEST_SNAPSHOT (4UL << 20)

struct regions { size_t count; struct region { char *start; size_t size; } at[MOST_REGIONS]; };

struct snapshot {
    /* What is all zeros at the start, and what is then copied back from `bytes`. */
    struct regions cleared, copied;
    void *program_break;
    char bytes[];
};

/* All that `reserve` has mapped. */
static struct regions reserved;
/* Where the C library's own heap starts. */
static char *first_break;

void require(bool is_good, const char *what)
{
    if (!is_good) {
        perror(what);
        _exit(1);
    }
}

static void add_region(struct regions *regions, const void *start, size_t size)
{
    require(regions->count < MOST_REGIONS, "listing the worker's memory");
    regions->at[regions->count++] = (struct region){ (char *)start, size };
}

static void *map_zeros(void *address, size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address != NULL ? MAP_FIXED : 0);
    void *start = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);

    require(start != MAP_FAILED, "mapping memory");
    return start;
}

void *reserve(uintptr_t address, size_t size)
{
    void *start;

    if (first_break == NULL)
        first_break = sbrk(0);
    size = size > 0 ? size : 1;
    start = map_zeros((void *)address, size);
    add_region(&reserved, start, size);
    return start;
}

/* Adds the variables of the program or of a library, and those of its thread. */
static int add_variables(struct dl_phdr_info *file, size_t size, void *regions)
{
    const ElfW(Phdr) *first = file->dlpi_phdr, *end = first + file->dlpi_phnum;
    uintptr_t read_only_start = 0, read_only_end = 0;

    (void)size;
    /* The loader protects the start of a writable segment once it has relocated it. */
    for (const ElfW(Phdr) *segment = first; segment < end; segment++) {
        if (segment->p_type == PT_GNU_RELRO) {
            read_only_start = segment->p_vaddr;
            read_only_end = segment->p_vaddr + segment->p_memsz;
        }
    }
    for (const ElfW(Phdr) *segment = first; segment < end; segment++) {
        uintptr_t low = segment->p_vaddr, high = low + segment->p_memsz;

        if (low >= read_only_start && low < read_only_end)
            low = read_only_end;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) && low < high)
            add_region(regions, (void *)(file->dlpi_addr + low), high - low);
        if (segment->p_type == PT_TLS && file->dlpi_tls_data != NULL)
            add_region(regions, file->dlpi_tls_data, segment->p_memsz);
    }
    return 0;
}

static void add_shadow(struct regions *regions, uintptr_t start, uintptr_t end)
{
    add_region(regions, &SHADOW(start), (size_t)(&SHADOW(end) - &SHADOW(start)) + 1);
}

const struct snapshot *take_snapshot(void)
{
    struct regions copied = { 0 };
    struct snapshot *snapshot;
    char *program_break = sbrk(0), *next;
    size_t size = sizeof *snapshot;

    dl_iterate_phdr(add_variables, &copied);
    add_region(&copied, first_break, (size_t)(program_break - first_break));
    add_shadow(&copied, (uintptr_t)__executable_start, (uintptr_t)_end);
    /* What constructors and the user's set-up have allocated. */
    add_region(&copied, (void *)HEAP_BASE, w.heap_floor);
    add_shadow(&copied, HEAP_BASE, HEAP_BASE + w.heap_floor);
    add_region(&copied, w.blocks, w.block_floor * sizeof *w.blocks);
    for (size_t i = 0; i < copied.count; i++)
        size += copied.at[i].size;
    if (size > LARGEST_SNAPSHOT)
        return NULL;

    snapshot = map_zeros(NULL, size);
    snapshot->cleared = reserved;
    snapshot->copied = copied;
    snapshot->program_break = program_break;
    next = snapshot->bytes;
    for (size_t i = 0; i < copied.count; i++)
        next = mempcpy(next, copied.at[i].start, copied.at[i].size);
    require(mprotect(snapshot, size, PROT_READ) == 0, "protecting the snapshot");
    return snapshot;
}

void restore_snapshot(const struct snapshot *snapshot)
{
    const char *next = snapshot->bytes;

    for (size_t i = snapshot->cleared.count; i < reserved.count; i++)
        munmap(reserved.at[i].start, reserved.at[i].size);
    for (size_t i = 0; i < snapshot->cleared.count; i++)
        map_zeros(snapshot->cleared.at[i].start, snapshot->cleared.at[i].size);
    require(brk(snapshot->program_break) == 0, "giving back the heap");
    for (size_t i = 0; i < snapshot->copied.count; i++) {
        memcpy(snapshot->copied.at[i].start, next, snapshot->copied.at[i].size);
        next += snapshot->copied.at[i].size;
    }
}
