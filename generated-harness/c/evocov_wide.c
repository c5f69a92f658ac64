/* Models of wide streams and of whole conversions. In the C locale each character is one byte. */
#define _GNU_SOURCE 1
#include "evocov_files.h"

#include <wchar.h>
#include <wctype.h>

#define LONGEST_TEXT 1024
#define FAILURE ((size_t)-1)

static size_t refuse(void)
{
    errno = EILSEQ;
    return FAILURE;
}

size_t MODEL(mbsnrtowcs)(wchar_t *to, const char **from, size_t most, size_t size, void *state)
{
    const char *text = *from;
    size_t count;

    (void)state;
    for (count = 0; count < most && (to == NULL || count < size); count++) {
        char byte = text[count];
        mbstate_t fresh;
        wchar_t wide;

        if (mbrtowc(&wide, &byte, 1, (mbstate_t *)memset(&fresh, 0, sizeof fresh)) > 1)
            return *from += to != NULL ? count : 0, refuse();
        if (to != NULL)
            to[count] = wide;
        if (byte == '\0')
            return *from = to != NULL ? NULL : text, count;
    }
    *from += to != NULL ? count : 0;
    return count;
}

size_t MODEL(wcsnrtombs)(char *to, const wchar_t **from, size_t most, size_t size, void *state)
{
    const wchar_t *text = *from;
    size_t count;

    (void)state;
    for (count = 0; count < most && (to == NULL || count < size); count++) {
        int byte = wctob((wint_t)text[count]);

        if (byte == EOF)
            return *from += to != NULL ? count : 0, refuse();
        if (to != NULL)
            to[count] = (char)byte;
        if (byte == '\0')
            return *from = to != NULL ? NULL : text, count;
    }
    *from += to != NULL ? count : 0;
    return count;
}

size_t MODEL(mbsrtowcs)(wchar_t *to, const char **from, size_t size, void *state) { return MODEL(mbsnrtowcs)(to, from, FAILURE, size, state); }
size_t MODEL(wcsrtombs)(char *to, const wchar_t **from, size_t size, void *state) { return MODEL(wcsnrtombs)(to, from, FAILURE, size, state); }

static int is_among(wchar_t character, const wchar_t *set)
{
    while (*set != 0 && *set != character)
        set++;
    return *set != 0;
}

wchar_t *MODEL(wcstok)(wchar_t *text, const wchar_t *separators, wchar_t **rest)
{
    wchar_t *end;

    if (text == NULL && (text = *rest) == NULL)
        return NULL;
    while (is_among(*text, separators))
        text++;
    for (end = text; *end != 0 && !is_among(*end, separators);)
        end++;
    *rest = *end != 0 ? end + 1 : NULL;
    if (*end != 0)
        *end = 0;
    return end != text ? text : NULL;
}

wchar_t *MODEL(wcpcpy)(wchar_t *to, const wchar_t *from)
{
    while ((*to = *from++) != 0)
        to++;
    return to;
}

static int compare(const wchar_t *left, const wchar_t *right, size_t most, int ignores_case)
{
    for (; most > 0; most--, left++, right++) {
        wint_t first = ignores_case ? towlower((wint_t)*left) : (wint_t)*left, second = ignores_case ? towlower((wint_t)*right) : (wint_t)*right;

        if (first != second || first == 0)
            return (first > second) - (first < second);
    }
    return 0;
}

int MODEL(wcscoll_l)(const wchar_t *left, const wchar_t *right, void *locale) { return (void)locale, compare(left, right, FAILURE, 0); }
int MODEL(wcscasecmp_l)(const wchar_t *left, const wchar_t *right, void *locale) { return (void)locale, compare(left, right, FAILURE, 1); }
int MODEL(wcsncasecmp_l)(const wchar_t *left, const wchar_t *right, size_t most, void *locale) { return (void)locale, compare(left, right, most, 1); }

size_t MODEL(wcsxfrm_l)(wchar_t *to, const wchar_t *from, size_t size, void *locale)
{
    size_t length = 0;

    (void)locale;
    do {
        if (length < size)
            to[length] = from[length];
    } while (from[length++] != 0);
    return length - 1;
}

ALIAS(__wcscoll_l, wcscoll_l);
ALIAS(__wcsxfrm_l, wcsxfrm_l);

/* Streams. */

wint_t MODEL(fgetwc)(void *stream)
{
    int byte = MODEL(fgetc)(stream);

    if (byte == EOF || btowc(byte) != WEOF)
        return btowc(byte);
    evocov_descriptors[evocov_descriptor_of(stream)].has_error = 1;
    return refuse(), WEOF;
}

wint_t MODEL(fputwc)(wchar_t character, void *stream)
{
    const struct opening *opening = evocov_opening(evocov_descriptor_of(stream));
    int byte = wctob((wint_t)character);

    /* A file gets a question mark, but a stream in memory would keep the character. */
    if (byte == EOF && opening->block_place != NULL)
        evocov_limit("prints wide text that is not ASCII");
    return MODEL(fputc)(byte != EOF ? byte : '?', stream) != EOF ? (wint_t)character : WEOF;
}

