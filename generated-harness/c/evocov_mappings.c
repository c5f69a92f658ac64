/* Models of mmap and of the machine's sizes. A mapping is a copy, which msync and munmap write back. */
#define _GNU_SOURCE 1
#include "evocov_files.h"

#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096

struct mapping {
    struct mapping *next;
    char *start;
    size_t size, offset;
    struct node *node;
    int descriptor;
};

/* Those that are shared and writable. */
static struct mapping *mappings;

static void *refuse(int error)
{
    errno = error;
    return MAP_FAILED;
}

static size_t bytes_in_file(const struct mapping *mapping)
{
    size_t size = evocov_contents(mapping->node)->size;
    return mapping->offset < size ? SMALLER(mapping->size, size - mapping->offset) : 0;
}

static void *map_file(struct mapping mapping, struct opening *opening, int is_shared)
{
    evocov_settle(opening);
    mapping.node = opening->node;
    if (bytes_in_file(&mapping) > 0)
        memcpy(mapping.start, mapping.node->bytes + mapping.offset, bytes_in_file(&mapping));
    if (is_shared) {
        mapping.next = mappings;
        mappings = (struct mapping *)evocov_model_memory(sizeof mapping, sizeof(void *));
        *mappings = mapping;
    }
    return mapping.start;
}

void *MODEL(mmap64)(void *wanted, size_t size, int protection, int flags, int descriptor, long long offset)
{
    int is_shared = (flags & MAP_SHARED) && (protection & PROT_WRITE);
    struct mapping mapping = { NULL, NULL, 0, 0, NULL, 0 };
    struct opening *opening = NULL;

    (void)wanted;
    if (offset < 0 || offset % PAGE != 0)
        return refuse(EINVAL);
    if (flags & MAP_ANONYMOUS ? evocov_call_fails() : (opening = evocov_use(descriptor)) == NULL)
        return MAP_FAILED;
    if (size == 0 || size > EVOCOV_LARGEST_ALLOCATION)
        return refuse(size == 0 ? EINVAL : ENOMEM);
    if (opening != NULL && (opening->cannot_read || (is_shared && opening->cannot_write)))
        return refuse(EACCES);
    if (opening != NULL && (opening->node->kind == KIND_FOLDER || opening->node->kind == KIND_PIPE))
        return refuse(ENODEV);
    if (flags & MAP_FIXED)
        evocov_limit("maps memory at a fixed address");
    mapping.size = (size + PAGE - 1) / PAGE * PAGE;
    mapping.start = (char *)evocov_model_memory(mapping.size, PAGE);
    mapping.offset = (size_t)SMALLER(offset, 0x7FFFFFFF);
    mapping.descriptor = descriptor;
    return opening != NULL ? map_file(mapping, opening, is_shared) : mapping.start;
}

void *MODEL(mmap)(void *wanted, size_t size, int protection, int flags, int descriptor, long offset)
{
    return MODEL(mmap64)(wanted, size, protection, flags, descriptor, offset);
}

/* To a test, a mapping that has changed is written to the descriptor that it was made of. */
static int write_back(const char *start, size_t size, int is_last)
{
    struct mapping *mapping;

    for (mapping = mappings; mapping != NULL; mapping = mapping->next) {
        size_t count = bytes_in_file(mapping);

        if ((size_t)start - (size_t)mapping->start >= mapping->size)
            continue;
        if (count > 0 && memcmp(mapping->start, mapping->node->bytes + mapping->offset, count) != 0) {
            evocov_store(mapping->node, mapping->offset, mapping->start, count);
            evocov_note_written(mapping->descriptor, mapping->start, count);
        }
        if (is_last && start == mapping->start && size > mapping->size - PAGE)
            mapping->size = 0;
    }
    return 0;
}

int MODEL(msync)(void *start, size_t size, int flags)
{
    (void)flags;
    return evocov_call_fails() ? -1 : write_back((char *)start, size, 0);
}

int MODEL(munmap)(void *start, size_t size)
{
    if (size == 0)
        return evocov_fail(EINVAL);
    return evocov_call_fails() ? -1 : write_back((char *)start, size, 1);
}

int MODEL(getpagesize)(void) { return PAGE; }
int MODEL(getdtablesize)(void) { return 1024; }

/* A machine with one processor and 1 GiB. Only the size of a page and of a tick cannot fail. */
long MODEL(sysconf)(int name)
{
    static const struct { int name; long value; } answers[] = {
        { _SC_NPROCESSORS_ONLN, 1 }, { _SC_NPROCESSORS_CONF, 1 }, { _SC_PHYS_PAGES, 1 << 18 }, { _SC_AVPHYS_PAGES, 1 << 17 },
        { _SC_OPEN_MAX, 1024 }, { _SC_ARG_MAX, 1 << 21 }, { _SC_CHILD_MAX, 4096 }, { _SC_NGROUPS_MAX, 65536 },
        { _SC_LINE_MAX, 2048 }, { _SC_IOV_MAX, 1024 }, { _SC_HOST_NAME_MAX, 64 }, { _SC_LOGIN_NAME_MAX, 256 },
        { _SC_TTY_NAME_MAX, 32 }, { _SC_GETPW_R_SIZE_MAX, 1024 }, { _SC_GETGR_R_SIZE_MAX, 1024 },
        { _SC_THREAD_STACK_MIN, 16384 }, { _SC_VERSION, 200809 }, { _SC_MONOTONIC_CLOCK, 200809 },
    };
    size_t at;

    if (name == _SC_PAGESIZE || name == _SC_CLK_TCK)
        return name == _SC_PAGESIZE ? PAGE : 100;
    if (evocov_call_fails())
        return -1;
    for (at = 0; at < COUNT(answers); at++) {
        if (answers[at].name == name)
            return answers[at].value;
    }
    return -1;
}

ALIAS(__getpagesize, getpagesize);
ALIAS(__sysconf, sysconf);
