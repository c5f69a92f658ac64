/* The files and folders of the file system in memory, and the way from a path to them. */
#include "evocov_files.h"

#define LARGEST_FILE (1UL << 24)
#define MOST_ENTRIES 256
#define MOST_LINKS_FOLLOWED 8
#define LONGEST_NAME 255

static struct node *root, *working_folder;
static unsigned node_count, entry_count, paths_met;

struct node *evocov_new_node(enum kind kind)
{
    struct node *node = (struct node *)evocov_model_memory(sizeof *node, sizeof(void *));

    node->kind = kind;
    node->number = ++node_count;
    return node;
}

/* Not sooner, since the search takes what a run has read for the inputs that matter. */
static void load(struct node *node)
{
    const char *contents = NULL;

    if (node->file_input != NULL && (contents = node->file_input->contents) != NULL)
        node->size = node->file_input->size;
    if (node->path_input != NULL && (contents = node->path_input->contents) != NULL)
        node->size = node->path_input->size;
    if (contents != NULL) {
        evocov_require_input(contents, node->size);
        node->bytes = (char *)contents;
    }
    node->file_input = NULL;
    node->path_input = NULL;
}

struct node *evocov_contents(struct node *node)
{
    if (node->kind == KIND_ANY)
        node->kind = KIND_FILE;
    load(node);
    /* No real link is empty. */
    if (node->kind == KIND_LINK && node->size == 0) {
        node->bytes = (char *)"target";
        node->size = strlen(node->bytes);
    }
    return node;
}

void evocov_resize(struct node *node, size_t size)
{
    if (size == 0) {
        node->file_input = NULL;
        node->path_input = NULL;
    }
    evocov_contents(node);
    if (size > LARGEST_FILE)
        evocov_limit("makes too large a file");
    if (size > node->capacity) {
        size_t kept = SMALLER(node->size, size), capacity = size < 32 ? 64 : 2 * size;
        char *bytes = (char *)evocov_model_memory(capacity, 1);

        if (kept > 0)
            memcpy(bytes, node->bytes, kept);
        node->bytes = bytes;
        node->capacity = capacity;
    } else if (size > node->size) {
        memset(node->bytes + node->size, 0, size - node->size);
    }
    node->size = size;
}

void evocov_store(struct node *node, size_t position, const char *bytes, size_t count)
{
    size_t size = evocov_contents(node)->size;

    evocov_resize(node, position + count > size ? position + count : size);
    memmove(node->bytes + position, bytes, count);
}

int evocov_is_folder(struct node *node)
{
    if (node->kind == KIND_ANY)
        node->kind = KIND_FOLDER;
    return node->kind == KIND_FOLDER;
}

struct entry *evocov_entry_in(struct node *folder, const char *name, size_t length)
{
    struct entry **link = &folder->entries, *entry;

    for (; (entry = *link) != NULL; link = &entry->next) {
        if (entry->length == length && memcmp(entry->name, name, length) == 0)
            return entry;
    }
    if (++entry_count > MOST_ENTRIES)
        evocov_limit("uses too many paths");
    entry = *link = (struct entry *)evocov_model_memory(sizeof *entry + length + 1, sizeof(void *));
    entry->folder = folder;
    entry->is_unknown = !folder->is_complete;
    entry->length = length;
    memcpy(entry->name, name, length);
    return entry;
}

void evocov_bind(struct entry *entry, struct node *node)
{
    if (entry->node != NULL)
        entry->node->links--;
    entry->is_unknown = 0;
    entry->node = node;
    if (node != NULL) {
        node->links++;
        node->named_by = entry;
    }
}

const struct evocov_path *evocov_next_path(const char *path)
{
    struct evocov_path *input = paths_met < COUNT(fake_libc.paths) ? &fake_libc.paths[paths_met++] : NULL;

    if (input != NULL)
        evocov_note_rest(&input->name_digest, evocov_note_text(input->name, sizeof input->name, path));
    return input;
}

void evocov_meet(struct entry *entry, const char *path, enum kind needed)
{
    const struct evocov_path *input = evocov_next_path(path);
    enum kind kind = input != NULL && input->kind != KIND_ANY ? (enum kind)input->kind : needed;

    evocov_bind(entry, kind != KIND_ABSENT ? evocov_new_node(kind) : NULL);
    if (input != NULL && entry->node != NULL) {
        entry->node->path_input = input;
        entry->node->permissions = input->permissions;
        entry->node->modified = input->modified;
    }
}

