/* Models of GNU's interface to regular expressions. The real functions do the work. */
#define _GNU_SOURCE 1
#include "evocov_regex.h"

#define LONGEST_MESSAGE 48

reg_syntax_t MODEL(re_syntax_options);

reg_syntax_t MODEL(re_set_syntax)(reg_syntax_t syntax)
{
    reg_syntax_t old = MODEL(re_syntax_options);

    MODEL(re_syntax_options) = syntax;
    return old;
}

static const char *message_of(int error)
{
    static char messages[REG_ERPAREN + 1][LONGEST_MESSAGE];
    char text[LONGEST_MESSAGE];

    regerror(error, NULL, text, sizeof text);
    return strcpy(messages[error], text);
}

const char *MODEL(re_compile_pattern)(const char *text, size_t length, regex_t *regex)
{
    const reg_syntax_t syntax = MODEL(re_syntax_options);
    struct pattern *pattern;
    regex_t real;
    size_t groups;
    int error;

    evocov_drop_pattern(regex);
    if ((pattern = evocov_new_pattern(text, length, syntax & RE_NO_BK_PARENS ? REG_EXTENDED : 0)) == NULL)
        return message_of(REG_ESPACE);
    pattern->is_gnu = 1;
    pattern->syntax = syntax;
    regex->syntax = syntax;
    regex->no_sub = (syntax & RE_NO_SUB) != 0;
    regex->newline_anchor = 1;
    regex->not_bol = regex->not_eol = regex->fastmap_accurate = 0;
    regex->regs_allocated = REGS_UNALLOCATED;
    if ((error = evocov_compile_pattern(&real, pattern, regex)) != 0) {
        MODEL(free)(pattern);
        return message_of(error);
    }
    groups = real.re_nsub;
    regfree(&real);
    regex->re_nsub = groups;
    evocov_keep_pattern(regex, pattern);
    return NULL;
}

static void compile_again(regex_t *real, const regex_t *regex)
{
    if (evocov_compile_pattern(real, evocov_pattern_of(regex), regex) != 0)
        evocov_limit("compiles too large a regular expression");
}

int MODEL(re_compile_fastmap)(regex_t *regex)
{
    char map[256], *own;
    regex_t real;

    compile_again(&real, regex);
    own = real.fastmap;
    real.fastmap = map;
    re_compile_fastmap(&real);
    real.fastmap = own;
    regfree(&real);
    memcpy(regex->fastmap, map, sizeof map);
    regex->fastmap_accurate = 1;
    return 0;
}

void MODEL(re_set_registers)(regex_t *regex, struct re_registers *registers, unsigned count, regoff_t *starts, regoff_t *ends)
{
    regex->regs_allocated = count > 0 ? REGS_REALLOCATE : REGS_UNALLOCATED;
    registers->num_regs = count;
    registers->start = count > 0 ? starts : NULL;
    registers->end = count > 0 ? ends : NULL;
}

/* Says whether the registers now have room for so many. */
static int make_room(regex_t *regex, struct re_registers *registers, size_t count)
{
    const int is_new = regex->regs_allocated == REGS_UNALLOCATED;
    regoff_t *starts, *ends;

    if (regex->regs_allocated == REGS_FIXED || (!is_new && registers->num_regs >= count))
        return 1;
    if ((starts = (regoff_t *)MODEL(realloc)(NULL, count * sizeof *starts)) == NULL)
        return 0;
    if ((ends = (regoff_t *)MODEL(realloc)(NULL, count * sizeof *ends)) == NULL) {
        MODEL(free)(starts);
        return 0;
    }
    if (!is_new) {
        MODEL(free)(registers->start);
        MODEL(free)(registers->end);
    }
    registers->num_regs = (unsigned)count;
    registers->start = starts;
    registers->end = ends;
    regex->regs_allocated = REGS_REALLOCATE;
    return 1;
}

