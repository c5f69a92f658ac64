/* How stubs call the functions that the code has given them, as `fake_libc.callbacks` says. Only the
 * file of stubs includes it, so in the search its reads of those inputs are traced. */
#ifndef EVOCOV_CALLBACKS_H
#define EVOCOV_CALLBACKS_H

#include "evocov_fake_libc.h"

#define EVOCOV_MOST_GIVEN (sizeof fake_libc.callbacks / sizeof *fake_libc.callbacks)

/* A stub knows a function's type only as far as calling conventions do. */
#ifdef __clang__
#define EVOCOV_CALLS_ANY_TYPE __attribute__((no_sanitize("function")))
#else
#define EVOCOV_CALLS_ANY_TYPE
#endif

struct evocov_given {
    void (*call)(const struct evocov_given *, const struct evocov_callback *);
    /* The function, and the other arguments of the stub that are passed on to it. */
    void *function, *pointers[4];
    /* How many calls of stubs are still to end before it is called, or 0. */
    unsigned wait;
};

static struct evocov_given evocov_all_given[EVOCOV_MOST_GIVEN];
static unsigned evocov_given_count;

static __inline__ void evocov_give(const struct evocov_given *given)
{
    /* SIG_IGN is 1, and no function. */
    if ((__UINTPTR_TYPE__)given->function > 1 && evocov_given_count < EVOCOV_MOST_GIVEN) {
        struct evocov_given *kept = &evocov_all_given[evocov_given_count];
        unsigned at;

        kept->call = given->call;
        kept->function = given->function;
        for (at = 0; at < sizeof kept->pointers / sizeof *kept->pointers; at++)
            kept->pointers[at] = given->pointers[at];
        kept->wait = fake_libc.callbacks[evocov_given_count++].when;
    }
}

/* Each stub does this last. A function is called once, so one that calls a stub cannot go round. */
static __inline__ void evocov_call_back(void)
{
    unsigned at;

    for (at = 0; at < evocov_given_count; at++) {
        struct evocov_given *given = &evocov_all_given[at];

        if (given->wait > 0 && --given->wait == 0)
            given->call(given, &fake_libc.callbacks[at]);
    }
}

static __inline__ const char *evocov_contents_of(const struct evocov_callback *script)
{
    return script->contents != 0 ? script->contents : "";
}

static __inline__ evocov_size evocov_length_of(const struct evocov_callback *script)
{
    const char *contents = evocov_contents_of(script);
    evocov_size length = 0;

    while (contents[length] != '\0')
        length++;
    return length;
}

#endif
