#include <nonlinear.c>

#include "runtime/harness.h"

struct input {
    int32_t ref_khz, mul, div;
    int16_t w, h, d;
    uint8_t function;
};
INPUT_IS(struct input);

int run_input(const void *input)
{
    const struct input *in = input;
    if (in->function & 1)
        return crate_class(in->w, in->h, in->d);
    return pll_check(in->ref_khz, in->mul, in->div);
}
