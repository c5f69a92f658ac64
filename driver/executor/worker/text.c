/* Checked versions of string.h's functions and their kin. They also tell the search what was compared. */
#define _GNU_SOURCE
#include "worker.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#define CHUNK 256
#define CALLER() ((uintptr_t)__builtin_return_address(0))

/* The offset of the first `byte` within `most` bytes, or `most`; reads no further than that. */
static size_t find_byte(const void *start, int byte, size_t most)
{
    size_t length = 0;

    if (!w.is_running) {
        while (length < most && ((const char *)start)[length] != (char)byte)
            length++;
        return length;
    }
    while (length < most) {
        size_t wanted = most - length < CHUNK ? most - length : CHUNK;
        size_t valid = extent((uintptr_t)start + length, wanted);
        const char *found = valid > 0 ? memchr((const char *)start + length, byte, valid) : NULL;

        length = found != NULL ? (size_t)(found - (const char *)start) : length + valid;
        if (found != NULL || valid < wanted)
            break;
    }
    check_range(start, length < most ? length + 1 : most, false);
    if (UNLIKELY(w.has_trail))
        trail_bytes(start, length < most ? length + 1 : most);
    return length;
}

size_t checked_length(const char *text, size_t most)
{
    return find_byte(text, '\0', most);
}

#define LENGTH(text) checked_length(text, SIZE_MAX)

void want_text(const void *address, const void *wanted, size_t most, bool is_string)
{
    struct event text = { 0 };
    size_t valid, length;

    if (!(w.flags & FLAG_TRACE) || w.compares_left < 2)
        return;
    valid = extent((uintptr_t)wanted, most < sizeof text ? most : sizeof text);
    length = is_string ? strnlen(wanted, valid) : valid;
    memcpy(&text, wanted, length);
    w.compares_left -= 2;
    add_event(EVENT_TEXT, 0, (uintptr_t)address, length, length < valid);
    add_event(text.kind, text.class, text.id, text.a, text.b);
}

enum manner { AS_MEMORY, AS_STRING, IGNORING_CASE };

/* Gives -1, 0 or 1, as the sanitizers' versions do. Only the sign is fixed, so the second recording gets the
 * difference, as from glibc, and a test expects what both agree on. A longer common prefix is a new feature. */
static int compare(const void *left, const void *right, size_t most, enum manner manner, uintptr_t caller)
{
    const unsigned char *a = left, *b = right;
    size_t valid = most, same = 0;
    int difference = 0;

    if (manner == AS_MEMORY) {
        check_range(a, most, false);
        check_range(b, most, false);
    }
    for (size_t checked = 0; same < most; same++) {
        if (manner != AS_MEMORY && w.is_running && same == checked) {
            valid = extent((uintptr_t)(b + same), extent((uintptr_t)(a + same), 16));
            checked += valid;
        }
        if (valid == 0)
            break;
        difference = manner == IGNORING_CASE ? tolower(a[same]) - tolower(b[same]) : a[same] - b[same];
        if (difference != 0 || (manner != AS_MEMORY && a[same] == '\0'))
            break;
    }
    if (manner != AS_MEMORY) {
        check_range(a, same < most ? same + 1 : most, false);
        check_range(b, same < most ? same + 1 : most, false);
    }
    if (UNLIKELY(w.has_trail)) {
        trail_bytes(a, same < most ? same + 1 : most);
        trail_bytes(b, same < most ? same + 1 : most);
    }
    hit_feature(same < 32 ? (uint32_t)same : 32, caller);
    if (difference != 0) {
        KEEP_FLOAT_FLAGS(difference, same);
        /* Each further character that agrees counts for more than any difference in the next. */
        w.text.distance = 1 + (256.0 + __builtin_abs(difference) / (same + 2.0)) / (same + 1.0);
        w.text.steps_left = w.steps_left;
        want_text(a, b, most, manner != AS_MEMORY);
        want_text(b, a, most, manner != AS_MEMORY);
    }
    return __evocov_line_shift() ? difference : (difference > 0) - (difference < 0);
}

int evocov_checked_memcmp(const void *a, const void *b, size_t n) { return compare(a, b, n, AS_MEMORY, CALLER()); }
int evocov_checked_bcmp(const void *a, const void *b, size_t n) { return compare(a, b, n, AS_MEMORY, CALLER()); }
int evocov_checked_strcmp(const char *a, const char *b) { return compare(a, b, SIZE_MAX, AS_STRING, CALLER()); }
int evocov_checked_strncmp(const char *a, const char *b, size_t n) { return compare(a, b, n, AS_STRING, CALLER()); }
int evocov_checked_strcasecmp(const char *a, const char *b) { return compare(a, b, SIZE_MAX, IGNORING_CASE, CALLER()); }
int evocov_checked_strncasecmp(const char *a, const char *b, size_t n) { return compare(a, b, n, IGNORING_CASE, CALLER()); }