/* What is asked of one text, which may come in two parts. */
struct query {
    const char *first;
    regoff_t first_length;
    const char *second;
    regoff_t second_length, start, range, stop;
    /* It gives the length of a match at `start`, and not the place of one within `range`. */
    int is_anchored;
};

static regoff_t search(regex_t *regex, struct re_registers *registers, struct query query)
{
    const struct pattern *pattern = evocov_pattern_of(regex);
    const size_t groups = regex->re_nsub + 1, length = (size_t)query.first_length + (size_t)query.second_length;
    regoff_t starts[MOST_MATCHES], ends[MOST_MATCHES], result;
    struct re_registers found = { 0, starts, ends };
    char copy[LONGEST_TEXT];
    regex_t real;
    size_t at;

    if (query.first_length < 0 || query.second_length < 0 || query.stop < 0)
        return -2;
    evocov_allow_match(pattern, length, groups);
    if ((size_t)query.stop > length)
        evocov_limit("matches past the end of a text");
    if (query.first_length > 0)
        memcpy(copy, query.first, (size_t)query.first_length);
    if (query.second_length > 0)
        memcpy(copy + query.first_length, query.second, (size_t)query.second_length);
    copy[length] = '\0';
    if (registers != NULL && !regex->no_sub)
        found.num_regs = (unsigned)(regex->regs_allocated == REGS_FIXED ? SMALLER(groups, registers->num_regs) : groups);
    compile_again(&real, regex);
    real.regs_allocated = REGS_FIXED;
    if (query.is_anchored)
        result = re_match_2(&real, copy, (regoff_t)length, NULL, 0, query.start, &found, query.stop);
    else
        result = re_search_2(&real, copy, (regoff_t)length, NULL, 0, query.start, query.range, &found, query.stop);
    regfree(&real);
    if (result == -1 && query.second_length == 0 && query.first != NULL)
        evocov_suggest_match(pattern, query.first, length);
    if (result < 0 || found.num_regs == 0)
        return result;
    /* GNU's code looks for a -1 after the last group. */
    if (!make_room(regex, registers, groups + 1))
        return -2;
    for (at = 0; at < registers->num_regs; at++) {
        registers->start[at] = at < found.num_regs ? starts[at] : -1;
        registers->end[at] = at < found.num_regs ? ends[at] : -1;
    }
    return result;
}

regoff_t MODEL(re_search_2)(regex_t *regex, const char *first, regoff_t first_length, const char *second, regoff_t second_length,
                            regoff_t start, regoff_t range, struct re_registers *registers, regoff_t stop)
{
    return search(regex, registers, (struct query){ first, first_length, second, second_length, start, range, stop, 0 });
}

regoff_t MODEL(re_match_2)(regex_t *regex, const char *first, regoff_t first_length, const char *second, regoff_t second_length,
                           regoff_t start, struct re_registers *registers, regoff_t stop)
{
    return search(regex, registers, (struct query){ first, first_length, second, second_length, start, 0, stop, 1 });
}

regoff_t MODEL(re_search)(regex_t *regex, const char *text, regoff_t length, regoff_t start, regoff_t range, struct re_registers *registers)
{
    return length < 0 ? -1 : MODEL(re_search_2)(regex, text, length, NULL, 0, start, range, registers, length);
}

regoff_t MODEL(re_match)(regex_t *regex, const char *text, regoff_t length, regoff_t start, struct re_registers *registers)
{
    return length < 0 ? -1 : MODEL(re_match_2)(regex, text, length, NULL, 0, start, registers, length);
}

/* BSD's interface has one pattern at a time. */

static regex_t only_regex;

const char *MODEL(re_comp)(const char *text)
{
    if (text == NULL)
        return only_regex.buffer != NULL ? NULL : "No previous regular expression";
    return MODEL(re_compile_pattern)(text, strlen(text), &only_regex);
}

int MODEL(re_exec)(const char *text)
{
    regoff_t length = (regoff_t)strlen(text);
    return MODEL(re_search)(&only_regex, text, length, 0, length, NULL) >= 0;
}
