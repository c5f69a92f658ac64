/* Models of streams. A FILE * points to one of the files of `fake_libc`, and has no buffer. */
#include "evocov_files.h"

#define USUAL_PRINT 1024
#define LONGEST_PRINT (1 << 20)

void *MODEL(stdin) = &fake_libc.files[0];
void *MODEL(stdout) = &fake_libc.files[1];
void *MODEL(stderr) = &fake_libc.files[2];

int evocov_descriptor_of(void *stream)
{
    size_t offset = (size_t)stream - (size_t)fake_libc.files, descriptor = offset / sizeof *fake_libc.files;

    if (descriptor >= (size_t)DESCRIPTORS || offset % sizeof *fake_libc.files != 0)
        evocov_misuse(stream, "uses a stream that was never opened");
    if (evocov_descriptors[descriptor].is_closed)
        evocov_misuse(stream, "uses a stream that was closed");
    return (int)descriptor;
}

void *evocov_stream_of(int descriptor)
{
    return descriptor >= 0 ? &fake_libc.files[descriptor] : NULL;
}

static struct descriptor *state_of(void *stream)
{
    return &evocov_descriptors[evocov_descriptor_of(stream)];
}

/* Opening and closing. */

/* The flags of `open` for a mode, or -1. */
static int flags_of(const char *mode)
{
    int flags = *mode == 'r' ? 0 : *mode == 'w' ? O_CREAT | O_TRUNC : O_CREAT | O_APPEND;
    int access = *mode == 'r' ? O_RDONLY : O_WRONLY;

    if (*mode != 'r' && *mode != 'w' && *mode != 'a') {
        if (fake_libc.is_plain)
            return O_RDWR;
        evocov_suggest(mode, "r");
        return evocov_fail(EINVAL);
    }
    while (*++mode != '\0' && *mode != ',') {
        access = *mode == '+' ? O_RDWR : access;
        flags |= *mode == 'x' ? O_EXCL : 0;
    }
    return flags | access;
}

static void *open_stream(int descriptor, const char *path, const char *mode)
{
    int flags = flags_of(mode);
    struct opening *opening;

    if (flags < 0 || evocov_open_path(descriptor, WORKING_FOLDER, path, flags, 0666) < 0)
        return NULL;
    opening = evocov_opening(descriptor);
    if (opening->appends && opening->cannot_read && !opening->is_duplex)
        opening->position = evocov_contents(opening->node)->size;
    return evocov_stream_of(descriptor);
}

void *MODEL(fopen)(const char *path, const char *mode)
{
    return open_stream(evocov_next_descriptor(path, mode), path, mode);
}

void *MODEL(freopen)(const char *path, const char *mode, void *stream)
{
    int descriptor = evocov_descriptor_of(stream);

    evocov_note_opening(descriptor, path != NULL ? path : "", mode);
    if (path == NULL || fake_libc.is_plain)
        return evocov_call_fails() ? NULL : stream;
    evocov_detach(descriptor);
    if (open_stream(descriptor, path, mode) != NULL)
        return stream;
    /* Code goes on to report the failure to that very stream, which the real library survives. */
    evocov_open_node(descriptor, evocov_new_node(KIND_FILE), O_RDONLY)->cannot_read = 1;
    return NULL;
}

void *MODEL(tmpfile)(void)
{
    int descriptor = evocov_next_descriptor("", "w+");

    if (fake_libc.is_plain)
        return open_stream(descriptor, "", "w+");
    if (evocov_call_fails())
        return NULL;
    evocov_open_node(descriptor, evocov_new_node(KIND_FILE), O_RDWR);
    return evocov_stream_of(descriptor);
}

void *MODEL(fdopen)(int descriptor, const char *mode)
{
    struct opening *opening = evocov_use(descriptor);
    int flags;

    if (opening == NULL || opening->is_duplex)
        return opening != NULL ? evocov_stream_of(descriptor) : NULL;
    flags = flags_of(mode);
    if (flags < 0 || (opening->cannot_read && (flags & O_ACCMODE) != O_WRONLY) || (opening->cannot_write && (flags & O_ACCMODE) != O_RDONLY)) {
        errno = EINVAL;
        return NULL;
    }
    opening->appends |= (flags & O_APPEND) != 0;
    evocov_descriptors[descriptor].at_end = evocov_descriptors[descriptor].has_error = 0;
    return evocov_stream_of(descriptor);
}