void *evocov_checked_memmove(void *to, const void *from, size_t size)
{
    check_range(from, size, false);
    check_range(to, size, true);
    return size > 0 ? memmove(to, from, size) : to;
}

/* Compilers copy a struct onto itself with memcpy, so only a partial overlap is an error. */
void *evocov_checked_memcpy(void *to, const void *from, size_t size)
{
    uintptr_t apart = to > from ? (uintptr_t)to - (uintptr_t)from : (uintptr_t)from - (uintptr_t)to;

    evocov_checked_memmove(to, from, size);
    if (apart != 0 && apart < size)
        fault(STATUS_UNDEFINED, "copies between overlapping ranges", (uintptr_t)to);
    return to;
}

void *evocov_checked_mempcpy(void *to, const void *from, size_t size)
{
    return (char *)evocov_checked_memcpy(to, from, size) + size;
}

void *evocov_checked_memset(void *to, int byte, size_t size)
{
    check_range(to, size, true);
    return size > 0 ? memset(to, byte, size) : to;
}

void evocov_checked_bzero(void *to, size_t size) { evocov_checked_memset(to, 0, size); }
size_t evocov_checked_strlen(const char *text) { return LENGTH(text); }
size_t evocov_checked_strnlen(const char *text, size_t most) { return checked_length(text, most); }

/* Unlike memcpy, the string functions may not copy onto their source. */
static char *copy_text(char *to, const char *from, size_t length, size_t zeros)
{
    if (to == from && length + zeros > 0)
        fault(STATUS_UNDEFINED, "copies between overlapping ranges", (uintptr_t)to);
    check_range(to, length + zeros, true);
    if (to < from + length + 1 && from < to + length + zeros && zeros > 0)
        fault(STATUS_UNDEFINED, "copies between overlapping ranges", (uintptr_t)to);
    return memset(evocov_checked_mempcpy(to, from, length), 0, zeros);
}

char *evocov_checked_stpcpy(char *to, const char *from) { return copy_text(to, from, LENGTH(from), 1); }
char *evocov_checked_strcpy(char *to, const char *from) { return copy_text(to, from, LENGTH(from), 1), to; }

char *evocov_checked_strncpy(char *to, const char *from, size_t size)
{
    size_t length = checked_length(from, size);
    return copy_text(to, from, length, size - length), to;
}

char *evocov_checked_strncat(char *to, const char *from, size_t most)
{
    size_t length = checked_length(from, most);

    if (from >= to && from <= to + LENGTH(to))
        fault(STATUS_UNDEFINED, "copies between overlapping ranges", (uintptr_t)to);
    return copy_text(to + LENGTH(to), from, length, 1), to;
}

char *evocov_checked_strcat(char *to, const char *from) { return evocov_checked_strncat(to, from, SIZE_MAX); }

/* Tells the search that the code looked in vain for `byte`, and how far. */
static void *sought(const void *start, int byte, void *found)
{
    char wanted = (char)byte;

    if (found == NULL)
        want_text(start, &wanted, 1, false);
    return found;
}

void *evocov_checked_memchr(const void *start, int byte, size_t size)
{
    size_t at = find_byte(start, byte, size);
    return sought(start, byte, at < size ? (char *)start + at : NULL);
}

void *evocov_checked_memrchr(const void *start, int byte, size_t size)
{
    const char *found;

    check_range(start, size, false);
    found = memrchr(start, byte, size);
    if (UNLIKELY(w.has_trail))
        trail_bytes(found != NULL ? found : start, size - (found != NULL ? (size_t)(found - (const char *)start) : 0));
    return sought(start, byte, (void *)found);
}

char *evocov_checked_strchr(const char *text, int byte) { return LENGTH(text), sought(text, byte, strchr(text, byte)); }
char *evocov_checked_strrchr(const char *text, int byte) { return LENGTH(text), sought(text, byte, strrchr(text, byte)); }

/* Both strings are read whole, and the second is what the first might hold. */
static void search_with(const char *text, const char *other)
{
    LENGTH(text);
    want_text(text, other, LENGTH(other), false);
}

