/* Command lines, dates, strings, encodings and regular expressions. */
#include "compare.h"

#include <getopt.h>
#include <iconv.h>
#include <libgen.h>
#include <regex.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

DECLARE(getopt); DECLARE(getopt_long); DECLARE(getopt_long_only); DECLARE(optind); DECLARE(optarg); DECLARE(optopt);
DECLARE(gmtime_r); DECLARE(localtime_r); DECLARE(mktime); DECLARE(timegm); DECLARE(strftime); DECLARE(strptime);
DECLARE(asctime); DECLARE(ctime); DECLARE(dirname); DECLARE(__xpg_basename); DECLARE(getsubopt); DECLARE(asprintf);
DECLARE(strtok); DECLARE(sscanf); DECLARE(wcstok); DECLARE(wcsstr); DECLARE(wcsrchr); DECLARE(wcsncat); DECLARE(wcsncmp);
DECLARE(mbsrtowcs); DECLARE(wcsrtombs); DECLARE(swprintf); DECLARE(wctype); DECLARE(iswctype); DECLARE(rpmatch);
DECLARE(iconv_open); DECLARE(iconv); DECLARE(regcomp); DECLARE(regexec); DECLARE(regfree); DECLARE(regerror);
DECLARE(re_set_syntax); DECLARE(re_compile_pattern); DECLARE(re_compile_fastmap); DECLARE(re_search); DECLARE(re_match); DECLARE(re_search_2);

void compare_options(void)
{
    static const struct option options[] = {
        { "all", no_argument, NULL, 'A' }, { "also", required_argument, NULL, 'L' }, { "by", optional_argument, NULL, 'B' }, { 0 },
    };

    opterr = 0;
    for (int round = 0; round < 10; round++) {
        const char *letters = ONE_OF("ab:c::", ":ab:", "+ab:", "-ab:");
        char *real[10] = { "tool" }, *fake[10] = { "tool" };
        int count = 1 + (int)below(8), form = (int)below(3), real_index = -1, fake_index = -1;
        long long letter;

        for (int at = 1; at < count; at++) {
            real[at] = fake[at] = (char *)ONE_OF("x", "y", "-", "--", "-a", "-b", "-ab", "-abz", "-c", "-cz", "-q", "-aq", "--all", "--al", "--als", "--also=1", "--all=1", "--by", "--by=2", "-all", "-by", "--no");
            note("%s ", real[at]);
        }
        optind = fake_optind = 0;
        do {
            note("%s: ", letters);
            if (form == 0)
                letter = BOTH(getopt(count, real, letters), fake_getopt(count, fake, letters));
            else if (form == 1)
                letter = BOTH(getopt_long(count, real, letters, options, &real_index), fake_getopt_long(count, fake, letters, options, &fake_index));
            else
                letter = BOTH(getopt_long_only(count, real, letters, options, &real_index), fake_getopt_long_only(count, fake, letters, options, &fake_index));
            SAME(optind, fake_optind);
            SAME(optarg, fake_optarg);
            SAME(real_index, fake_index);
            SAME_BYTES(real, fake, sizeof real);
            if (letter == '?' || letter == ':')
                SAME(optopt, fake_optopt);
        } while (letter != -1);
    }
}

static void compare_date(const struct tm *real, const struct tm *fake)
{
    SAME_BYTES(real, fake, offsetof(struct tm, tm_isdst) + sizeof(int));
    SAME(real->tm_gmtoff, fake->tm_gmtoff);
    SAME_TEXT(real->tm_zone, fake->tm_zone);
}

void compare_dates(void)
{
    for (int round = 0; round < 10; round++) {
        time_t time = ((time_t)below(1 << 30) - (1 << 28)) * (1 + below(9));
        const char *format = ONE_OF("%F %T", "%a %b %e %Y", "%Z %z", "%j %U %y", "%s", "%d/%m/%Y %I%p", "%-d%%%_5H");
        char real_text[40] = "", fake_text[40] = "";
        struct tm real = { 0 }, fake = { 0 };
        size_t size = below(3) ? sizeof real_text : below(12);

        note("%lld '%s': ", (long long)time, format);
        round % 2 ? (gmtime_r(&time, &real), fake_gmtime_r(&time, &fake)) : (localtime_r(&time, &real), fake_localtime_r(&time, &fake));
        compare_date(&real, &fake);
        SAME_TEXT(asctime(&real), fake_asctime(&fake));
        SAME_TEXT(ctime(&time), fake_ctime(&time));
        if (BOTH(strftime(real_text, size, format, &real), fake_strftime(fake_text, size, format, &fake)) > 0) {
            struct tm real_parsed = { 0 }, fake_parsed = { 0 };

            SAME_TEXT(real_text, fake_text);
            SAME(strptime(real_text, format, &real_parsed), fake_strptime(real_text, format, &fake_parsed));
            compare_date(&real_parsed, &fake_parsed);
        }
        fake.tm_mon = real.tm_mon += (int)below(60) - 30;
        fake.tm_sec = real.tm_sec += (int)below(1 << 20) - (1 << 19);
        fake.tm_isdst = real.tm_isdst = (int)below(3) - 1;
        below(2) ? BOTH(mktime(&real), fake_mktime(&fake)) : BOTH(timegm(&real), fake_timegm(&fake));
        compare_date(&real, &fake);
    }
}

