/* Models of what the C++ library calls in order to wait. There is one thread, so only time passes. */
#include "evocov_models.h"

#include <time.h>

int MODEL(clock_gettime)(int, struct timespec *);

static unsigned long long milliseconds(const struct timespec *time)
{
    return (unsigned long long)time->tv_sec * 1000 + (unsigned long long)(time->tv_nsec + 999999) / 1000000;
}

int MODEL(nanosleep)(const struct timespec *duration, struct timespec *rest)
{
    (void)rest;
    evocov_time_slept += milliseconds(duration);
    return 0;
}

int MODEL(sched_yield)(void)
{
    return 0;
}

int MODEL(pthread_cond_timedwait)(void *condition, void *mutex, const struct timespec *end)
{
    struct timespec now;

    (void)condition, (void)mutex;
    MODEL(clock_gettime)(0, &now);
    if (end->tv_sec >= 0 && milliseconds(end) > milliseconds(&now))
        evocov_time_slept += milliseconds(end) - milliseconds(&now);
    return ETIMEDOUT;
}

int MODEL(pthread_cond_clockwait)(void *condition, void *mutex, int clock, const struct timespec *end)
{
    return (void)clock, MODEL(pthread_cond_timedwait)(condition, mutex, end);
}

void MODEL(_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)(void *condition, void *lock)
{
    (void)condition, (void)lock;
    evocov_limit("waits for another thread");
}

/* The real one would connect the standard streams to this process's own. */
_Bool MODEL(_ZNSt8ios_base15sync_with_stdioEb)(_Bool is_wanted)
{
    return (void)is_wanted, 1;
}
