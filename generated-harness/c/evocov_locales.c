/* Models of locales, on a machine that has none but C. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <ctype.h>
#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>
#include <strings.h>
#include <wchar.h>
#include <wctype.h>

#define LONGEST_LANGUAGE_ITEM 64
#define LONGEST_NUMBER 512

static int is_known(const char *name)
{
    return *name == '\0' || strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0;
}

char *MODEL(setlocale)(int category, const char *name)
{
    (void)category;
    return name == NULL || is_known(name) ? (char *)"C" : NULL;
}

locale_t MODEL(duplocale)(locale_t old)
{
#ifdef __GLIBC__
    static struct __locale_struct only;

    /* The macros of ctype.h read these. */
    only.__ctype_b = *__ctype_b_loc();
    only.__ctype_tolower = *__ctype_tolower_loc();
    only.__ctype_toupper = *__ctype_toupper_loc();
#else
    static long only;
#endif
    return (void)old, (locale_t)&only;
}

locale_t MODEL(newlocale)(int categories, const char *name, locale_t old)
{
    (void)categories;
    if (name != NULL && is_known(name))
        return MODEL(duplocale)(old);
    errno = name == NULL ? EINVAL : ENOENT;
    return (locale_t)0;
}

void MODEL(freelocale)(locale_t locale) { (void)locale; }

locale_t MODEL(uselocale)(locale_t locale)
{
    static locale_t current = LC_GLOBAL_LOCALE;
    locale_t old = current;

    current = locale != (locale_t)0 ? locale : old;
    return old;
}

int MODEL(rpmatch)(const char *answer)
{
    return memchr("yY", *answer, 2) != NULL ? 1 : memchr("nN", *answer, 2) != NULL ? 0 : -1;
}

/* The real classes and mappings are addresses, which differ between runs. These are positions in a table. */

static const struct { const char *name; int (*holds)(wint_t); } classes[] = {
    { "alnum", iswalnum }, { "alpha", iswalpha }, { "blank", iswblank }, { "cntrl", iswcntrl },
    { "digit", iswdigit }, { "graph", iswgraph }, { "lower", iswlower }, { "print", iswprint },
    { "punct", iswpunct }, { "space", iswspace }, { "upper", iswupper }, { "xdigit", iswxdigit },
};

unsigned long MODEL(wctype)(const char *name)
{
    size_t number = COUNT(classes);

    while (number > 0 && strcmp(name, classes[number - 1].name) != 0)
        number--;
    return number;
}

int MODEL(iswctype)(wint_t character, unsigned long number) { return number - 1 < COUNT(classes) && classes[number - 1].holds(character); }
unsigned long MODEL(wctrans)(const char *name) { return strcmp(name, "toupper") == 0 ? 1 : strcmp(name, "tolower") == 0 ? 2 : 0; }
wint_t MODEL(towctrans)(wint_t character, unsigned long number) { return number == 1 ? towupper(character) : number == 2 ? towlower(character) : character; }

/* The forms that take a locale, which can only be C. */

