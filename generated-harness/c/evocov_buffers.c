/* Models of the calls about a stream's buffer, lock and position, and of streams that allocate. */
#define _GNU_SOURCE 1
#include "evocov_files.h"

#include <stdio_ext.h>

static struct opening *opening_of(void *stream)
{
    return evocov_opening(evocov_descriptor_of(stream));
}

/* Only a custom stream has a buffer, and none needs a lock. */
static void set_buffering(void *stream, enum buffering buffering)
{
    struct opening *opening = evocov_descriptors[evocov_descriptor_of(stream)].opening;

    if (opening != NULL && opening->custom != NULL)
        opening->buffering = buffering;
}

void MODEL(setbuf)(void *stream, char *buffer) { set_buffering(stream, buffer != NULL ? BUFFERS_BLOCKS : BUFFERS_NOTHING); }
void MODEL(setlinebuf)(void *stream) { set_buffering(stream, BUFFERS_LINES); }
void MODEL(setbuffer)(void *stream, char *buffer, size_t size) { (void)size, MODEL(setbuf)(stream, buffer); }
void MODEL(flockfile)(void *stream) { evocov_descriptor_of(stream); }
int MODEL(ftrylockfile)(void *stream) { return evocov_descriptor_of(stream), 0; }
size_t MODEL(__fpending)(void *stream) { return evocov_descriptor_of(stream), 0; }
int MODEL(__fsetlocking)(void *stream, int type) { return (void)type, evocov_descriptor_of(stream), FSETLOCKING_INTERNAL; }
void MODEL(__fpurge)(void *stream) { evocov_descriptors[evocov_descriptor_of(stream)].pushed_count = 0; }

ALIAS(funlockfile, flockfile);

int MODEL(setvbuf)(void *stream, char *buffer, int mode, size_t size)
{
    (void)buffer, (void)size;
    set_buffering(stream, mode == _IONBF ? BUFFERS_NOTHING : mode == _IOLBF ? BUFFERS_LINES : BUFFERS_BLOCKS);
    return mode == _IOFBF || mode == _IOLBF || mode == _IONBF ? 0 : EOF;
}

int MODEL(__freadable)(void *stream) { return !opening_of(stream)->cannot_read; }
int MODEL(__fwritable)(void *stream) { return !opening_of(stream)->cannot_write; }
int MODEL(__freading)(void *stream) { return opening_of(stream)->cannot_write || stream == MODEL(stdin); }
int MODEL(__fwriting)(void *stream) { return opening_of(stream)->cannot_read || stream == MODEL(stdout) || stream == MODEL(stderr); }

/* Defines the functions for one type of position. */
#define POSITIONS(bits) \
    int MODEL(fgetpos##bits)(void *stream, fpos##bits##_t *position) \
    { \
        long offset = MODEL(ftell)(stream); \
        if (offset >= 0) \
            memcpy(memset(position, 0, sizeof *position), &offset, sizeof offset); \
        return offset >= 0 ? 0 : -1; \
    } \
    int MODEL(fsetpos##bits)(void *stream, const fpos##bits##_t *position) \
    { \
        long offset; \
        memcpy(&offset, position, sizeof offset); \
        return MODEL(fseek)(stream, offset, SEEK_SET); \
    }
POSITIONS()
#ifdef __GLIBC__
POSITIONS(64)
#endif

int MODEL(putw)(int word, void *stream) { return MODEL(fwrite)(&word, sizeof word, 1, stream) == 1 ? 0 : EOF; }

int MODEL(getw)(void *stream)
{
    int word = 0;
    return MODEL(fread)(&word, sizeof word, 1, stream) == 1 ? word : EOF;
}

/* The inline forms of getc and putc call these when they find a stream's buffer empty or full. */
int MODEL(__uflow)(void *stream) { return MODEL(fgetc)(stream); }
int MODEL(__overflow)(void *stream, int byte) { return byte != EOF ? MODEL(fputc)(byte, stream) : MODEL(fflush)(stream); }

/* The block is the caller's to free once the stream is closed. Growing it counts as no allocation,
 * since how often the real stream grows is no behaviour of the code's. */
static void make_block(struct opening *opening, size_t character_size)
{
    const size_t size = evocov_contents(opening->node)->size;
    const size_t room = ((size > opening->position ? size : opening->position) + 1) * character_size;

    if (opening->block == NULL || evocov_heap_size(opening->block) < room) {
        MODEL(free)(opening->block);
        opening->block = (char *)evocov_heap_allocate(room, 16);
    }
    memset(opening->block, 0, room);
    memcpy(opening->block_place, &opening->block, sizeof opening->block);
    *opening->size_place = opening->position;
}

static int update_block(struct opening *opening)
{
    make_block(opening, 1);
    if (opening->node->size > 0)
        memcpy(opening->block, opening->node->bytes, opening->node->size);
    return 0;
}

/* The models of wide output write a byte for each character. */
static int update_wide_block(struct opening *opening)
{
    size_t at;

    make_block(opening, sizeof(wchar_t));
    for (at = 0; at < opening->node->size; at++)
        ((wchar_t *)(void *)opening->block)[at] = (unsigned char)opening->node->bytes[at];
    return 0;
}

static void *open_growing(void *block_place, size_t *size_place, int (*update)(struct opening *))
{
    int descriptor = evocov_next_descriptor("", "w");
    struct opening *opening;

    if (evocov_call_fails())
        return NULL;
    opening = evocov_open_node(descriptor, evocov_new_node(KIND_FILE), O_WRONLY);
    opening->flush = update;
    opening->block_place = block_place;
    opening->size_place = size_place;
    return evocov_stream_of(descriptor);
}

void *MODEL(open_memstream)(char **block, size_t *size) { return open_growing(block, size, update_block); }
void *MODEL(open_wmemstream)(wchar_t **block, size_t *size) { return open_growing(block, size, update_wide_block); }
