/* Models of what a program's only thread can do: run a routine once, keep values under keys, and
 * take locks that nobody else wants. Locks are kept apart from the objects, whose bytes are private. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <pthread.h>

#define MOST_LOCKS 32
#define MOST_KEYS 32
/* As threads.h has them. */
enum { THREAD_SUCCESS, THREAD_BUSY, THREAD_ERROR, THREAD_TIMED_OUT = 4, RECURSIVE_BIT = 1 };

/* A lock has an entry while it is held, or if it was made to be of another type than the usual. */
struct lock {
    const volatile void *object;
    int type, depth, is_shared;
};

static struct lock locks[MOST_LOCKS];
static size_t lock_count;
/* An output that a run reads would be taken for an input, so this is the count itself. */
static int held;
static void *values[MOST_KEYS];
static unsigned key_count, calls;

static int fails(void)
{
    return ++calls == fake_libc.failing_lock;
}

static struct lock *lock_of(const volatile void *object)
{
    struct lock *lock, *unused = NULL;

    evocov_stub_reads((const void *)object, sizeof(int), 0);
    for (lock = locks; lock < locks + lock_count; lock++) {
        if (lock->object == object)
            return lock;
        if (lock->depth == 0 && lock->type == PTHREAD_MUTEX_NORMAL)
            unused = lock;
    }
    if (unused == NULL && lock_count == MOST_LOCKS)
        evocov_limit("uses too many locks at once");
    lock = unused != NULL ? unused : &locks[lock_count++];
    lock->object = object;
    return lock;
}

static int make(const volatile void *object, int type)
{
    struct lock *lock = lock_of(object);

    if (fails())
        return ENOMEM;
    lock->type = type;
    lock->depth = 0;
    return 0;
}

static int hold(struct lock *lock, int is_shared)
{
    lock->is_shared = is_shared;
    lock->depth++;
    fake_libc.locks_held = ++held;
    return 0;
}

/* A call that would wait for ever has no error for being busy. */
enum { WAITS };

static int take(const volatile void *object, int is_shared, int busy)
{
    struct lock *lock = lock_of(object);

    if (fails())
        return busy != WAITS ? busy : EINVAL;
    if (lock->depth == 0 || lock->type == PTHREAD_MUTEX_RECURSIVE || (is_shared && lock->is_shared))
        return hold(lock, is_shared);
    if (busy != EBUSY && lock->type == PTHREAD_MUTEX_ERRORCHECK)
        return EDEADLK;
    if (busy == WAITS)
        evocov_limit("waits for a lock that it holds");
    return busy;
}

/* A function that is tested alone may release what its callers have taken. */
static int release(const volatile void *object)
{
    struct lock *lock = lock_of(object);

    if (lock->depth == 0 && lock->type != PTHREAD_MUTEX_NORMAL)
        return EPERM;
    lock->depth -= lock->depth > 0;
    fake_libc.locks_held = --held;
    return fails() ? EINVAL : 0;
}

static int destroy(const volatile void *object)
{
    struct lock *lock = lock_of(object);

    if (lock->depth > 0 || fails())
        return EBUSY;
    lock->type = PTHREAD_MUTEX_NORMAL;
    return 0;
}

/* Mutexes. */

static int take_mutex(pthread_mutex_t *mutex, int busy)
{
#ifdef __GLIBC__
    struct lock *lock = lock_of(mutex);

    /* An initialiser may have given it a type. That matters only now, so it is no input before. */
    if (lock->depth > 0 && lock->type == PTHREAD_MUTEX_NORMAL && (unsigned)mutex->__data.__kind <= PTHREAD_MUTEX_ERRORCHECK)
        lock->type = mutex->__data.__kind;
#endif
    return take(mutex, 0, busy);
}

int MODEL(pthread_mutex_init)(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    int type = PTHREAD_MUTEX_NORMAL;

    if (attributes != NULL) {
        pthread_mutexattr_t copy = *attributes;
        pthread_mutexattr_gettype(&copy, &type);
    }
    return make(mutex, type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK ? type : PTHREAD_MUTEX_NORMAL);
}

int MODEL(pthread_mutex_lock)(pthread_mutex_t *mutex) { return take_mutex(mutex, WAITS); }
int MODEL(pthread_mutex_trylock)(pthread_mutex_t *mutex) { return take_mutex(mutex, EBUSY); }
int MODEL(pthread_mutex_timedlock)(pthread_mutex_t *mutex, const void *end) { return (void)end, take_mutex(mutex, ETIMEDOUT); }
int MODEL(pthread_mutex_clocklock)(pthread_mutex_t *mutex, int clock, const void *end) { return (void)clock, MODEL(pthread_mutex_timedlock)(mutex, end); }
int MODEL(pthread_mutex_unlock)(void *mutex) { return release(mutex); }
int MODEL(pthread_mutex_destroy)(void *mutex) { return destroy(mutex); }