#define IN_C(result, name, parameters, call) \
    result MODEL(name##_l) parameters { return (void)locale, call; }
#define TO_INTEGER(result, name) IN_C(result, name, (const char *text, char **end, int base, locale_t locale), name(text, end, base))
#define TO_REAL(result, name) IN_C(result, name, (const char *text, char **end, locale_t locale), name(text, end))
#define OF_CHARACTER(name, wide_name) \
    IN_C(int, name, (int character, locale_t locale), (name)(character)) \
    IN_C(int, wide_name, (wint_t character, locale_t locale), (int)wide_name(character))

TO_INTEGER(long, strtol)
TO_INTEGER(unsigned long, strtoul)
TO_INTEGER(long long, strtoll)
TO_INTEGER(unsigned long long, strtoull)
TO_REAL(float, strtof)
TO_REAL(double, strtod)
TO_REAL(long double, strtold)
OF_CHARACTER(isalnum, iswalnum)
OF_CHARACTER(isalpha, iswalpha)
OF_CHARACTER(isblank, iswblank)
OF_CHARACTER(iscntrl, iswcntrl)
OF_CHARACTER(isdigit, iswdigit)
OF_CHARACTER(isgraph, iswgraph)
OF_CHARACTER(islower, iswlower)
OF_CHARACTER(isprint, iswprint)
OF_CHARACTER(ispunct, iswpunct)
OF_CHARACTER(isspace, iswspace)
OF_CHARACTER(isupper, iswupper)
OF_CHARACTER(isxdigit, iswxdigit)
OF_CHARACTER(tolower, towlower)
OF_CHARACTER(toupper, towupper)
IN_C(int, strcoll, (const char *left, const char *right, locale_t locale), strcmp(left, right))
IN_C(int, strcasecmp, (const char *left, const char *right, locale_t locale), strcasecmp(left, right))
IN_C(int, strncasecmp, (const char *left, const char *right, size_t most, locale_t locale), strncasecmp(left, right, most))
IN_C(size_t, strxfrm, (char *to, const char *from, size_t size, locale_t locale), (size_t)snprintf(to, size, "%s", from))
IN_C(char *, strerror, (int number, locale_t locale), strerror(number))
IN_C(unsigned long, wctype, (const char *name, locale_t locale), MODEL(wctype)(name))
IN_C(int, iswctype, (wint_t character, unsigned long number, locale_t locale), MODEL(iswctype)(character, number))
IN_C(unsigned long, wctrans, (const char *name, locale_t locale), MODEL(wctrans)(name))
IN_C(wint_t, towctrans, (wint_t character, unsigned long number, locale_t locale), MODEL(towctrans)(character, number))

/* The real function reads a copy, so that the text is checked. */
#define WIDE_NUMBER(result, name, parameters, arguments) \
    result MODEL(name##_l) parameters \
    { \
        wchar_t copy[LONGEST_NUMBER], *stop; \
        result value = ((void)locale, copy_number(copy, text), name arguments); \
        if (stop == copy + LONGEST_NUMBER - 1) \
            evocov_limit("scans too much at once"); \
        if (end != NULL) \
            *end = (wchar_t *)text + (stop - copy); \
        return value; \
    }
#define WIDE_TO_INTEGER(result, name) WIDE_NUMBER(result, name, (const wchar_t *text, wchar_t **end, int base, locale_t locale), (copy, (stop = copy, &stop), base))
#define WIDE_TO_REAL(result, name) WIDE_NUMBER(result, name, (const wchar_t *text, wchar_t **end, locale_t locale), (copy, &stop))

static void copy_number(wchar_t *to, const wchar_t *text)
{
    size_t at;

    for (at = 0; at < LONGEST_NUMBER - 1 && text[at] != 0; at++)
        to[at] = text[at];
    to[at] = 0;
}

WIDE_TO_INTEGER(long, wcstol)
WIDE_TO_INTEGER(unsigned long, wcstoul)
WIDE_TO_INTEGER(long long, wcstoll)
WIDE_TO_INTEGER(unsigned long long, wcstoull)
WIDE_TO_REAL(float, wcstof)
WIDE_TO_REAL(double, wcstod)
WIDE_TO_REAL(long double, wcstold)

/* The library's own memory is out of the code's reach, so it gets a copy. */
__attribute__((__no_sanitize_address__)) static void copy_item(char *to, nl_item item)
{
    const char *text = nl_langinfo(item);
    size_t at;

    for (at = 0; at < LONGEST_LANGUAGE_ITEM - 1 && text[at] != '\0'; at++)
        to[at] = text[at];
    to[at] = '\0';
}

char *MODEL(nl_langinfo_l)(nl_item item, locale_t locale)
{
    char text[LONGEST_LANGUAGE_ITEM];

    (void)locale;
    copy_item(text, item);
    return strcpy((char *)evocov_model_memory(sizeof text, 1), text);
}

/* The names under which the C++ library calls them. */

ALIAS(__duplocale, duplocale);
ALIAS(__freelocale, freelocale);
ALIAS(__newlocale, newlocale);
ALIAS(__uselocale, uselocale);
ALIAS(__iswctype_l, iswctype_l);
ALIAS(__nl_langinfo_l, nl_langinfo_l);
ALIAS(__strcoll_l, strcoll_l);
ALIAS(__strxfrm_l, strxfrm_l);
ALIAS(__strtod_l, strtod_l);
ALIAS(__strtof_l, strtof_l);
ALIAS(__strtold_l, strtold_l);
ALIAS(__strtol_l, strtol_l);
ALIAS(__strtoul_l, strtoul_l);
ALIAS(__strtoll_l, strtoll_l);
ALIAS(__strtoull_l, strtoull_l);
ALIAS(__towlower_l, towlower_l);
ALIAS(__towupper_l, towupper_l);
ALIAS(__wctype_l, wctype_l);
