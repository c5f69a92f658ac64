/* Models of getopt and getopt_long, whose real state would outlast a run. They behave as glibc's
 * do but print only for argp. Text is compared through string.h, which tells the search what was wanted. */
#include "evocov_options.h"

int MODEL(dprintf)(int descriptor, const char *format, ...);

char *MODEL(optarg);
int MODEL(optind) = 1, MODEL(opterr) = 1, MODEL(optopt) = '?';

#define ARGUMENT MODEL(optarg)
#define NEXT MODEL(optind)

/* What remains of a word of short options. */
static char *letters_left;
/* The operands that have been passed over. The options behind them move before them only at the next call. */
static int first_operand = 1, after_operands = 1;

/* One call's arguments. */
struct command {
    int count;
    char **words;
    const char *letters;
    const struct long_option *options;
    int *index;
    /* It is '+' to stop at the first operand, '-' to return each, and 0 to move them to the end. */
    char order;
    /* A long option may start with one dash. */
    int is_long_only;
    /* It says on the standard error what it refuses. */
    int complains;
};

#define COMPLAIN(command, format, ...) ((command)->complains ? (void)MODEL(dprintf)(2, "%s: " format, (command)->words[0], __VA_ARGS__) : (void)0)

static int is_option(const char *word)
{
    return word != NULL && strncmp(word, "-", 1) == 0 && word[1] != '\0';
}

static int refuse(int option, int result)
{
    MODEL(optopt) = option;
    return result;
}

static int refuse_missing(const struct command *command, int option)
{
    return refuse(option, *command->letters == ':' ? ':' : '?');
}

/* Where the letters have this one, or their end. */
static const char *find_letter(const char *known, const char *letter)
{
    while (*known != '\0' && (*known == ':' || *known == ';' || memcmp(letter, known, 1) != 0))
        known++;
    return known;
}

static int take_short(const struct command *command)
{
    char *at = letters_left;
    const char *known = find_letter(command->letters, at);
    int has_argument = *known != '\0' && known[1] == ':';

    letters_left = at[1] == '\0' || has_argument ? NULL : at + 1;
    NEXT += letters_left == NULL;
    if (*known == '\0')
        return COMPLAIN(command, "invalid option -- '%c'\n", *at), refuse(*at, '?');
    if (has_argument && at[1] != '\0') {
        ARGUMENT = at + 1;
    } else if (has_argument && known[2] != ':') {
        if (NEXT >= command->count)
            return COMPLAIN(command, "option requires an argument -- '%c'\n", *at), refuse_missing(command, *at);
        ARGUMENT = command->words[NEXT++];
    }
    return *at;
}

static int is_rival(const struct command *command, const struct long_option *first, const struct long_option *other)
{
    return command->is_long_only || first->has_arg != other->has_arg || first->flag != other->flag || first->val != other->val;
}

/* The option with this name, or the first that it abbreviates. */
static const struct long_option *find_long(const struct command *command, const char *name, size_t length, int *is_ambiguous)
{
    const struct long_option *option, *found = NULL;

    for (option = command->options; option->name != NULL; option++) {
        if (strncmp(name, option->name, strlen(option->name)) == 0 && strlen(option->name) == length) {
            *is_ambiguous = 0;
            return option;
        }
        if (strncmp(name, option->name, length) != 0)
            continue;
        if (found == NULL)
            found = option;
        else
            *is_ambiguous |= is_rival(command, found, option);
    }
    return found;
}

static void complain_of_rivals(const struct command *command, const char *dashes, const char *name, const struct long_option *first)
{
    const struct long_option *option;

    COMPLAIN(command, "option '%s%s' is ambiguous; possibilities:", dashes, name);
    for (option = first; option->name != NULL; option++) {
        if (strncmp(name, option->name, strcspn(name, "=")) == 0 && (option == first || is_rival(command, first, option)))
            MODEL(dprintf)(2, " '%s%s'", dashes, option->name);
    }
    MODEL(dprintf)(2, "\n");
}

