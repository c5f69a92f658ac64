/* Models of the calls that change the file system. Each that succeeds is a line of `fake_libc.changes`. */
#define _GNU_SOURCE 1
#include "evocov_files.h"

#define USUAL_UMASK 022
/* A node's permissions have this bit once they are set, since 0 stands for the usual ones. */
#define IS_SET 010000

static int note_number(const char *call, const char *path, const char *format, long long number)
{
    char text[32];

    snprintf(text, sizeof text, format, number);
    return evocov_note_change(call, path, text);
}

/* The entry that a new file is to get. */
static struct entry *vacancy(int start, const char *path)
{
    struct entry *entry = evocov_find(start, path, KEEPS_LINK, KIND_ABSENT);

    if (entry == NULL || entry->node == NULL)
        return entry;
    errno = EEXIST;
    return NULL;
}

static void make_folder(struct entry *entry, unsigned permissions)
{
    evocov_bind(entry, evocov_new_node(KIND_FOLDER));
    entry->node->permissions = IS_SET | (permissions & 0777 & ~USUAL_UMASK);
    entry->node->is_complete = 1;
}

int MODEL(mkdirat)(int start, const char *path, unsigned permissions)
{
    struct entry *entry = vacancy(start, path);

    if (entry == NULL)
        return -1;
    make_folder(entry, permissions);
    return note_number("mkdir", path, "%04llo", permissions);
}

/* A folder that was there before is empty but for what the code has met in it. */
static int is_empty(const struct node *folder)
{
    const struct entry *entry = folder->entries;

    while (entry != NULL && entry->node == NULL && !(entry->is_unknown && folder->is_complete))
        entry = entry->next;
    return entry == NULL;
}

/* How many dots the last name of a path is, if it is `.` or `..`. Such a name cannot be removed or changed. */
static size_t final_dots(const char *path)
{
    size_t end = strlen(path), dots = 0;

    while (end > 0 && path[end - 1] == '/')
        end--;
    while (dots < end && path[end - 1 - dots] == '.')
        dots++;
    return dots <= 2 && (dots == end || path[end - 1 - dots] == '/') ? dots : 0;
}

enum removal { FILE_ONLY, FOLDER_ONLY, EITHER };

static int take_away(int start, const char *path, enum removal removal)
{
    struct entry *entry = evocov_find(start, path, KEEPS_LINK, KIND_ANY);

    if (entry == NULL || entry->node == NULL)
        return entry == NULL ? -1 : evocov_fail(ENOENT);
    if (removal == FOLDER_ONLY && !evocov_is_folder(entry->node))
        return evocov_fail(ENOTDIR);
    if (removal != FILE_ONLY && final_dots(path) > 0)
        return evocov_fail(final_dots(path) == 1 ? EINVAL : ENOTEMPTY);
    if (entry->node->kind == KIND_FOLDER && (removal == FILE_ONLY || !is_empty(entry->node)))
        return evocov_fail(removal == FILE_ONLY ? EISDIR : ENOTEMPTY);
    evocov_note_change(entry->node->kind == KIND_FOLDER ? "rmdir" : "unlink", path, NULL);
    evocov_bind(entry, NULL);
    return 0;
}

static int is_within(const struct entry *entry, const struct node *folder)
{
    while (entry->length > 0 && entry->folder != folder)
        entry = entry->folder->named_by;
    return entry->folder == folder;
}

/* Gives the error of putting one entry's file in the place of another's, or 0. */
static int error_of_renaming(const struct entry *from, const struct entry *to)
{
    if (from->node == NULL)
        return ENOENT;
    if (is_within(to, from->node))
        return EINVAL;
    if (to->node == NULL || to->node == from->node)
        return 0;
    if (is_within(from, to->node))
        return ENOTEMPTY;
    if (from->node->kind != KIND_FOLDER)
        return to->node->kind == KIND_FOLDER ? EISDIR : 0;
    return !evocov_is_folder(to->node) ? ENOTDIR : is_empty(to->node) ? 0 : ENOTEMPTY;
}