static void compare_wide_text(void)
{
    const char *text = text_of("ab ,", 9), *real_rest = text, *fake_rest = text, *class = ONE_OF("alpha", "space", "punct", "none");
    wchar_t real[32] = L"", fake[32] = L"", *real_state, *fake_state, *real_word, *fake_word;
    const wchar_t *real_from = real, *fake_from = real;
    char real_narrow[16] = "", fake_narrow[16] = "";
    size_t size = below(12);

    note("'%s' %zu: ", text, size);
    BOTH(mbsrtowcs(real, &real_rest, size, NULL), fake_mbsrtowcs(fake, &fake_rest, size, NULL));
    SAME(real_rest, fake_rest);
    BOTH(wcsrtombs(real_narrow, &real_from, size / 2, NULL), fake_wcsrtombs(fake_narrow, &fake_from, size / 2, NULL));
    SAME(real_from, fake_from);
    SAME_TEXT(real_narrow, fake_narrow);
    CALL(wcsstr, real, L"ab");
    CALL(wcsrchr, real, L'a');
    SAME(wcsncmp(real, L"ab", size) < 0, fake_wcsncmp(real, L"ab", size) < 0);
    SAME(!iswctype((wint_t)*real, wctype(class)), !fake_iswctype((wint_t)*real, fake_wctype(class)));
    wcsncat(real, L"b,a", size), fake_wcsncat(fake, L"b,a", size);
    real_word = wcstok(real, L" ,", &real_state), fake_word = fake_wcstok(fake, L" ,", &fake_state);
    while (SAME(real_word != NULL ? real_word - real : -1, fake_word != NULL ? fake_word - fake : -1), real_word != NULL)
        real_word = wcstok(NULL, L" ,", &real_state), fake_word = fake_wcstok(NULL, L" ,", &fake_state);
    SAME_BYTES(real, fake, sizeof real);
    if (swprintf(real, size + 1, L"%d%ls%s", 7, L"w", text) >= 0) {
        SAME(wcslen(real), fake_swprintf(fake, size + 1, L"%d%ls%s", 7, L"w", text));
        SAME(wcscmp(real, fake), 0);
    } else {
        SAME(-1, fake_swprintf(fake, size + 1, L"%d%ls%s", 7, L"w", text));
    }
}

void compare_text(void)
{
    for (int round = 0; round < 20; round++) {
        char *const names[] = { "a", "ab", NULL };
        const char *path = text_of("a//.", 6), *list = text_of("ab=,", 8), *answer = text_of("yYnNq", 2);
        char *real = strdup(list), *fake = strdup(list), *real_value = NULL, *fake_value = NULL;

        note("'%s' '%s': ", path, list);
        SAME_TEXT(dirname(strdup(path)), fake_dirname(strdup(path)));
        SAME_TEXT(basename(strdup(path)), fake___xpg_basename(strdup(path)));
        SAME_TEXT(strtok(strdup(list), "=,"), fake_strtok(strdup(list), "=,"));
        SAME_TEXT(strtok(NULL, ","), fake_strtok(NULL, ","));
        SAME(rpmatch(answer), fake_rpmatch(answer));
        while (*real != '\0') {
            BOTH(getsubopt(&real, names, &real_value), fake_getsubopt(&fake, names, &fake_value));
            SAME_TEXT(real_value, fake_value);
            SAME_TEXT(real, fake);
        }
        BOTH(asprintf(&real, "%2$s:%1$5d", round, list), fake_asprintf(&fake, "%2$s:%1$5d", round, list));
        SAME_TEXT(real, fake);
        if (BOTH(sscanf(list, "%m[ab]=%ms", &real, &real_value), fake_sscanf(list, "%m[ab]=%ms", &fake, &fake_value)) == 2)
            SAME_TEXT(real, fake), SAME_TEXT(real_value, fake_value);
        compare_wide_text();
    }
}

/* If the input is bad and the output is full too, either error is right. */
static size_t settled(size_t result, const size_t *room)
{
    errno = *room < 4 ? E2BIG : errno;
    return result;
}

