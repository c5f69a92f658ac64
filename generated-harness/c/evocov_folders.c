/* Models of reading folders. The contents of a folder's input are its names, with a slash between them. */
#define _GNU_SOURCE 1
#include "evocov_files.h"

#include <dirent.h>
#include <stddef.h>

#define MOST_LISTINGS 64
#define DOTS 2

/* What a DIR * points to. */
struct listing {
    struct node *folder;
    /* It gets a descriptor only when it is asked for one, since there are so few. */
    int descriptor, is_closed;
    long position;
    union { struct dirent plain; struct dirent64 large; } current;
};

static struct listing *listings[MOST_LISTINGS];
static size_t listing_count;

/* From now on the folder has these names, and those that the code has met or will make. */
static void complete(struct node *folder)
{
    size_t size = folder->is_complete ? 0 : evocov_contents(folder)->size, at, end;

    for (at = 0; at < size; at = end + 1) {
        const char *name = folder->bytes + at;

        for (end = at; end < size && folder->bytes[end] != '/' && folder->bytes[end] != '\0';)
            end++;
        if (end - at <= NAME_MAX && (end - at > DOTS || (end > at && (name[0] != '.' || name[end - at - 1] != '.'))))
            evocov_entry_in(folder, name, end - at);
    }
    folder->is_complete = 1;
}

static struct listing *list(int start, const char *path)
{
    struct node *folder = evocov_find_node(start, path, FOLLOWS_LINK, KIND_FOLDER);
    struct listing *listing;

    if (folder == NULL)
        return NULL;
    if (!evocov_is_folder(folder)) {
        errno = ENOTDIR;
        return NULL;
    }
    if (listing_count == MOST_LISTINGS)
        evocov_limit("opens too many folders");
    /* The working folder has no input yet, nor has one that was only on the way to a file. */
    if (!folder->is_complete && folder->path_input == NULL && folder->file_input == NULL)
        folder->path_input = evocov_next_path(path);
    listing = listings[listing_count++] = (struct listing *)evocov_model_memory(sizeof *listing, sizeof(long long));
    listing->folder = folder;
    listing->descriptor = start;
    return listing;
}

static struct listing *checked(struct listing *listing)
{
    size_t at = 0;

    while (at < listing_count && listings[at] != listing)
        at++;
    if (at == listing_count || listing->is_closed)
        evocov_misuse(listing, "uses a folder that is not open");
    return listing;
}

struct listing *MODEL(opendir)(const char *path) { return list(AT_FDCWD, path); }
struct listing *MODEL(fdopendir)(int descriptor) { return list(descriptor, "."); }
void MODEL(rewinddir)(struct listing *listing) { checked(listing)->position = 0; }
void MODEL(seekdir)(struct listing *listing, long position) { checked(listing)->position = position; }
long MODEL(telldir)(struct listing *listing) { return checked(listing)->position; }

int MODEL(dirfd)(struct listing *listing)
{
    if (checked(listing)->descriptor < 0) {
        listing->descriptor = evocov_next_descriptor("", "r");
        evocov_open_node(listing->descriptor, listing->folder, O_RDONLY);
    }
    return listing->descriptor;
}

int MODEL(closedir)(struct listing *listing)
{
    checked(listing)->is_closed = 1;
    return listing->descriptor >= 0 ? MODEL(close)(listing->descriptor) : 0;
}

/* Moves to the next file, and gives its name. */
static const char *advance(struct listing *listing, const struct node **node)
{
    struct entry *entry;
    long at = DOTS;

    complete(checked(listing)->folder);
    if (evocov_call_fails())
        return NULL;
    *node = listing->folder;
    if (listing->position < DOTS)
        return listing->position++ == 0 ? "." : "..";
    for (entry = listing->folder->entries; entry != NULL; entry = entry->next) {
        if (at++ < listing->position || entry->length == 0)
            continue;
        if (entry->is_unknown)
            evocov_meet(entry, entry->name, KIND_FILE);
        if ((*node = entry->node) != NULL) {
            listing->position = at;
            return entry->name;
        }
    }
    return NULL;
}

static unsigned char type_of(const struct node *node)
{
    static const unsigned char types[] = { DT_REG, DT_UNKNOWN, DT_REG, DT_DIR, DT_LNK, DT_CHR, DT_FIFO, DT_SOCK };
    return types[node->kind];
}

/* Frees what scandir has gathered before it failed. */
static int abandon(void **found, size_t count)
{
    while (count > 0)
        MODEL(free)(found[--count]);
    MODEL(free)(found);
    return -1;
}

/* Defines the functions for one of the two structs. */
#define READING(bits, member) \
    struct dirent##bits *MODEL(readdir##bits)(struct listing *listing) \
    { \
        const struct node *node = NULL; \
        const char *name = advance(listing, &node); \
        struct dirent##bits *current = &listing->current.member; \
        if (name == NULL) \
            return NULL; \
        current->d_ino = node->number; \
        current->d_off = listing->position; \
        current->d_reclen = (unsigned short)((offsetof(struct dirent##bits, d_name) + strlen(name) + 8) / 8 * 8); \
        current->d_type = type_of(node); \
        strcpy(current->d_name, name); \
        return current; \
    } \
    int MODEL(readdir##bits##_r)(struct listing *listing, struct dirent##bits *to, struct dirent##bits **result) \
    { \
        const struct dirent##bits *next = MODEL(readdir##bits)(listing); \
        *result = next != NULL ? (struct dirent##bits *)memcpy(to, next, next->d_reclen) : NULL; \
        return 0; \
    } \
    int MODEL(scandir##bits)(const char *path, void ***result, int (*wants)(const struct dirent##bits *), int (*compare)(const void *, const void *)) \
    { \
        struct listing *listing = MODEL(opendir)(path); \
        const struct dirent##bits *next; \
        void **found = NULL, **grown; \
        size_t count = 0; \
        if (listing == NULL) \
            return -1; \
        while ((next = MODEL(readdir##bits)(listing)) != NULL) { \
            if (wants != NULL && !wants(next)) \
                continue; \
            if ((grown = (void **)MODEL(realloc)(found, (count + 1) * sizeof *found)) == NULL) \
                return abandon(found, count); \
            found = grown; \
            if ((found[count] = MODEL(realloc)(NULL, sizeof *next)) == NULL) \
                return abandon(found, count); \
            memcpy(found[count++], next, sizeof *next); \
        } \
        if (compare != NULL) \
            MODEL(qsort)(found, count, sizeof *found, compare); \
        *result = found; \
        return (int)count; \
    } \
    int MODEL(alphasort##bits)(const struct dirent##bits **left, const struct dirent##bits **right) \
    { \
        return strcmp((*left)->d_name, (*right)->d_name); \
    } \
    int MODEL(versionsort##bits)(const struct dirent##bits **left, const struct dirent##bits **right) \
    { \
        char first[NAME_MAX + 1], second[NAME_MAX + 1]; \
        evocov_note_text(first, sizeof first, (*left)->d_name); \
        evocov_note_text(second, sizeof second, (*right)->d_name); \
        return strverscmp(first, second); \
    }
READING(, plain)
READING(64, large)
