#include <bitmix.c>

#include "runtime/harness.h"

struct input {
    uint64_t licence;
    uint32_t pin, dealer_code;
    uint8_t option;
};
INPUT_IS(struct input);

int run_input(const void *input)
{
    const struct input *in = input;
    return option_unlock(in->pin, in->dealer_code, in->licence, in->option);
}
