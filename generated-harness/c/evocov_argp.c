/* The model of argp_parse, over that of getopt_long. The real one would hand the code pointers into its own
 * heap, and the search would not learn from it which words are options. */
#define _GNU_SOURCE 1
#include "evocov_argp.h"
#include "evocov_options.h"

#define MOST_GROUPS 16
#define MOST_OPTIONS 256
#define DEEPEST 8
/* getopt_long gives a long option as this plus its place, which is beyond any letter. */
#define FIRST_LONG 256
#define OPERAND 1
#define NONE (-1)

enum { KEY_PROGRAM_NAME = -2, KEY_USAGE = -3, KEY_HANG = -4 };

/* One of the parsers in the tree, in the order in which they are asked. */
struct group {
    const struct argp *argp;
    /* Where its parent puts its input, if it has one. */
    void **given_input;
    void *input, *hook, **child_inputs;
    unsigned operand_count;
};

/* Whom an option belongs to. */
struct owner {
    struct group *group;
    int key;
};

struct parse {
    struct argp_state state;
    struct group groups[MOST_GROUPS];
    size_t group_count, short_count, long_count;
    struct option_reader reader;
    struct owner *short_owners, *long_owners;
    /* Once getopt_long has found no more options, it is not asked again unless a parser moves back. */
    int is_past_options;
};

/* The options that every program has. */

