/* Models of regular expressions. What the real library compiles lies in its own heap, which no run
 * undoes. So a regex_t keeps the pattern, and each match compiles it again. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <regex.h>
#include <stdlib.h>

#define LONGEST_PATTERN 512
#define LONGEST_TEXT 4096
#define LONGEST_SAMPLE 32
#define MOST_MATCHES 64
#define MOST_PATTERNS 64
/* The real library takes time and memory in proportion to the product of all counted repetitions, or worse. */
#define MOST_COPIES 2048
/* With back-references it takes exponential time. */
#define LONGEST_TEXT_WITH_REFERENCES 24

/* It is kept in the first bytes of a regex_t, or in the last if re_nsub is first. */
struct pattern {
    int flags;
    size_t cost;
    int has_references;
    char text[];
};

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

/* The caller must free `real` before anything that can end the run. */
static int compile(regex_t *real, const struct pattern *pattern)
{
    char text[LONGEST_PATTERN];

    evocov_note_text(text, sizeof text, pattern->text);
    evocov_spend_steps(pattern->cost);
    return regcomp(real, text, pattern->flags);
}

int MODEL(regcomp)(regex_t *regex, const char *text, int flags)
{
    size_t length = strlen(text), copies = copies_in(text), groups, at;
    struct pattern *pattern;
    regex_t real;
    int error;

    if (length >= LONGEST_PATTERN || copies > MOST_COPIES)
        evocov_limit("compiles too large a regular expression");
    memset(regex, 0, sizeof *regex);
    if ((pattern = (struct pattern *)MODEL(realloc)(NULL, sizeof *pattern + length + 1)) == NULL)
        return REG_ESPACE;
    pattern->flags = flags;
    pattern->cost = 256 + 16 * length + 4 * copies;
    pattern->has_references = 0;
    for (at = 0; at < length; at++)
        pattern->has_references |= text[at] == '\\' && text[at + 1] >= '1' && text[at + 1] <= '9';
    strcpy(pattern->text, text);
    if ((error = compile(&real, pattern)) != 0) {
        MODEL(free)(pattern);
        return error;
    }
    groups = real.re_nsub;
    regfree(&real);
    regex->re_nsub = groups;
    *listed(NULL) = 0 - (size_t)pattern;
    memcpy(place_of(regex), &pattern, sizeof pattern);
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

int MODEL(regexec)(const regex_t *regex, const char *text, size_t count, regmatch_t *matches, int flags)
{
    const struct pattern *pattern = pattern_of(regex);
    regmatch_t found[MOST_MATCHES];
    char copy[LONGEST_TEXT];
    size_t length;
    regex_t real;
    int result;

    if (pattern == NULL)
        evocov_limit("uses a regular expression that it has not compiled");
    listed(pattern);
    count = pattern->flags & REG_NOSUB ? 0 : count;
#ifdef REG_STARTEND
    if (flags & REG_STARTEND)
        found[0] = matches[0];
    length = flags & REG_STARTEND ? (size_t)found[0].rm_eo : strlen(text);
#else
    length = strlen(text);
#endif
    if (length >= (pattern->has_references ? LONGEST_TEXT_WITH_REFERENCES : sizeof copy) || count > MOST_MATCHES)
        evocov_limit("matches too much at once");
    ((char *)memcpy(copy, text, length))[length] = '\0';
    evocov_spend_steps(4 * length);
    if (compile(&real, pattern) != 0)
        evocov_limit("compiles too large a regular expression");
    result = regexec(&real, copy, count, found, flags);
    regfree(&real);
    if (result == 0 && count > 0)
        memcpy(matches, found, count * sizeof *found);
    if (result != 0 && flags == 0)
        evocov_suggest(text, sample_of(pattern, copy));
    return result;
}

void MODEL(regfree)(regex_t *regex)
{
    if (pattern_of(regex) == NULL)
        return;
    *listed(pattern_of(regex)) = 0;
    MODEL(free)(pattern_of(regex));
    memset(place_of(regex), 0, sizeof(void *));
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
