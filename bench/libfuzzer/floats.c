#include <floats.c>

#include "runtime/harness.h"

struct input {
    double values[3];
    unsigned char function;
};
INPUT_IS(struct input);

int run_input(const void *input)
{
    const struct input *in = input;
    if (in->function & 1)
        return air_data_check(in->values[0], in->values[1]);
    return approach_phase(in->values[0], in->values[1], in->values[2]);
}