static char *last_part(char *path)
{
    char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

static int parse_usual(int key, char *argument, struct argp_state *state)
{
    if (key == '?' || key == KEY_USAGE) {
        MODEL(argp_state_help)(state, state->out_stream, key == '?' ? ARGP_HELP_STD_HELP : ARGP_HELP_USAGE | ARGP_HELP_EXIT_OK);
    } else if (key == KEY_PROGRAM_NAME) {
        MODEL(program_invocation_name) = argument;
        MODEL(program_invocation_short_name) = state->name = last_part(argument);
        if ((state->flags & (ARGP_PARSE_ARGV0 | ARGP_NO_ERRS)) == ARGP_PARSE_ARGV0)
            state->argv[0] = argument;
    } else if (key == KEY_HANG) {
        evocov_limit("waits for a debugger");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static int parse_version(int key, char *argument, struct argp_state *state)
{
    if ((void)argument, key != 'V')
        return ARGP_ERR_UNKNOWN;
    if (SETTING(argp_program_version_hook) != NULL)
        SETTING(argp_program_version_hook)(state->out_stream, state);
    else
        MODEL(fprintf)(state->out_stream, "%s\n", SETTING(argp_program_version));
    if (!(state->flags & ARGP_NO_EXIT))
        MODEL(exit)(0);
    return 0;
}

static const struct argp *with_usual_options(const struct argp *own)
{
    static const struct argp_option usual_options[] = {
        { "help", '?', NULL, 0, "Give this help list", -1 },
        { "usage", KEY_USAGE, NULL, 0, "Give a short usage message", 0 },
        { "program-name", KEY_PROGRAM_NAME, "NAME", OPTION_HIDDEN, NULL, 0 },
        { "HANG", KEY_HANG, "SECS", OPTION_ARG_OPTIONAL | OPTION_HIDDEN, NULL, 0 },
        { NULL, 0, NULL, 0, NULL, 0 },
    }, version_options[] = { { "version", 'V', NULL, 0, "Print program version", -1 }, { NULL, 0, NULL, 0, NULL, 0 } };
    static const struct argp usual = { usual_options, parse_usual, NULL, NULL, NULL, NULL, NULL };
    static const struct argp version = { version_options, parse_version, NULL, NULL, NULL, NULL, NULL };
    struct argp *root = (struct argp *)evocov_model_memory(sizeof *root, sizeof(void *));
    struct argp_child *child = (struct argp_child *)evocov_model_memory(4 * sizeof *child, sizeof(void *));

    root->children = child;
    if (own != NULL)
        child++->argp = own;
    child++->argp = &usual;
    if (SETTING(argp_program_version) != NULL || SETTING(argp_program_version_hook) != NULL)
        child->argp = &version;
    return root;
}

/* From the tree of parsers to the tables of getopt_long. */

static void add_option(struct parse *parse, struct group *group, const struct argp_option *option, const struct argp_option *original)
{
    const int takes = original->arg == NULL ? NO_ARGUMENT : original->flags & OPTION_ARG_OPTIONAL ? OPTIONAL_ARGUMENT : REQUIRED_ARGUMENT;
    const struct owner owner = { group, option->key != 0 ? option->key : original->key };
    size_t at;

    if (parse->short_count == MOST_OPTIONS || parse->long_count == MOST_OPTIONS)
        evocov_limit("has too many options");
    if (!(option->flags & OPTION_DOC) && option->key >= ' ' && option->key <= '~') {
        const char letters[] = { (char)option->key, takes != NO_ARGUMENT ? ':' : '\0', takes == OPTIONAL_ARGUMENT ? ':' : '\0', '\0' };

        strcat(parse->reader.letters, letters);
        parse->short_owners[parse->short_count++] = owner;
    }
    if (option->name == NULL)
        return;
    /* Two names for one key have one value, so that a prefix of both is not ambiguous. */
    for (at = 0; at < parse->long_count && (parse->long_owners[at].group != group || parse->long_owners[at].key != owner.key);)
        at++;
    parse->long_owners[parse->long_count] = owner;
    parse->reader.options[parse->long_count++] = (struct long_option){ option->name, takes, NULL, FIRST_LONG + (int)at };
}

static void add_parser(struct parse *parse, const struct argp *argp, void **given_input, int depth)
{
    const struct argp_option *option, *original = argp->options;
    struct group *group = NULL;
    size_t child_count = 0, at;

    if (depth == DEEPEST || parse->group_count == MOST_GROUPS)
        evocov_limit("has too many options");
    while (argp->children != NULL && argp->children[child_count].argp != NULL)
        child_count++;
    if (argp->options != NULL || argp->parser != NULL) {
        group = &parse->groups[parse->group_count++];
        group->argp = argp;
        group->given_input = given_input;
        group->child_inputs = argp->children != NULL ? (void **)evocov_model_memory(child_count * sizeof(void *), sizeof(void *)) : NULL;
    }
    for (option = argp->options; option != NULL && !is_last_option(option); option++) {
        original = option->flags & OPTION_ALIAS ? original : option;
        if (!(original->flags & OPTION_DOC))
            add_option(parse, group, option, original);
    }
    for (at = 0; at < child_count; at++)
        add_parser(parse, argp->children[at].argp, group != NULL ? &group->child_inputs[at] : NULL, depth + 1);
}

/* Parsing. */

static int ask(struct parse *parse, struct group *group, int key, char *argument)
{
    struct argp_state *state = &parse->state;
    int error;

    if (group->argp->parser == NULL)
        return ARGP_ERR_UNKNOWN;
    state->input = group->input;
    state->child_inputs = group->child_inputs;
    state->hook = group->hook;
    state->arg_num = group->operand_count;
    error = group->argp->parser(key, argument, state);
    group->hook = state->hook;
    return error;
}

/* A parser need not know a key that only tells it how far the parse has got. */
static int tell(struct parse *parse, struct group *group, int key)
{
    int error = ask(parse, group, key, NULL);
    return error != ARGP_ERR_UNKNOWN ? error : 0;
}

static int tell_children_first(struct parse *parse, int key)
{
    size_t at = parse->group_count;
    int error = 0;

    while (error == 0 && at-- > 0)
        error = tell(parse, &parse->groups[at], key);
    return error;
}

static int start(struct parse *parse, void *input)
{
    struct group *group;
    int error = 0;

    parse->groups[0].input = input;
    for (group = parse->groups; error == 0 && group < parse->groups + parse->group_count; group++) {
        if (group->given_input != NULL)
            group->input = *group->given_input;
        if (group->argp->parser == NULL && group->child_inputs != NULL && group->argp->children->argp != NULL)
            group->child_inputs[0] = group->input;
        error = tell(parse, group, ARGP_KEY_INIT);
    }
    return error;
}

/* Each parser in turn is offered the operand that has just been passed, and then all the rest at once. */
static int offer_operand(struct parse *parse, char *operand)
{
    struct argp_state *state = &parse->state;
    const int place = state->next - 1;
    struct group *group;

    for (group = parse->groups; group < parse->groups + parse->group_count; group++) {
        int error = (state->next = place + 1, ask(parse, group, ARGP_KEY_ARG, operand));

        if (error == ARGP_ERR_UNKNOWN && (error = (state->next = place, ask(parse, group, ARGP_KEY_ARGS, NULL))) == 0)
            state->next = state->argc;
        if (error == 0 && state->next > place)
            group->operand_count += (unsigned)(state->next - place);
        else if (error == 0)
            parse->is_past_options = 0;
        if (error != ARGP_ERR_UNKNOWN)
            return error;
    }
    state->next = place;
    return ARGP_ERR_UNKNOWN;
}

static int offer_option(struct parse *parse, int option)
{
    const struct owner *owner = option >= FIRST_LONG ? &parse->long_owners[option - FIRST_LONG] : parse->short_owners;
    const char *const complaint = "(PROGRAM ERROR) Option should have been recognized!?";
    int error;

    while (option < FIRST_LONG && owner->key != option)
        owner++;
    error = ask(parse, owner->group, owner->key, parse->reader.progress.argument);
    if (error == ARGP_ERR_UNKNOWN && option < FIRST_LONG)
        MODEL(argp_error)(&parse->state, "-%c: %s", option, complaint);
    else if (error == ARGP_ERR_UNKNOWN)
        MODEL(argp_error)(&parse->state, "--%s: %s", parse->reader.options[option - FIRST_LONG].name, complaint);
    return error;
}

/* Gives what getopt_long does, or NONE if options are over. */
static int next_option(struct parse *parse)
{
    struct argp_state *state = &parse->state;
    int option;

    if (state->next < state->quoted)
        state->quoted = 0;
    if (parse->is_past_options || state->quoted != 0)
        return NONE;
    parse->reader.progress.next = state->next;
    parse->reader.progress.refused = NONE;
    option = evocov_take_option(&parse->reader, state->argc, state->argv);
    state->next = parse->reader.progress.next;
    parse->is_past_options = option == NONE;
    if (option == NONE && state->next > 1 && strcmp(state->argv[state->next - 1], "--") == 0)
        state->quoted = state->next;
    return option;
}

/* It ends without an error at the end of the words, or at an operand that no parser takes. */
static int read_words(struct parse *parse)
{
    struct argp_state *state = &parse->state;
    int error = 0;

    while (error == 0) {
        const int option = next_option(parse);

        if (option == '?' && parse->reader.progress.refused != NONE)
            return ARGP_ERR_UNKNOWN;
        if (option == NONE && (state->next >= state->argc || (state->flags & ARGP_NO_ARGS)))
            return 0;
        if (option != NONE && option != OPERAND)
            error = offer_option(parse, option);
        else if ((error = offer_operand(parse, option == NONE ? state->argv[state->next++] : parse->reader.progress.argument)) == ARGP_ERR_UNKNOWN)
            return 0;
    }
    return error;
}

static int end_words(struct parse *parse, int *end)
{
    const struct argp_state *state = &parse->state;
    int error = 0;
    size_t at;

    if (state->next == state->argc) {
        for (at = 0; error == 0 && at < parse->group_count; at++)
            error = parse->groups[at].operand_count == 0 ? tell(parse, &parse->groups[at], ARGP_KEY_NO_ARGS) : 0;
        error = error != 0 ? error : tell_children_first(parse, ARGP_KEY_END);
    } else if (end == NULL) {
        if (!(state->flags & ARGP_NO_ERRS) && state->err_stream != NULL)
            MODEL(fprintf)(state->err_stream, "%s: Too many arguments\n", state->name);
        error = ARGP_ERR_UNKNOWN;
    }
    if (end != NULL)
        *end = state->next;
    return error;
}

static int finish(struct parse *parse, int error)
{
    size_t at;

    if (error == ARGP_ERR_UNKNOWN)
        MODEL(argp_state_help)(&parse->state, parse->state.err_stream, ARGP_HELP_STD_ERR);
    for (at = 0; error != 0 && at < parse->group_count; at++)
        tell(parse, &parse->groups[at], ARGP_KEY_ERROR);
    error = error != 0 ? error : tell_children_first(parse, ARGP_KEY_SUCCESS);
    for (at = parse->group_count; at-- > 0;)
        tell(parse, &parse->groups[at], ARGP_KEY_FINI);
    return error != ARGP_ERR_UNKNOWN ? error : EINVAL;
}

int MODEL(argp_parse)(const struct argp *argp, int count, char **words, unsigned flags, int *end, void *input)
{
    struct owner short_owners[MOST_OPTIONS], long_owners[MOST_OPTIONS];
    struct long_option options[MOST_OPTIONS + 1];
    char letters[3 * MOST_OPTIONS + 2];
    struct parse parse;
    int error;

    /* The real one then steps back to the word before the first. */
    if ((flags & ARGP_NO_ERRS) && (flags & ARGP_PARSE_ARGV0))
        evocov_limit("parses the program's name as an option");
    memset(&parse, 0, sizeof parse);
    parse.short_owners = short_owners;
    parse.long_owners = long_owners;
    parse.reader.letters = strcpy(letters, flags & ARGP_IN_ORDER ? "-" : flags & ARGP_NO_ARGS ? "+" : "");
    parse.reader.options = options;
    parse.reader.is_long_only = (flags & ARGP_LONG_ONLY) != 0;
    parse.reader.complains = !(flags & ARGP_NO_ERRS);
    parse.state.root_argp = flags & ARGP_NO_HELP ? argp : with_usual_options(argp);
    parse.state.argc = count;
    parse.state.argv = words;
    parse.state.flags = flags;
    parse.state.out_stream = (FILE *)MODEL(stdout);
    parse.state.err_stream = (FILE *)MODEL(stderr);
    if (parse.state.root_argp != NULL)
        add_parser(&parse, parse.state.root_argp, NULL, 0);
    options[parse.long_count].name = NULL;
    if ((error = start(&parse, input)) != 0)
        return error;
    parse.state.name = parse.state.argv == words && words[0] != NULL ? last_part(words[0]) : MODEL(program_invocation_short_name);
    error = read_words(&parse);
    return finish(&parse, error != 0 ? error : end_words(&parse, end));
}