int MODEL(renameat)(int old_start, const char *old_path, int new_start, const char *new_path)
{
    struct entry *from = evocov_find(old_start, old_path, KEEPS_LINK, KIND_ANY);
    struct entry *to = from != NULL ? evocov_walk(new_start, new_path, KEEPS_LINK) : NULL;
    int error;

    if (to == NULL)
        return -1;
    error = final_dots(old_path) + final_dots(new_path) > 0 ? EBUSY : error_of_renaming(from, to);
    if (error != 0)
        return evocov_fail(error);
    if (to->node != from->node) {
        evocov_bind(to, from->node);
        evocov_bind(from, NULL);
    }
    return evocov_note_change("rename", old_path, new_path);
}

int MODEL(linkat)(int old_start, const char *old_path, int new_start, const char *new_path, int flags)
{
    struct node *node = evocov_find_node(old_start, old_path, (flags & AT_SYMLINK_FOLLOW) != 0, KIND_FILE);
    struct entry *entry = node != NULL ? vacancy(new_start, new_path) : NULL;

    if (entry == NULL || node->kind == KIND_FOLDER)
        return entry == NULL ? -1 : evocov_fail(EPERM);
    evocov_bind(entry, evocov_contents(node));
    return evocov_note_change("link", old_path, new_path);
}

int MODEL(symlinkat)(const char *target, int start, const char *path)
{
    struct entry *entry = vacancy(start, path);

    if (entry == NULL)
        return -1;
    evocov_bind(entry, evocov_new_node(KIND_FILE));
    evocov_store(entry->node, 0, *target != '\0' ? target : "?", strlen(target) + (*target == '\0'));
    entry->node->kind = KIND_LINK;
    return evocov_note_change("symlink", target, path);
}

static int change_mode(struct node *node, const char *name, unsigned permissions)
{
    if (node == NULL)
        return -1;
    node->permissions = IS_SET | permissions;
    return note_number("chmod", name, "%04llo", permissions);
}

static int change_size(struct node *node, const char *name, long long size)
{
    if (node == NULL)
        return -1;
    if (size < 0 || (node->kind != KIND_ANY && node->kind != KIND_FILE))
        return evocov_fail(size >= 0 && node->kind == KIND_FOLDER ? EISDIR : EINVAL);
    evocov_resize(node, (size_t)SMALLER(size, 0x7FFFFFFF));
    return note_number("truncate", name, "%lld", size);
}

static int change_folder(struct node *node, const char *name)
{
    if (node == NULL || !evocov_is_folder(node))
        return node == NULL ? -1 : evocov_fail(ENOTDIR);
    *evocov_working_folder() = node;
    return evocov_note_change("chdir", name, NULL);
}

static const char *name_of(int descriptor)
{
    static const char names[][3] = { "#0", "#1", "#2", "#3", "#4", "#5", "#6", "#7", "#8", "#9" };
    return descriptor >= 0 && descriptor < DESCRIPTORS ? names[descriptor] : "";
}

int MODEL(fchmod)(int descriptor, unsigned permissions)
{
    const struct opening *opening = evocov_use(descriptor);
    return change_mode(opening != NULL ? opening->node : NULL, name_of(descriptor), permissions);
}

int MODEL(fchmodat)(int start, const char *path, unsigned permissions, int flags)
{
    return change_mode(evocov_find_node(start, path, !(flags & AT_SYMLINK_NOFOLLOW), KIND_ANY), path, permissions);
}

int MODEL(ftruncate64)(int descriptor, long long size)
{
    struct opening *opening = evocov_use(descriptor);

    if (opening == NULL || opening->cannot_write)
        return opening == NULL ? -1 : evocov_fail(EINVAL);
    evocov_settle(opening);
    return change_size(opening->node, name_of(descriptor), size);
}

