#include <sorted.c>

#include "runtime/harness.h"

struct input {
    int16_t axis[AXIS_POINTS];
};
INPUT_IS(struct input);

int run_input(const void *input)
{
    const struct input *in = input;
    return axis_validate(in->axis);
}
