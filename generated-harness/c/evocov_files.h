/* The file system in memory, which the models of paths, descriptors and streams share. It starts
 * unknown: what the code meets in it for the first time is what `fake_libc` says. */
#ifndef EVOCOV_FILES_H
#define EVOCOV_FILES_H

#include "evocov_models.h"

#include <fcntl.h>

#define DESCRIPTORS ((int)COUNT(fake_libc.files))
/* Linux's AT_FDCWD, which not every C library has. */
#define WORKING_FOLDER (-100)

/* As `fake_libc.paths[N].kind` has them. */
enum kind { KIND_ANY, KIND_ABSENT, KIND_FILE, KIND_FOLDER, KIND_LINK, KIND_DEVICE, KIND_PIPE, KIND_SOCKET };

/* A file, whatever its names are. */
struct node {
    enum kind kind;
    unsigned number, links, permissions, modified;
    /* Until the contents are needed, at most one of these says where they come from. */
    const struct evocov_file *file_input;
    const struct evocov_path *path_input;
    /* They are the test's, and must not be changed, while `capacity` is 0. */
    char *bytes;
    size_t size, capacity;
    /* Of a folder. If it is complete, a name that is not among its entries does not exist. */
    struct entry *entries, *named_by;
    int is_complete;
    /* How many descriptors it has, and how many of them can write. */
    int openers, writers;
};

struct entry {
    struct entry *next;
    struct node *folder;
    /* Null if nothing has this name, or if it has only been listed. */
    struct node *node;
    int is_unknown;
    size_t length;
    char name[];
};

struct opening;

/* A stream whose bytes come from and go to the code's own functions. */
struct custom_stream {
    /* Reads ahead into the node, until so many bytes or the byte `stop` are there. */
    void (*fill)(struct opening *, size_t wanted, int stop);
    size_t (*put)(struct opening *, const char *text, size_t count);
    long (*seek)(struct opening *, long long offset, int origin);
    long (*tell)(struct opening *);
    int (*close)(struct opening *);
};

enum buffering { BUFFERS_BLOCKS, BUFFERS_LINES, BUFFERS_NOTHING };

/* What `open` makes, and `dup` shares. */
struct opening {
    struct node *node;
    size_t position;
    int cannot_read, cannot_write, appends, is_nonblocking;
    /* On a device, a socket or a terminal, what is read is not what was written. So writes wait in
     * `sent`, and become a part of the file only if the code moves in it. */
    int is_duplex;
    struct node sent;
    /* What goes to a standard stream is not kept, for speed; `has_lost` says that it would now be read. */
    int keeps_nothing, has_lost;
    /* For a stream of fmemopen, whose node has the caller's buffer. */
    int is_in_memory;
    /* For one of open_memstream: what tells the caller its contents, and where to. */
    int (*flush)(struct opening *);
    char *block;
    void *block_place;
    size_t *size_place;
    /* For one of fopencookie. No other heeds its buffering. */
    const struct custom_stream *custom;
    void *custom_state;
    enum buffering buffering;
    int has_failed_to_fill;
};

struct descriptor {
    /* Null until it is first used. */
    struct opening *opening;
    int is_closed, at_end, has_error;
    /* What ungetc has pushed back; the last is read first. */
    unsigned char pushed_back[4], pushed_count;
    /* How much has been written to it, also before it was closed and given to another file. */
    size_t written;
    int is_binary;
};

/* evocov_tree.c */

struct node *evocov_new_node(enum kind);
/* Makes `bytes` and `size` valid. A node that could have been anything becomes a file. */
struct node *evocov_contents(struct node *);
/* Bytes that are added are zero. */
void evocov_resize(struct node *, size_t size);
void evocov_store(struct node *, size_t position, const char *bytes, size_t count);
/* Whether it is a folder. One that could have been anything now is. */
int evocov_is_folder(struct node *);
struct entry *evocov_entry_in(struct node *folder, const char *name, size_t length);
/* Gives an entry another node, or none. */
void evocov_bind(struct entry *, struct node *);
/* The next of `fake_libc.paths`, which is given this name. Null if all are taken. */
const struct evocov_path *evocov_next_path(const char *path);
/* Decides what an unknown entry is, from the next of `fake_libc.paths`. */
void evocov_meet(struct entry *, const char *path, enum kind needed);

