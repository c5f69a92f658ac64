/* Models of opening, reading, writing and moving in files, over the files of `fake_libc`. */
#include "evocov_files.h"

#define FIRST_OPENED 3
#define LAST_OPENED 7
#define USUAL_UMASK 022

struct descriptor evocov_descriptors[DESCRIPTORS];
static int opened, calls;

int evocov_call_fails(void)
{
    if (++calls != fake_libc.failing_call)
        return 0;
    errno = fake_libc.error != 0 ? fake_libc.error : EIO;
    return 1;
}

void evocov_attach(int descriptor, struct opening *opening)
{
    struct descriptor *state = &evocov_descriptors[descriptor];

    state->opening = opening;
    state->is_closed = state->at_end = state->has_error = state->pushed_count = 0;
    opening->node->openers++;
    opening->node->writers += !opening->cannot_write;
}

void evocov_detach(int descriptor)
{
    struct descriptor *state = &evocov_descriptors[descriptor];

    if (state->opening != NULL) {
        state->opening->node->openers--;
        state->opening->node->writers -= !state->opening->cannot_write;
    }
    state->opening = NULL;
    state->is_closed = 1;
}

struct opening *evocov_open_node(int descriptor, struct node *node, int flags)
{
    struct opening *opening = (struct opening *)evocov_model_memory(sizeof *opening, sizeof(void *));

    opening->node = node;
    opening->cannot_read = (flags & O_ACCMODE) == O_WRONLY;
    opening->cannot_write = (flags & O_ACCMODE) == O_RDONLY;
    opening->appends = (flags & O_APPEND) != 0;
    evocov_attach(descriptor, opening);
    return opening;
}

/* A file of which nothing is known but what reading it gives. */
static struct opening *open_unnamed(int descriptor)
{
    struct opening *opening = evocov_open_node(descriptor, evocov_new_node(KIND_ANY), O_RDWR);

    opening->node->file_input = &fake_libc.files[descriptor];
    opening->is_duplex = 1;
    opening->keeps_nothing = descriptor < FIRST_OPENED;
    return opening;
}

struct opening *evocov_opening(int descriptor)
{
    if (descriptor < 0 || descriptor >= DESCRIPTORS || evocov_descriptors[descriptor].is_closed) {
        errno = EBADF;
        return NULL;
    }
    return evocov_descriptors[descriptor].opening != NULL ? evocov_descriptors[descriptor].opening : open_unnamed(descriptor);
}

static int refuse(int descriptor, int error)
{
    evocov_descriptors[descriptor].has_error = 1;
    errno = error;
    return 0;
}

struct opening *evocov_use(int descriptor)
{
    struct opening *opening = evocov_opening(descriptor);

    if (opening == NULL || !evocov_call_fails())
        return opening;
    evocov_descriptors[descriptor].has_error = 1;
    return NULL;
}

void evocov_note_opening(int descriptor, const char *path, const char *mode)
{
    struct evocov_file *file = &fake_libc.files[descriptor];

    evocov_note_rest(&file->path_digest, evocov_note_text(file->path, sizeof file->path, path));
    evocov_note_text(file->mode, sizeof file->mode, mode);
}

/* What is written follows what was, and how the earlier file was opened is left in the digest. */
static int reuse_descriptor(void)
{
    int descriptor = FIRST_OPENED;
    struct evocov_file *file;

    while (!evocov_descriptors[descriptor].is_closed) {
        if (++descriptor > LAST_OPENED)
            evocov_limit("has too many files open at once");
    }
    file = &fake_libc.files[descriptor];
    evocov_note_rest(&file->path_digest, file->path);
    evocov_note_rest(&file->path_digest, file->mode);
    file->is_closed = 0;
    return descriptor;
}

int evocov_next_descriptor(const char *path, const char *mode)
{
    int descriptor = FIRST_OPENED + opened <= LAST_OPENED ? FIRST_OPENED + opened++ : reuse_descriptor();

    evocov_detach(descriptor);
    evocov_note_opening(descriptor, path, mode);
    return descriptor;
}

/* The node of a path that `open` is the first to meet. */
static struct node *first_opened(int descriptor, const char *path, int flags, unsigned permissions)
{
    int is_device = (flags & O_NOCTTY) != 0 || (path[0] == '/' && strncmp(path, "/dev/", 5) == 0);
    struct node *node = evocov_new_node(is_device ? KIND_DEVICE : KIND_ANY);

    if ((flags & O_CREAT) && (flags & (O_EXCL | O_TRUNC)))
        node->permissions = permissions;
    if (!((flags & O_CREAT) && (flags & O_EXCL)) && !(is_device && strcmp(path, "/dev/null") == 0))
        node->file_input = &fake_libc.files[descriptor];
    return node;
}

/* Gives the error that opening a file which exists ends in, or 0. */
static int error_of_opening(struct node *node, int flags)
{
    if ((flags & O_CREAT) && (flags & O_EXCL))
        return EEXIST;
#ifdef O_DIRECTORY
    if ((flags & O_DIRECTORY) && !evocov_is_folder(node))
        return ENOTDIR;
#endif
    if (node->kind == KIND_FOLDER && ((flags & O_ACCMODE) != O_RDONLY || (flags & O_CREAT)))
        return EISDIR;
    return node->kind == KIND_LINK ? ELOOP : node->kind == KIND_SOCKET ? ENXIO : 0;
}

