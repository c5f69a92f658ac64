/* Models of getopt and getopt_long, whose real state would outlast a run. They behave as glibc's
 * do but print nothing. Text is compared through string.h, which tells the search what was wanted. */
#include "evocov_models.h"

enum { NO_ARGUMENT, REQUIRED_ARGUMENT };

/* As getopt.h has it. */
struct long_option {
    const char *name;
    int has_arg, *flag, val;
};

char *MODEL(optarg);
int MODEL(optind) = 1, MODEL(opterr) = 1, MODEL(optopt) = '?';

#define ARGUMENT MODEL(optarg)
#define NEXT MODEL(optind)

/* How far into a word of short options the previous call came. */
static size_t position;

static int is_option(const char *word)
{
    return word != NULL && strncmp(word, "-", 1) == 0 && word[1] != '\0';
}

static int refuse(int option, int result)
{
    MODEL(optopt) = option;
    return result;
}

static int take_short(int count, char **words, const char *letters)
{
    char *at = words[NEXT] + (position > 0 && position < strlen(words[NEXT]) ? position : 1);
    const char *known = letters;

    while (*known != '\0' && (*known == ':' || memcmp(at, known, 1) != 0))
        known++;
    position = at[1] == '\0' || (*known != '\0' && known[1] == ':') ? 0 : (size_t)(at + 1 - words[NEXT]);
    NEXT += position == 0;
    if (*known == '\0')
        return refuse(*at, '?');
    if (known[1] == ':' && at[1] != '\0') {
        ARGUMENT = at + 1;
    } else if (known[1] == ':' && known[2] != ':') {
        if (NEXT >= count)
            return refuse(*at, *letters == ':' ? ':' : '?');
        ARGUMENT = words[NEXT++];
    }
    return *at;
}

/* The option with this name, or the only one that it abbreviates. */
static const struct long_option *find_long(const struct long_option *option, const char *name, size_t length)
{
    const struct long_option *found = NULL;
    int is_ambiguous = 0;

    for (; option->name != NULL; option++) {
        if (strncmp(name, option->name, strlen(option->name)) == 0 && strlen(option->name) == length)
            return option;
        if (strncmp(name, option->name, length) != 0)
            continue;
        if (found == NULL)
            found = option;
        is_ambiguous |= found->has_arg != option->has_arg || found->flag != option->flag || found->val != option->val;
    }
    return is_ambiguous ? NULL : found;
}

static int take_long(int count, char **words, const char *letters, const struct long_option *options, int *index)
{
    char *name = words[NEXT++] + 2;
    size_t length = strcspn(name, "=");
    const struct long_option *option = find_long(options, name, length);

    if (option == NULL)
        return refuse(0, '?');
    if (name[length] == '=') {
        if (option->has_arg == NO_ARGUMENT)
            return refuse(option->val, '?');
        ARGUMENT = name + length + 1;
    } else if (option->has_arg == REQUIRED_ARGUMENT) {
        if (NEXT >= count)
            return refuse(option->val, *letters == ':' ? ':' : '?');
        ARGUMENT = words[NEXT++];
    }
    if (index != NULL)
        *index = (int)(option - options);
    if (option->flag == NULL)
        return option->val;
    *option->flag = option->val;
    return 0;
}

/* Moves the words that were just taken, from `first` on, before the operands that start at `operands`. */
static void permute(char **words, int operands, int first)
{
    int at;

    for (; first < NEXT; first++, operands++) {
        char *word = words[first];

        for (at = first; at > operands; at--)
            words[at] = words[at - 1];
        words[operands] = word;
    }
    NEXT = operands;
}

/* `order` is '+' to stop at the first operand, '-' to return each, and 0 to move them to the end. */
static int take(int count, char **words, const char *letters, const struct long_option *options, int *index, char order)
{
    int operands, first, result;

    if (*letters == '+' || *letters == '-')
        order = *letters++;
    if (NEXT <= 0)
        NEXT = 1, position = 0;
    ARGUMENT = NULL;
    first = operands = NEXT;
    while (order == 0 && first < count && !is_option(words[first]))
        first++;
    if (first >= count)
        return -1;
    if (!is_option(words[first]))
        return order == '-' ? (ARGUMENT = words[NEXT++], 1) : -1;
    NEXT = first;
    if (strcmp(words[first], "--") == 0)
        NEXT++, result = -1;
    else if (options != NULL && strncmp(words[first], "--", 2) == 0)
        result = take_long(count, words, letters, options, index);
    else
        result = take_short(count, words, letters);
    if (first > operands)
        permute(words, operands, first);
    return result;
}

int MODEL(getopt)(int count, char **words, const char *letters) { return take(count, words, letters, NULL, NULL, 0); }
int MODEL(__posix_getopt)(int count, char **words, const char *letters) { return take(count, words, letters, NULL, NULL, '+'); }

int MODEL(getopt_long)(int count, char **words, const char *letters, const struct long_option *options, int *index)
{
    return take(count, words, letters, options, index, 0);
}
