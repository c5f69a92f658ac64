#include <checksum.c>

#include "runtime/harness.h"

struct input {
    uint8_t length;
    uint8_t frame[63];
};
INPUT_IS(struct input);

int run_input(const void *input)
{
    const struct input *in = input;
    return request_decode(in->frame, in->length % (sizeof in->frame + 1));
}