/* Other locks. */

static int take_shared(void *object, int is_shared, int busy)
{
    const struct lock *lock = lock_of(object);
    return lock->depth > 0 && !lock->is_shared && busy != EBUSY ? EDEADLK : take(object, is_shared, busy);
}

int MODEL(pthread_rwlock_init)(void *lock, const void *attributes) { return (void)attributes, make(lock, PTHREAD_MUTEX_NORMAL); }
int MODEL(pthread_rwlock_rdlock)(void *lock) { return take_shared(lock, 1, WAITS); }
int MODEL(pthread_rwlock_wrlock)(void *lock) { return take_shared(lock, 0, WAITS); }
int MODEL(pthread_rwlock_tryrdlock)(void *lock) { return take_shared(lock, 1, EBUSY); }
int MODEL(pthread_rwlock_trywrlock)(void *lock) { return take_shared(lock, 0, EBUSY); }
int MODEL(pthread_rwlock_timedrdlock)(void *lock, const void *end) { return (void)end, take_shared(lock, 1, ETIMEDOUT); }
int MODEL(pthread_rwlock_timedwrlock)(void *lock, const void *end) { return (void)end, take_shared(lock, 0, ETIMEDOUT); }
int MODEL(pthread_spin_init)(void *lock, int is_shared) { return (void)is_shared, make(lock, PTHREAD_MUTEX_NORMAL); }
int MODEL(pthread_spin_lock)(void *lock) { return take(lock, 0, WAITS); }
int MODEL(pthread_spin_trylock)(void *lock) { return take(lock, 0, EBUSY); }

ALIAS(pthread_rwlock_unlock, pthread_mutex_unlock);
ALIAS(pthread_rwlock_destroy, pthread_mutex_destroy);
ALIAS(pthread_spin_unlock, pthread_mutex_unlock);
ALIAS(pthread_spin_destroy, pthread_mutex_destroy);

/* Routines that run once, and keys. */

/* As in the real library, a routine that leaves by an exception has not run. */
int MODEL(pthread_once)(int *state, void (*routine)(void))
{
    enum { DONE = 2 };

    if (*state == 0) {
        routine();
        *state = DONE;
    }
    return 0;
}

/* The thread never ends, so no destructor runs. */
int MODEL(pthread_key_create)(unsigned *key, void (*destructor)(void *))
{
    (void)destructor;
    if (fails())
        return EAGAIN;
    if (key_count == MOST_KEYS)
        evocov_limit("makes too many keys");
    *key = key_count++;
    return 0;
}

int MODEL(pthread_setspecific)(unsigned key, const void *value)
{
    if (key >= MOST_KEYS || fails())
        return key >= MOST_KEYS ? EINVAL : ENOMEM;
    values[key] = (void *)value;
    return 0;
}

void *MODEL(pthread_getspecific)(unsigned key) { return key < MOST_KEYS ? values[key] : NULL; }
int MODEL(pthread_key_delete)(unsigned key) { return key < MOST_KEYS ? (values[key] = NULL, 0) : EINVAL; }
unsigned long MODEL(pthread_self)(void) { return 1; }
int MODEL(pthread_equal)(unsigned long first, unsigned long second) { return first == second; }

ALIAS(__pthread_key_create, pthread_key_create);

/* The same in the words of ISO C. */

static int status_of(int error)
{
    return error == 0 ? THREAD_SUCCESS : error == EBUSY ? THREAD_BUSY : error == ETIMEDOUT ? THREAD_TIMED_OUT : THREAD_ERROR;
}

int MODEL(mtx_init)(void *mutex, int type) { return status_of(make(mutex, type & RECURSIVE_BIT ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_NORMAL)); }
int MODEL(mtx_lock)(void *mutex) { return status_of(take(mutex, 0, WAITS)); }
int MODEL(mtx_trylock)(void *mutex) { return status_of(take(mutex, 0, EBUSY)); }
int MODEL(mtx_timedlock)(void *mutex, const void *end) { return (void)end, status_of(take(mutex, 0, ETIMEDOUT)); }
int MODEL(mtx_unlock)(void *mutex) { return status_of(release(mutex)); }
int MODEL(tss_create)(unsigned *key, void (*destructor)(void *)) { return status_of(MODEL(pthread_key_create)(key, destructor)); }
int MODEL(tss_set)(unsigned key, void *value) { return status_of(MODEL(pthread_setspecific)(key, value)); }

ALIAS(mtx_destroy, pthread_mutex_destroy);
ALIAS(call_once, pthread_once);
ALIAS(tss_get, pthread_getspecific);
ALIAS(tss_delete, pthread_key_delete);
ALIAS(thrd_current, pthread_self);
ALIAS(thrd_equal, pthread_equal);