struct node **evocov_working_folder(void)
{
    if (root == NULL) {
        root = evocov_new_node(KIND_FOLDER);
        working_folder = evocov_new_node(KIND_FOLDER);
        evocov_bind(evocov_entry_in(root, "", 0), root);
        evocov_bind(evocov_entry_in(root, "test", 4), working_folder);
    }
    return &working_folder;
}

static struct entry *blocked(int error)
{
    errno = error;
    return NULL;
}

static struct entry *step(struct node *folder, const char *name, size_t length)
{
    if (!evocov_is_folder(folder))
        return blocked(ENOTDIR);
    if (folder->links == 0)
        return blocked(ENOENT);
    if (length > LONGEST_NAME)
        return blocked(ENAMETOOLONG);
    if (length == 1 && name[0] == '.')
        return folder->named_by;
    if (length == 2 && name[0] == '.' && name[1] == '.')
        return folder->named_by->folder->named_by;
    return evocov_entry_in(folder, name, length);
}

static struct entry *walk(struct node *folder, const char *path, size_t size, int follows, int *links_left)
{
    struct entry *entry = root->named_by;
    size_t at = 0;

    if (path[0] == '/')
        folder = root;
    for (;;) {
        const char *slash;
        size_t length;

        while (at < size && path[at] == '/')
            at++;
        if (at == size)
            return entry;
        slash = (const char *)memchr(path + at, '/', size - at);
        length = slash != NULL ? (size_t)(slash - path) - at : size - at;
        entry = step(folder, path + at, length);
        if (entry != NULL && entry->node != NULL && entry->node->kind == KIND_LINK && (follows || slash != NULL)) {
            const struct node *link = evocov_contents(entry->node);

            if (--*links_left < 0)
                return blocked(ELOOP);
            entry = walk(entry->folder, link->bytes, link->size, FOLLOWS_LINK, links_left);
        }
        if (entry == NULL || slash == NULL)
            return entry;
        for (at += length; at < size && path[at] == '/';)
            at++;
        if (at == size)
            return entry->node == NULL || evocov_is_folder(entry->node) ? entry : blocked(ENOTDIR);
        /* A folder on the way to a file costs the test no input. */
        if (entry->is_unknown)
            evocov_bind(entry, evocov_new_node(KIND_FOLDER));
        if ((folder = entry->node) == NULL)
            return blocked(ENOENT);
    }
}

struct entry *evocov_walk(int start, const char *path, int follows)
{
    struct node *folder = *evocov_working_folder();
    size_t size = strlen(path);
    int links_left = MOST_LINKS_FOLLOWED;

    if (start != WORKING_FOLDER && path[0] != '/') {
        const struct opening *opening = evocov_opening(start);

        if (opening == NULL)
            return NULL;
        folder = opening->node;
        /* A descriptor that was open from the start may be that of any folder. */
        if (folder->named_by == NULL && evocov_is_folder(folder)) {
            char name[] = "descriptor 0";

            name[sizeof name - 2] = (char)('0' + start);
            evocov_bind(evocov_entry_in(root, name, sizeof name - 1), folder);
        }
    }
    /* The empty path is the simplest input, so it names a file like any other. */
    return size == 0 ? step(folder, "?", 1) : walk(folder, path, size, follows, &links_left);
}

struct entry *evocov_find(int start, const char *path, int follows, enum kind needed)
{
    struct entry *entry = evocov_walk(start, path, follows);

    if (evocov_call_fails())
        return NULL;
    /* What is met may be a link, which leads on. */
    while (entry != NULL && entry->is_unknown) {
        evocov_meet(entry, path, needed);
        entry = evocov_walk(start, path, follows);
    }
    return entry;
}

struct node *evocov_find_node(int start, const char *path, int follows, enum kind needed)
{
    const struct entry *entry = evocov_find(start, path, follows, needed);

    if (entry != NULL && entry->node == NULL)
        errno = ENOENT;
    return entry != NULL ? entry->node : NULL;
}