void *MODEL(fmemopen)(void *buffer, size_t size, const char *mode)
{
    int descriptor = evocov_next_descriptor("", mode), flags = fake_libc.is_plain ? O_RDWR : flags_of(mode);
    struct opening *opening;
    struct node *node;

    if (flags < 0 || evocov_call_fails())
        return NULL;
    node = evocov_new_node(KIND_FILE);
    node->bytes = (char *)(buffer != NULL ? buffer : evocov_model_memory(size, 1));
    node->capacity = size;
    node->size = *mode == 'r' ? size : *mode == 'a' ? strnlen(node->bytes, size) : 0;
    if (*mode == 'w' && size > 0 && (fake_libc.is_plain || (flags & O_ACCMODE) == O_RDWR))
        *node->bytes = '\0';
    opening = evocov_open_node(descriptor, node, flags);
    opening->is_in_memory = 1;
    opening->position = *mode == 'a' ? node->size : 0;
    return evocov_stream_of(descriptor);
}

static int flush(struct opening *opening)
{
    return opening != NULL && opening->flush != NULL ? opening->flush(opening) : 0;
}

int MODEL(fflush)(void *stream)
{
    int descriptor;

    for (descriptor = 0; stream == NULL && descriptor < DESCRIPTORS; descriptor++)
        flush(evocov_descriptors[descriptor].opening);
    descriptor = stream != NULL ? evocov_descriptor_of(stream) : 1;
    return evocov_use(descriptor) != NULL ? flush(evocov_opening(descriptor)) : EOF;
}

int MODEL(fclose)(void *stream)
{
    struct opening *opening = state_of(stream)->opening;
    int result = flush(opening);

    if (opening != NULL && opening->custom != NULL)
        result |= opening->custom->close(opening);
    return MODEL(close)(evocov_descriptor_of(stream)) | result;
}

/* The state of a stream. */

static int is_custom(void *stream)
{
    return state_of(stream)->opening != NULL && state_of(stream)->opening->custom != NULL;
}

int MODEL(fileno)(void *stream) { return is_custom(stream) ? evocov_fail(EBADF) : evocov_descriptor_of(stream); }
int MODEL(feof)(void *stream) { return state_of(stream)->at_end; }
int MODEL(ferror)(void *stream) { return state_of(stream)->has_error; }
void MODEL(clearerr)(void *stream) { state_of(stream)->at_end = 0, state_of(stream)->has_error = 0; }
int MODEL(fseeko64)(void *stream, long long offset, int origin) { return evocov_seek(evocov_descriptor_of(stream), offset, origin) < 0 ? -1 : 0; }
int MODEL(fseek)(void *stream, long offset, int origin) { return MODEL(fseeko64)(stream, offset, origin); }
void MODEL(rewind)(void *stream) { MODEL(fseek)(stream, 0, SEEK_SET), MODEL(clearerr)(stream); }

long MODEL(ftell)(void *stream)
{
    struct opening *opening = evocov_opening(evocov_descriptor_of(stream));

    if (evocov_call_fails())
        return -1;
    if (opening->custom != NULL)
        return opening->custom->tell(opening);
    if (opening->node->kind == KIND_PIPE)
        return evocov_fail(ESPIPE);
    return (long)(opening->position + opening->sent.size) - state_of(stream)->pushed_count;
}

long long MODEL(ftello64)(void *stream) { return MODEL(ftell)(stream); }

/* Reading. */

size_t MODEL(fread)(void *to, size_t size, size_t count, void *stream)
{
    int descriptor = evocov_descriptor_of(stream);

    if (size == 0 || (count == 0 && !fake_libc.is_plain) || !evocov_may_read(descriptor))
        return 0;
    return evocov_take_bytes(descriptor, (char *)to, evocov_product(size, count), EOF) / size;
}

int MODEL(fgetc)(void *stream)
{
    unsigned char byte = 0;
    return MODEL(fread)(&byte, 1, 1, stream) == 1 ? byte : EOF;
}

int MODEL(getchar)(void) { return MODEL(fgetc)(MODEL(stdin)); }

int MODEL(ungetc)(int byte, void *stream)
{
    struct descriptor *state = state_of(stream);

    if (byte == EOF)
        return EOF;
    if (state->pushed_count == sizeof state->pushed_back)
        evocov_limit("pushes back too many characters");
    state->at_end = 0;
    return state->pushed_back[state->pushed_count++] = (unsigned char)byte;
}

char *MODEL(fgets)(char *to, int size, void *stream)
{
    int descriptor = evocov_descriptor_of(stream);
    size_t count;

    if (size <= 0 || !evocov_may_read(descriptor))
        return NULL;
    count = evocov_take_bytes(descriptor, to, (size_t)size - 1, '\n');
    if (count == 0 && size > 1)
        return NULL;
    to[count] = '\0';
    return to;
}

