/* What POSIX and glibc add to ISO C, and only computes. */
#define _GNU_SOURCE
#include <argp.h>
#include <fts.h>
#include <monetary.h>
#include <pwd.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <wchar.h>
#include <wordexp.h>

const char *price(void)
{
    static char text[16];

    strfmon(text, sizeof text, "%(n", -12.5);
    return text;
}

int finds_digits(void)
{
    struct re_pattern_buffer pattern = { 0 };
    struct re_registers found;
    int place;

    re_set_syntax(RE_SYNTAX_POSIX_EXTENDED);
    if (re_compile_pattern("([0-9]+)", 8, &pattern) != NULL)
        return -1;
    place = re_search(&pattern, "bus 42 go", 9, 0, 9, &found);
    regfree(&pattern);
    if (place < 0)
        return -2;
    place = 100 * place + found.end[1];
    free(found.start);
    free(found.end);
    return place;
}

int counts_files(void)
{
    char *roots[] = { "top", NULL };
    const FTSENT *file;
    int count = 0;
    FILE *made;
    FTS *walk;

    if (mkdir("top", 0777) != 0 || mkdir("top/inner", 0777) != 0 || (made = fopen("top/inner/file", "w")) == NULL)
        return -1;
    fclose(made);
    if ((walk = fts_open(roots, FTS_PHYSICAL, NULL)) == NULL)
        return -1;
    while ((file = fts_read(walk)) != NULL)
        count += 10 * (file->fts_info == FTS_D) + (file->fts_info == FTS_F);
    fts_close(walk);
    return count;
}

int expands(void)
{
    wordexp_t words = { 0 };
    int count = -1;

    if (setenv("PAIR", "one two", 1) == 0 && wordexp("$PAIR '~/and more' ~/x", &words, 0) == 0)
        count = (int)words.we_wordc;
    wordfree(&words);
    return count;
}

int runs_command(void)
{
    wordexp_t words;

    return wordexp("$(true)", &words, 0);
}

static ssize_t count_call(void *calls, const char *text, size_t size)
{
    return (void)text, ++*(int *)calls, (ssize_t)size;
}

int shouts(void)
{
    int calls = 0;
    FILE *stream = fopencookie(&calls, "w", (cookie_io_functions_t){ .write = count_call });

    if (stream == NULL)
        return -1;
    fputs("one", stream), fputs("two", stream), fflush(stream);
    fputs("three", stream), fclose(stream);
    return calls;
}

int writes_wide(void)
{
    wchar_t *text;
    size_t size;
    FILE *stream = open_wmemstream(&text, &size);
    int first;

    if (stream == NULL)
        return -1;
    fwprintf(stream, L"%d", 42);
    fclose(stream);
    first = text[0];
    free(text);
    return first;
}

int finds_user(void)
{
    char line[] = "# users\nann:x:1042:7:Ann:/home/ann:/bin/sh\n";
    FILE *stream = fmemopen(line, strlen(line), "r");
    const struct passwd *user;

    if (stream == NULL)
        return -1;
    user = fgetpwent(stream);
    fclose(stream);
    return user != NULL ? (int)user->pw_uid : -1;
}

const char *argp_program_version = "tool 1.0";

static int parse_option(int key, char *argument, struct argp_state *state)
{
    if (key != 'n')
        return ARGP_ERR_UNKNOWN;
    *(int *)state->input = atoi(argument);
    return 0;
}

static int parse(char *word)
{
    static const struct argp_option options[] = { { "number", 'n', "N", 0, "How many", 0 }, { 0 } };
    static const struct argp parser = { .options = options, .parser = parse_option };
    char *words[] = { "tool", word, NULL };
    int number = 0;

    argp_parse(&parser, 2, words, 0, NULL, &number);
    return number;
}

int parses_own_words(void) { return parse("--num=17"); }
int tells_version(void) { return parse("-V"); }
int helps(void) { return parse("--help"); }
int refuses(void) { return parse("--bad"); }
