/* Paths and descriptors. No path or link here leads out of the folder in which the test starts. */
#include "compare.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

DECLARE(open); DECLARE(close); DECLARE(read); DECLARE(write); DECLARE(lseek); DECLARE(pread); DECLARE(pwrite);
DECLARE(writev); DECLARE(readv); DECLARE(dup); DECLARE(pipe2); DECLARE(ftruncate); DECLARE(truncate); DECLARE(fstat);
DECLARE(stat); DECLARE(lstat); DECLARE(access); DECLARE(mkdir); DECLARE(rmdir); DECLARE(unlink); DECLARE(remove);
DECLARE(rename); DECLARE(link); DECLARE(symlink); DECLARE(readlink); DECLARE(chmod); DECLARE(chdir); DECLARE(getcwd);
DECLARE(realpath); DECLARE(scandir); DECLARE(alphasort); DECLARE(mmap); DECLARE(munmap); DECLARE(glob); DECLARE(nftw);

#define STEPS 120

/* A closed one is -1 on both sides. */
static struct pair { int real, fake; } descriptors[4] = { { -1, -1 }, { -1, -1 }, { -1, -1 }, { -1, -1 } };
static size_t real_start, fake_start;

#define ON(pair, name, ...) BOTH(name((pair)->real, ##__VA_ARGS__), fake_##name((pair)->fake, ##__VA_ARGS__))

static const char *any_path(void)
{
    const char *path = ONE_OF("a", "a", "b", "b", "d", "d", "d/a", "d/b", "a/b", "./b", "d/../a", "d//a");
    return note("%s: ", path), path;
}

static void compare_status(const struct stat *real, const struct stat *fake)
{
    SAME(real->st_mode & S_IFMT, fake->st_mode & S_IFMT);
    if (S_ISDIR(real->st_mode) || S_ISFIFO(real->st_mode))
        return;
    SAME(real->st_mode, fake->st_mode);
    SAME(real->st_size, fake->st_size);
    SAME(real->st_nlink, fake->st_nlink);
}

static void compare_listing(const char *path)
{
    struct dirent **real, **fake;

    for (long long at = BOTH(scandir(path, &real, NULL, alphasort), fake_scandir(path, &fake, NULL, fake_alphasort)); at-- > 0;)
        SAME_TEXT(real[at]->d_name, fake[at]->d_name);
}

static void compare_pattern(void)
{
    const char *pattern = ONE_OF("*", "?/*", "d/[ab]", "[ad]/b", "./?", "d/a", "x*");
    int flags = (below(2) ? GLOB_MARK : 0) | (below(2) ? GLOB_NOCHECK : 0);
    glob_t real, fake;

    note("%s %d: ", pattern, flags);
    if (BOTH(glob(pattern, flags, NULL, &real), fake_glob(pattern, flags, NULL, &fake)) != 0)
        return;
    SAME(real.gl_pathc, fake.gl_pathc);
    for (size_t at = 0; at <= real.gl_pathc; at++)
        SAME_TEXT(real.gl_pathv[at], fake.gl_pathv[at]);
}

/* The order of a folder's names is the file system's, so the visits are summed. */
static unsigned visits;

static int visit(const char *path, const struct stat *status, int type, struct FTW *place)
{
    unsigned hash = (unsigned)((type * 16 + place->level) * 64 + place->base) + (status->st_mode & S_IFMT);

    while (*path != '\0')
        hash = hash * 31 + (unsigned)*path++;
    visits += hash * hash;
    return 0;
}

static void compare_walk(const char *path)
{
    int flags = FTW_PHYS | (below(2) ? FTW_DEPTH : 0);
    unsigned real_visits = 0;

    BOTH((visits = 0, nftw(path, visit, 4, flags)), (real_visits = visits, visits = 0, fake_nftw(path, visit, 4, flags)));
    SAME(real_visits, visits);
}

static void use_path(void)
{
    const char *path = any_path(), *other = any_path(), *target = ONE_OF("a", "b", "d", "d/a");
    char real_text[PATH_MAX] = "", fake_text[PATH_MAX] = "";
    struct stat real, fake;
    int size = (int)below(12) - 1;

    switch (below(17)) {
    case 0: case 1: CALL(mkdir, path, 0777); break;
    case 2: CALL(rmdir, path); break;
    case 3: CALL(unlink, path); break;
    case 4: CALL(remove, path); break;
    case 5: CALL(rename, path, other); break;
    case 6: below(2) ? CALL(link, path, other) : CALL(symlink, target, path); break;
    case 7: size < 0 ? CALL(chmod, path, 0750) : CALL(truncate, path, size); break;
    case 8: CALL(access, path, R_OK); break;
    case 9: compare_listing(path); break;
    case 10:
        BOTH(readlink(path, real_text, 2), fake_readlink(path, fake_text, 2));
        SAME_TEXT(real_text, fake_text);
        break;
    case 11:
        if (BOTH(-!realpath(path, real_text), -!fake_realpath(path, fake_text)) == 0)
            SAME_TEXT(real_text + real_start, fake_text + fake_start);
        break;
    case 12: compare_pattern(); break;
    case 13: compare_walk(size % 2 ? path : "."); break;
    case 14: size % 2 ? CALL(rmdir, "d/.") : CALL(rename, ".", "b"); break;
    default:
        if ((size % 2 ? BOTH(stat(path, &real), fake_stat(path, &fake)) : BOTH(lstat(path, &real), fake_lstat(path, &fake))) == 0)
            compare_status(&real, &fake);
    }
}