int MODEL(fputws)(const wchar_t *text, void *stream)
{
    while (*text != 0 && MODEL(fputwc)(*text, stream) != WEOF)
        text++;
    return *text == 0 ? 1 : -1;
}

wchar_t *MODEL(fgetws)(wchar_t *to, int size, void *stream)
{
    wint_t character = 0;
    int count = 0;

    while (count < size - 1 && character != '\n' && (character = MODEL(fgetwc)(stream)) != WEOF)
        to[count++] = (wchar_t)character;
    if (size <= 0 || (count == 0 && size > 1))
        return NULL;
    to[count] = 0;
    return to;
}

wint_t MODEL(ungetwc)(wint_t character, void *stream) { return btowc(MODEL(ungetc)(wctob(character), stream)); }
wint_t MODEL(getwchar)(void) { return MODEL(fgetwc)(MODEL(stdin)); }
wint_t MODEL(putwchar)(wchar_t character) { return MODEL(fputwc)(character, MODEL(stdout)); }
int MODEL(fwide)(void *stream, int wanted) { return evocov_descriptor_of(stream), (wanted > 0) - (wanted < 0); }

ALIAS(getwc, fgetwc);
ALIAS(putwc, fputwc);

/* Formats. The narrow functions take the same conversions. */

static const char *narrowed(char *to, const wchar_t *text)
{
    if (MODEL(wcsrtombs)(to, &text, LONGEST_TEXT, NULL) == FAILURE || text != NULL)
        evocov_limit("uses a wide format or text that is long or not ASCII");
    return to;
}

/* A narrow function fails on a wide character that is not ASCII, where the real one would not. */
static int printed(int length)
{
    if (length < 0 && errno == EILSEQ)
        evocov_limit("prints wide text that is not ASCII");
    return length;
}

int MODEL(vswprintf)(wchar_t *to, size_t size, const wchar_t *format, va_list arguments)
{
    char narrow[LONGEST_TEXT], text[LONGEST_TEXT];
    int length = printed(vsnprintf(text, sizeof text, narrowed(narrow, format), arguments));
    size_t at;

    if (length < 0 || size == 0)
        return -1;
    if (length >= LONGEST_TEXT)
        evocov_limit("prints too much wide text at once");
    for (at = 0; at < (size_t)length && at < size - 1; at++)
        to[at] = (unsigned char)text[at];
    to[at] = 0;
    return (size_t)length < size ? length : -1;
}

int MODEL(vfwprintf)(void *stream, const wchar_t *format, va_list arguments)
{
    char narrow[LONGEST_TEXT];
    return printed(MODEL(vfprintf)(stream, narrowed(narrow, format), arguments));
}

int MODEL(vswscanf)(const wchar_t *text, const wchar_t *format, va_list arguments)
{
    char narrow_text[LONGEST_TEXT], narrow[LONGEST_TEXT];
    return MODEL(vsscanf)(narrowed(narrow_text, text), narrowed(narrow, format), arguments);
}

int MODEL(vfwscanf)(void *stream, const wchar_t *format, va_list arguments)
{
    char narrow[LONGEST_TEXT];
    return MODEL(vfscanf)(stream, narrowed(narrow, format), arguments);
}

int MODEL(vwprintf)(const wchar_t *format, va_list arguments) { return MODEL(vfwprintf)(MODEL(stdout), format, arguments); }
int MODEL(vwscanf)(const wchar_t *format, va_list arguments) { return MODEL(vfwscanf)(MODEL(stdin), format, arguments); }
int MODEL(swprintf)(wchar_t *to, size_t size, const wchar_t *format, ...) FORWARD(MODEL(vswprintf)(to, size, format, arguments))
int MODEL(fwprintf)(void *stream, const wchar_t *format, ...) FORWARD(MODEL(vfwprintf)(stream, format, arguments))
int MODEL(wprintf)(const wchar_t *format, ...) FORWARD(MODEL(vwprintf)(format, arguments))
int MODEL(swscanf)(const wchar_t *text, const wchar_t *format, ...) FORWARD(MODEL(vswscanf)(text, format, arguments))
int MODEL(fwscanf)(void *stream, const wchar_t *format, ...) FORWARD(MODEL(vfwscanf)(stream, format, arguments))
int MODEL(wscanf)(const wchar_t *format, ...) FORWARD(MODEL(vwscanf)(format, arguments))

BY_STANDARD(wscanf);
BY_STANDARD(fwscanf);
BY_STANDARD(swscanf);
BY_STANDARD(vwscanf);
BY_STANDARD(vfwscanf);
BY_STANDARD(vswscanf);

ALIAS(fgetwc_unlocked, fgetwc);
ALIAS(fputwc_unlocked, fputwc);
ALIAS(getwc_unlocked, fgetwc);
ALIAS(putwc_unlocked, fputwc);
ALIAS(getwchar_unlocked, getwchar);
ALIAS(putwchar_unlocked, putwchar);
ALIAS(fgetws_unlocked, fgetws);
ALIAS(fputws_unlocked, fputws);
