/* Models of POSIX's regular expressions, and the keeping of patterns that `evocov_regex.h` describes. */
#define _GNU_SOURCE 1
#include "evocov_regex.h"

#include <stdlib.h>

#define LONGEST_SAMPLE 32
#define MOST_PATTERNS 64
/* The real library takes time and memory in proportion to the product of all counted repetitions, or worse. */
#define MOST_COPIES 2048
/* With back-references it takes exponential time. */
#define LONGEST_TEXT_WITH_REFERENCES 24

/* The addresses of those that are not freed, negated so that one which is lost still counts as a leak. */
static size_t live_patterns[MOST_PATTERNS];

static size_t *listed(const struct pattern *pattern)
{
    size_t at = 0;

    while (live_patterns[at] != 0 - (size_t)pattern) {
        if (++at == MOST_PATTERNS)
            evocov_limit(pattern != NULL ? "uses a regular expression that it has not compiled" : "has too many regular expressions at once");
    }
    return &live_patterns[at];
}

static char *place_of(const regex_t *regex)
{
    return (char *)regex + ((const void *)&regex->re_nsub == (const void *)regex ? sizeof *regex - sizeof(void *) : 0);
}

static struct pattern *pattern_of(const regex_t *regex)
{
    struct pattern *pattern;

    memcpy(&pattern, place_of(regex), sizeof pattern);
    return pattern;
}

static size_t copies_in(const char *text)
{
    size_t copies = 1;

    for (; *text != '\0' && copies <= MOST_COPIES; text++) {
        const char *at = text + 1;
        unsigned least, most;

        /* Each of several stars in a row repeats all that came before. */
        if (memchr("*+?", text[0], 3) != NULL && memchr("*+?", text[1], 3) != NULL)
            copies *= 2;
        if (*text != '{')
            continue;
        least = evocov_read_digits(&at);
        at += *at == ',';
        most = evocov_read_digits(&at);
        copies *= 1 + SMALLER(least > most ? least : most, MOST_COPIES) / 2;
    }
    return copies;
}

struct pattern *evocov_new_pattern(const char *text, size_t length, int flags)
{
    char copy[LONGEST_PATTERN];
    struct pattern *pattern;
    size_t copies, at;

    /* GNU's patterns may hold zeros, which must hide nothing from the count. */
    for (at = 0; at < SMALLER(length, sizeof copy - 1); at++)
        copy[at] = text[at] != '\0' ? text[at] : '0';
    copy[at] = '\0';
    if (length >= LONGEST_PATTERN || (copies = copies_in(copy)) > MOST_COPIES)
        evocov_limit("compiles too large a regular expression");
    if ((pattern = (struct pattern *)MODEL(realloc)(NULL, sizeof *pattern + length + 1)) == NULL)
        return NULL;
    memset(pattern, 0, sizeof *pattern);
    pattern->flags = flags;
    pattern->cost = 256 + 16 * length + 4 * copies;
    pattern->length = length;
    for (at = 0; at < length; at++) {
        pattern->has_references |= copy[at] == '\\' && copy[at + 1] >= '1' && copy[at + 1] <= '9';
        pattern->text[at] = text[at];
    }
    pattern->text[length] = '\0';
    return pattern;
}

void evocov_keep_pattern(regex_t *regex, struct pattern *pattern)
{
    *listed(NULL) = 0 - (size_t)pattern;
    memcpy(place_of(regex), &pattern, sizeof pattern);
}

const struct pattern *evocov_pattern_of(const regex_t *regex)
{
    if (pattern_of(regex) == NULL)
        evocov_limit("uses a regular expression that it has not compiled");
    listed(pattern_of(regex));
    return pattern_of(regex);
}

void evocov_drop_pattern(regex_t *regex)
{
    if (pattern_of(regex) == NULL)
        return;
    *listed(pattern_of(regex)) = 0;
    MODEL(free)(pattern_of(regex));
    memset(place_of(regex), 0, sizeof(void *));
}

#ifdef __GLIBC__
/* Nothing here is checked, since it handles the library's own memory. The real regfree frees the table. */
__attribute__((__no_sanitize_address__)) static int compile_as_gnu(regex_t *real, const char *text, size_t length, reg_syntax_t syntax,
                                                                   const unsigned char *table)
{
    const reg_syntax_t own_syntax = re_set_syntax(syntax);
    const char *message;
    char known[64];
    size_t at;
    int error;

    if (table != NULL && (real->translate = (unsigned char *)malloc(256)) != NULL) {
        for (at = 0; at < 256; at++)
            real->translate[at] = table[at];
    }
    message = re_compile_pattern(text, length, real);
    re_set_syntax(own_syntax);
    if (message == NULL)
        return 0;
    regfree(real);
    for (error = REG_ERPAREN; error > REG_BADPAT; error--) {
        regerror(error, NULL, known, sizeof known);
        for (at = 0; known[at] == message[at] && known[at] != '\0';)
            at++;
        if (known[at] == message[at])
            break;
    }
    return error;
}
#endif

int evocov_compile_pattern(regex_t *real, const struct pattern *pattern, const regex_t *settings)
{
    char text[LONGEST_PATTERN];

    memcpy(text, pattern->text, pattern->length + 1);
    evocov_spend_steps(pattern->cost);
#ifdef __GLIBC__
    if (pattern->is_gnu) {
        const regex_t own = *settings;
        unsigned char table[256];
        int error;

        if (own.translate != NULL)
            memcpy(table, own.translate, sizeof table);
        memset(real, 0, sizeof *real);
        error = compile_as_gnu(real, text, pattern->length, pattern->syntax, own.translate != NULL ? table : NULL);
        real->no_sub = own.no_sub;
        real->not_bol = own.not_bol;
        real->not_eol = own.not_eol;
        real->newline_anchor = own.newline_anchor;
        return error;
    }
#endif
    return (void)settings, regcomp(real, text, pattern->flags);
}

