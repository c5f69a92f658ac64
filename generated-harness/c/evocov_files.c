/* Models of streams and descriptors, over the files of `fake_libc`. A FILE * points to one of them.
 * Reading and writing are apart: only a stream in memory reads back what was written. */
#include "evocov_models.h"

#include <fcntl.h>
#include <stdarg.h>

#define FILES 10
#define FIRST_OPENED 3
#define LAST_OPENED 7
#define USUAL_PRINT 1024
#define LONGEST_PRINT (1 << 20)
#define LONGEST_SCAN 4095

/* What a test neither sets nor asserts. */
struct state {
    /* `advance` is what has been written since the position was last set. */
    size_t position, written, advance;
    int pushed_back, at_end, has_error, is_closed, is_binary;
    /* The code has written to it, and has moved in it after that. */
    int is_changed, is_revisited;
    /* For a stream of fmemopen: the buffer, and how much of it is the contents. */
    char *memory;
    size_t capacity, length;
};

static struct state states[FILES];
static int opened, calls;

void *evocov_libc_stdin = &fake_libc.files[0];
void *evocov_libc_stdout = &fake_libc.files[1];
void *evocov_libc_stderr = &fake_libc.files[2];

#define STDIN evocov_libc_stdin
#define STDOUT evocov_libc_stdout

static int fail_with(int error)
{
    errno = error;
    return -1;
}

/* Counts a call that can fail. */
static int is_failing(void)
{
    return ++calls == fake_libc.failing_call && fail_with(fake_libc.error != 0 ? fake_libc.error : EIO);
}

static int descriptor_of(void *stream)
{
    size_t offset = (size_t)stream - (size_t)fake_libc.files, descriptor = offset / sizeof *fake_libc.files;

    if (descriptor >= FILES || offset % sizeof *fake_libc.files != 0)
        evocov_misuse(stream, "uses a stream that was never opened");
    if (states[descriptor].is_closed)
        evocov_misuse(stream, "uses a stream that was closed");
    return (int)descriptor;
}

/* Whether a call on a descriptor may go ahead. If not, errno and the error flag are set. */
static int may_use(int descriptor)
{
    if (descriptor < 0 || descriptor >= FILES || states[descriptor].is_closed)
        return fail_with(EBADF) == 0;
    if (!is_failing())
        return 1;
    states[descriptor].has_error = 1;
    return 0;
}

static size_t size_of(int descriptor)
{
    if (states[descriptor].memory != NULL)
        return states[descriptor].length;
    return fake_libc.files[descriptor].contents != NULL ? fake_libc.files[descriptor].size : 0;
}

/* What is left to read. */
static size_t rest(int descriptor, const char **text)
{
    const char *contents = states[descriptor].memory;
    size_t size = size_of(descriptor), position = states[descriptor].position;

    if (contents == NULL)
        evocov_require_input(contents = fake_libc.files[descriptor].contents, size);
    *text = position < size ? contents + position : "";
    return position < size ? size - position : 0;
}

/* As `rest`, for a call that is about to read. A real file would now give what was written to it. */
static size_t unread(int descriptor, const char **text)
{
    if (states[descriptor].is_revisited)
        evocov_limit("reads back what it wrote to a file");
    return rest(descriptor, text);
}

/* Reads up to `most` bytes, and no further than the byte `stop` if that is not EOF. */
static size_t take(int descriptor, char *to, size_t most, int stop)
{
    struct state *state = &states[descriptor];
    const char *text, *found;
    size_t count = unread(descriptor, &text), taken = 0;

    if (most > 0 && state->pushed_back != 0) {
        int byte = state->pushed_back - 1;

        state->pushed_back = 0;
        to[taken++] = (char)byte;
        if (byte == stop)
            return taken;
    }
    count = count < most - taken ? count : most - taken;
    found = stop != EOF && count > 0 ? (const char *)memchr(text, stop, count) : NULL;
    count = found != NULL ? (size_t)(found - text) + 1 : count;
    if (count > 0)
        memcpy(to + taken, text, count);
    state->position += count;
    state->at_end |= found == NULL && taken + count < most;
    return taken + count;
}

static void put_in_memory(struct state *state, const char *text, size_t count)
{
    size_t room = state->position < state->capacity ? state->capacity - state->position : 0;

    count = count < room ? count : room;
    if (count == 0)
        return;
    memmove(state->memory + state->position, text, count);
    state->position += count;
    if (state->position > state->length) {
        state->length = state->position;
        state->memory[state->length - (state->length == state->capacity)] = '\0';
    }
}

