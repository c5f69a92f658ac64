/* Containers, locks, random series, environment variables and messages. */
#include "compare.h"

#include <err.h>
#include <error.h>
#include <fcntl.h>
#include <locale.h>
#include <obstack.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <unistd.h>

DECLARE(tsearch); DECLARE(tfind); DECLARE(tdelete); DECLARE(twalk); DECLARE(hcreate); DECLARE(hsearch); DECLARE(qsort);
DECLARE(_obstack_begin); DECLARE(_obstack_memory_used); DECLARE(obstack_printf); DECLARE(srand48); DECLARE(lrand48);
DECLARE(mrand48); DECLARE(drand48); DECLARE(pthread_mutex_init); DECLARE(pthread_mutex_lock); DECLARE(pthread_mutex_trylock);
DECLARE(pthread_mutex_unlock); DECLARE(pthread_rwlock_tryrdlock); DECLARE(pthread_rwlock_trywrlock); DECLARE(pthread_rwlock_unlock);
DECLARE(setenv); DECLARE(unsetenv); DECLARE(putenv); DECLARE(getenv); DECLARE(clearenv); DECLARE(warn); DECLARE(warnx);
DECLARE(error); DECLARE(error_at_line); DECLARE(program_invocation_name); DECLARE(setlocale); DECLARE(psignal);

static char walked[64];

static int by_address(const void *left, const void *right) { return (left > right) - (left < right); }
static int by_high_bits(const void *left, const void *right) { return (*(const char *)left >> 1) - (*(const char *)right >> 1); }

static void visit(const void *node, VISIT order, int depth)
{
    if ((void)depth, order == postorder || order == leaf)
        strncat(walked, *(const char *const *)node, 1);
}

static void compare_obstacks(void)
{
    struct obstack real, fake;

    _obstack_begin(&real, 128, 0, (void *(*)(long))(void (*)(void))malloc, free);
    fake__obstack_begin(&fake, 128, 0, (void *(*)(long))(void (*)(void))malloc, free);
    for (int step = 0; step < 20; step++) {
        const char *text = text_of("ab", 40);

        BOTH(obstack_printf(&real, "%s.", text), fake_obstack_printf(&fake, "%s.", text));
        SAME(obstack_object_size(&real), obstack_object_size(&fake));
        SAME_BYTES(obstack_base(&real), obstack_base(&fake), obstack_object_size(&real));
        if (below(3) == 0)
            (void)obstack_finish(&real), (void)obstack_finish(&fake);
    }
}

void compare_containers(void)
{
    static char keys[] = "abcdefghijklmnop";
    void *real = NULL, *fake = NULL;
    char *real_text = text_of("abcdef", 30), *fake_text = strdup(real_text);
    size_t size = below(12);

    qsort(real_text, strlen(real_text), 1, by_high_bits);
    fake_qsort(fake_text, strlen(fake_text), 1, by_high_bits);
    SAME_TEXT(real_text, fake_text);
    CALL(hcreate, size);
    for (int step = 0; step < 40; step++) {
        ENTRY entry = { &keys[below(sizeof keys - 1)], NULL };
        ACTION action = below(2) ? ENTER : FIND;

        BOTH(-!hsearch(entry, action), -!fake_hsearch(entry, action));
        SAME(!tfind(entry.key, &real, by_address), !fake_tfind(entry.key, &fake, by_address));
        if (below(3) == 0)
            SAME(!tdelete(entry.key, &real, by_address), !fake_tdelete(entry.key, &fake, by_address));
        else
            SAME(*(char **)tsearch(entry.key, &real, by_address), *(char **)fake_tsearch(entry.key, &fake, by_address));
    }
    twalk(real, visit);
    real_text = strdup(walked);
    *walked = '\0';
    fake_twalk(fake, visit);
    SAME_TEXT(real_text, walked);
    compare_obstacks();
}

