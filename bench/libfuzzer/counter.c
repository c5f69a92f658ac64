#include <counter.c>

#include "runtime/harness.h"

struct input {
    uint32_t interval_us, target_us;
    uint16_t count;
    uint8_t function;
    uint8_t samples[511];
};
INPUT_IS(struct input);

int run_input(const void *input)
{
    const struct input *in = input;
    if (in->function & 1)
        return encoder_disc_type(in->samples, in->count % (sizeof in->samples + 1));
    return ramp_plan(in->interval_us, in->target_us);
}
