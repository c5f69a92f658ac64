/* argp. Both parsers are given the same words, and the calls that they make of the code's are compared. */
#include "compare.h"

#include <argp.h>
#include <fcntl.h>
#include <unistd.h>

DECLARE(argp_parse); DECLARE(argp_usage); DECLARE(argp_error); DECLARE(argp_failure); DECLARE(argp_program_version);
DECLARE(argp_program_bug_address); DECLARE(program_invocation_short_name); DECLARE(tmpfile); DECLARE(fileno); DECLARE(dup2);
DECLARE(pread); DECLARE(stdout); DECLARE(stderr);

static char calls[8192];
static int is_fake, operands_taken, takes_rest, failing_key;

static int parse(const char *who, int key, char *argument, struct argp_state *state)
{
    snprintf(calls + strlen(calls), sizeof calls - strlen(calls), "%s %x '%s' next %d number %u quoted %d input %s hook %d\n", who, key,
             argument, state->next, state->arg_num, state->quoted, (char *)state->input, state->hook != NULL);
    state->hook = calls;
    if (key == failing_key)
        return EDOM;
    if (key == 'e')
        (is_fake ? fake_argp_error : argp_error)(state, "bad %d", key);
    if (key == 'f')
        (is_fake ? fake_argp_failure : argp_failure)(state, 0, ENOENT, "lost %d", key);
    if (key == 'u')
        (is_fake ? fake_argp_usage : argp_usage)(state);
    if (key == ARGP_KEY_ARG)
        return (int)state->arg_num < operands_taken ? 0 : ARGP_ERR_UNKNOWN;
    return (key == ARGP_KEY_ARGS && !takes_rest) || key == 'n' || key == 301 ? ARGP_ERR_UNKNOWN : 0;
}

static int parse_inner(int key, char *argument, struct argp_state *state) { return parse("inner", key, argument, state); }

static int parse_outer(int key, char *argument, struct argp_state *state)
{
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = "given";
    return parse("outer", key, argument, state);
}

static const struct argp_option outer_options[] = {
    { "all", 'a', NULL, 0, "Take all", 0 }, { "also", 'b', "WHAT", 0, "Take this too", 0 }, { "besides", 0, NULL, OPTION_ALIAS, NULL, 0 },
    { NULL, 0, NULL, 0, "Rare:", 2 }, { "by", 'c', "WHOM", OPTION_ARG_OPTIONAL, "Sign it", 0 }, { "long", 300, NULL, 0, "No letter", 0 },
    { "lost", 301, NULL, 0, "Not known", 0 }, { NULL, 'e', NULL, 0, "Fail", 0 }, { NULL, 'f', NULL, OPTION_HIDDEN, NULL, 0 },
    { NULL, 'u', NULL, 0, "Usage", 0 }, { NULL, 'n', NULL, 0, "Not known", 0 }, { "NOTE", 'd', NULL, OPTION_DOC, "No option", 0 }, { 0 },
}, inner_options[] = { { "inner", 'i', "N", 0, "Of the child", 0 }, { 0 } };
static const struct argp inner = { .options = inner_options, .parser = parse_inner };
static const struct argp_child children[] = { { &inner, 0, "Child:", 0 }, { 0 } };
static const struct argp outer = { outer_options, parse_outer, "FILE...", "Does it.\vAnd more.", children, NULL, NULL };

/* Sends both standard streams of each side to one file. */
static void capture(int *real, int *fake)
{
    *real = fileno(tmpfile());
    *fake = fake_fileno(fake_tmpfile());
    for (int descriptor = 1; descriptor <= 2; descriptor++)
        dup2(*real, descriptor), fake_dup2(*fake, descriptor);
}

void compare_arguments(void)
{
    static char real_calls[sizeof calls], real_text[1 << 15], fake_text[sizeof real_text];
    const unsigned flags = ARGP_NO_EXIT | (below(4) ? 0 : ARGP_IN_ORDER) | (below(6) ? 0 : ARGP_NO_ARGS) | (below(6) ? 0 : ARGP_NO_HELP)
                           | (below(6) ? 0 : ARGP_LONG_ONLY) | (below(6) ? 0 : ARGP_NO_ERRS);
    const int own_output = dup(1);
    int real_file, fake_file;

    capture(&real_file, &fake_file);
    program_invocation_short_name = fake_program_invocation_short_name;
    argp_program_version = fake_argp_program_version = below(2) ? "tool 1.0" : NULL;
    argp_program_bug_address = fake_argp_program_bug_address = below(2) ? "the makers" : NULL;
    for (int round = 0; round < 8; round++) {
        char *real[8] = { "bin/tool" }, *fake[8] = { "bin/tool" };
        int count = 1 + (int)below(6), wants_end = (int)below(2), real_end = -1, fake_end = -1, real_error, fake_error;

        operands_taken = (int)below(3), takes_rest = below(4) == 0;
        failing_key = below(4) ? -1 : ((const int[]){ 'a', ARGP_KEY_INIT, ARGP_KEY_END, ARGP_KEY_ARG, ARGP_KEY_SUCCESS, ARGP_KEY_NO_ARGS })[below(6)];
        note("\nflags %x, takes %d %d, fails %x: ", flags, operands_taken, takes_rest, failing_key);
        for (int at = 1; at < count; at++) {
            real[at] = fake[at] = (char *)(below(3) ? ONE_OF("x", "y", "-", "--", "-a", "-b", "-abz", "-c", "-cz", "--all", "--bes=1", "--by=2", "--long", "-i3", "--inner")
                                                    : ONE_OF("-q", "--al", "--all=1", "--no", "--lo", "--lost", "-n", "-e", "-f", "-u", "-d", "--help", "-?", "--usage", "-V", "-all", "-lo", "--program-name=a/b"));
            note("%s ", real[at]);
        }
        *calls = is_fake = 0;
        real_error = argp_parse(&outer, count, real, flags, wants_end ? &real_end : NULL, "own");
        strcpy(real_calls, calls);
        *calls = 0, is_fake = 1;
        fake_error = fake_argp_parse(&outer, count, fake, flags, wants_end ? &fake_end : NULL, "own");
        dup2(own_output, 1);
        SAME_LINES(real_calls, calls);
        SAME(real_error, fake_error);
        SAME(real_end, fake_end);
        SAME_BYTES(real, fake, sizeof real);
        pread(real_file, real_text, sizeof real_text - 1, 0), fake_pread(fake_file, fake_text, sizeof fake_text - 1, 0);
        SAME_LINES(real_text, fake_text);
        dup2(real_file, 1);
    }
}
