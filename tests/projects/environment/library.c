/* Code whose branches depend on what ordinary library functions really do. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fnmatch.h>
#include <getopt.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

int count_flags(int argc, char **argv)
{
    static const struct option options[] = { { "quiet", no_argument, NULL, 'q' }, { NULL, 0, NULL, 0 } };

    switch (getopt_long(argc, argv, "vo:", options, NULL)) {
    case 'v': return 1;
    case 'q': return 2;
    case 'o': return 3;
    default: return 0;
    }
}

char *permuted(void)
{
    char *words[] = { "tool", "in", "-vo", "out", "--qui", "--", "-x", NULL }, *text;
    const struct option options[] = { { "quiet", no_argument, NULL, 'q' }, { NULL, 0, NULL, 0 } };
    char seen[8] = "";
    int letter, count = 0;

    optind = 1;
    while ((letter = getopt_long(7, words, "vo:", options, NULL)) != -1)
        seen[count++] = (char)letter;
    return asprintf(&text, "%s %s %s", seen, words[optind], words[optind + 1]) < 0 ? NULL : text;
}

void describe(char *text)
{
    char path[] = "/usr//lib/", other[] = "/usr/lib/", date[40];
    time_t leap_day = 951827696;
    struct tm parts;
    FILE *stream = fmemopen(text, 80, "w");

    if (stream == NULL)
        return;
    strftime(date, sizeof date, "%a %F %T %Z", localtime_r(&leap_day, &parts));
    parts.tm_mon += 12;
    fprintf(stream, "%s %s %s %.0f", date, dirname(path), basename(other), difftime(mktime(&parts), leap_day));
    fclose(stream);
}

void widen(char *text)
{
    wchar_t word[8];

    wcscat(wcscpy(word, L"ab"), L"+cd");
    sprintf(text, "%d %d %d", (int)wcslen(word), (int)(wcsstr(word, L"cd") - word), wcscmp(word, L"ab"));
}

int classify(const char *text)
{
    struct in_addr address;

    if (inet_pton(AF_INET, text, &address) == 1)
        return 1;
    if (fnmatch("*.conf", text, 0) == 0)
        return 2;
    return strcasestr(text, "key") != NULL ? 3 : 0;
}

void wipe(int size)
{
    char secret[4];
    explicit_bzero(secret, size == 5 ? 5 : 4);
}
