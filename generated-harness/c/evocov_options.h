/* The model of getopt_long as that of argp uses it: with a state of its own, which leaves optind alone. */
#ifndef EVOCOV_OPTIONS_H
#define EVOCOV_OPTIONS_H

#include "evocov_models.h"

enum { NO_ARGUMENT, REQUIRED_ARGUMENT, OPTIONAL_ARGUMENT };

/* As getopt.h has it. */
struct long_option {
    const char *name;
    int has_arg, *flag, val;
};

/* It starts as zeros. */
struct option_progress {
    /* `argument`, `next` and `refused` stand for optarg, optind and optopt. */
    char *argument, *letters_left;
    int next, refused, first_operand, after_operands;
};

struct option_reader {
    char *letters;
    struct long_option *options;
    int is_long_only, complains;
    struct option_progress progress;
};

int evocov_take_option(struct option_reader *, int count, char **words);

#endif
