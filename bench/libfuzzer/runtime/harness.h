/* What a harness gives to the two programs that are built from it: the fuzzer and the replay. */
#ifndef HARNESS_H
#define HARNESS_H

#include <stddef.h>

#define LARGEST_INPUT 1024

/* An input is one struct of a fixed layout, so that a mutation changes one argument in place. */
extern const size_t input_size;

/* Calls the case. The result is returned so that the optimiser must keep the call. */
int run_input(const void *input);

#define INPUT_IS(type)                                                           \
    _Static_assert(sizeof(type) <= LARGEST_INPUT, "the input is too large"); \
    const size_t input_size = sizeof(type)

#endif
