/* Models of the calls that look at a path and change nothing. */
#define _GNU_SOURCE 1
#include "evocov_files.h"

#include <sys/stat.h>
#include <unistd.h>

#define BLOCK 4096
/* Linux's PATH_MAX, which not every C library has. */
#define LONGEST_PATH 4096

static unsigned mode_of(const struct node *node)
{
    static const unsigned formats[] = { S_IFREG, 0, S_IFREG, S_IFDIR, S_IFLNK, S_IFCHR, S_IFIFO, S_IFSOCK };
    unsigned usual = node->kind == KIND_LINK ? 0777 : node->kind == KIND_FOLDER || node->kind == KIND_ANY ? 0755 : 0644;

    return formats[node->kind] | (node->permissions != 0 ? node->permissions & 07777 : usual);
}

static size_t size_of(struct node *node)
{
    if (node->kind == KIND_FOLDER)
        return BLOCK;
    return node->kind == KIND_ANY || node->kind == KIND_FILE || node->kind == KIND_LINK ? evocov_contents(node)->size : 0;
}

static struct node *node_of(int descriptor)
{
    struct opening *opening = evocov_use(descriptor);

    if (opening == NULL)
        return NULL;
    if (opening->node->kind != KIND_DEVICE && !opening->keeps_nothing)
        evocov_settle(opening);
    return opening->node;
}

static struct node *node_at(int start, const char *path, int flags, enum kind needed)
{
    if ((flags & AT_EMPTY_PATH) && *path == '\0' && start != AT_FDCWD)
        return node_of(start);
    return evocov_find_node(start, path, !(flags & AT_SYMLINK_NOFOLLOW), needed);
}

/* Defines stat and its kin for one of the two structs, with the names of C libraries before glibc 2.33. */
#define STATUS(bits) \
    static int describe##bits(struct node *node, struct stat##bits *status) \
    { \
        if (node == NULL) \
            return -1; \
        memset(status, 0, sizeof *status); \
        status->st_size = (long)size_of(node); \
        status->st_mode = mode_of(node); \
        status->st_dev = 1; \
        status->st_ino = node->number; \
        status->st_nlink = node->named_by != NULL ? node->links + (node->kind == KIND_FOLDER) : 1; \
        status->st_blksize = BLOCK; \
        status->st_blocks = (status->st_size + BLOCK - 1) / BLOCK * (BLOCK / 512); \
        status->st_atime = status->st_ctime = status->st_mtime = (time_t)node->modified; \
        return 0; \
    } \
    int MODEL(fstatat##bits)(int start, const char *path, struct stat##bits *status, int flags) \
    { \
        return describe##bits(node_at(start, path, flags, KIND_FILE), status); \
    } \
    int MODEL(fstat##bits)(int descriptor, struct stat##bits *status) { return describe##bits(node_of(descriptor), status); } \
    int MODEL(stat##bits)(const char *path, struct stat##bits *status) { return MODEL(fstatat##bits)(AT_FDCWD, path, status, 0); } \
    int MODEL(lstat##bits)(const char *path, struct stat##bits *status) { return MODEL(fstatat##bits)(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW); } \
    int MODEL(__xstat##bits)(int version, const char *path, struct stat##bits *status) { return (void)version, MODEL(stat##bits)(path, status); } \
    int MODEL(__lxstat##bits)(int version, const char *path, struct stat##bits *status) { return (void)version, MODEL(lstat##bits)(path, status); } \
    int MODEL(__fxstat##bits)(int version, int descriptor, struct stat##bits *status) { return (void)version, MODEL(fstat##bits)(descriptor, status); } \
    int MODEL(__fxstatat##bits)(int version, int start, const char *path, struct stat##bits *status, int flags) \
    { \
        return (void)version, MODEL(fstatat##bits)(start, path, status, flags); \
    }
STATUS()
#ifdef __GLIBC__
STATUS(64)
#endif

/* The code runs as the owner of every file. */
int MODEL(faccessat)(int start, const char *path, int wanted, int flags)
{
    const struct node *node = node_at(start, path, flags, KIND_ANY);

    if (node == NULL)
        return -1;
    return ((unsigned)wanted & ~(mode_of(node) >> 6) & 7) != 0 ? evocov_fail(EACCES) : 0;
}

int MODEL(access)(const char *path, int wanted) { return MODEL(faccessat)(AT_FDCWD, path, wanted, 0); }

ALIAS(eaccess, access);
ALIAS(euidaccess, access);

long MODEL(readlinkat)(int start, const char *path, char *to, size_t size)
{
    struct node *node = evocov_find_node(start, path, KEEPS_LINK, KIND_LINK);

    if (node == NULL)
        return -1;
    if (node->kind != KIND_LINK || size == 0)
        return evocov_fail(EINVAL);
    size = SMALLER(size, evocov_contents(node)->size);
    memcpy(to, node->bytes, size);
    return (long)size;
}

long MODEL(readlink)(const char *path, char *to, size_t size) { return MODEL(readlinkat)(AT_FDCWD, path, to, size); }

/* Spells the whole path of an entry into a buffer, or without one into a new block. */
static char *spell(const struct entry *entry, char *to, size_t size)
{
    const struct entry *at;
    size_t length = 0;

    for (at = entry; at->length > 0; at = at->folder->named_by)
        length += 1 + at->length;
    length += length == 0;
    if (size <= length && (to != NULL || size != 0)) {
        errno = size == 0 ? EINVAL : ERANGE;
        return NULL;
    }
    if (to == NULL && (to = (char *)MODEL(realloc)(NULL, size != 0 ? size : length + 1)) == NULL)
        return NULL;
    to[0] = '/';
    to[length] = '\0';
    for (at = entry; at->length > 0; at = at->folder->named_by) {
        length -= 1 + at->length;
        to[length] = '/';
        memcpy(to + length + 1, at->name, at->length);
    }
    return to;
}

char *MODEL(getcwd)(char *to, size_t size)
{
    const struct entry *entry = evocov_find(AT_FDCWD, ".", FOLLOWS_LINK, KIND_FOLDER);
    return entry != NULL ? spell(entry, to, size) : NULL;
}

char *MODEL(realpath)(const char *path, char *to)
{
    const struct entry *entry = evocov_find(AT_FDCWD, path, FOLLOWS_LINK, KIND_ANY);

    if (entry != NULL && entry->node == NULL)
        errno = ENOENT;
    return entry != NULL && entry->node != NULL ? spell(entry, to, to != NULL ? LONGEST_PATH : 0) : NULL;
}

char *MODEL(get_current_dir_name)(void) { return MODEL(getcwd)(NULL, 0); }
char *MODEL(canonicalize_file_name)(const char *path) { return MODEL(realpath)(path, NULL); }

/* The fortified forms have one more argument, and the search checks the buffer anyway. */
ALIAS(__realpath_chk, realpath);
ALIAS(__getcwd_chk, getcwd);
ALIAS(__readlink_chk, readlink);
ALIAS(__readlinkat_chk, readlinkat);
