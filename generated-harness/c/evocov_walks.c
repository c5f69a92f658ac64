/* Models of the functions that go through folders by themselves: glob and nftw. They are made of the
 * models of readdir and stat, so each path that they meet is an input. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <dirent.h>
#include <fnmatch.h>
#include <ftw.h>
#include <glob.h>
#include <sys/stat.h>

#define LONGEST_PATH 1024
#define DEEPEST 16

void *MODEL(opendir)(const char *path);
struct dirent *MODEL(readdir)(void *listing);
int MODEL(closedir)(void *listing);
int MODEL(stat)(const char *path, struct stat *status);
int MODEL(lstat)(const char *path, struct stat *status);
int MODEL(stat64)(const char *path, struct stat64 *status);
int MODEL(lstat64)(const char *path, struct stat64 *status);
char *MODEL(strdup)(const char *text);

/* Puts so many bytes of a name after the first `length` of a path, and gives the new length. */
static size_t extend(char *path, size_t length, const char *name, size_t count)
{
    if (length + count >= LONGEST_PATH)
        evocov_limit("walks too long a path");
    memcpy(path + length, name, count);
    path[length + count] = '\0';
    return length + count;
}

/* Patterns. */

struct search {
    glob_t *found;
    int flags;
    char path[LONGEST_PATH];
};

static int add_match(struct search *search, const char *path)
{
    glob_t *found = search->found;
    size_t end = found->gl_offs + found->gl_pathc;
    char **paths = (char **)MODEL(realloc)(found->gl_pathv, evocov_product(end + 2, sizeof *paths));

    if (paths == NULL)
        return GLOB_NOSPACE;
    if (found->gl_pathv == NULL)
        memset(paths, 0, end * sizeof *paths);
    found->gl_pathv = paths;
    paths[end + 1] = NULL;
    paths[end] = MODEL(strdup)(path);
    found->gl_pathc += paths[end] != NULL;
    return paths[end] != NULL ? 0 : GLOB_NOSPACE;
}

static int add_if_present(struct search *search, size_t length)
{
    struct stat status;

    if (MODEL(lstat)(search->path, &status) != 0)
        return 0;
    if ((search->flags & GLOB_MARK) && search->path[length - 1] != '/' && MODEL(stat)(search->path, &status) == 0 && S_ISDIR(status.st_mode))
        extend(search->path, length, "/", 1);
    return add_match(search, search->path);
}

/* The first `length` bytes of the path match all that comes before the pattern. */
static int expand(struct search *search, size_t length, const char *pattern)
{
    size_t slashes = strspn(pattern, "/"), count = strcspn(pattern + slashes, "/");
    int flags = (search->flags & GLOB_PERIOD ? 0 : FNM_PERIOD) | (search->flags & GLOB_NOESCAPE ? FNM_NOESCAPE : 0), error = 0;
    const char *rest = pattern + slashes + count;
    const struct dirent *entry;
    char part[LONGEST_PATH];
    void *listing;

    length = extend(search->path, length, pattern, slashes);
    if (count == 0)
        return length > 0 ? add_if_present(search, length) : 0;
    extend(part, 0, pattern + slashes, count);
    if (strpbrk(part, "*?[\\") == NULL)
        return expand(search, extend(search->path, length, part, count), rest);
    if ((listing = MODEL(opendir)(length > 0 ? search->path : ".")) == NULL)
        return (search->flags & GLOB_ERR) && errno != ENOTDIR ? GLOB_ABORTED : 0;
    while (error == 0 && (entry = MODEL(readdir)(listing)) != NULL) {
        if (fnmatch(part, entry->d_name, flags) == 0)
            error = expand(search, extend(search->path, length, entry->d_name, strlen(entry->d_name)), rest);
    }
    MODEL(closedir)(listing);
    return error;
}