int evocov_open_path(int descriptor, int start, const char *path, int flags, unsigned permissions)
{
    int follows = !((flags & O_CREAT) && (flags & O_EXCL)), error = 0;
    struct entry *entry;
    struct node *node;

    if (evocov_call_fails())
        return -1;
    if (fake_libc.is_plain) {
        open_unnamed(descriptor);
        return descriptor;
    }
#ifdef O_NOFOLLOW
    follows &= !(flags & O_NOFOLLOW);
#endif
    if ((entry = evocov_walk(start, path, follows)) == NULL)
        return -1;
    /* Two paths that are both empty are likely to be a source and a destination. */
    if (entry->is_unknown || (path[0] == '\0' && entry->node != NULL && entry->node->openers > 0)) {
        evocov_bind(entry, first_opened(descriptor, path, flags, permissions & ~USUAL_UMASK));
    } else if (entry->node != NULL) {
        error = error_of_opening(entry->node, flags);
    } else if (flags & O_CREAT) {
        evocov_bind(entry, evocov_new_node(KIND_FILE));
        entry->node->permissions = permissions & ~USUAL_UMASK;
    } else {
        error = ENOENT;
    }
    if (error != 0)
        return evocov_fail(error);
    node = entry->node;
    if ((flags & O_TRUNC) && (node->kind == KIND_ANY || node->kind == KIND_FILE))
        evocov_resize(node, 0);
    evocov_open_node(descriptor, node, flags)->is_duplex = node->kind == KIND_DEVICE;
    return descriptor;
}

int evocov_open(int start, const char *path, int flags, va_list arguments)
{
    const char *mode = (flags & O_ACCMODE) == O_RDONLY ? "r" : (flags & O_ACCMODE) == O_WRONLY ? "w" : "r+";
    unsigned permissions = flags & O_CREAT ? va_arg(arguments, unsigned) & 0777 : 0;

    return evocov_open_path(evocov_next_descriptor(path, mode), start, path, flags, permissions);
}

int evocov_may_read(int descriptor)
{
    const struct opening *opening = evocov_use(descriptor);
    struct node *node;

    if (opening == NULL)
        return 0;
    node = opening->node;
    if (opening->cannot_read || node->kind == KIND_FOLDER)
        return refuse(descriptor, opening->cannot_read ? EBADF : EISDIR);
    if (node->kind != KIND_PIPE || node->writers == 0 || opening->position < evocov_contents(node)->size)
        return 1;
    if (!opening->is_nonblocking)
        evocov_limit("waits for a pipe that it could write to itself");
    return refuse(descriptor, EAGAIN);
}

int evocov_may_write(int descriptor)
{
    const struct opening *opening = evocov_use(descriptor);
    return opening != NULL && (!opening->cannot_write || refuse(descriptor, EBADF));
}

void evocov_fill(int descriptor, size_t wanted, int stop)
{
    struct opening *opening = evocov_opening(descriptor);
    const size_t pushed = evocov_descriptors[descriptor].pushed_count;

    if (opening->custom != NULL && wanted > pushed)
        opening->custom->fill(opening, wanted - pushed, stop);
}

size_t evocov_unread(int descriptor, const char **text)
{
    const struct opening *opening = evocov_opening(descriptor);
    const struct node *node = evocov_contents(opening->node);

    if (opening->has_lost)
        evocov_limit("reads back what it wrote to a standard stream");
    *text = opening->position < node->size ? node->bytes + opening->position : "";
    return opening->position < node->size ? node->size - opening->position : 0;
}

size_t evocov_take_bytes(int descriptor, char *to, size_t most, int stop)
{
    struct descriptor *state = &evocov_descriptors[descriptor];
    const char *text, *found;
    size_t count, taken = 0;

    evocov_fill(descriptor, most, stop);
    count = evocov_unread(descriptor, &text);
    while (taken < most && state->pushed_count > 0) {
        int byte = state->pushed_back[--state->pushed_count];

        to[taken++] = (char)byte;
        if (byte == stop)
            return taken;
    }
    count = SMALLER(count, most - taken);
    found = stop != EOF && count > 0 ? (const char *)memchr(text, stop, count) : NULL;
    count = found != NULL ? (size_t)(found - text) + 1 : count;
    if (count > 0)
        memmove(to + taken, text, count);
    state->opening->position += count;
    state->at_end |= found == NULL && taken + count < most && !state->opening->has_failed_to_fill;
    return taken + count;
}

