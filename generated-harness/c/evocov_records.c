/* Models of what reads and writes the lines of such files as /etc/passwd and /etc/fstab, on any stream.
 * The real functions do the work, on copies and on a stream in memory. */
#define _GNU_SOURCE 1
#include "evocov_files.h"

#include <grp.h>
#include <gshadow.h>
#include <mntent.h>
#include <pwd.h>
#include <shadow.h>

#define LONGEST_LINE 1024
#define MOST_TEXTS 64

void *MODEL(fopen)(const char *path, const char *mode);
int MODEL(fclose)(void *stream);
int MODEL(ferror)(void *stream);

/* Writing. */

static void check_text(const char *text)
{
    if (text != NULL)
        evocov_spend_steps(strlen(text) / 8);
}

static void check_texts(char *const *texts)
{
    while (texts != NULL && *texts != NULL)
        check_text(*texts++);
}

static FILE *open_line(char *line, size_t size, const char *mode)
{
    FILE *memory;

    evocov_spend_steps(128);
    if ((memory = fmemopen(line, size, mode)) == NULL)
        evocov_limit("allocates too much memory");
    return memory;
}

/* Given the real function's result. */
static int put_line(FILE *memory, const char *line, int result, int failure, void *stream)
{
    const int error = errno;
    const long length = fflush(memory) == 0 ? ftell(memory) : LONGEST_LINE;

    fclose(memory);
    if (length >= LONGEST_LINE - 1)
        evocov_limit("prints too much at once");
    errno = error;
    return result == 0 && MODEL(fwrite)(line, (size_t)length, 1, stream) == 1 ? 0 : failure;
}

/* The checks read all that the real function will, so that a bad pointer is found here. */
#define WRITING(name, type, checks) \
    int MODEL(name)(const type *given, void *stream) \
    { \
        const type own = *given; \
        char line[LONGEST_LINE]; \
        FILE *memory = (checks, open_line(line, sizeof line, "w")); \
        return put_line(memory, line, name(&own, memory), -1, stream); \
    }

WRITING(putpwent, struct passwd, (check_text(own.pw_name), check_text(own.pw_passwd), check_text(own.pw_gecos), check_text(own.pw_dir), check_text(own.pw_shell)))
WRITING(putgrent, struct group, (check_text(own.gr_name), check_text(own.gr_passwd), check_texts(own.gr_mem)))
WRITING(putspent, struct spwd, (check_text(own.sp_namp), check_text(own.sp_pwdp)))
WRITING(putsgent, struct sgrp, (check_text(own.sg_namp), check_text(own.sg_passwd), check_texts(own.sg_adm), check_texts(own.sg_mem)))

int MODEL(addmntent)(void *stream, const struct mntent *given)
{
    const struct mntent own = *given;
    char line[LONGEST_LINE] = "";
    FILE *memory;

    evocov_spend_steps((strlen(own.mnt_fsname) + strlen(own.mnt_dir) + strlen(own.mnt_type) + strlen(own.mnt_opts)) / 8);
    if (MODEL(fseek)(stream, 0, SEEK_END) != 0)
        return 1;
    memory = open_line(line, sizeof line, "w");
    return put_line(memory, line, addmntent(memory, &own), 1, stream);
}

/* Reading. The real function writes where no hook sees it, so its room is cleared here first. */

/* What the real function has made of a line, with room for a list of members after the text. */
struct parsed {
    char text[LONGEST_LINE];
    char *lists[MOST_TEXTS];
};

/* Gives a stream with the next line alone, or null at the end. */
static FILE *next_line(char *line, void *stream, const char *sample)
{
    const char *unread;

    if (evocov_unread(evocov_descriptor_of(stream), &unread) > 0) {
        /* The search learns from the comparison, which a compiler leaves out if its result is not used. */
        volatile int order = strncmp(unread, sample, SMALLER(strlen(sample), evocov_unread(evocov_descriptor_of(stream), &unread)));

        (void)order;
    }
    if (MODEL(fgets)(line, LONGEST_LINE, stream) == NULL)
        return NULL;
    if (strlen(line) == LONGEST_LINE - 1)
        evocov_limit("reads too long a line");
    return open_line(line, strlen(line) + (*line == '\0'), "r");
}