static void put(int descriptor, const char *text, size_t count)
{
    struct evocov_file *file = &fake_libc.files[descriptor];
    struct state *state = &states[descriptor];
    size_t room = state->written < sizeof file->written - 1 ? sizeof file->written - 1 - state->written : 0;
    size_t kept = count < room ? count : room;

    if (state->memory != NULL)
        put_in_memory(state, text, count);
    if (count == 0 || state->memory != NULL)
        return;
    state->is_binary |= memchr(text, '\0', count) != NULL || kept < count;
    if (kept > 0) {
        memcpy(file->written + state->written, text, kept);
        file->written[state->written + kept] = '\0';
    }
    if (kept < count)
        file->written_digest = evocov_digest_bytes(file->written_digest, text + kept, count - kept);
    state->written += count;
    state->advance += count;
    state->is_changed = 1;
    if (state->is_binary)
        file->written_count = (unsigned)state->written;
}

static void note_opening(int descriptor, const char *path, const char *mode)
{
    struct evocov_file *file = &fake_libc.files[descriptor];

    evocov_note_rest(&file->path_digest, evocov_note_text(file->path, sizeof file->path, path));
    evocov_note_text(file->mode, sizeof file->mode, mode);
}

/* Gives a closed descriptor to another file with the same contents. What is written follows what
 * was, and how the earlier file was opened is left in the digest. */
static int reuse_descriptor(void)
{
    int descriptor = FIRST_OPENED;
    struct evocov_file *file;
    struct state fresh = { 0 };

    while (!states[descriptor].is_closed) {
        if (++descriptor > LAST_OPENED)
            evocov_limit("has too many files open at once");
    }
    file = &fake_libc.files[descriptor];
    evocov_note_rest(&file->path_digest, file->path);
    evocov_note_rest(&file->path_digest, file->mode);
    file->is_closed = 0;
    fresh.written = states[descriptor].written;
    fresh.is_binary = states[descriptor].is_binary;
    states[descriptor] = fresh;
    return descriptor;
}

static int open_file(const char *path, const char *mode)
{
    int descriptor = FIRST_OPENED + opened <= LAST_OPENED ? FIRST_OPENED + opened++ : reuse_descriptor();

    note_opening(descriptor, path, mode);
    states[descriptor].is_closed = is_failing();
    return states[descriptor].is_closed ? -1 : descriptor;
}

static long seek(int descriptor, long offset, int origin)
{
    const char *text;
    struct state *state;
    long base;

    if (!may_use(descriptor))
        return -1;
    state = &states[descriptor];
    base = origin == SEEK_SET ? 0 : (long)(state->position + state->advance) - (state->pushed_back != 0);
    if (origin == SEEK_END && state->is_changed && (state->is_revisited || size_of(descriptor) > 0))
        evocov_limit("seeks the end of a file that it has changed");
    if (origin == SEEK_END)
        base = state->is_changed ? (long)(state->position + state->advance) : (rest(descriptor, &text), (long)size_of(descriptor));
    if ((origin != SEEK_SET && origin != SEEK_CUR && origin != SEEK_END) || offset < -base)
        return fail_with(EINVAL);
    if (offset > 0x7FFFFFFFL - base)
        evocov_limit("seeks past 2 GiB");
    state->is_revisited |= state->is_changed && (size_t)(base + offset) != state->position + state->advance;
    state->position = (size_t)(base + offset);
    state->advance = 0;
    state->pushed_back = state->at_end = 0;
    return base + offset;
}

static size_t chunk(size_t count)
{
    return fake_libc.chunk != 0 && fake_libc.chunk < count ? fake_libc.chunk : count;
}

/* Descriptors. */

int MODEL(open)(const char *path, int flags, ...)
{
    return open_file(path, (flags & O_ACCMODE) == O_RDONLY ? "r" : (flags & O_ACCMODE) == O_WRONLY ? "w" : "r+");
}

int MODEL(close)(int descriptor)
{
    int result = may_use(descriptor) ? 0 : -1;

    if (descriptor >= 0 && descriptor < FILES)
        fake_libc.files[descriptor].is_closed = (unsigned char)(states[descriptor].is_closed = 1);
    return result;
}

long MODEL(read)(int descriptor, void *to, size_t size)
{
    return may_use(descriptor) ? (long)take(descriptor, (char *)to, chunk(size), EOF) : -1;
}

long MODEL(write)(int descriptor, const void *text, size_t size)
{
    return may_use(descriptor) ? (put(descriptor, (const char *)text, chunk(size)), (long)chunk(size)) : -1;
}

long MODEL(lseek)(int descriptor, long offset, int origin) { return seek(descriptor, offset, origin); }
int MODEL(creat)(const char *path, unsigned permissions) { return (void)permissions, open_file(path, "w"); }

