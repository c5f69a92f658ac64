#include <callee_flag.c>

#include "runtime/harness.h"

struct input {
    uint32_t words[4];
    uint16_t window;
    uint8_t node_id, function;
};
INPUT_IS(struct input);

int run_input(const void *input)
{
    const struct input *in = input;
    const uint32_t *words = in->words;
    if (in->function & 1)
        return node_accept_frame(words[0], words[1], words[2], words[3], in->window);
    return node_assign_id(words[0], words[1], words[2], in->node_id);
}
