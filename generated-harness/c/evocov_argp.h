/* What the models of argp's parser and of its messages share. */
#ifndef EVOCOV_ARGP_H
#define EVOCOV_ARGP_H

#include "evocov_files.h"

#include <argp.h>

/* A program may define these variables itself, and its own symbols are renamed. */
#define DECLARE_SETTING(name) extern __typeof__(name) MODEL(name), evocov_subject_##name __attribute__((__weak__))
#define SETTING(name) (&evocov_subject_##name != NULL ? evocov_subject_##name : evocov_libc_##name)

DECLARE_SETTING(argp_program_version);
DECLARE_SETTING(argp_program_version_hook);
DECLARE_SETTING(argp_program_bug_address);
DECLARE_SETTING(argp_err_exit_status);

extern char *MODEL(program_invocation_name), *MODEL(program_invocation_short_name);

void MODEL(argp_state_help)(const struct argp_state *, void *stream, unsigned flags);
void MODEL(argp_error)(const struct argp_state *, const char *format, ...);

static __inline__ int is_last_option(const struct argp_option *option)
{
    return option->key == 0 && option->name == NULL && option->doc == NULL && option->group == 0;
}

#endif
