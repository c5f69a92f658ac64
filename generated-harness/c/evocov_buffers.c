/* Models of the calls about a stream's buffer, lock and position, and of streams that allocate. */
#define _GNU_SOURCE 1
#include "evocov_files.h"

#include <stdio_ext.h>

static struct opening *opening_of(void *stream)
{
    return evocov_opening(evocov_descriptor_of(stream));
}

/* No stream has a buffer or needs a lock, so these only check the stream. */
void MODEL(setbuf)(void *stream, char *buffer) { (void)buffer, evocov_descriptor_of(stream); }
void MODEL(setbuffer)(void *stream, char *buffer, size_t size) { (void)size, MODEL(setbuf)(stream, buffer); }
void MODEL(flockfile)(void *stream) { evocov_descriptor_of(stream); }
int MODEL(ftrylockfile)(void *stream) { return evocov_descriptor_of(stream), 0; }
size_t MODEL(__fpending)(void *stream) { return evocov_descriptor_of(stream), 0; }
int MODEL(__fsetlocking)(void *stream, int type) { return (void)type, evocov_descriptor_of(stream), FSETLOCKING_INTERNAL; }
void MODEL(__fpurge)(void *stream) { evocov_descriptors[evocov_descriptor_of(stream)].pushed_count = 0; }

ALIAS(funlockfile, flockfile);
ALIAS(setlinebuf, flockfile);

int MODEL(setvbuf)(void *stream, char *buffer, int mode, size_t size)
{
    MODEL(setbuffer)(stream, buffer, size);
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

/* The block is the caller's to free once the stream is closed. Growing it counts as no allocation,
 * since how often the real stream grows is no behaviour of the code's. */
static int update_block(struct opening *opening)
{
    const struct node *node = evocov_contents(opening->node);
    size_t size = node->size > opening->position ? node->size : opening->position;

    if (opening->block == NULL || evocov_heap_size(opening->block) <= size) {
        MODEL(free)(opening->block);
        opening->block = (char *)evocov_heap_allocate(size + 1, 16);
    }
    memset(opening->block, 0, size + 1);
    if (node->size > 0)
        memcpy(opening->block, node->bytes, node->size);
    *opening->block_place = opening->block;
    *opening->size_place = opening->position;
    return 0;
}

void *MODEL(open_memstream)(char **block, size_t *size)
{
    int descriptor = evocov_next_descriptor("", "w");
    struct opening *opening;

    if (evocov_call_fails())
        return NULL;
    opening = evocov_open_node(descriptor, evocov_new_node(KIND_FILE), O_WRONLY);
    opening->flush = update_block;
    opening->block_place = block;
    opening->size_place = size;
    return evocov_stream_of(descriptor);
}