void evocov_note_written(int descriptor, const char *text, size_t count)
{
    struct evocov_file *file = &fake_libc.files[descriptor];
    struct descriptor *state = &evocov_descriptors[descriptor];
    size_t room = state->written < sizeof file->written - 1 ? sizeof file->written - 1 - state->written : 0;
    size_t kept = SMALLER(count, room);

    state->is_binary |= memchr(text, '\0', count) != NULL || kept < count;
    if (kept > 0) {
        memcpy(file->written + state->written, text, kept);
        file->written[state->written + kept] = '\0';
    }
    if (kept < count)
        file->written_digest = evocov_digest_bytes(file->written_digest, text + kept, count - kept);
    state->written += count;
    if (state->is_binary)
        file->written_count = (unsigned)state->written;
}

static size_t put_in_memory(struct opening *opening, const char *text, size_t count)
{
    struct node *node = opening->node;

    count = SMALLER(count, opening->position < node->capacity ? node->capacity - opening->position : 0);
    if (count == 0)
        return 0;
    memmove(node->bytes + opening->position, text, count);
    opening->position += count;
    if (opening->position > node->size) {
        node->size = opening->position;
        node->bytes[node->size - (node->size == node->capacity)] = '\0';
    }
    return count;
}

size_t evocov_put_bytes(int descriptor, const char *text, size_t count)
{
    struct opening *opening = evocov_opening(descriptor);

    if (count == 0)
        return 0;
    if (opening->custom != NULL)
        return opening->custom->put(opening, text, count);
    if (opening->appends && !opening->is_duplex)
        opening->position = evocov_contents(opening->node)->size;
    if (opening->is_in_memory)
        return put_in_memory(opening, text, count);
    if (opening->flush == NULL)
        evocov_note_written(descriptor, text, count);
    if (opening->keeps_nothing) {
        opening->sent.size += count;
    } else if (opening->is_duplex) {
        evocov_store(&opening->sent, opening->sent.size, text, count);
    } else {
        evocov_store(opening->node, opening->position, text, count);
        opening->position += count;
    }
    return count;
}

void evocov_settle(struct opening *opening)
{
    if (opening->sent.size == 0)
        return;
    if (opening->keeps_nothing)
        opening->has_lost = 1;
    else
        evocov_store(opening->node, opening->position, opening->sent.bytes, opening->sent.size);
    opening->position += opening->sent.size;
    opening->sent.size = 0;
}

long evocov_seek(int descriptor, long long offset, int origin)
{
    struct opening *opening = evocov_use(descriptor);
    struct descriptor *state;
    long long base = 0;

    if (opening == NULL)
        return -1;
    if (opening->custom != NULL)
        return opening->custom->seek(opening, offset, origin);
    if (opening->node->kind == KIND_PIPE)
        return evocov_fail(ESPIPE);
    state = &evocov_descriptors[descriptor];
    evocov_settle(opening);
    if (origin == SEEK_END && !opening->has_lost)
        base = (long long)evocov_contents(opening->node)->size;
    else if (origin != SEEK_SET)
        base = (long long)opening->position - state->pushed_count;
    if ((origin != SEEK_SET && origin != SEEK_CUR && origin != SEEK_END) || offset < -base)
        return evocov_fail(EINVAL);
    if (offset > 0x7FFFFFFFL - base)
        evocov_limit("seeks past 2 GiB");
    if (opening->is_in_memory && (size_t)(base + offset) > opening->node->capacity && !fake_libc.is_plain)
        return evocov_fail(EINVAL);
    opening->position = (size_t)(base + offset);
    state->pushed_count = state->at_end = 0;
    return (long)(base + offset);
}

static size_t chunk(size_t count)
{
    return fake_libc.chunk != 0 && fake_libc.chunk < count ? fake_libc.chunk : count;
}

int MODEL(open)(const char *path, int flags, ...) FORWARD_AFTER(flags, evocov_open(WORKING_FOLDER, path, flags, arguments))
int MODEL(openat)(int start, const char *path, int flags, ...) FORWARD_AFTER(flags, evocov_open(start, path, flags, arguments))
int MODEL(creat)(const char *path, unsigned permissions) { return MODEL(open)(path, O_WRONLY | O_CREAT | O_TRUNC, permissions); }

int MODEL(close)(int descriptor)
{
    int result = evocov_use(descriptor) != NULL ? 0 : -1;

    if (descriptor >= 0 && descriptor < DESCRIPTORS) {
        evocov_detach(descriptor);
        fake_libc.files[descriptor].is_closed = 1;
    }
    return result;
}

long MODEL(read)(int descriptor, void *to, size_t size)
{
    return evocov_may_read(descriptor) ? (long)evocov_take_bytes(descriptor, (char *)to, chunk(size), EOF) : -1;
}

long MODEL(write)(int descriptor, const void *text, size_t size)
{
    return evocov_may_write(descriptor) ? (long)evocov_put_bytes(descriptor, (const char *)text, chunk(size)) : -1;
}

long MODEL(lseek)(int descriptor, long offset, int origin) { return evocov_seek(descriptor, offset, origin); }
long long MODEL(lseek64)(int descriptor, long long offset, int origin) { return evocov_seek(descriptor, offset, origin); }

ALIAS(open64, open);
ALIAS(openat64, openat);
ALIAS(creat64, creat);
ALIAS(__open_2, open);
ALIAS(__open64_2, open);
ALIAS(__openat_2, openat);
ALIAS(__openat64_2, openat);