long MODEL(getdelim)(char **line, size_t *capacity, int stop, void *stream)
{
    int descriptor = evocov_descriptor_of(stream);
    const char *text;
    size_t needed, count;

    if (!evocov_may_read(descriptor))
        return -1;
    evocov_fill(descriptor, (size_t)-1, (unsigned char)stop);
    /* One byte that was pushed back always has room. */
    count = state_of(stream)->pushed_count;
    needed = evocov_unread(descriptor, &text) + (count > 1 ? count : 1) + 1;
    if (*line == NULL || *capacity < needed) {
        char *grown = (char *)MODEL(realloc)(*line, needed);

        if (grown == NULL)
            return -1;
        *line = grown;
        *capacity = needed;
    }
    count = evocov_take_bytes(descriptor, *line, needed - 1, (unsigned char)stop);
    (*line)[count] = '\0';
    state_of(stream)->at_end |= (count == 0 || (*line)[count - 1] != (char)stop) && !state_of(stream)->opening->has_failed_to_fill;
    return count > 0 ? (long)count : -1;
}

long MODEL(getline)(char **line, size_t *capacity, void *stream) { return MODEL(getdelim)(line, capacity, '\n', stream); }

/* Writing. */

size_t MODEL(fwrite)(const void *text, size_t size, size_t count, void *stream)
{
    int descriptor = evocov_descriptor_of(stream);

    if (size == 0 || count == 0 || !evocov_may_write(descriptor))
        return 0;
    return evocov_put_bytes(descriptor, (const char *)text, evocov_product(size, count)) == 0 && is_custom(stream) ? 0 : count;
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

int MODEL(putchar)(int byte) { return MODEL(fputc)(byte, MODEL(stdout)); }

int MODEL(puts)(const char *text)
{
    if (MODEL(fputs)(text, MODEL(stdout)) == EOF)
        return EOF;
    evocov_put_bytes(evocov_descriptor_of(MODEL(stdout)), "\n", 1);
    return fake_libc.is_plain ? 1 : (int)strlen(text) + 1;
}

static size_t put_long_print(int descriptor, size_t length, const char *format, va_list arguments)
{
    char text[length + 1];

    vsnprintf(text, sizeof text, format, arguments);
    return evocov_put_bytes(descriptor, text, length);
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
    if (length < 0 || !evocov_may_write(descriptor))
        length = -1;
    else if ((length < USUAL_PRINT ? evocov_put_bytes(descriptor, text, (size_t)length) : put_long_print(descriptor, (size_t)length, format, again)) < (size_t)length)
        length = evocov_opening(descriptor)->custom != NULL ? -1 : length;
    va_end(again);
    return length;
}

int MODEL(vfprintf)(void *stream, const char *format, va_list arguments) { return MODEL(vdprintf)(evocov_descriptor_of(stream), format, arguments); }
int MODEL(vprintf)(const char *format, va_list arguments) { return MODEL(vfprintf)(MODEL(stdout), format, arguments); }
int MODEL(dprintf)(int descriptor, const char *format, ...) FORWARD(MODEL(vdprintf)(descriptor, format, arguments))
int MODEL(fprintf)(void *stream, const char *format, ...) FORWARD(MODEL(vfprintf)(stream, format, arguments))
int MODEL(printf)(const char *format, ...) FORWARD(MODEL(vfprintf)(MODEL(stdout), format, arguments))

/* The number stands for the message, which differs from one C library to the next. */
void MODEL(perror)(const char *prefix)
{
    const char *text = prefix != NULL ? prefix : "";

    if (fake_libc.is_plain)
        MODEL(dprintf)(2, "%s: errno %d\n", text, errno);
    else
        MODEL(dprintf)(2, "%s%s%s\n", text, *text != '\0' ? ": " : "", strerror(errno));
}

/* Other names that headers give the same functions. */

ALIAS(fopen64, fopen);
ALIAS(freopen64, freopen);
ALIAS(tmpfile64, tmpfile);
ALIAS(fseeko, fseek);
ALIAS(ftello, ftell);
ALIAS(getc, fgetc);
ALIAS(putc, fputc);
ALIAS(_IO_getc, fgetc);
ALIAS(_IO_putc, fputc);
ALIAS(__getdelim, getdelim);
ALIAS(getc_unlocked, fgetc);
ALIAS(putc_unlocked, fputc);
ALIAS(fgetc_unlocked, fgetc);
ALIAS(fputc_unlocked, fputc);
ALIAS(getchar_unlocked, getchar);
ALIAS(putchar_unlocked, putchar);
ALIAS(fgets_unlocked, fgets);
ALIAS(fputs_unlocked, fputs);
ALIAS(fread_unlocked, fread);
ALIAS(fwrite_unlocked, fwrite);
ALIAS(fflush_unlocked, fflush);
ALIAS(fileno_unlocked, fileno);
ALIAS(feof_unlocked, feof);
ALIAS(ferror_unlocked, ferror);
ALIAS(clearerr_unlocked, clearerr);