char *evocov_checked_strstr(const char *text, const char *part) { return search_with(text, part), strstr(text, part); }
char *evocov_checked_strpbrk(const char *text, const char *set) { return search_with(text, set), strpbrk(text, set); }
size_t evocov_checked_strspn(const char *text, const char *set) { return search_with(text, set), strspn(text, set); }
size_t evocov_checked_strcspn(const char *text, const char *set) { return search_with(text, set), strcspn(text, set); }

char *evocov_checked_strtok_r(char *text, const char *separators, char **rest)
{
    if (text == NULL) {
        check_range(rest, sizeof *rest, false);
        text = *rest;
    }
    search_with(text, separators);
    check_range(text, strlen(text), true);
    check_range(rest, sizeof *rest, true);
    return strtok_r(text, separators, rest);
}

char *evocov_checked_strsep(char **rest, const char *separators)
{
    check_range(rest, sizeof *rest, false);
    if (*rest == NULL)
        return NULL;
    search_with(*rest, separators);
    check_range(*rest + strcspn(*rest, separators), strpbrk(*rest, separators) != NULL, true);
    check_range(rest, sizeof *rest, true);
    return strsep(rest, separators);
}

char *evocov_checked_strcasestr(const char *text, const char *part) { return search_with(text, part), strcasestr(text, part); }
char *evocov_checked_strchrnul(const char *text, int byte) { return evocov_checked_strchr(text, byte), strchrnul(text, byte); }
char *evocov_checked_index(const char *text, int byte) { return evocov_checked_strchr(text, byte); }
char *evocov_checked_rindex(const char *text, int byte) { return evocov_checked_strrchr(text, byte); }
void evocov_checked_bcopy(const void *from, void *to, size_t size) { evocov_checked_memmove(to, from, size); }
void evocov_checked_explicit_bzero(void *to, size_t size) { evocov_checked_memset(to, 0, size); }

char *evocov_checked_stpncpy(char *to, const char *from, size_t size)
{
    size_t length = checked_length(from, size);
    return copy_text(to, from, length, size - length);
}

void *evocov_checked_memccpy(void *to, const void *from, int byte, size_t size)
{
    size_t at = find_byte(from, byte, size);
    void *end = evocov_checked_mempcpy(to, from, at < size ? at + 1 : size);

    return sought(from, byte, at < size ? end : NULL);
}

void *evocov_checked_memmem(const void *start, size_t size, const void *part, size_t part_size)
{
    check_range(start, size, false);
    check_range(part, part_size, false);
    want_text(start, part, part_size, false);
    return memmem(start, size, part, part_size);
}

/* A pattern mostly matches its own text. Extended patterns can take exponential time. */
int evocov_checked_fnmatch(const char *pattern, const char *text, int flags)
{
    if (flags & FNM_EXTMATCH)
        take_steps((size_t)1 << checked_length(text, 40));
    take_steps(LENGTH(pattern) * LENGTH(text) / 32);
    want_text(text, pattern, SIZE_MAX, true);
    return fnmatch(pattern, text, flags);
}

/* No mutation is likely to spell an address, so one is offered. */
static int parse_address(const char *text, int family, int (*parse)(int, const char *, void *), void *to)
{
    struct in6_addr address;
    size_t size = family == AF_INET ? sizeof(struct in_addr) : sizeof address;
    int result = (LENGTH(text), parse(family, text, &address));

    if (result == 0)
        want_text(text, family == AF_INET ? "192.0.2.1" : "2001:db8::1", SIZE_MAX, true);
    if (result == 1)
        memcpy((check_range(to, size, true), to), &address, size);
    return result;
}

static int parse_loosely(int family, const char *text, void *to)
{
    return (void)family, inet_aton(text, to);
}

int evocov_checked_inet_pton(int family, const char *text, void *to) { return parse_address(text, family, inet_pton, to); }

int evocov_checked_inet_aton(const char *text, struct in_addr *to)
{
    struct in_addr unused;
    return parse_address(text, AF_INET, parse_loosely, to != NULL ? to : &unused);
}

in_addr_t evocov_checked_inet_addr(const char *text)
{
    struct in_addr address;
    return evocov_checked_inet_aton(text, &address) ? address.s_addr : INADDR_NONE;
}

const char *evocov_checked_inet_ntop(int family, const void *address, char *to, socklen_t size)
{
    char text[INET6_ADDRSTRLEN];

    check_range(address, family == AF_INET ? sizeof(struct in_addr) : family == AF_INET6 ? sizeof(struct in6_addr) : 0, false);
    if (inet_ntop(family, address, text, size < sizeof text ? size : sizeof text) == NULL)
        return NULL;
    check_range(to, strlen(text) + 1, true);
    return strcpy(to, text);
}
