/* Models of argz.h and envz.h: strings one after the other in a block, which the real functions would
 * allocate from their own heap. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#define END(vector, size) ((vector) + (size))

char *MODEL(argz_next)(const char *vector, size_t size, const char *entry)
{
    if (entry == NULL)
        return size > 0 ? (char *)vector : NULL;
    entry += entry < END(vector, size) ? strlen(entry) + 1 : 0;
    return entry < END(vector, size) ? (char *)entry : NULL;
}

ALIAS(__argz_next, argz_next);

#define EACH(entry, vector, size) for (entry = NULL; (entry = MODEL(argz_next)(vector, size, entry)) != NULL;)

size_t MODEL(argz_count)(const char *vector, size_t size)
{
    const char *entry;
    size_t count = 0;

    EACH(entry, vector, size)
        count++;
    return count;
}

void MODEL(argz_extract)(const char *vector, size_t size, char **entries)
{
    char *entry;

    EACH(entry, vector, size)
        *entries++ = entry;
    *entries = NULL;
}

void MODEL(argz_stringify)(char *vector, size_t size, int separator)
{
    size_t at;

    for (at = 0; at + 1 < size; at++) {
        if (vector[at] == '\0')
            vector[at] = (char)separator;
    }
}

/* Opens a gap of so many bytes, and gives its start or null. */
static char *open_gap(char **vector, size_t *size, size_t offset, size_t count)
{
    char *grown = (char *)MODEL(realloc)(*vector, *size + count);

    if (grown == NULL)
        return NULL;
    memmove(grown + offset + count, grown + offset, *size - offset);
    *vector = grown;
    *size += count;
    return grown + offset;
}

static int insert(char **vector, size_t *size, size_t offset, const char *bytes, size_t count)
{
    char *gap = count > 0 ? open_gap(vector, size, offset, count) : NULL;

    if (gap != NULL)
        memcpy(gap, bytes, count);
    return gap != NULL || count == 0 ? 0 : ENOMEM;
}

int MODEL(argz_append)(char **vector, size_t *size, const char *bytes, size_t count) { return insert(vector, size, *size, bytes, count); }
int MODEL(argz_add)(char **vector, size_t *size, const char *entry) { return insert(vector, size, *size, entry, strlen(entry) + 1); }

int MODEL(argz_insert)(char **vector, size_t *size, char *before, const char *entry)
{
    size_t offset = before != NULL ? (size_t)before - (size_t)*vector : *size;

    if (before != NULL && offset >= *size)
        return EINVAL;
    while (before != NULL && offset > 0 && (*vector)[offset - 1] != '\0')
        offset--;
    return insert(vector, size, offset, entry, strlen(entry) + 1);
}

/* Separators at the start and in a row make no entries, but one at the end does. */
int MODEL(argz_add_sep)(char **vector, size_t *size, const char *text, int separator)
{
    const size_t length = strlen(text);
    char *start, *to;

    if (length == 0)
        return 0;
    if ((start = to = open_gap(vector, size, *size, length + 1)) == NULL)
        return ENOMEM;
    for (; *text != '\0'; text++) {
        if (*text != separator)
            *to++ = *text;
        else if (to > start && to[-1] != '\0')
            *to++ = '\0';
    }
    *to = '\0';
    *size -= length - (size_t)(to - start);
    return 0;
}

int MODEL(argz_create_sep)(const char *text, int separator, char **vector, size_t *size)
{
    *vector = NULL;
    *size = 0;
    return MODEL(argz_add_sep)(vector, size, text, separator);
}

int MODEL(argz_create)(char *const *entries, char **vector, size_t *size)
{
    size_t total = 0, at;
    char *to;

    for (at = 0; entries[at] != NULL; at++)
        total += strlen(entries[at]) + 1;
    *vector = NULL;
    *size = 0;
    if (total == 0)
        return 0;
    if ((to = open_gap(vector, size, 0, total)) == NULL)
        return ENOMEM;
    while (*entries != NULL)
        to = stpcpy(to, *entries++) + 1;
    return 0;
}

void MODEL(argz_delete)(char **vector, size_t *size, char *entry)
{
    size_t length;

    if (entry == NULL)
        return;
    length = strlen(entry) + 1;
    *size -= length;
    memmove(entry, entry + length, *size - (size_t)(entry - *vector));
    if (*size == 0) {
        MODEL(free)(*vector);
        *vector = NULL;
    }
}

/* Each entry of these is `NAME=VALUE` or `NAME`. */

char *MODEL(envz_entry)(const char *vector, size_t size, const char *name)
{
    const size_t length = strcspn(name, "=");
    char *entry;

    EACH(entry, vector, size) {
        if (strncmp(entry, name, length) == 0 && strcspn(entry, "=") == length)
            break;
    }
    return entry;
}

char *MODEL(envz_get)(const char *vector, size_t size, const char *name)
{
    char *entry = MODEL(envz_entry)(vector, size, name), *sign = entry != NULL ? strchr(entry, '=') : NULL;
    return sign != NULL ? sign + 1 : NULL;
}

void MODEL(envz_remove)(char **vector, size_t *size, const char *name) { MODEL(argz_delete)(vector, size, MODEL(envz_entry)(*vector, *size, name)); }

int MODEL(envz_add)(char **vector, size_t *size, const char *name, const char *value)
{
    char *gap;

    MODEL(envz_remove)(vector, size, name);
    if (value == NULL)
        return MODEL(argz_add)(vector, size, name);
    if ((gap = open_gap(vector, size, *size, strlen(name) + strlen(value) + 2)) == NULL)
        return ENOMEM;
    strcpy(stpcpy(stpcpy(gap, name), "="), value);
    return 0;
}

int MODEL(envz_merge)(char **vector, size_t *size, const char *other, size_t other_size, int overrides)
{
    const char *entry;

    EACH(entry, other, other_size) {
        char *old = MODEL(envz_entry)(*vector, *size, entry);

        if (old != NULL && !overrides)
            continue;
        MODEL(argz_delete)(vector, size, old);
        if (MODEL(argz_add)(vector, size, entry) != 0)
            return ENOMEM;
    }
    return 0;
}

/* It frees nothing, even if no entry is left. */
void MODEL(envz_strip)(char **vector, size_t *size)
{
    size_t at = 0;

    while (at < *size) {
        char *entry = *vector + at;
        const size_t length = strlen(entry) + 1;

        if (strchr(entry, '=') != NULL)
            at += length;
        else
            memmove(entry, entry + length, (*size -= length) - at);
    }
}
