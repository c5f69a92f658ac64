/* Models of what else descriptors can do: be copied, form pipes, and move bytes at an offset or in parts. */
#define _GNU_SOURCE 1
#include "evocov_files.h"

#include <sys/uio.h>

int MODEL(dup)(int old)
{
    struct opening *opening = evocov_use(old);
    int descriptor;

    if (opening == NULL)
        return -1;
    descriptor = evocov_next_descriptor("", "dup");
    evocov_attach(descriptor, opening);
    return descriptor;
}

int MODEL(dup2)(int old, int descriptor)
{
    struct opening *opening = evocov_use(old);
    char names[][3] = { "#0", "#0" };

    if (opening == NULL || descriptor < 0)
        return opening == NULL ? -1 : evocov_fail(EBADF);
    if (descriptor >= DESCRIPTORS)
        evocov_limit("copies a descriptor to a number above 9");
    if (descriptor == old)
        return descriptor;
    if (evocov_descriptors[descriptor].is_closed)
        fake_libc.files[descriptor].is_closed = 0;
    evocov_detach(descriptor);
    evocov_attach(descriptor, opening);
    names[0][1] = (char)('0' + old);
    names[1][1] = (char)('0' + descriptor);
    evocov_note_change("dup2", names[0], names[1]);
    return descriptor;
}

int MODEL(dup3)(int old, int descriptor, int flags)
{
    return old == descriptor || (flags & ~O_CLOEXEC) != 0 ? evocov_fail(EINVAL) : MODEL(dup2)(old, descriptor);
}

/* It starts with the contents of its reading end, as if another process had written them. */
int MODEL(pipe2)(int *ends, int flags)
{
    struct node *node;

    if (evocov_call_fails())
        return -1;
    node = evocov_new_node(KIND_PIPE);
    ends[0] = evocov_next_descriptor("pipe", "r");
    node->file_input = &fake_libc.files[ends[0]];
    evocov_open_node(ends[0], node, O_RDONLY)->is_nonblocking = (flags & O_NONBLOCK) != 0;
    ends[1] = evocov_next_descriptor("pipe", "w");
    evocov_open_node(ends[1], node, O_WRONLY | O_APPEND);
    return 0;
}

int MODEL(pipe)(int *ends) { return MODEL(pipe2)(ends, 0); }

int MODEL(fsync)(int descriptor)
{
    const struct opening *opening = evocov_use(descriptor);

    if (opening == NULL)
        return -1;
    return opening->node->kind == KIND_PIPE ? evocov_fail(EINVAL) : 0;
}

ALIAS(fdatasync, fsync);

/* Like `read` and `write`, it is one call that can fail, and moves one chunk at most. */
static long transfer(int descriptor, const struct iovec *parts, int count, int is_writing)
{
    size_t done = 0, most = fake_libc.chunk != 0 ? fake_libc.chunk : (size_t)-1;

    if (count < 0 || count > 1024)
        return evocov_fail(EINVAL);
    if (!(is_writing ? evocov_may_write(descriptor) : evocov_may_read(descriptor)))
        return -1;
    for (; count > 0; count--, parts++) {
        size_t size = SMALLER(parts->iov_len, most - done);
        char *bytes = (char *)parts->iov_base;

        done += is_writing ? evocov_put_bytes(descriptor, bytes, size) : evocov_take_bytes(descriptor, bytes, size, EOF);
    }
    return (long)done;
}

static long transfer_at(int descriptor, const struct iovec *parts, int count, long long offset, int is_writing)
{
    struct opening *opening;
    size_t position;
    long done;

    if (offset < 0)
        return evocov_fail(EINVAL);
    if ((opening = evocov_opening(descriptor)) == NULL)
        return -1;
    if (opening->node->kind == KIND_PIPE)
        return evocov_fail(ESPIPE);
    if (offset > 0x7FFFFFFF)
        evocov_limit("seeks past 2 GiB");
    evocov_settle(opening);
    position = opening->position;
    opening->position = (size_t)offset;
    done = transfer(descriptor, parts, count, is_writing);
    evocov_settle(opening);
    opening->position = position;
    return done;
}

long MODEL(readv)(int descriptor, const struct iovec *parts, int count) { return transfer(descriptor, parts, count, 0); }
long MODEL(writev)(int descriptor, const struct iovec *parts, int count) { return transfer(descriptor, parts, count, 1); }

/* Defines the functions for one type of offset. */
#define AT_OFFSET(bits, type) \
    long MODEL(preadv##bits)(int descriptor, const struct iovec *parts, int count, type offset) { return transfer_at(descriptor, parts, count, offset, 0); } \
    long MODEL(pwritev##bits)(int descriptor, const struct iovec *parts, int count, type offset) { return transfer_at(descriptor, parts, count, offset, 1); } \
    long MODEL(pread##bits)(int descriptor, void *to, size_t size, type offset) \
    { \
        struct iovec part = { to, size }; \
        return transfer_at(descriptor, &part, 1, offset, 0); \
    } \
    long MODEL(pwrite##bits)(int descriptor, const void *text, size_t size, type offset) \
    { \
        struct iovec part = { (void *)text, size }; \
        return transfer_at(descriptor, &part, 1, offset, 1); \
    }
AT_OFFSET(, long)
AT_OFFSET(64, long long)

ALIAS(__pread_chk, pread);
ALIAS(__pread64_chk, pread64);
