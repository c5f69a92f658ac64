#include <date.c>

#include "runtime/harness.h"

struct input {
    uint32_t seconds;
};
INPUT_IS(struct input);

int run_input(const void *input)
{
    const struct input *in = input;
    return rtc_event(in->seconds);
}