/* The real function passes over lines that are empty, comments or malformed. A line that has no room is left for the next call. */
#define READING(name, type, sample) \
    int MODEL(name##_r)(void *stream, type *entry, char *room, size_t size, type **result) \
    { \
        char line[LONGEST_LINE]; \
        type own, *found = NULL; \
        FILE *memory; \
        *result = NULL; \
        size = SMALLER(size, sizeof(struct parsed)); \
        while (found == NULL && (memset(room, 0, size), memory = next_line(line, stream, sample)) != NULL) { \
            int error = name##_r(memory, &own, room, size, &found); \
            fclose(memory); \
            if (error == ERANGE && size == sizeof(struct parsed)) \
                evocov_limit("reads too long a line"); \
            if (error == ERANGE) \
                return MODEL(fseek)(stream, -(long)strlen(line), SEEK_CUR), errno = ERANGE; \
        } \
        return found != NULL ? (*entry = own, *result = entry, 0) : (errno = MODEL(ferror)(stream) ? errno : ENOENT); \
    } \
    type *MODEL(name)(void *stream) \
    { \
        static struct parsed room; \
        static type entry; \
        type *found; \
        return MODEL(name##_r)(stream, &entry, (char *)&room, sizeof room, &found), found; \
    }

READING(fgetpwent, struct passwd, "a:x:1:2:b:/c:/d\n")
READING(fgetgrent, struct group, "a:x:1:b,c\n")
READING(fgetspent, struct spwd, "a:x:1:2:3:4:5:6:\n")
READING(fgetsgent, struct sgrp, "a:x:b:c\n")

struct spwd *MODEL(sgetspent)(const char *text)
{
    static struct parsed room;
    static struct spwd entry;
    struct spwd own, *found = NULL;
    char line[LONGEST_LINE];

    if (*evocov_note_text(line, sizeof line, text) != '\0')
        evocov_limit("reads too long a line");
    sgetspent_r(line, &own, (char *)memset(&room, 0, sizeof room), sizeof room, &found);
    return found != NULL ? (entry = own, &entry) : NULL;
}

void *MODEL(setmntent)(const char *path, const char *mode) { return MODEL(fopen)(path, mode); }
int MODEL(endmntent)(void *stream) { return stream != NULL ? (MODEL(fclose)(stream), 1) : 1; }

struct mntent *MODEL(getmntent_r)(void *stream, struct mntent *entry, char *room, int size)
{
    char line[LONGEST_LINE], **texts[4];
    struct mntent own, *found = NULL;
    FILE *memory;
    size_t at;

    if (size <= 0)
        return NULL;
    while (found == NULL && (memset(room, 0, SMALLER((size_t)size, sizeof line)), memory = next_line(line, stream, "a /b c rw 0 1\n")) != NULL) {
        found = getmntent_r(memory, &own, room, (int)SMALLER((size_t)size, sizeof line));
        fclose(memory);
    }
    if (found == NULL)
        return NULL;
    /* A missing field is an empty string of the library's, which is out of the code's reach. */
    texts[0] = &own.mnt_fsname, texts[1] = &own.mnt_dir, texts[2] = &own.mnt_type, texts[3] = &own.mnt_opts;
    for (at = 0; at < COUNT(texts); at++)
        *texts[at] = (size_t)*texts[at] - (size_t)room < (size_t)size ? *texts[at] : (char *)"";
    *entry = own;
    return entry;
}

struct mntent *MODEL(getmntent)(void *stream)
{
    static char room[LONGEST_LINE];
    static struct mntent entry;

    return MODEL(getmntent_r)(stream, &entry, room, sizeof room);
}

char *MODEL(hasmntopt)(const struct mntent *entry, const char *option)
{
    const size_t length = strlen(option);
    char *at = entry->mnt_opts;

    while (strncmp(at, option, length) != 0 || (at[length] != '\0' && at[length] != ',' && at[length] != '=')) {
        if ((at = strchr(at, ',')) == NULL)
            return NULL;
        at++;
    }
    return at;
}