/* Opening and closing streams. */

static void *stream_of(int descriptor)
{
    return descriptor >= 0 ? &fake_libc.files[descriptor] : NULL;
}

void *MODEL(fopen)(const char *path, const char *mode) { return stream_of(open_file(path, mode)); }
void *MODEL(tmpfile)(void) { return stream_of(open_file("", "w+")); }
void *MODEL(fdopen)(int descriptor, const char *mode) { return (void)mode, may_use(descriptor) ? stream_of(descriptor) : NULL; }
int MODEL(fclose)(void *stream) { return MODEL(close)(descriptor_of(stream)); }
int MODEL(fflush)(void *stream) { return may_use(stream != NULL ? descriptor_of(stream) : 1) ? 0 : EOF; }
int MODEL(fileno)(void *stream) { return descriptor_of(stream); }
int MODEL(feof)(void *stream) { return states[descriptor_of(stream)].at_end; }
int MODEL(ferror)(void *stream) { return states[descriptor_of(stream)].has_error; }

void *MODEL(fmemopen)(void *buffer, size_t size, const char *mode)
{
    int descriptor;

    if (buffer == NULL)
        evocov_limit("opens a stream in memory without a buffer");
    descriptor = open_file("", mode);
    if (descriptor >= 0) {
        struct state *state = &states[descriptor];

        state->memory = (char *)buffer;
        state->capacity = size;
        state->length = *mode == 'r' ? size : *mode == 'a' ? strnlen(state->memory, size) : 0;
        state->position = *mode == 'a' ? state->length : 0;
        if (*mode == 'w' && size > 0)
            *state->memory = '\0';
    }
    return stream_of(descriptor);
}

void *MODEL(freopen)(const char *path, const char *mode, void *stream)
{
    note_opening(descriptor_of(stream), path != NULL ? path : "", mode);
    return is_failing() ? NULL : stream;
}

void MODEL(clearerr)(void *stream)
{
    struct state *state = &states[descriptor_of(stream)];
    state->at_end = state->has_error = 0;
}

int MODEL(fseek)(void *stream, long offset, int origin) { return seek(descriptor_of(stream), offset, origin) < 0 ? -1 : 0; }
void MODEL(rewind)(void *stream) { MODEL(fseek)(stream, 0, SEEK_SET), MODEL(clearerr)(stream); }

long MODEL(ftell)(void *stream)
{
    const struct state *state = &states[descriptor_of(stream)];
    return is_failing() ? -1 : (long)(state->position + state->advance) - (state->pushed_back != 0);
}

/* Reading streams. */

size_t MODEL(fread)(void *to, size_t size, size_t count, void *stream)
{
    int descriptor = descriptor_of(stream);
    return size != 0 && may_use(descriptor) ? take(descriptor, (char *)to, evocov_product(size, count), EOF) / size : 0;
}

int MODEL(fgetc)(void *stream)
{
    unsigned char byte = 0;
    return MODEL(fread)(&byte, 1, 1, stream) == 1 ? byte : EOF;
}

int MODEL(getchar)(void) { return MODEL(fgetc)(STDIN); }

int MODEL(ungetc)(int byte, void *stream)
{
    struct state *state = &states[descriptor_of(stream)];

    if (byte == EOF)
        return EOF;
    if (state->pushed_back != 0)
        evocov_limit("pushes back a second character");
    state->at_end = 0;
    state->pushed_back = 1 + (unsigned char)byte;
    return (unsigned char)byte;
}

char *MODEL(fgets)(char *to, int size, void *stream)
{
    int descriptor = descriptor_of(stream);
    size_t count;

    if (size <= 0 || !may_use(descriptor) || ((count = take(descriptor, to, (size_t)size - 1, '\n')) == 0 && size > 1))
        return NULL;
    to[count] = '\0';
    return to;
}

long MODEL(getdelim)(char **line, size_t *capacity, int stop, void *stream)
{
    int descriptor = descriptor_of(stream);
    const char *text;
    size_t needed = rest(descriptor, &text) + 2, count;

    if (!may_use(descriptor))
        return -1;
    if (*line == NULL || *capacity < needed) {
        char *grown = (char *)MODEL(realloc)(*line, needed);

        if (grown == NULL)
            return -1;
        *line = grown;
        *capacity = needed;
    }
    count = take(descriptor, *line, needed - 1, (unsigned char)stop);
    (*line)[count] = '\0';
    return count > 0 ? (long)count : -1;
}

long MODEL(getline)(char **line, size_t *capacity, void *stream) { return MODEL(getdelim)(line, capacity, '\n', stream); }

