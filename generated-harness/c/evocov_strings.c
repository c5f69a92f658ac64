/* Models of string functions that allocate, keep state, or differ between C libraries. */
#include "evocov_models.h"

#include <stddef.h>

int MODEL(vasprintf)(char **result, const char *format, va_list arguments)
{
    va_list copy;
    int length;

    va_copy(copy, arguments);
    length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    *result = length >= 0 ? (char *)MODEL(realloc)(NULL, (size_t)length + 1) : NULL;
    return *result != NULL ? vsnprintf(*result, (size_t)length + 1, format, arguments) : -1;
}

int MODEL(asprintf)(char **text, const char *format, ...) FORWARD(MODEL(vasprintf)(text, format, arguments))

size_t MODEL(strlcpy)(char *to, const char *from, size_t size)
{
    if (size > 0)
        evocov_note_text(to, size, from);
    return strlen(from);
}

size_t MODEL(strlcat)(char *to, const char *from, size_t size)
{
    size_t used = strnlen(to, size);
    return used + MODEL(strlcpy)(to + used, from, size - used);
}

void *MODEL(rawmemchr)(const void *start, int byte)
{
    while (*(const char *)start != (char)byte)
        start = (const char *)start + 1;
    return (void *)start;
}

int MODEL(getsubopt)(char **rest, char *const *names, char **value)
{
    char *option = *rest, *end = option + strcspn(option, ",");
    size_t length = strcspn(option, ",=");
    int number = 0;

    if (*option == '\0')
        return -1;
    while (names[number] != NULL && (strncmp(option, names[number], length) != 0 || names[number][length] != '\0'))
        number++;
    *value = names[number] == NULL ? option : option[length] == '=' ? option + length + 1 : NULL;
    if (*end != '\0')
        *end++ = '\0';
    *rest = end;
    return names[number] != NULL ? number : -1;
}

/* Paths. */

/* The one of string.h, which changes nothing. */
char *MODEL(basename)(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (char *)(slash != NULL ? slash + 1 : path);
}

/* The length without the slashes at its end; the root keeps its own. */
static size_t trimmed(const char *path, size_t length)
{
    while (length > 1 && path[length - 1] == '/')
        length--;
    return length;
}

/* The one of libgen.h. */
char *MODEL(__xpg_basename)(char *path)
{
    size_t length = path != NULL ? trimmed(path, strlen(path)) : 0;

    if (length == 0)
        return (char *)".";
    if (path[length] != '\0')
        path[length] = '\0';
    return length == 1 ? path : MODEL(basename)(path);
}

char *MODEL(dirname)(char *path)
{
    size_t length = path != NULL && strchr(path, '/') != NULL ? trimmed(path, strlen(path)) : 0;

    while (length > 0 && path[length - 1] != '/')
        length--;
    if (length == 0)
        return (char *)".";
    /* POSIX lets a path start with exactly two slashes, and glibc keeps them. */
    path[path[0] == '/' && path[1] == '/' && path[2] != '/' && length <= 2 ? 2 : trimmed(path, length)] = '\0';
    return path;
}

/* Wide strings. Characters are compared through memcmp, which tells the search what was wanted. */

#define NO_LIMIT ((size_t)-1)
#define BYTES(count) evocov_product(count, sizeof(wchar_t))

static int compare_wide(const wchar_t *left, const wchar_t *right, size_t most, int is_string)
{
    for (; most > 0; most--, left++, right++) {
        if (memcmp(left, right, sizeof *left) != 0)
            return *left < *right ? -1 : 1;
        if (is_string && *left == 0)
            break;
    }
    return 0;
}

int MODEL(wcscmp)(const wchar_t *left, const wchar_t *right) { return compare_wide(left, right, NO_LIMIT, 1); }
int MODEL(wcsncmp)(const wchar_t *left, const wchar_t *right, size_t most) { return compare_wide(left, right, most, 1); }
int MODEL(wmemcmp)(const wchar_t *left, const wchar_t *right, size_t count) { return compare_wide(left, right, count, 0); }
wchar_t *MODEL(wmemcpy)(wchar_t *to, const wchar_t *from, size_t count) { return (wchar_t *)memcpy(to, from, BYTES(count)); }
wchar_t *MODEL(wmemmove)(wchar_t *to, const wchar_t *from, size_t count) { return (wchar_t *)memmove(to, from, BYTES(count)); }

wchar_t *MODEL(wmemset)(wchar_t *to, wchar_t value, size_t count)
{
    size_t at;

    for (at = 0; at < count; at++)
        to[at] = value;
    return to;
}

wchar_t *MODEL(wmemchr)(const wchar_t *text, wchar_t wanted, size_t count)
{
    for (; count > 0; count--, text++) {
        if (memcmp(text, &wanted, sizeof wanted) == 0)
            return (wchar_t *)text;
    }
    return NULL;
}

size_t MODEL(wcsnlen)(const wchar_t *text, size_t most)
{
    size_t length = 0;

    while (length < most && text[length] != 0)
        length++;
    return length;
}

size_t MODEL(wcslen)(const wchar_t *text) { return MODEL(wcsnlen)(text, NO_LIMIT); }
wchar_t *MODEL(wcschr)(const wchar_t *text, wchar_t wanted) { return MODEL(wmemchr)(text, wanted, MODEL(wcslen)(text) + 1); }
wchar_t *MODEL(wcscpy)(wchar_t *to, const wchar_t *from) { return MODEL(wmemcpy)(to, from, MODEL(wcslen)(from) + 1); }

wchar_t *MODEL(wcsrchr)(const wchar_t *text, wchar_t wanted)
{
    size_t at = MODEL(wcslen)(text) + 1;

    while (at-- > 0) {
        if (memcmp(text + at, &wanted, sizeof wanted) == 0)
            return (wchar_t *)text + at;
    }
    return NULL;
}

wchar_t *MODEL(wcsstr)(const wchar_t *text, const wchar_t *part)
{
    size_t length = MODEL(wcslen)(part);

    for (; MODEL(wcsncmp)(text, part, length) != 0; text++) {
        if (*text == 0)
            return NULL;
    }
    return (wchar_t *)text;
}

wchar_t *MODEL(wcsncpy)(wchar_t *to, const wchar_t *from, size_t size)
{
    size_t length = MODEL(wcsnlen)(from, size);

    MODEL(wmemset)(MODEL(wmemcpy)(to, from, length) + length, 0, size - length);
    return to;
}

wchar_t *MODEL(wcsncat)(wchar_t *to, const wchar_t *from, size_t most)
{
    size_t length = MODEL(wcsnlen)(from, most);

    MODEL(wmemcpy)(to + MODEL(wcslen)(to), from, length)[length] = 0;
    return to;
}

wchar_t *MODEL(wcscat)(wchar_t *to, const wchar_t *from) { return MODEL(wcsncat)(to, from, NO_LIMIT); }

wchar_t *MODEL(wcsdup)(const wchar_t *text)
{
    wchar_t *copy = (wchar_t *)MODEL(realloc)(NULL, BYTES(MODEL(wcslen)(text) + 1));
    return copy != NULL ? MODEL(wcscpy)(copy, text) : NULL;
}

char *MODEL(gcvt)(double value, int digits, char *to) { return sprintf(to, "%.*g", SMALLER(digits, 17), value), to; }

char *MODEL(ctermid)(char *to)
{
    static char own[sizeof "/dev/tty"];
    return strcpy(to != NULL ? to : own, "/dev/tty");
}
