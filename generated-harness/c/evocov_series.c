/* Models of the random series whose state is the caller's. The real functions do the work. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <stdint.h>
#include <stdlib.h>

#define SEED_SIZE (3 * sizeof(short))

/* The real function reads and writes these bytes where no hook sees it, so that is done here first. */
static void *touched(void *start, size_t size)
{
    volatile unsigned char *byte;

    for (byte = (volatile unsigned char *)start; size-- > 0; byte++)
        *byte = *byte;
    return start;
}

#define TOUCHED(object) touched(object, sizeof *(object))

/* The word before a state says how far its series has got. */
static struct random_data *with_state(struct random_data *data)
{
    if (((struct random_data *)TOUCHED(data))->state == NULL || data->rand_deg < 0 || data->rand_deg > 63)
        evocov_limit("uses a random series that it has not started");
    touched(data->state - 1, (2 + (size_t)(data->rand_deg > 0 ? data->rand_deg - 1 : 0)) * sizeof(int32_t));
    return data;
}

int MODEL(initstate_r)(unsigned seed, char *state, size_t size, struct random_data *data)
{
    if (((struct random_data *)TOUCHED(data))->state != NULL)
        with_state(data);
    evocov_spend_steps(size);
    return initstate_r(seed, (char *)memset(state, 0, SMALLER(size, 256)), size, data);
}

int MODEL(srandom_r)(unsigned seed, struct random_data *data) { return srandom_r(seed, with_state(data)); }

/* Defines a function that gives the next number through its last parameter. */
#define NEXT(name, type, parameters, arguments) \
    int MODEL(name) parameters \
    { \
        type next = 0; \
        int error = name arguments; \
        *result = next; \
        return error; \
    }
#define NEXT_OF_SEED(name, type) \
    NEXT(name, type, (unsigned short *seed, struct drand48_data *data, type *result), (touched(seed, SEED_SIZE), TOUCHED(data), &next))

NEXT(random_r, int32_t, (struct random_data *data, int32_t *result), (with_state(data), &next))
NEXT_OF_SEED(erand48_r, double)
NEXT_OF_SEED(nrand48_r, long)
NEXT_OF_SEED(jrand48_r, long)

int MODEL(seed48_r)(const unsigned short *seed, struct drand48_data *data)
{
    unsigned short copy[3];
    return seed48_r((unsigned short *)memcpy(copy, seed, sizeof copy), (struct drand48_data *)TOUCHED(data));
}

int MODEL(lcong48_r)(const unsigned short *parameters, struct drand48_data *data)
{
    unsigned short copy[7];
    return lcong48_r((unsigned short *)memcpy(copy, parameters, sizeof copy), (struct drand48_data *)TOUCHED(data));
}
