/* Models of environment variables, clocks, random numbers and stubs' errors, over `fake_libc`. */
#include "evocov_models.h"

#include "evocov_mix.h"

#include <sys/time.h>
#include <time.h>

struct evocov_fake_libc fake_libc = { 0 };

const char *evocov_note_text(char *to, size_t size, const char *text)
{
    size_t length = strlen(text);

    length = length < size ? length : size - 1;
    memcpy(to, text, length);
    to[length] = '\0';
    return text + length;
}

void evocov_note_rest(unsigned *digest, const char *text)
{
    if (*text != '\0')
        *digest = evocov_digest_bytes(*digest, text, strlen(text) + 1);
}

/* The search learns from each comparison, but a compiler leaves out one whose result is not used. */
void evocov_suggest(const char *text, const char *wanted)
{
    volatile int order = strcmp(text, wanted);

    (void)order;
}

static void add_to_changes(const char *separator, const char *word)
{
    static size_t used;
    const char *parts[2];
    size_t at;

    parts[0] = separator;
    parts[1] = word;
    for (at = 0; word != NULL && at < COUNT(parts); at++) {
        const char *rest = evocov_note_text(fake_libc.changes + used, sizeof fake_libc.changes - used, parts[at]);

        used += (size_t)(rest - parts[at]);
        evocov_note_rest(&fake_libc.changes_digest, rest);
    }
}

int evocov_note_change(const char *call, const char *first, const char *second)
{
    add_to_changes("", call);
    add_to_changes(" ", first);
    add_to_changes(" ", second);
    add_to_changes("", "\n");
    return 0;
}

/* Most system calls can fail for want of memory, and no caller tries again for that. */
void evocov_stub_fails(void)
{
    if (!fake_libc.is_plain)
        errno = ENOMEM;
}

void evocov_stub_errno(struct evocov_stub *stub)
{
    size_t last = COUNT(fake_libc.stub_errno) - 1;
    int error = fake_libc.stub_errno[stub->evocov_calls - 1 < last ? stub->evocov_calls - 1 : last];

    if (error != 0)
        errno = error;
}

/* One name always has one value. Names beyond those that a test can set are unset. */
static char *inherited_value(const char *name)
{
    static char names[COUNT(fake_libc.variables)][sizeof fake_libc.variables[0].name];
    static unsigned endings[COUNT(names)];
    static size_t known;
    const char *rest = name + strnlen(name, sizeof *names - 1);
    unsigned ending = 0;
    size_t at;

    for (at = 0; rest[at] != '\0'; at++)
        ending = evocov_mix_short(ending, (unsigned char)rest[at]);
    for (at = 0; at < known && (strncmp(names[at], name, sizeof *names - 1) != 0 || endings[at] != ending);)
        at++;
    if (at == COUNT(names))
        return NULL;
    if (at == known) {
        evocov_note_text(names[known++], sizeof *names, name);
        evocov_note_text(fake_libc.variables[at].name, sizeof *names, name);
        endings[at] = ending;
        evocov_note_rest(&fake_libc.variables[at].name_digest, rest);
    }
    return (char *)fake_libc.variables[at].value;
}

int (*evocov_find_setting)(const char *name, char **value);

char *MODEL(getenv)(const char *name)
{
    char *value;
    return evocov_find_setting != NULL && evocov_find_setting(name, &value) ? value : inherited_value(name);
}

ALIAS(secure_getenv, getenv);

unsigned long long evocov_time_slept;

/* Milliseconds since the test began. All clocks share them, and none goes back. */
static unsigned long long elapsed(void)
{
    static unsigned long long readings;
    return readings++ * fake_libc.time_step + evocov_time_slept;
}

time_t MODEL(time)(time_t *result)
{
    time_t now = (time_t)(fake_libc.time + elapsed() / 1000);

    if (result != NULL)
        *result = now;
    return now;
}

clock_t MODEL(clock)(void)
{
    return (clock_t)(elapsed() * (CLOCKS_PER_SEC / 1000));
}

int MODEL(clock_gettime)(int clock, struct timespec *result)
{
    unsigned long long passed = elapsed();

    (void)clock;
    result->tv_sec = (time_t)(fake_libc.time + passed / 1000);
    result->tv_nsec = (long)(passed % 1000) * 1000000;
    return 0;
}

int MODEL(timespec_get)(struct timespec *result, int base)
{
    return base == 1 ? MODEL(clock_gettime)(0, result) + base : 0;
}

int MODEL(gettimeofday)(struct timeval *result, void *zone)
{
    struct timespec now;

    (void)zone;
    MODEL(clock_gettime)(0, &now);
    if (result != NULL) {
        result->tv_sec = now.tv_sec;
        result->tv_usec = now.tv_nsec / 1000;
    }
    return 0;
}

/* The clocks of C++, which give nanoseconds. */
struct time_point { long long count; };

struct time_point MODEL(_ZNSt6chrono3_V212steady_clock3nowEv)(void)
{
    struct timespec now;
    struct time_point point;

    MODEL(clock_gettime)(0, &now);
    point.count = (long long)((unsigned long long)now.tv_sec * 1000000000u + (unsigned long long)now.tv_nsec);
    return point;
}

struct time_point MODEL(_ZNSt6chrono3_V212system_clock3nowEv)(void)
{
    return MODEL(_ZNSt6chrono3_V212steady_clock3nowEv)();
}

int MODEL(rand)(void)
{
    static unsigned calls, state = 1;

    if (calls < COUNT(fake_libc.random))
        return (int)(fake_libc.random[calls++] & 0x7FFFFFFF);
    state = state * 1664525 + 1013904223;
    return (int)(state >> 1);
}

long MODEL(random)(void)
{
    return MODEL(rand)();
}
