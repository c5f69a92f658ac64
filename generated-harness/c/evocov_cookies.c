/* The model of fopencookie. Unlike other streams these have buffers, since the code sees when its functions are called. */
#define _GNU_SOURCE 1
#include "evocov_files.h"

/* The opening's node holds what has been read ahead, and `sent` what is still to be written. */
struct cookie_stream {
    void *cookie;
    cookie_io_functions_t functions;
    int descriptor;
};

static struct cookie_stream *stream_of(const struct opening *opening)
{
    return (struct cookie_stream *)opening->custom_state;
}

static int fail(const struct cookie_stream *stream)
{
    evocov_descriptors[stream->descriptor].has_error = 1;
    return EOF;
}

static int write_out(struct opening *opening, size_t count)
{
    const struct cookie_stream *stream = stream_of(opening);
    struct node *sent = &opening->sent;
    long written;

    if (count == 0)
        return 0;
    written = stream->functions.write != NULL ? stream->functions.write(stream->cookie, sent->bytes, count) : 0;
    memmove(sent->bytes, sent->bytes + count, sent->size -= count);
    return written < (long)count ? fail(stream) : 0;
}

static int flush(struct opening *opening)
{
    return write_out(opening, opening->sent.size);
}

static void flush_all(void)
{
    int descriptor = DESCRIPTORS;

    while (descriptor-- > 0) {
        struct opening *opening = evocov_descriptors[descriptor].opening;

        if (opening != NULL && opening->custom != NULL)
            flush(opening);
    }
}

/* Forgets what has been read ahead, and says how much of that was left. */
static size_t drop_input(struct opening *opening)
{
    size_t left = evocov_contents(opening->node)->size - opening->position;

    evocov_resize(opening->node, opening->position = 0);
    return left;
}

static int move(const struct cookie_stream *stream, off64_t *offset, int origin)
{
    return stream->functions.seek != NULL && stream->functions.seek(stream->cookie, offset, origin) != -1 ? 0 : -1;
}

static size_t put(struct opening *opening, const char *text, size_t count)
{
    off64_t back = -(off64_t)drop_input(opening);
    size_t due;

    if (back != 0 && move(stream_of(opening), &back, SEEK_CUR) != 0)
        return fail(stream_of(opening)), 0;
    evocov_store(&opening->sent, opening->sent.size, text, count);
    due = opening->sent.size;
    if (opening->buffering == BUFFERS_LINES) {
        while (due > 0 && opening->sent.bytes[due - 1] != '\n')
            due--;
    } else if (opening->buffering == BUFFERS_BLOCKS) {
        due = due > BUFSIZ ? due / BUFSIZ * BUFSIZ : 0;
    }
    return write_out(opening, due) == 0 ? count : 0;
}

static void fill(struct opening *opening, size_t wanted, int stop)
{
    const struct cookie_stream *stream = stream_of(opening);
    struct node *node = evocov_contents(opening->node);
    char block[BUFSIZ];

    flush(opening);
    while (node->size - opening->position < wanted && !evocov_descriptors[stream->descriptor].at_end) {
        const size_t left = node->size - opening->position, room = opening->buffering == BUFFERS_NOTHING ? 1 : sizeof block;
        long count;

        if (stop != EOF && left > 0 && memchr(node->bytes + opening->position, stop, left) != NULL)
            return;
        count = stream->functions.read != NULL ? stream->functions.read(stream->cookie, block, room) : -1;
        if (count > (long)room)
            evocov_limit("reads more into a stream than it has room for");
        opening->has_failed_to_fill = count < 0;
        if (count < 0)
            fail(stream);
        if (count <= 0)
            return;
        evocov_store(node, node->size, block, (size_t)count);
    }
}

static long seek(struct opening *opening, long long offset, int origin)
{
    const struct cookie_stream *stream = stream_of(opening);
    struct descriptor *state = &evocov_descriptors[stream->descriptor];
    off64_t place = offset;

    if (origin == SEEK_CUR)
        place -= (off64_t)(evocov_contents(opening->node)->size - opening->position) + state->pushed_count;
    if (flush(opening) != 0 || move(stream, &place, origin) != 0)
        return -1;
    drop_input(opening);
    state->pushed_count = state->at_end = 0;
    return (long)place;
}

static long tell(struct opening *opening)
{
    const struct cookie_stream *stream = stream_of(opening);
    const size_t ahead = evocov_contents(opening->node)->size - opening->position + evocov_descriptors[stream->descriptor].pushed_count;
    off64_t place = 0;

    if (move(stream, &place, opening->appends && opening->sent.size > 0 ? SEEK_END : SEEK_CUR) != 0)
        return evocov_fail(errno != 0 ? errno : EIO);
    return (long)place + (long)opening->sent.size - (long)ahead;
}

static int close_cookie(struct opening *opening)
{
    const struct cookie_stream *stream = stream_of(opening);
    return stream->functions.close != NULL ? stream->functions.close(stream->cookie) : 0;
}

void *MODEL(fopencookie)(void *cookie, const char *mode, cookie_io_functions_t functions)
{
    static const struct custom_stream kind = { fill, put, seek, tell, close_cookie };
    struct cookie_stream *stream;
    struct opening *opening;
    int access;

    if (*mode != 'r' && *mode != 'w' && *mode != 'a')
        return evocov_fail(EINVAL), (void *)NULL;
    if (evocov_allocation_fails())
        return evocov_fail(ENOMEM), (void *)NULL;
    access = mode[1] == '+' || (mode[1] == 'b' && mode[2] == '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    stream = (struct cookie_stream *)evocov_model_memory(sizeof *stream, sizeof(void *));
    stream->cookie = cookie;
    stream->functions = functions;
    stream->descriptor = evocov_next_descriptor("", mode);
    opening = evocov_open_node(stream->descriptor, evocov_new_node(KIND_FILE), access | (*mode == 'a' ? O_APPEND : 0));
    opening->custom = &kind;
    opening->custom_state = stream;
    opening->flush = flush;
    evocov_flush_at_exit = flush_all;
    return evocov_stream_of(stream->descriptor);
}
