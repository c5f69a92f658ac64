/* The model of wordexp. The real function does the work, with the models' variables as its environment.
 * It is given no text that could make it run a command, or look at a file, a user or the process. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>
#include <wordexp.h>

#define LONGEST_TEXT 512
#define MOST_VARIABLES 16
#define ROOM 4096
#define LETTERS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define WILDCARDS "*?["

int MODEL(glob)(const char *pattern, int flags, void *on_error, glob_t *found);
void MODEL(globfree)(glob_t *found);
char *MODEL(strdup)(const char *text);

struct expansion {
    /* Each wildcard in it is quoted. */
    char text[2 * LONGEST_TEXT];
    int has_wildcards;
    char *environment[MOST_VARIABLES + 1], settings[ROOM];
    size_t variable_count, settings_size;
    /* The result: so many strings, one after the other. */
    char words[ROOM];
    size_t word_count;
};

/* The fallback, if there is one, stands for a variable that is not set. */
static void pass_variable(struct expansion *expansion, const char *start, size_t length, const char *fallback)
{
    char name[LONGEST_TEXT], *setting = expansion->settings + expansion->settings_size;
    const char *value;

    ((char *)memcpy(name, start, length))[length] = '\0';
    if ((value = MODEL(getenv)(name)) == NULL && (value = fallback) == NULL)
        return;
    if (expansion->variable_count == MOST_VARIABLES || length + strlen(value) + 2 > ROOM - expansion->settings_size)
        evocov_limit("expands too many words");
    if (strcmp(name, "IFS") == 0 || (expansion->has_wildcards && strpbrk(value, WILDCARDS "\\") != NULL))
        evocov_limit("expands words in a way that has no model");
    expansion->settings_size += (size_t)sprintf(setting, "%s=%s", name, value) + 1;
    expansion->environment[expansion->variable_count++] = setting;
}

/* Whether what follows a dollar sign is no expansion, or one of a variable that neither sets it nor prints. */
static int pass_parameter(struct expansion *expansion, const char *at)
{
    const int has_brace = *at == '{';
    size_t length;

    if (*at == '\0' || strchr(" \t/", *at) != NULL)
        return 1;
    at += has_brace ? 1 + (at[1] == '#') : 0;
    if (strspn(at, LETTERS) == 0)
        return 0;
    length = strspn(at, LETTERS "0123456789");
    pass_variable(expansion, at, length, NULL);
    at += length;
    return !has_brace || (*at == ':' ? at[1] == '-' || at[1] == '+' : *at != '\0' && strchr("}-+#%", *at) != NULL);
}

/* Whether what follows a tilde names no user. Without HOME, the real function would look the user up, and
 * leave the tilde if there is none. A HOME that is a tilde has that effect, unless the text asks for it too. */
static int pass_home(struct expansion *expansion, const char *text, const char *at)
{
    if ((*at != '\0' && strchr("/ \t", *at) == NULL) || (strstr(text, "HOME") != NULL && MODEL(getenv)("HOME") == NULL))
        return 0;
    pass_variable(expansion, "HOME", 4, "~");
    return 1;
}

/* It takes no account of quotes, so it errs toward ending the run. */
static void prepare(struct expansion *expansion, const char *text)
{
    const char *const whole = text;
    char *to = expansion->text, *separators = NULL;
    int is_modelled = strlen(text) < LONGEST_TEXT;

    /* To ask getenv would make IFS an input, and shells do not pass it on. */
    if (evocov_find_setting != NULL && evocov_find_setting("IFS", &separators) && separators != NULL)
        is_modelled = 0;
    expansion->has_wildcards = strpbrk(text, WILDCARDS) != NULL;
    if (expansion->has_wildcards && strpbrk(text, "\"'\\$") != NULL)
        is_modelled = 0;
    for (; is_modelled && *text != '\0'; *to++ = *text++) {
        if (*text == '`')
            is_modelled = 0;
        else if (*text == '$')
            is_modelled = pass_parameter(expansion, text + 1);
        else if (*text == '~')
            is_modelled = pass_home(expansion, whole, text + 1);
        else if (strchr(WILDCARDS, *text) != NULL)
            *to++ = '\\';
    }
    if (!is_modelled)
        evocov_limit("expands words in a way that has no model");
    *to = '\0';
}