void compare_encodings(void)
{
    for (int round = 0; round < 20; round++) {
        const char *to = ONE_OF("UTF-8", "ASCII", "ISO-8859-1", "UTF-16LE", "UTF-16BE", "UTF-32BE", "WCHAR_T");
        const char *from = ONE_OF("UTF-8", "UTF-8", "UTF-8", "ISO-8859-1", "UTF-16BE", "ASCII");
        char text[32] = "", real[40] = "", fake[40] = "", *real_from = text, *fake_from = text, *real_to = real, *fake_to = fake;
        size_t real_left, fake_left, real_room = below(2) ? sizeof real : below(8), fake_room = real_room;
        iconv_t converter = iconv_open(to, from);

        for (unsigned piece = below(5); piece > 0; piece--)
            strcat(text, ONE_OF("a", "bc", "\xC3\xA9", "\xE2\x82\xAC", "\xF0\x9F\x98\x80", "\xC3", "\x80", "\xD8\x3D\xDE\x01"));
        real_left = fake_left = strlen(text);
        note("%s to %s, %zu bytes into %zu: ", from, to, real_left, real_room);
        BOTH(settled(iconv(converter, &real_from, &real_left, &real_to, &real_room), &real_room),
             settled(fake_iconv(fake_iconv_open(to, from), &fake_from, &fake_left, &fake_to, &fake_room), &fake_room));
        SAME(real_left, fake_left);
        SAME(real_room, fake_room);
        SAME_BYTES(real, fake, sizeof real);
    }
}

void compare_regular_expressions(void)
{
    for (int round = 0; round < 10; round++) {
        const char *pattern = text_of("aabb().*|^$[]", 7), *text = text_of("abB", 6);
        int flags = (below(2) ? REG_EXTENDED : 0) | (below(4) ? 0 : REG_ICASE) | (below(4) ? 0 : REG_NOSUB);
        regmatch_t real_matches[3] = { { 0, 0 } }, fake_matches[3] = { { 0, 0 } };
        char real_text[24], fake_text[24];
        regex_t real, fake;
        int error;

        note("'%s' '%s': ", pattern, text);
        error = (int)BOTH(regcomp(&real, pattern, flags), fake_regcomp(&fake, pattern, flags));
        BOTH(regerror(error, &real, real_text, sizeof real_text), fake_regerror(error, &fake, fake_text, sizeof fake_text));
        SAME_TEXT(real_text, fake_text);
        if (error != 0)
            continue;
        SAME(real.re_nsub, fake.re_nsub);
        if (BOTH(regexec(&real, text, 3, real_matches, 0), fake_regexec(&fake, text, 3, fake_matches, 0)) == 0)
            SAME_BYTES(real_matches, fake_matches, sizeof real_matches);
        fake_regfree(&fake);
    }
}

static void prepare_buffer(regex_t *regex, int folds_case)
{
    memset(regex, 0, sizeof *regex);
    regex->fastmap = malloc(256);
    regex->translate = folds_case ? malloc(256) : NULL;
    for (int at = 0; folds_case && at < 256; at++)
        regex->translate[at] = (unsigned char)(at == 'B' ? 'b' : at);
}

void compare_gnu_expressions(void)
{
    for (int round = 0; round < 10; round++) {
        const char *pattern = text_of("aaabb().*|^$[]\\+", 7), *message;
        const reg_syntax_t syntax = ((const reg_syntax_t[]){ RE_SYNTAX_EMACS, RE_SYNTAX_POSIX_EXTENDED, RE_SYNTAX_GREP, RE_SYNTAX_AWK | RE_ICASE })[below(4)];
        struct re_registers real_found = { 0 }, fake_found = { 0 };
        const int folds_case = below(3) == 0;
        regex_t real, fake;

        note("'%s' %lx: ", pattern, syntax);
        CALL(re_set_syntax, syntax);
        prepare_buffer(&real, folds_case), prepare_buffer(&fake, folds_case);
        message = re_compile_pattern(pattern, strlen(pattern), &real);
        SAME_TEXT(message, fake_re_compile_pattern(pattern, strlen(pattern), &fake));
        if (message != NULL)
            continue;
        SAME(real.re_nsub, fake.re_nsub);
        BOTH(re_compile_fastmap(&real), fake_re_compile_fastmap(&fake));
        SAME_BYTES(real.fastmap, fake.fastmap, 256);
        for (int turn = 0; turn < 4; turn++) {
            const char *text = text_of("abB\n", 6);
            const int length = (int)strlen(text), start = (int)below(4), range = (int)below(12) - 4, form = (int)below(3);
            long long result;

            real.not_bol = fake.not_bol = below(4) == 0;
            note("'%s' %d %d: ", text, start, range);
            if (form == 0)
                result = BOTH(re_search(&real, text, length, start, range, &real_found), fake_re_search(&fake, text, length, start, range, &fake_found));
            else if (form == 1)
                result = BOTH(re_match(&real, text, length, start, &real_found), fake_re_match(&fake, text, length, start, &fake_found));
            else
                result = BOTH(re_search_2(&real, "ab", 2, text, length, start, range, &real_found, length), fake_re_search_2(&fake, "ab", 2, text, length, start, range, &fake_found, length));
            SAME(real_found.num_regs, fake_found.num_regs);
            SAME_BYTES(real_found.start, fake_found.start, result >= 0 ? real_found.num_regs * sizeof(regoff_t) : 0);
            SAME_BYTES(real_found.end, fake_found.end, result >= 0 ? real_found.num_regs * sizeof(regoff_t) : 0);
            BOTH(regexec(&real, text, 0, NULL, 0), fake_regexec(&fake, text, 0, NULL, 0));
        }
        regfree(&real), fake_regfree(&fake);
    }
}