enum { KEEPS_LINK, FOLLOWS_LINK };
/* The entry of a path that starts at a descriptor's folder. It may be unknown still. If the way
 * to it is blocked, the result is null and errno is set. */
struct entry *evocov_walk(int start, const char *path, int follows);
/* The same for a call that can fail and that needs this kind; the entry is then known. */
struct entry *evocov_find(int start, const char *path, int follows, enum kind needed);
/* As `evocov_find`, where the file must exist. */
struct node *evocov_find_node(int start, const char *path, int follows, enum kind needed);
/* Where relative paths start. */
struct node **evocov_working_folder(void);

/* evocov_descriptors.c */

extern struct descriptor evocov_descriptors[DESCRIPTORS];

/* Counts a call that can fail, and sets errno if it is to. */
int evocov_call_fails(void);
/* Null, with errno set, unless the descriptor is open. */
struct opening *evocov_opening(int descriptor);
/* The same for a call that can fail. That sets the stream's error flag too. */
struct opening *evocov_use(int descriptor);
/* The next descriptor in turn, which is open to nothing yet. */
int evocov_next_descriptor(const char *path, const char *mode);
/* Opens a descriptor to a node, with the flags of `open`. */
struct opening *evocov_open_node(int descriptor, struct node *, int flags);
void evocov_attach(int descriptor, struct opening *);
void evocov_detach(int descriptor);
void evocov_note_opening(int descriptor, const char *path, const char *mode);
/* Opens a path under a descriptor. If that fails, the result is -1 and the descriptor is closed. */
int evocov_open_path(int descriptor, int start, const char *path, int flags, unsigned permissions);
/* As `open`, at a folder. */
int evocov_open(int start, const char *path, int flags, va_list);
/* These two say whether a call may go ahead. If not, errno and the error flag are set. */
int evocov_may_read(int descriptor);
int evocov_may_write(int descriptor);
/* Has a custom stream read ahead. */
void evocov_fill(int descriptor, size_t wanted, int stop);
/* What is left to read, without what was pushed back. */
size_t evocov_unread(int descriptor, const char **text);
/* Reads up to `most` bytes, and no further than the byte `stop` if that is not EOF. */
size_t evocov_take_bytes(int descriptor, char *to, size_t most, int stop);
/* Gives how many of the bytes have found room. */
size_t evocov_put_bytes(int descriptor, const char *text, size_t count);
/* Adds to what a test sees as written to a descriptor. */
void evocov_note_written(int descriptor, const char *text, size_t count);
/* Makes what a duplex descriptor has written a part of its file. */
void evocov_settle(struct opening *);
long evocov_seek(int descriptor, long long offset, int origin);

int MODEL(close)(int descriptor);
long MODEL(read)(int descriptor, void *to, size_t size);
long MODEL(write)(int descriptor, const void *text, size_t size);

/* evocov_streams.c */

extern void *MODEL(stdin), *MODEL(stdout), *MODEL(stderr);

/* Ends the run unless the stream is open. */
int evocov_descriptor_of(void *stream);
/* Null for a negative descriptor. */
void *evocov_stream_of(int descriptor);

size_t MODEL(fread)(void *to, size_t size, size_t count, void *stream);
char *MODEL(fgets)(char *to, int size, void *stream);
int MODEL(vfprintf)(void *stream, const char *format, va_list arguments);
int MODEL(fflush)(void *stream);
int MODEL(fprintf)(void *stream, const char *format, ...);
int MODEL(fgetc)(void *stream);
int MODEL(ungetc)(int byte, void *stream);
int MODEL(fputc)(int byte, void *stream);
size_t MODEL(fwrite)(const void *text, size_t size, size_t count, void *stream);
int MODEL(vdprintf)(int descriptor, const char *format, va_list arguments);
int MODEL(dprintf)(int descriptor, const char *format, ...);
int MODEL(fseek)(void *stream, long offset, int origin);
long MODEL(ftell)(void *stream);

/* evocov_scanning.c */

int MODEL(vsscanf)(const char *text, const char *format, va_list arguments);
int MODEL(vfscanf)(void *stream, const char *format, va_list arguments);

#endif
