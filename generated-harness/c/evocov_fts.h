/* The model of fts, for one of its two sets of structs. The including file defines BITS(before, after) to put
 * a name of that set together. It is made of the models of readdir and stat, so each path that it meets is an input. */
#include "evocov_files.h"

#include <dirent.h>
#include <fts.h>
#include <sys/stat.h>

#define LONGEST_PATH 1024
#define DEEPEST 16

#define MODEL_OF(name) MODEL(name)
#define FUNCTION(name) MODEL_OF(BITS(fts, name))

typedef BITS(FTSENT, ) file;
typedef struct BITS(stat, ) status;

void *MODEL(opendir)(const char *path);
struct dirent *MODEL(readdir)(void *listing);
int MODEL(closedir)(void *listing);
int MODEL_OF(BITS(fstatat, ))(int start, const char *path, status *, int flags);

/* What an FTS * points to. It is an allocation, so that one which is never closed is a leak. */
struct traversal {
    BITS(FTS, ) public_part;
    int options;
    int (*compare)(const file **, const file **);
    /* Before the first read this is a file of its own, which links to the roots. After the last it is null. */
    file *current;
    /* What fts_children has listed of the current folder, and whether that has the names alone. */
    file *children;
    int has_only_names;
    /* The working folder at the start. Unless the options forbid it, that then follows the traversal. */
    struct node *start;
    /* As in the real one, the paths of all files are this one, which is that of the current file. */
    char *path;
};

static file *new_file(const struct traversal *traversal, file *parent, const char *name)
{
    const size_t length = strlen(name);
    file *made = (file *)evocov_model_memory(sizeof *made + length, sizeof(long long));

    if (length + (parent != NULL ? parent->fts_pathlen : 0) + 1 >= LONGEST_PATH)
        evocov_limit("walks too long a path");
    memcpy((char *)made + offsetof(file, fts_name), name, length);
    made->fts_namelen = (unsigned short)length;
    made->fts_parent = parent;
    made->fts_level = parent != NULL ? parent->fts_level + 1 : FTS_ROOTPARENTLEVEL;
    made->fts_path = traversal->path;
    made->fts_accpath = made->fts_name;
    made->fts_instr = FTS_NOINSTR;
    made->fts_statp = (status *)evocov_model_memory(sizeof(status), sizeof(long long));
    return made;
}

