/* fts and wordexp, in a tree of files. No path or link here leads out of the folder in which the test starts. */
#include "compare.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wordexp.h>

DECLARE(mkdir); DECLARE(chdir); DECLARE(symlink); DECLARE(creat); DECLARE(close); DECLARE(lstat); DECLARE(fts_open); DECLARE(fts_read);
DECLARE(fts_children); DECLARE(fts_set); DECLARE(fts_close); DECLARE(wordexp); DECLARE(wordfree); DECLARE(setenv); DECLARE(clearenv);

static void plant_tree(void)
{
    CALL(mkdir, "box", 0777);
    CALL(chdir, "box");
    for (int step = 0; step < 14; step++) {
        const char *path = ONE_OF("a", "b", "d", "d", "d/a", "d/b", "d/d", "d/d/a", "a/b"), *target = ONE_OF("a", "d", ".", "none");
        unsigned choice = below(5);
        struct stat status;

        note("%s %s: ", path, target);
        if (choice < 3)
            CALL(mkdir, path, 0777);
        else if (choice == 3)
            CALL(symlink, target, path);
        else if (lstat(path, &status) != 0)
            close(creat(path, 0666)), fake_close(fake_creat(path, 0666));
    }
}

static int by_name(const FTSENT **left, const FTSENT **right) { return strcmp((*left)->fts_name, (*right)->fts_name); }

static void compare_file(const FTSENT *real, const FTSENT *fake, int options)
{
    SAME_TEXT(real->fts_name, fake->fts_name);
    SAME(real->fts_info, fake->fts_info);
    SAME(real->fts_level, fake->fts_level);
    SAME(real->fts_namelen, fake->fts_namelen);
    SAME(real->fts_errno, fake->fts_errno);
    if (!(options & FTS_NOSTAT) && real->fts_info != FTS_NSOK)
        SAME(real->fts_statp->st_mode & S_IFMT, fake->fts_statp->st_mode & S_IFMT);
}

static void compare_children(FTS *real_walk, FTS *fake_walk, int options)
{
    FTSENT *real = fts_children(real_walk, 0), *fake = fake_fts_children(fake_walk, 0);

    for (; SAME(!real, !fake), real != NULL; real = real->fts_link, fake = fake->fts_link) {
        compare_file(real, fake, options);
        SAME_TEXT(real->fts_path, fake->fts_path);
        if (below(4) == 0)
            note("skips %s\n", real->fts_name), fts_set(real_walk, real, FTS_SKIP), fake_fts_set(fake_walk, fake, FTS_SKIP);
    }
}

void compare_hierarchies(void)
{
    const int options = (below(3) ? FTS_PHYSICAL : FTS_LOGICAL) | (below(2) ? FTS_NOCHDIR : 0) | (below(4) ? 0 : FTS_COMFOLLOW)
                        | (below(5) ? 0 : FTS_SEEDOT) | (below(5) ? 0 : FTS_NOSTAT);
    char *roots[] = { (char *)ONE_OF(".", "d", "d/", "./d"), below(2) ? (char *)ONE_OF("a", "b", "x") : NULL, NULL };
    FTS *real_walk, *fake_walk;
    FTSENT *real, *fake;

    plant_tree();
    note("options %x from %s: ", options, roots[0]);
    real_walk = fts_open(roots, options, by_name), fake_walk = fake_fts_open(roots, options, by_name);
    while (BOTH(-!(real = fts_read(real_walk)), -!(fake = fake_fts_read(fake_walk))) == 0) {
        const int instruction = ((const int[]){ FTS_SKIP, FTS_AGAIN, FTS_FOLLOW, 0, 0, 0, 0, 0, 0, 0 })[below(10)];
        struct stat real_status, fake_status;

        note("%s %d, then %d: ", real->fts_path, real->fts_info, instruction);
        compare_file(real, fake, options);
        SAME_TEXT(real->fts_path, fake->fts_path);
        SAME(real->fts_pathlen, fake->fts_pathlen);
        SAME_TEXT(real->fts_accpath, fake->fts_accpath);
        if (BOTH(lstat(real->fts_accpath, &real_status), fake_lstat(fake->fts_accpath, &fake_status)) == 0)
            SAME(real_status.st_mode & S_IFMT, fake_status.st_mode & S_IFMT);
        if (instruction != 0)
            BOTH(fts_set(real_walk, real, instruction), fake_fts_set(fake_walk, fake, instruction));
        else if (below(4) == 0)
            compare_children(real_walk, fake_walk, options);
    }
    BOTH(fts_close(real_walk), fake_fts_close(fake_walk));
}

/* The real function is always told to run no command. */
void compare_words(void)
{
    wordexp_t real = { .we_offs = 2 }, fake = { .we_offs = 2 };
    const int offsets = below(2) ? WRDE_DOOFFS : 0;
    int appends = 0;

    plant_tree();
    BOTH(clearenv(), fake_clearenv());
    CALL(setenv, "HOME", "d", 1);
    CALL(setenv, "A", "one two", 1);
    CALL(setenv, "W", "*", 1);
    for (int round = 0; round < 8; round++) {
        const int has_wildcards = below(3) == 0, flags = WRDE_NOCMD | offsets | appends | (below(4) ? 0 : WRDE_UNDEF);
        char text[128] = "";

        for (unsigned piece = below(5); piece > 0; piece--) {
            strcat(text, has_wildcards ? ONE_OF("* ", " d/? ", "[ab] ", " x* ", " ~/a ", "b ")
                                       : ONE_OF("a", " ", " ", "$A", "\"$A\"", "'$A'", "${B:-c}", "${#A}", "${A%o}", "$B ", " $W ", " ~/x", "\\ ", "\"", "|"));
        }
        if (round == 7)
            strcpy(text, ONE_OF("a `b`", "$(a)"));
        note("'%s' %x: ", text, flags);
        /* The real one may have moved the words of an earlier call by the time that it fails. */
        if (BOTH(wordexp(text, &real, flags), fake_wordexp(text, &fake, flags)) != 0) {
            appends = 0;
            continue;
        }
        SAME(real.we_wordc, fake.we_wordc);
        for (size_t at = 0; at <= real.we_offs + real.we_wordc; at++)
            SAME_TEXT(real.we_wordv[at], fake.we_wordv[at]);
        if ((appends = below(2) ? WRDE_APPEND : 0) == 0)
            wordfree(&real), fake_wordfree(&fake);
    }
}