int MODEL(regcomp)(regex_t *regex, const char *text, int flags)
{
    struct pattern *pattern = evocov_new_pattern(text, strlen(text), flags);
    regex_t real;
    size_t groups;
    int error;

    memset(regex, 0, sizeof *regex);
    if (pattern == NULL)
        return REG_ESPACE;
    if ((error = evocov_compile_pattern(&real, pattern, regex)) != 0) {
        MODEL(free)(pattern);
        return error;
    }
    groups = real.re_nsub;
    regfree(&real);
    regex->re_nsub = groups;
#ifdef __GLIBC__
    regex->no_sub = (flags & REG_NOSUB) != 0;
#endif
    evocov_keep_pattern(regex, pattern);
    return 0;
}

/* A character that a bracket expression is likely to match. Moves to its last byte. */
static char member_of(const char **set)
{
    const char *at = *set + 1;
    char member = *at == '^' ? 'a' : *at;

    if (strncmp(at, "[:", 2) == 0)
        member = strncmp(at, "[:digit", 7) == 0 ? '1' : at[2] == 's' || at[2] == 'b' ? ' ' : at[2] == 'u' ? 'A' : 'a';
    at += *at == '^';
    for (at += *at == ']'; *at != ']' && *at != '\0'; at++) {
        if (strncmp(at, "[:", 2) == 0 && strstr(at, ":]") != NULL)
            at = strstr(at, ":]") + 1;
    }
    *set = at - (*at == '\0');
    return member;
}

/* No mutation is likely to spell a text that matches. This one takes each first alternative, and each part once. */
static const char *sample_of(const struct pattern *pattern, char *sample)
{
    size_t length = 0, skipped_depth = 0;
    const char *at;

    for (at = pattern->text; *at != '\0' && length < LONGEST_SAMPLE; at++) {
        int is_escaped = *at == '\\' && at[1] != '\0';
        char letter = *(at += is_escaped);
        int is_operator = memchr("(){|+?", letter, 6) != NULL && is_escaped == !(pattern->flags & REG_EXTENDED);

        if (!is_escaped && letter == '[')
            letter = member_of(&at);
        else if (!is_escaped && memchr("^$*", letter, 3) != NULL)
            continue;
        if (skipped_depth > 0 || (is_operator && letter == '|')) {
            skipped_depth += is_operator && (letter == '(' || skipped_depth == 0);
            skipped_depth -= is_operator && letter == ')';
        } else if (is_operator && letter == '{') {
            unsigned count = (at++, evocov_read_digits(&at));

            for (; count > 1 && length > 0 && length < LONGEST_SAMPLE; count--, length++)
                sample[length] = sample[length - 1];
            at += strcspn(at, "}");
            at -= *at == '\0';
        } else if (!is_operator) {
            sample[length++] = is_escaped && letter == 's' ? ' ' : letter;
        }
    }
    sample[length] = '\0';
    return sample;
}

void evocov_suggest_match(const struct pattern *pattern, const char *text, size_t most)
{
    char sample[LONGEST_SAMPLE + 1];
    /* A compiler leaves out a comparison whose result is not used. */
    volatile int order = most == (size_t)-1 ? strcmp(text, sample_of(pattern, sample)) : strncmp(text, sample_of(pattern, sample), most);

    (void)order;
}

void evocov_allow_match(const struct pattern *pattern, size_t length, size_t matches)
{
    if (length >= (pattern->has_references ? LONGEST_TEXT_WITH_REFERENCES : LONGEST_TEXT) || matches > MOST_MATCHES)
        evocov_limit("matches too much at once");
    evocov_spend_steps(4 * length);
}

int MODEL(regexec)(const regex_t *regex, const char *text, size_t count, regmatch_t *matches, int flags)
{
    const struct pattern *pattern = evocov_pattern_of(regex);
    regmatch_t found[MOST_MATCHES];
    char copy[LONGEST_TEXT];
    size_t length;
    regex_t real;
    int result;

#ifdef __GLIBC__
    count = regex->no_sub ? 0 : count;
#else
    count = pattern->flags & REG_NOSUB ? 0 : count;
#endif
#ifdef REG_STARTEND
    if (flags & REG_STARTEND)
        found[0] = matches[0];
    length = flags & REG_STARTEND ? (size_t)found[0].rm_eo : strlen(text);
#else
    length = strlen(text);
#endif
    evocov_allow_match(pattern, length, count);
    ((char *)memcpy(copy, text, length))[length] = '\0';
    if (evocov_compile_pattern(&real, pattern, regex) != 0)
        evocov_limit("compiles too large a regular expression");
    result = regexec(&real, copy, count, found, flags);
    regfree(&real);
    if (result == 0 && count > 0)
        memcpy(matches, found, count * sizeof *found);
    if (result != 0 && flags == 0)
        evocov_suggest_match(pattern, text, (size_t)-1);
    return result;
}

void MODEL(regfree)(regex_t *regex)
{
    evocov_drop_pattern(regex);
#ifdef __GLIBC__
    /* Callers of GNU's interface allocate these. */
    MODEL(free)(regex->fastmap);
    MODEL(free)(regex->translate);
    regex->fastmap = NULL;
    regex->translate = NULL;
#endif
}

size_t MODEL(regerror)(int error, const regex_t *regex, char *to, size_t size)
{
    char text[128];

    (void)regex;
    /* The real one aborts on other numbers. */
    if (error < 0 || error > REG_BADRPT + 3)
        evocov_trap("abort", 0);
    regerror(error, NULL, text, sizeof text);
    return (size_t)snprintf(to, size, "%s", text) + 1;
}