void compare_locks(void)
{
    pthread_rwlock_t real_shared = PTHREAD_RWLOCK_INITIALIZER, fake_shared = PTHREAD_RWLOCK_INITIALIZER;
    pthread_mutex_t real, fake;
    pthread_mutexattr_t attributes;
    int type = (int)below(3), depth = 0, shared_depth = 0;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    BOTH(pthread_mutex_init(&real, &attributes), fake_pthread_mutex_init(&fake, &attributes));
    for (int step = 0; step < 40; step++) {
        unsigned choice = below(7);

        if (choice == 0 && (depth == 0 || type != PTHREAD_MUTEX_NORMAL))
            depth += !BOTH(pthread_mutex_lock(&real), fake_pthread_mutex_lock(&fake));
        if (choice == 1)
            depth += !BOTH(pthread_mutex_trylock(&real), fake_pthread_mutex_trylock(&fake));
        if (choice == 2 && (depth > 0 || type != PTHREAD_MUTEX_NORMAL))
            depth -= !BOTH(pthread_mutex_unlock(&real), fake_pthread_mutex_unlock(&fake));
        if (choice == 3)
            shared_depth += !BOTH(pthread_rwlock_tryrdlock(&real_shared), fake_pthread_rwlock_tryrdlock(&fake_shared));
        if (choice == 4)
            shared_depth += !BOTH(pthread_rwlock_trywrlock(&real_shared), fake_pthread_rwlock_trywrlock(&fake_shared));
        if (choice > 4 && shared_depth > 0)
            shared_depth -= !BOTH(pthread_rwlock_unlock(&real_shared), fake_pthread_rwlock_unlock(&fake_shared));
        SAME(depth + shared_depth, fake_libc.locks_held);
    }
}

static void compare_messages(void)
{
    const char *text = text_of("ab", 5);
    char real[256] = "";
    int number = (int)below(3), file = open("messages", O_RDWR | O_CREAT, 0600);

    SAME(dup2(file, 2), 2);
    program_invocation_name = program_invocation_short_name = fake_program_invocation_name;
    errno = number, warn("%s", text), errno = number, fake_warn("%s", text);
    errno = number, warn(NULL), errno = number, fake_warn(NULL);
    warnx("%d", number), fake_warnx("%d", number);
    error(0, number, "%s", text), fake_error(0, number, "%s", text);
    error_at_line(0, number, "a.c", 7, "%s", text), fake_error_at_line(0, number, "a.c", 7, "%s", text);
    psignal(number * 17, text), fake_psignal(number * 17, text);
    SAME(pread(file, real, sizeof real - 1, 0) > 0, 1);
    SAME_TEXT(real, fake_libc.files[2].written);
}

void compare_process(void)
{
    long seed = below(1 << 30);

    srand48(seed), fake_srand48(seed);
    BOTH(clearenv(), fake_clearenv());
    for (int step = 0; step < 20; step++) {
        const char *name = ONE_OF("A", "AB", "B", "", "A=B"), *value = text_of("x=", 3), *asked = ONE_OF("A", "AB", "B");
        char *setting = (char *)ONE_OF("A=1", "B=", "AB");
        int choice = (int)below(4);

        note("%s %s %s: ", name, value, setting);
        choice < 2 ? CALL(setenv, name, value, choice) : choice == 2 ? CALL(unsetenv, name) : CALL(putenv, setting);
        SAME_TEXT(getenv(asked), fake_getenv(asked));
        SAME(lrand48(), fake_lrand48());
        SAME(mrand48(), fake_mrand48());
        SAME(drand48() * 1e15, fake_drand48() * 1e15);
    }
    SAME_TEXT(setlocale(LC_ALL, "POSIX"), fake_setlocale(LC_ALL, "POSIX"));
    SAME_TEXT(setlocale(LC_ALL, "none"), fake_setlocale(LC_ALL, "none"));
    compare_messages();
}
