#include <string.h>
#include <grammar.c>

#include "runtime/harness.h"

struct input {
    unsigned inputs;
    char text[64];
};
INPUT_IS(struct input);

int run_input(const void *input)
{
    const struct input *in = input;
    char text[sizeof in->text + 1] = { 0 };
    memcpy(text, in->text, sizeof in->text);
    return rule_evaluate(text, in->inputs);
}
