/* Models of what argp prints. The real argp_help lays the text out, into memory. */
#define _GNU_SOURCE 1
#include "evocov_argp.h"

#define LONGEST_HELP 16384
#define DEEPEST 8
#define USAGE_STATUS 64

const char *MODEL(argp_program_version), *MODEL(argp_program_bug_address);
void (*MODEL(argp_program_version_hook))(FILE *, struct argp_state *);
int MODEL(argp_err_exit_status) = USAGE_STATUS;

static void check_text(const char *text)
{
    if (text != NULL)
        evocov_spend_steps(strlen(text));
}

/* Reads all that the real function will, so that a bad pointer is found here. */
static void check_parser(const struct argp *argp, int prints_filtered, int depth)
{
    const struct argp_option *option;
    const struct argp_child *child;

    if (depth == DEEPEST)
        evocov_limit("has too many options");
    /* The real function would call it where no run can end, and free its result. */
    if (argp->help_filter != NULL && prints_filtered)
        evocov_limit("prints help through a filter");
    check_text(argp->args_doc), check_text(argp->doc), check_text(argp->argp_domain);
    for (option = argp->options; option != NULL && !is_last_option(option); option++)
        check_text(option->name), check_text(option->arg), check_text(option->doc), evocov_spend_steps(64 + (option->flags & 1));
    for (child = argp->children; child != NULL && child->argp != NULL; child++)
        check_text(child->header), check_parser(child->argp, prints_filtered, depth + 1);
}

/* Nothing here is checked, since it sets a variable of the library's. Gives the length of the text. */
__attribute__((__no_sanitize_address__)) static size_t lay_out(char *to, const struct argp *argp, unsigned flags, char *name, const char *address)
{
    const char *own_address = argp_program_bug_address;
    FILE *memory = fmemopen(to, LONGEST_HELP, "w");
    long length;

    if (memory == NULL)
        return LONGEST_HELP;
    argp_program_bug_address = address;
    argp_help(argp, memory, flags, name);
    argp_program_bug_address = own_address;
    length = fflush(memory) == 0 ? ftell(memory) : LONGEST_HELP;
    fclose(memory);
    return (size_t)length;
}

void MODEL(argp_help)(const struct argp *argp, void *stream, unsigned flags, char *name)
{
    const char *address = SETTING(argp_program_bug_address);
    char text[LONGEST_HELP];
    size_t length;

    if (stream == NULL)
        return;
    if (argp != NULL)
        check_parser(argp, (flags & (ARGP_HELP_USAGE | ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC)) != 0, 0);
    else if (flags & ~(ARGP_HELP_SEE | ARGP_HELP_BUG_ADDR | ARGP_HELP_EXIT_ERR | ARGP_HELP_EXIT_OK))
        evocov_misuse(NULL, "asks for the help of no parser");
    check_text(name), check_text(address);
    evocov_spend_steps(256);
    if ((length = lay_out(text, argp, flags, name, address)) >= LONGEST_HELP - 1)
        evocov_limit("prints too much at once");
    MODEL(fwrite)(text, 1, length, stream);
}

static int may_print(const struct argp_state *state, const void *stream)
{
    return stream != NULL && (state == NULL || !(state->flags & ARGP_NO_ERRS));
}

static void leave(const struct argp_state *state, int status)
{
    if (state == NULL || !(state->flags & ARGP_NO_EXIT))
        MODEL(exit)(status);
}

static char *name_in(const struct argp_state *state)
{
    return state != NULL ? state->name : MODEL(program_invocation_short_name);
}

static void *errors_of(const struct argp_state *state)
{
    return state != NULL ? (void *)state->err_stream : MODEL(stderr);
}

void MODEL(argp_state_help)(const struct argp_state *state, void *stream, unsigned flags)
{
    if (!may_print(state, stream))
        return;
    flags |= state != NULL && (state->flags & ARGP_LONG_ONLY) ? ARGP_HELP_LONG_ONLY : 0;
    MODEL(argp_help)(state != NULL ? state->root_argp : NULL, stream, flags, name_in(state));
    if (flags & (ARGP_HELP_EXIT_ERR | ARGP_HELP_EXIT_OK))
        leave(state, flags & ARGP_HELP_EXIT_ERR ? SETTING(argp_err_exit_status) : 0);
}

void MODEL(argp_usage)(const struct argp_state *state) { MODEL(argp_state_help)(state, MODEL(stderr), ARGP_HELP_STD_USAGE); }

/* Says whether it was allowed to print. */
static int report(const struct argp_state *state, int number, const char *format, va_list arguments)
{
    void *stream = errors_of(state);

    if (!may_print(state, stream))
        return 0;
    MODEL(fprintf)(stream, "%s%s", name_in(state), format != NULL ? ": " : "");
    if (format != NULL)
        MODEL(vfprintf)(stream, format, arguments);
    MODEL(fprintf)(stream, "%s%s\n", number != 0 ? ": " : "", number != 0 ? strerror(number) : "");
    return 1;
}

void MODEL(argp_error)(const struct argp_state *state, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(state, 0, format, arguments);
    va_end(arguments);
    MODEL(argp_state_help)(state, errors_of(state), ARGP_HELP_STD_ERR);
}

void MODEL(argp_failure)(const struct argp_state *state, int status, int number, const char *format, ...)
{
    va_list arguments;
    int has_printed;

    va_start(arguments, format);
    has_printed = report(state, number, format, arguments);
    va_end(arguments);
    if (has_printed && status != 0)
        leave(state, status);
}