/* The library's own memory is out of the code's reach, so nothing here is checked, and nothing can end the run.
 * Gives -1 if the words have no room. */
__attribute__((__no_sanitize_address__)) static int expand(struct expansion *expansion, int flags)
{
    char **own_environment = environ;
    size_t word, used = 0;
    wordexp_t real;
    int error;

    environ = expansion->environment;
    error = wordexp(expansion->text, &real, WRDE_NOCMD | (flags & WRDE_UNDEF));
    environ = own_environment;
    if (error != 0)
        return error;
    for (word = 0; word < real.we_wordc; word++) {
        const char *letter = real.we_wordv[word];

        while (used < ROOM && (expansion->words[used++] = *letter++) != '\0')
            continue;
    }
    expansion->word_count = real.we_wordc;
    wordfree(&real);
    return used < ROOM ? 0 : -1;
}

/* Whether the first thing in a text that is not plain starts a command. */
static int starts_command(const char *text)
{
    text += strcspn(text, "`$\"'\\|&;<>(){}\n~" WILDCARDS);
    return *text == '`' || (strncmp(text, "$(", 2) == 0 && text[2] != '(');
}

/* Makes room for one more word and the null pointer after it. */
static int grow(wordexp_t *result)
{
    size_t end = result->we_offs + result->we_wordc;
    char **words = (char **)MODEL(realloc)(result->we_wordv, evocov_product(end + 2, sizeof *words));

    if (words == NULL)
        return WRDE_NOSPACE;
    if (result->we_wordv == NULL)
        memset(words, 0, end * sizeof *words);
    words[end] = words[end + 1] = NULL;
    result->we_wordv = words;
    return 0;
}

static int add_word(wordexp_t *result, const char *word)
{
    if (grow(result) != 0 || (result->we_wordv[result->we_offs + result->we_wordc] = MODEL(strdup)(word)) == NULL)
        return WRDE_NOSPACE;
    result->we_wordc++;
    return 0;
}

static int add_matches(wordexp_t *result, const char *pattern)
{
    glob_t found;
    int error = MODEL(glob)(pattern, GLOB_NOCHECK, NULL, &found) != 0 ? WRDE_NOSPACE : 0;
    size_t at;

    for (at = 0; error == 0 && at < found.gl_pathc; at++)
        error = add_word(result, found.gl_pathv[at]);
    MODEL(globfree)(&found);
    return error;
}

void MODEL(wordfree)(wordexp_t *result)
{
    char **word;

    if (result == NULL || result->we_wordv == NULL)
        return;
    for (word = result->we_wordv + result->we_offs; *word != NULL; word++)
        MODEL(free)(*word);
    MODEL(free)(result->we_wordv);
    result->we_wordv = NULL;
}

int MODEL(wordexp)(const char *text, wordexp_t *result, int flags)
{
    struct expansion expansion;
    const char *word = expansion.words;
    int error;

    if (flags & WRDE_REUSE)
        MODEL(wordfree)(result);
    if ((flags & WRDE_NOCMD) && starts_command(text))
        return WRDE_CMDSUB;
    memset(&expansion, 0, offsetof(struct expansion, settings));
    expansion.variable_count = expansion.settings_size = 0;
    prepare(&expansion, text);
    evocov_spend_steps(256);
    if ((error = expand(&expansion, flags)) < 0)
        evocov_limit("expands too many words");
    if (error != 0)
        return error;
    if (!(flags & WRDE_APPEND)) {
        result->we_wordc = 0;
        result->we_wordv = NULL;
        result->we_offs = flags & WRDE_DOOFFS ? result->we_offs : 0;
        error = grow(result);
    }
    for (; error == 0 && expansion.word_count-- > 0; word += strlen(word) + 1)
        error = expansion.has_wildcards && strpbrk(word, WILDCARDS) != NULL ? add_matches(result, word) : add_word(result, word);
    return error;
}
