/* Branches on state that a test cannot simply assign. */
#include <errno.h>
#include <stdatomic.h>

struct limits { int low, high; };
struct guarded { int count; atomic_flag lock; };

extern int table[];
extern const int threshold;
extern const struct limits limits[];
atomic_flag busy;

int hal_read(void);

int look_up(void)
{
    if (table[3] == 7)
        return 1;
    if (threshold > 40)
        return 2;
    return limits[1].high == 9 ? 3 : 0;
}

int try_global(void)
{
    return atomic_flag_test_and_set(&busy) ? 0 : 1;
}

int try_flag(atomic_flag *flag)
{
    return atomic_flag_test_and_set(flag) ? 0 : 1;
}

int try_member(struct guarded *guarded)
{
    return atomic_flag_test_and_set(&guarded->lock) ? 0 : 1;
}

int was_interrupted(void)
{
    errno = 0;
    return hal_read() < 0 && errno == EINTR ? 1 : 0;
}