int MODEL(vfscanf)(void *stream, const char *format, va_list arguments)
{
    int descriptor = descriptor_of(stream), result = EOF;
    struct state *state = &states[descriptor];
    const char *text;
    size_t size, used = 0;

    /* A byte that was pushed back is taken to be the one that was read. */
    state->position -= state->pushed_back != 0 && state->position > 0;
    state->pushed_back = 0;
    size = unread(descriptor, &text);
    if (!may_use(descriptor))
        return EOF;
    if (size > 0)
        result = evocov_scan(text, size < LONGEST_SCAN ? size : LONGEST_SCAN, &used, format, arguments);
    if (used == LONGEST_SCAN && size > used)
        evocov_limit("scans too much at once");
    state->position += used;
    state->at_end |= used == size;
    return result;
}

int MODEL(fscanf)(void *stream, const char *format, ...) FORWARD(MODEL(vfscanf)(stream, format, arguments))
int MODEL(scanf)(const char *format, ...) FORWARD(MODEL(vfscanf)(STDIN, format, arguments))

/* Writing streams. */

size_t MODEL(fwrite)(const void *text, size_t size, size_t count, void *stream)
{
    int descriptor = descriptor_of(stream);

    if (size == 0 || count == 0 || !may_use(descriptor))
        return 0;
    put(descriptor, (const char *)text, evocov_product(size, count));
    return count;
}

int MODEL(fputc)(int byte, void *stream)
{
    unsigned char narrow = (unsigned char)byte;
    return MODEL(fwrite)(&narrow, 1, 1, stream) == 1 ? narrow : EOF;
}

int MODEL(fputs)(const char *text, void *stream)
{
    size_t length = strlen(text);
    return MODEL(fwrite)(text, 1, length, stream) == length ? 1 : EOF;
}

int MODEL(putchar)(int byte) { return MODEL(fputc)(byte, STDOUT); }

int MODEL(puts)(const char *text)
{
    return MODEL(fputs)(text, STDOUT) != EOF ? (put(1, "\n", 1), 1) : EOF;
}

static void put_long_print(int descriptor, size_t length, const char *format, va_list arguments)
{
    char text[length + 1];

    vsnprintf(text, sizeof text, format, arguments);
    put(descriptor, text, length);
}

int MODEL(vdprintf)(int descriptor, const char *format, va_list arguments)
{
    char text[USUAL_PRINT];
    va_list again;
    int length;

    va_copy(again, arguments);
    length = vsnprintf(text, sizeof text, format, arguments);
    if (length > LONGEST_PRINT)
        evocov_limit("prints too much at once");
    if (length < 0 || !may_use(descriptor))
        length = -1;
    else if (length < USUAL_PRINT)
        put(descriptor, text, (size_t)length);
    else
        put_long_print(descriptor, (size_t)length, format, again);
    va_end(again);
    return length;
}

int MODEL(vfprintf)(void *stream, const char *format, va_list arguments) { return MODEL(vdprintf)(descriptor_of(stream), format, arguments); }
int MODEL(vprintf)(const char *format, va_list arguments) { return MODEL(vfprintf)(STDOUT, format, arguments); }
int MODEL(dprintf)(int descriptor, const char *format, ...) FORWARD(MODEL(vdprintf)(descriptor, format, arguments))
int MODEL(fprintf)(void *stream, const char *format, ...) FORWARD(MODEL(vfprintf)(stream, format, arguments))
int MODEL(printf)(const char *format, ...) FORWARD(MODEL(vfprintf)(STDOUT, format, arguments))

/* The number stands for the message, which differs from one C library to the next. */
void MODEL(perror)(const char *prefix)
{
    MODEL(dprintf)(2, "%s: errno %d\n", prefix != NULL ? prefix : "", errno);
}

/* Other names that headers give the same functions. */

ALIAS(open64, open);
ALIAS(creat64, creat);
ALIAS(lseek64, lseek);
ALIAS(fopen64, fopen);
ALIAS(freopen64, freopen);
ALIAS(tmpfile64, tmpfile);
ALIAS(fseeko, fseek);
ALIAS(fseeko64, fseek);
ALIAS(ftello, ftell);
ALIAS(ftello64, ftell);
ALIAS(getc, fgetc);
ALIAS(getc_unlocked, fgetc);
ALIAS(putc, fputc);
ALIAS(putc_unlocked, fputc);
ALIAS(__isoc99_fscanf, fscanf);
ALIAS(__isoc23_fscanf, fscanf);
ALIAS(__isoc99_vfscanf, vfscanf);
ALIAS(__isoc23_vfscanf, vfscanf);
ALIAS(__isoc99_scanf, scanf);
ALIAS(__isoc23_scanf, scanf);
