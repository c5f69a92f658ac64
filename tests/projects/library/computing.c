/* What only computes, or keeps state within the process. */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <libintl.h>
#include <pthread.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/quota.h>
#include <time.h>
#include <wchar.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int base;

static void prepare(void) { base = 100; }

int tariff(void)
{
    int value;

    pthread_once(&once, prepare);
    pthread_mutex_lock(&mutex);
    value = base + 23;
    pthread_mutex_unlock(&mutex);
    return value;
}

int year_in_text(void)
{
    const char *text = "since 2020-05-06";
    struct tm date = { 0 };
    regmatch_t match;
    regex_t digits;

    if (regcomp(&digits, "[0-9]+", REG_EXTENDED) != 0)
        return -1;
    regexec(&digits, text, 1, &match, 0);
    regfree(&digits);
    strptime(text + match.rm_so, "%F", &date);
    return 1900 + date.tm_year;
}

char *formats(void)
{
    static char text[64];
    char *word = NULL;
    int count = 0;

    sscanf("one two", "%*s %ms", &word);
    errno = ENOENT;
    snprintf(text, sizeof text, gettext("%2$s %1$ls%3$n: %m"), L"wide", word, &count);
    text[0] = (char)('0' + count);
    free(word);
    return text;
}

int prints_address(void) { return printf("%p\n", (void *)&base); }
int orders(void) { const char *volatile name = "alpha"; return strcmp(name, "main"); }
void gives_up(void) { errx(3, "no %s", "input"); }
int is_unknown(void) { return quotactl(0, "", 0, NULL); }

int is_blocked(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    return sigismember(&set, number) == 1 ? 7 : 0;
}

size_t overflows(void)
{
    wchar_t wide[2];

    return mbstowcs(wide, "long", 5);
}