static void close_pair(struct pair *pair)
{
    ON(pair, close);
    *pair = (struct pair){ -1, -1 };
}

static void open_pair(struct pair *pair)
{
    static const int extras[] = { 0, 0, O_CREAT, O_CREAT, O_CREAT | O_TRUNC, O_CREAT | O_EXCL, O_CREAT | O_APPEND, O_NOFOLLOW, O_DIRECTORY };
    const char *path = any_path();
    int flags = extras[below(COUNT(extras))] | (below(2) ? O_RDWR : below(2) ? O_WRONLY : O_RDONLY);

    close_pair(pair);
    note("flags %o: ", flags);
    BOTH(-((pair->real = open(path, flags, 0666)) < 0), -((pair->fake = fake_open(path, flags, 0666)) < 0));
}

static void change_mapping(const struct pair *pair, size_t size)
{
    char *real, *fake;

    if (BOTH(-((real = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, pair->real, 0)) == MAP_FAILED),
             -((fake = fake_mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, pair->fake, 0)) == MAP_FAILED)) < 0)
        return;
    SAME_BYTES(real, fake, size);
    real[size - 1] = fake[size - 1] = '!';
    BOTH(munmap(real, size), fake_munmap(fake, size));
}

static void use_descriptor(struct pair *pair)
{
    char real[16] = "", fake[16] = "", *text = text_of("xyz\n", 8);
    struct iovec parts[] = { { text, strlen(text) }, { "-", 1 } }, real_parts[] = { { real, 2 }, { real + 4, 3 } }, fake_parts[] = { { fake, 2 }, { fake + 4, 3 } };
    struct pair *other = &descriptors[below(COUNT(descriptors))];
    int offset = (int)below(14) - 2, origin = (int)below(3), size = 1 + (int)below(8);
    struct stat real_status, fake_status;

    note("#%d '%s' %d %d: ", (int)(pair - descriptors), text, offset, size);
    if (BOTH(fstat(pair->real, &real_status), fake_fstat(pair->fake, &fake_status)) == 0)
        compare_status(&real_status, &fake_status);
    switch (below(11)) {
    case 0: case 1: BOTH(read(pair->real, real, size), fake_read(pair->fake, fake, size)); break;
    case 2: case 3: ON(pair, write, text, strlen(text)); break;
    case 4: BOTH(pread(pair->real, real, size, offset), fake_pread(pair->fake, fake, size, offset)); break;
    case 5: ON(pair, pwrite, text, strlen(text), offset); break;
    case 6: size % 2 ? ON(pair, writev, parts, 2) : BOTH(readv(pair->real, real_parts, 2), fake_readv(pair->fake, fake_parts, 2)); break;
    case 7: ON(pair, ftruncate, size); break;
    case 8:
        if (other->real < 0)
            BOTH(-((other->real = dup(pair->real)) < 0), -((other->fake = fake_dup(pair->fake)) < 0));
        break;
    case 9:
        if (pair->real >= 0 && S_ISREG(real_status.st_mode) && real_status.st_size > 0)
            change_mapping(pair, (size_t)real_status.st_size);
        break;
    default:
        /* What moving in a folder gives depends on the file system. */
        if (pair->real < 0 || !S_ISDIR(real_status.st_mode))
            ON(pair, lseek, offset, origin);
    }
    SAME_BYTES(real, fake, sizeof real);
}

static void open_pipe(void)
{
    int real[2], fake[2];

    for (size_t at = 0; at < COUNT(descriptors); at++)
        close_pair(&descriptors[at]);
    BOTH(pipe2(real, O_NONBLOCK), fake_pipe2(fake, O_NONBLOCK));
    descriptors[0] = (struct pair){ real[0], fake[0] };
    descriptors[1] = (struct pair){ real[1], fake[1] };
}

void compare_files(void)
{
    CALL(mkdir, "box", 0777);
    CALL(chdir, "box");
    real_start = strlen(getcwd(NULL, 0));
    fake_start = strlen(fake_getcwd(NULL, 0));
    for (int step = 0; step < STEPS; step++) {
        struct pair *pair = &descriptors[below(COUNT(descriptors))];
        unsigned choice = below(8);

        if (choice < 3)
            use_path();
        else if (choice == 3 || (pair->real < 0 && choice < 7))
            open_pair(pair);
        else
            use_descriptor(pair);
    }
    open_pipe();
    for (int step = 0; step < STEPS / 4; step++)
        use_descriptor(&descriptors[below(2)]);
}