int MODEL(truncate64)(const char *path, long long size) { return change_size(evocov_find_node(AT_FDCWD, path, FOLLOWS_LINK, KIND_FILE), path, size); }
int MODEL(chdir)(const char *path) { return change_folder(evocov_find_node(AT_FDCWD, path, FOLLOWS_LINK, KIND_FOLDER), path); }
int MODEL(fchdir)(int descriptor) { return change_folder(evocov_find_node(descriptor, ".", FOLLOWS_LINK, KIND_FOLDER), name_of(descriptor)); }
int MODEL(truncate)(const char *path, long size) { return MODEL(truncate64)(path, size); }
int MODEL(ftruncate)(int descriptor, long size) { return MODEL(ftruncate64)(descriptor, size); }
int MODEL(chmod)(const char *path, unsigned permissions) { return MODEL(fchmodat)(AT_FDCWD, path, permissions, 0); }
int MODEL(lchmod)(const char *path, unsigned permissions) { return MODEL(fchmodat)(AT_FDCWD, path, permissions, AT_SYMLINK_NOFOLLOW); }
int MODEL(mkdir)(const char *path, unsigned permissions) { return MODEL(mkdirat)(AT_FDCWD, path, permissions); }
int MODEL(unlinkat)(int start, const char *path, int flags) { return take_away(start, path, flags & AT_REMOVEDIR ? FOLDER_ONLY : FILE_ONLY); }
int MODEL(unlink)(const char *path) { return take_away(AT_FDCWD, path, FILE_ONLY); }
int MODEL(rmdir)(const char *path) { return take_away(AT_FDCWD, path, FOLDER_ONLY); }
int MODEL(remove)(const char *path) { return take_away(AT_FDCWD, path, EITHER); }
int MODEL(rename)(const char *old_path, const char *new_path) { return MODEL(renameat)(AT_FDCWD, old_path, AT_FDCWD, new_path); }
int MODEL(link)(const char *old_path, const char *new_path) { return MODEL(linkat)(AT_FDCWD, old_path, AT_FDCWD, new_path, 0); }
int MODEL(symlink)(const char *target, const char *path) { return MODEL(symlinkat)(target, AT_FDCWD, path); }

/* Temporary files. */

/* Puts the next number in place of the six X that come before a suffix. */
static int fill_pattern(char *pattern, int suffix)
{
    static unsigned made;
    size_t length = strlen(pattern);
    char digits[12];

    if (suffix < 0 || length < 6 + (size_t)suffix || memcmp(pattern + length - suffix - 6, "XXXXXX", 6) != 0)
        return evocov_fail(EINVAL);
    snprintf(digits, sizeof digits, "%06u", ++made);
    memcpy(pattern + length - suffix - 6, digits, 6);
    return 0;
}

int MODEL(mkostemps)(char *pattern, int suffix, int flags)
{
    if (fill_pattern(pattern, suffix) < 0)
        return -1;
    return evocov_open_path(evocov_next_descriptor(pattern, "r+"), AT_FDCWD, pattern, (flags & O_APPEND) | O_RDWR | O_CREAT | O_EXCL, 0600);
}

int MODEL(mkstemps)(char *pattern, int suffix) { return MODEL(mkostemps)(pattern, suffix, 0); }
int MODEL(mkostemp)(char *pattern, int flags) { return MODEL(mkostemps)(pattern, 0, flags); }
int MODEL(mkstemp)(char *pattern) { return MODEL(mkostemps)(pattern, 0, 0); }

ALIAS(mkostemps64, mkostemps);
ALIAS(mkstemps64, mkstemps);
ALIAS(mkostemp64, mkostemp);
ALIAS(mkstemp64, mkstemp);

char *MODEL(mkdtemp)(char *pattern)
{
    struct entry *entry = fill_pattern(pattern, 0) == 0 ? evocov_walk(AT_FDCWD, pattern, KEEPS_LINK) : NULL;

    if (entry == NULL || evocov_call_fails())
        return NULL;
    make_folder(entry, 0700);
    evocov_note_change("mkdir", pattern, "0700");
    return pattern;
}

char *MODEL(mktemp)(char *pattern)
{
    struct entry *entry = fill_pattern(pattern, 0) == 0 ? evocov_walk(AT_FDCWD, pattern, KEEPS_LINK) : NULL;

    if (entry == NULL || entry->node != NULL)
        *pattern = '\0';
    else
        evocov_bind(entry, NULL);
    return pattern;
}

char *MODEL(tmpnam)(char *to)
{
    static char name[L_tmpnam];
    return MODEL(mktemp)(strcpy(to != NULL ? to : name, "/tmp/fileXXXXXX"));
}

char *MODEL(tempnam)(const char *folder, const char *prefix)
{
    char *name = (char *)MODEL(realloc)(NULL, strlen(folder = folder != NULL ? folder : "/tmp") + sizeof "/12345XXXXXX");

    if (name != NULL)
        sprintf(name, "%s/%.5sXXXXXX", folder, prefix != NULL ? prefix : "file");
    return name != NULL ? MODEL(mktemp)(name) : NULL;
}