static int is_dot(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

static int classify(const struct traversal *traversal, file *own, const char *path, int follows)
{
    status *found = own->fts_statp;
    file *above;

    follows |= traversal->options & FTS_LOGICAL;
    if (MODEL_OF(BITS(fstatat, ))(AT_FDCWD, path, found, follows ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
        const int error = errno;

        if (follows && MODEL_OF(BITS(fstatat, ))(AT_FDCWD, path, found, AT_SYMLINK_NOFOLLOW) == 0)
            return errno = 0, FTS_SLNONE;
        own->fts_errno = error;
        memset(found, 0, sizeof *found);
        return FTS_NS;
    }
    if (!S_ISDIR(found->st_mode))
        return S_ISLNK(found->st_mode) ? FTS_SL : S_ISREG(found->st_mode) ? FTS_F : FTS_DEFAULT;
    own->fts_dev = found->st_dev;
    own->fts_ino = found->st_ino;
    own->fts_nlink = found->st_nlink;
    if (is_dot(own->fts_name))
        return FTS_DOT;
    for (above = own->fts_parent; above->fts_level >= FTS_ROOTLEVEL; above = above->fts_parent) {
        if (above->fts_ino == own->fts_ino)
            return own->fts_cycle = above, FTS_DC;
    }
    return FTS_D;
}

static file *look(const struct traversal *traversal, file *own, int follows)
{
    own->fts_info = (unsigned short)classify(traversal, own, traversal->path, follows);
    return own;
}

/* An insertion sort, which keeps the order of equal files. */
static void insert(const struct traversal *traversal, file **list, file *own)
{
    const file *left, *right = own;

    while ((left = *list) != NULL && (traversal->compare == NULL || traversal->compare(&left, &right) <= 0))
        list = &(*list)->fts_link;
    own->fts_link = *list;
    *list = own;
}

static size_t length_before_slash(const struct traversal *traversal, const file *folder)
{
    return folder->fts_pathlen - (size_t)(traversal->path[folder->fts_pathlen - 1] == '/');
}

/* Makes the shared path that of a file whose parent's it starts with. */
static void spell_path(const struct traversal *traversal, file *own)
{
    size_t length = 0;

    if (own->fts_level > FTS_ROOTLEVEL) {
        length = length_before_slash(traversal, own->fts_parent);
        traversal->path[length++] = '/';
    }
    memcpy(traversal->path + length, own->fts_name, own->fts_namelen + 1u);
    own->fts_pathlen = (unsigned short)(length + own->fts_namelen);
}

/* Gives the files of the current folder. If that cannot be read, `error` is set. */
static file *list_folder(const struct traversal *traversal, int wants_only_names, int *error)
{
    const int spares_status = (traversal->options & FTS_NOSTAT) && (traversal->options & FTS_PHYSICAL);
    file *folder = traversal->current, *list = NULL;
    const struct dirent *entry;
    void *listing;

    if (folder->fts_level == DEEPEST)
        evocov_limit("walks too long a path");
    listing = MODEL(opendir)(traversal->path);
    *error = listing == NULL ? errno : 0;
    while (listing != NULL && (entry = MODEL(readdir)(listing)) != NULL) {
        file *own;

        if (is_dot(entry->d_name) && !(traversal->options & FTS_SEEDOT))
            continue;
        own = new_file(traversal, folder, entry->d_name);
        spell_path(traversal, own);
        if (traversal->options & FTS_NOCHDIR)
            own->fts_accpath = traversal->path;
        if (wants_only_names || (spares_status && entry->d_type != DT_DIR))
            own->fts_info = FTS_NSOK;
        else
            look(traversal, own, 0);
        traversal->path[folder->fts_pathlen] = '\0';
        insert(traversal, &list, own);
    }
    if (listing == NULL)
        return NULL;
    MODEL(closedir)(listing);
    /* Code prints the path and then the name of a child, since glibc leaves a slash here if there is any child. */
    if (traversal->options & FTS_NOCHDIR)
        strcpy(traversal->path + length_before_slash(traversal, folder), list != NULL ? "/" : "");
    return list;
}

static file *visit(const struct traversal *traversal, file *own)
{
    const char *slash;

    spell_path(traversal, own);
    /* From now on a root is named by the last part of its path. */
    if (own->fts_level == FTS_ROOTLEVEL) {
        own->fts_accpath = traversal->path;
        if ((slash = strrchr(own->fts_name, '/')) != NULL && strcmp(own->fts_name, "/") != 0) {
            own->fts_namelen = (unsigned short)strlen(slash + 1);
            memmove(own->fts_name, slash + 1, own->fts_namelen + 1u);
        }
    }
    return own;
}

static file *descend(struct traversal *traversal, int is_skipped)
{
    file *folder = traversal->current, *first = traversal->has_only_names ? NULL : traversal->children;
    int error = 0;

    traversal->children = NULL;
    if (!is_skipped && (first != NULL || (first = list_folder(traversal, 0, &error)) != NULL))
        return visit(traversal, first);
    folder->fts_info = error != 0 ? FTS_DNR : FTS_DP;
    folder->fts_errno = error;
    return folder;
}

static file *advance(struct traversal *traversal)
{
    file *own = traversal->current, *next = own->fts_link;
    const int instruction = own->fts_instr;

    own->fts_instr = FTS_NOINSTR;
    if (instruction == FTS_AGAIN)
        return look(traversal, own, 0);
    if (instruction == FTS_FOLLOW && (own->fts_info == FTS_SL || own->fts_info == FTS_SLNONE))
        return look(traversal, own, 1);
    if (own->fts_info == FTS_D)
        return descend(traversal, instruction == FTS_SKIP);
    while (next != NULL && next->fts_level > FTS_ROOTLEVEL && next->fts_instr == FTS_SKIP)
        next = next->fts_link;
    if (next != NULL) {
        visit(traversal, next);
        if (next->fts_level == FTS_ROOTLEVEL || next->fts_instr != FTS_FOLLOW)
            return next;
        next->fts_instr = FTS_NOINSTR;
        return look(traversal, next, 1);
    }
    if (own->fts_parent->fts_level == FTS_ROOTPARENTLEVEL)
        return errno = 0, (file *)NULL;
    traversal->path[own->fts_parent->fts_pathlen] = '\0';
    own->fts_parent->fts_info = FTS_DP;
    return own->fts_parent;
}

/* Within the model, paths start where the traversal has. */
static void go_to_start(const struct traversal *traversal)
{
    if (!(traversal->options & FTS_NOCHDIR))
        *evocov_working_folder() = traversal->start;
}

/* The code finds the current file by its name alone. */
static void go_to_current(const struct traversal *traversal)
{
    const file *own = traversal->current;
    const struct entry *folder;
    char path[LONGEST_PATH];

    if ((traversal->options & FTS_NOCHDIR) || own == NULL || own->fts_level <= FTS_ROOTLEVEL)
        return;
    evocov_note_text(path, own->fts_parent->fts_pathlen + 1u, traversal->path);
    if ((folder = evocov_walk(WORKING_FOLDER, path, FOLLOWS_LINK)) == NULL || folder->node == NULL)
        evocov_limit("moves a folder while it walks through it");
    *evocov_working_folder() = folder->node;
}

/* An input is no traversal, whatever it holds. */
static struct traversal *checked(struct traversal *traversal)
{
    if (traversal->public_part.fts_path == NULL)
        evocov_misuse(traversal, "uses a traversal that is not open");
    return traversal;
}

struct traversal *FUNCTION(_open)(char *const *paths, int options, int (*compare)(const file **, const file **))
{
    struct traversal made, *traversal;
    file *above;

    if (options & ~FTS_OPTIONMASK)
        return errno = EINVAL, (struct traversal *)NULL;
    memset(&made, 0, sizeof made);
    made.options = made.public_part.fts_options = options | (options & FTS_LOGICAL ? FTS_NOCHDIR : 0);
    made.path = made.public_part.fts_path = (char *)evocov_model_memory(LONGEST_PATH, 1);
    made.compare = compare;
    made.start = *evocov_working_folder();
    above = new_file(&made, NULL, "");
    made.current = new_file(&made, above, "");
    made.current->fts_info = FTS_INIT;
    for (; *paths != NULL; paths++) {
        file *root = new_file(&made, above, *paths);

        if (root->fts_namelen == 0)
            return errno = ENOENT, (struct traversal *)NULL;
        root->fts_info = (unsigned short)classify(&made, root, root->fts_name, options & FTS_COMFOLLOW);
        if (root->fts_info == FTS_DOT)
            root->fts_info = FTS_D;
        insert(&made, &made.current->fts_link, root);
    }
    if ((traversal = (struct traversal *)MODEL(realloc)(NULL, sizeof made)) != NULL)
        *traversal = made;
    return traversal;
}

file *FUNCTION(_read)(struct traversal *traversal)
{
    if (checked(traversal)->current == NULL)
        return NULL;
    go_to_start(traversal);
    traversal->current = advance(traversal);
    go_to_current(traversal);
    return traversal->current;
}

file *FUNCTION(_children)(struct traversal *traversal, int instruction)
{
    const file *own = checked(traversal)->current;
    int error;

    errno = instruction != 0 && instruction != FTS_NAMEONLY ? EINVAL : 0;
    if (errno != 0 || own == NULL || own->fts_info != FTS_D)
        return errno == 0 && own != NULL && own->fts_info == FTS_INIT ? own->fts_link : NULL;
    go_to_start(traversal);
    traversal->has_only_names = instruction == FTS_NAMEONLY;
    traversal->children = list_folder(traversal, traversal->has_only_names, &error);
    go_to_current(traversal);
    errno = error;
    return traversal->children;
}

int FUNCTION(_set)(struct traversal *traversal, file *own, int instruction)
{
    (void)traversal;
    if (instruction < 0 || instruction > FTS_SKIP)
        return errno = EINVAL, 1;
    own->fts_instr = (unsigned short)instruction;
    return 0;
}

int FUNCTION(_close)(struct traversal *traversal)
{
    go_to_start(checked(traversal));
    MODEL(free)(traversal);
    return 0;
}
