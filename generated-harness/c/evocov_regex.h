/* What the two interfaces to regular expressions share. What the real library compiles lies in its own
 * heap, which no run undoes. So a regex_t keeps the pattern, and each match compiles it again. */
#ifndef EVOCOV_REGEX_H
#define EVOCOV_REGEX_H

#include "evocov_models.h"

#include <regex.h>

#define LONGEST_PATTERN 512
#define LONGEST_TEXT 4096
#define MOST_MATCHES 64

/* It is kept in the first bytes of a regex_t, or in the last if re_nsub is first. */
struct pattern {
    /* Those of regcomp, or the nearest to the syntax. */
    int flags;
    /* It comes from re_compile_pattern, with this syntax. */
    int is_gnu;
    unsigned long syntax;
    size_t cost, length;
    int has_references;
    char text[];
};

/* Null if it cannot be allocated. */
struct pattern *evocov_new_pattern(const char *text, size_t length, int flags);
/* Makes it the pattern of a regex_t. */
void evocov_keep_pattern(regex_t *, struct pattern *);
/* Ends the run unless the regex_t is compiled. */
const struct pattern *evocov_pattern_of(const regex_t *);
/* Frees the pattern of a regex_t, if it has one. */
void evocov_drop_pattern(regex_t *);
/* Compiles a pattern with the real library and the regex_t's settings, and gives an error of regcomp, or 0. The
 * caller must then free `real` before anything that can end the run. */
int evocov_compile_pattern(regex_t *real, const struct pattern *, const regex_t *settings);
/* Ends the run if a text of this length could take too long to match. */
void evocov_allow_match(const struct pattern *, size_t length, size_t matches);
/* Tells the search of a text that would have matched. This one is a string, or has at least so many bytes. */
void evocov_suggest_match(const struct pattern *, const char *text, size_t most);

void MODEL(regfree)(regex_t *);

#endif