static int in_order(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

int MODEL(glob)(const char *pattern, int flags, void *on_error, glob_t *found)
{
    struct search search;
    size_t before;
    int error;

    (void)on_error;
    if ((flags & GLOB_ALTDIRFUNC) || ((flags & GLOB_BRACE) && strchr(pattern, '{') != NULL) || ((flags & (GLOB_TILDE | GLOB_TILDE_CHECK)) && *pattern == '~'))
        evocov_limit("expands braces or a tilde in a pattern");
    if (!(flags & GLOB_APPEND)) {
        found->gl_pathc = 0;
        found->gl_pathv = NULL;
    }
    if (!(flags & GLOB_DOOFFS))
        found->gl_offs = 0;
    before = found->gl_pathc;
    search.found = found;
    search.flags = flags;
    if ((error = expand(&search, 0, pattern)) != 0)
        return error;
    if (found->gl_pathc == before)
        return (flags & GLOB_NOCHECK) || ((flags & GLOB_NOMAGIC) && strpbrk(pattern, "*?[") == NULL) ? add_match(&search, pattern) : GLOB_NOMATCH;
    MODEL(qsort)(found->gl_pathv + found->gl_offs + before, found->gl_pathc - before, sizeof(char *), in_order);
    return 0;
}

void MODEL(globfree)(glob_t *found)
{
    size_t at;

    for (at = 0; found->gl_pathv != NULL && at < found->gl_pathc; at++)
        MODEL(free)(found->gl_pathv[found->gl_offs + at]);
    MODEL(free)(found->gl_pathv);
    found->gl_pathv = NULL;
}

ALIAS(glob64, glob);
ALIAS(globfree64, globfree);

/* Trees. */

union status {
    struct stat plain;
    struct stat64 large;
};

struct walk {
    /* One of them is set. */
    int (*visit)(const char *, const union status *, int, struct FTW *);
    int (*visit_simply)(const char *, const union status *, int);
    int flags, is_large;
    char path[LONGEST_PATH];
};

/* Gives the mode, or 0. */
static unsigned look(const struct walk *walk, union status *status, int follows)
{
    if (walk->is_large)
        return (follows ? MODEL(stat64) : MODEL(lstat64))(walk->path, &status->large) == 0 ? status->large.st_mode : 0;
    return (follows ? MODEL(stat) : MODEL(lstat))(walk->path, &status->plain) == 0 ? status->plain.st_mode : 0;
}

static int visit(const struct walk *walk, const union status *status, int type, struct FTW place)
{
    if (walk->visit != NULL)
        return walk->visit(walk->path, status, type, &place);
    return walk->visit_simply(walk->path, status, type == FTW_SLN ? FTW_NS : type);
}

static int walk_from(struct walk *walk, size_t length, struct FTW place)
{
    union status status;
    unsigned mode = look(walk, (union status *)memset(&status, 0, sizeof status), !(walk->flags & FTW_PHYS));
    const struct dirent *entry;
    struct FTW inner;
    void *listing;
    int result;

    if (mode == 0 && errno == ENOENT && S_ISLNK(look(walk, &status, 0)))
        return visit(walk, &status, FTW_SLN, place);
    if (mode == 0)
        return place.level > 0 && (errno == ENOENT || errno == EACCES) ? visit(walk, &status, FTW_NS, place) : -1;
    if (!S_ISDIR(mode))
        return visit(walk, &status, S_ISLNK(mode) ? FTW_SL : FTW_F, place);
    if (place.level == DEEPEST)
        evocov_limit("walks too long a path");
    if ((listing = MODEL(opendir)(walk->path)) == NULL)
        return errno == EACCES ? visit(walk, &status, FTW_DNR, place) : -1;
    result = walk->flags & FTW_DEPTH ? 0 : visit(walk, &status, FTW_D, place);
    inner.level = place.level + 1;
    inner.base = (int)extend(walk->path, length, "/", length > 0 && walk->path[length - 1] != '/');
    while (result == 0 && (entry = MODEL(readdir)(listing)) != NULL) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            result = walk_from(walk, extend(walk->path, (size_t)inner.base, entry->d_name, strlen(entry->d_name)), inner);
    }
    MODEL(closedir)(listing);
    walk->path[length] = '\0';
    return result == 0 && (walk->flags & FTW_DEPTH) ? visit(walk, &status, FTW_DP, place) : result;
}

static int walk_tree(struct walk *walk, const char *start)
{
    size_t length = strlen(start);
    struct FTW place = { 0, 0 };

    if (walk->flags & (FTW_CHDIR | FTW_ACTIONRETVAL))
        evocov_limit("walks a tree with FTW_CHDIR or FTW_ACTIONRETVAL");
    while (length > 1 && start[length - 1] == '/')
        length--;
    for (place.base = (int)extend(walk->path, 0, start, length); place.base > 0 && start[place.base - 1] != '/';)
        place.base--;
    return walk_from(walk, length, place);
}

/* Defines the functions for one of the two structs. No descriptor is used, so their number does not matter. */
#define WALKING(bits, is_large) \
    int MODEL(nftw##bits)(const char *start, int (*visit)(const char *, const union status *, int, struct FTW *), int descriptors, int flags) \
    { \
        struct walk walk = { visit, NULL, flags, is_large, "" }; \
        return (void)descriptors, walk_tree(&walk, start); \
    } \
    int MODEL(ftw##bits)(const char *start, int (*visit)(const char *, const union status *, int), int descriptors) \
    { \
        struct walk walk = { NULL, visit, 0, is_large, "" }; \
        return (void)descriptors, walk_tree(&walk, start); \
    }
WALKING(, 0)
WALKING(64, 1)