static int take_long(const struct command *command, char *name, int may_be_short)
{
    const char *dashes = may_be_short ? "-" : "--";
    size_t length = strcspn(name, "=");
    int is_ambiguous = 0;
    const struct long_option *option = find_long(command, name, length, &is_ambiguous);

    if (option == NULL && may_be_short && strchr(command->letters, *name) != NULL) {
        letters_left = name;
        return take_short(command);
    }
    NEXT++;
    if (option == NULL)
        COMPLAIN(command, "unrecognized option '%s%s'\n", dashes, name);
    else if (is_ambiguous && command->complains)
        complain_of_rivals(command, dashes, name, option);
    if (option == NULL || is_ambiguous)
        return refuse(0, '?');
    if (name[length] == '=') {
        if (option->has_arg == NO_ARGUMENT)
            return COMPLAIN(command, "option '%s%s' doesn't allow an argument\n", dashes, option->name), refuse(option->val, '?');
        ARGUMENT = name + length + 1;
    } else if (option->has_arg == REQUIRED_ARGUMENT) {
        if (NEXT >= command->count)
            return COMPLAIN(command, "option '%s%s' requires an argument\n", dashes, option->name), refuse_missing(command, option->val);
        ARGUMENT = command->words[NEXT++];
    }
    if (command->index != NULL)
        *command->index = (int)(option - command->options);
    if (option->flag == NULL)
        return option->val;
    *option->flag = option->val;
    return 0;
}

/* Moves the words that have been taken since the operands before them. */
static void permute(char **words)
{
    int at;

    if (first_operand == after_operands)
        first_operand = after_operands = NEXT;
    for (; after_operands < NEXT; after_operands++, first_operand++) {
        char *word = words[after_operands];

        for (at = after_operands; at > first_operand; at--)
            words[at] = words[at - 1];
        words[first_operand] = word;
    }
}

/* Moves to the next word that is to be looked at, and says whether there is one. */
static int find_word(const struct command *command)
{
    first_operand = SMALLER(first_operand, NEXT);
    after_operands = SMALLER(after_operands, NEXT);
    if (command->order == 0 && NEXT <= command->count) {
        permute(command->words);
        while (NEXT < command->count && !is_option(command->words[NEXT]))
            NEXT++;
        after_operands = NEXT;
    }
    if (NEXT < command->count && is_option(command->words[NEXT]) && strcmp(command->words[NEXT], "--") == 0) {
        NEXT++;
        permute(command->words);
        after_operands = NEXT = command->count;
    }
    if (NEXT < command->count)
        return 1;
    if (first_operand != after_operands)
        NEXT = first_operand;
    return 0;
}

static int take(struct command command)
{
    char *word;

    if (*command.letters == '+' || *command.letters == '-')
        command.order = *command.letters++;
    if (NEXT <= 0) {
        NEXT = first_operand = after_operands = 1;
        letters_left = NULL;
    }
    ARGUMENT = NULL;
    /* The code may have gone on to another command line in the middle of a word. */
    if (letters_left != NULL && NEXT < command.count && (word = command.words[NEXT]) != NULL && (size_t)letters_left - (size_t)word < strlen(word))
        return take_short(&command);
    letters_left = NULL;
    if (!find_word(&command))
        return -1;
    if (!is_option(word = command.words[NEXT]))
        return command.order == '-' ? (ARGUMENT = command.words[NEXT++], 1) : -1;
    if (command.options != NULL && strncmp(word, "--", 2) == 0)
        return take_long(&command, word + 2, 0);
    if (command.options != NULL && command.is_long_only && (word[2] != '\0' || strchr(command.letters, word[1]) == NULL))
        return take_long(&command, word + 1, 1);
    letters_left = word + 1;
    return take_short(&command);
}

int MODEL(getopt)(int count, char **words, const char *letters) { return take((struct command){ count, words, letters, NULL, NULL, 0, 0, 0 }); }
int MODEL(__posix_getopt)(int count, char **words, const char *letters) { return take((struct command){ count, words, letters, NULL, NULL, '+', 0, 0 }); }

int MODEL(getopt_long)(int count, char **words, const char *letters, const struct long_option *options, int *index)
{
    return take((struct command){ count, words, letters, options, index, 0, 0, 0 });
}

int MODEL(getopt_long_only)(int count, char **words, const char *letters, const struct long_option *options, int *index)
{
    return take((struct command){ count, words, letters, options, index, 0, 1, 0 });
}

static void swap_progress(struct option_progress *other)
{
    const struct option_progress own = { ARGUMENT, letters_left, NEXT, MODEL(optopt), first_operand, after_operands };

    ARGUMENT = other->argument;
    letters_left = other->letters_left;
    NEXT = other->next;
    MODEL(optopt) = other->refused;
    first_operand = other->first_operand;
    after_operands = other->after_operands;
    *other = own;
}

int evocov_take_option(struct option_reader *reader, int count, char **words)
{
    int result;

    swap_progress(&reader->progress);
    result = take((struct command){ count, words, reader->letters, reader->options, NULL, 0, reader->is_long_only, reader->complains });
    swap_progress(&reader->progress);
    return result;
}
