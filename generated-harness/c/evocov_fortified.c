/* Models of the forms that _FORTIFY_SOURCE gives functions, which prebuilt libraries import. Like the
 * real ones, they abort if a buffer has less room than the call needs. */
#define _GNU_SOURCE 1
#include "evocov_files.h"

#include <setjmp.h>
#include <wchar.h>

int MODEL(vasprintf)(char **result, const char *format, va_list arguments);
void MODEL(longjmp)(jmp_buf buffer, int value);

static size_t fitting(size_t needed, size_t room)
{
    if (needed > room)
        evocov_trap("abort", 0);
    return needed;
}

static size_t wide_bytes(size_t count, size_t room)
{
    return evocov_product(fitting(count, room), sizeof(wchar_t));
}

void *MODEL(__memcpy_chk)(void *to, const void *from, size_t size, size_t room) { return memcpy(to, from, fitting(size, room)); }
void *MODEL(__memmove_chk)(void *to, const void *from, size_t size, size_t room) { return memmove(to, from, fitting(size, room)); }
void *MODEL(__mempcpy_chk)(void *to, const void *from, size_t size, size_t room) { return (char *)memcpy(to, from, fitting(size, room)) + size; }
void *MODEL(__memset_chk)(void *to, int byte, size_t size, size_t room) { return memset(to, byte, fitting(size, room)); }
void MODEL(__explicit_bzero_chk)(void *to, size_t size, size_t room) { memset(to, 0, fitting(size, room)); }
void *MODEL(__wmemcpy_chk)(void *to, const void *from, size_t count, size_t room) { return memcpy(to, from, wide_bytes(count, room)); }
void *MODEL(__wmemmove_chk)(void *to, const void *from, size_t count, size_t room) { return memmove(to, from, wide_bytes(count, room)); }
char *MODEL(__strcpy_chk)(char *to, const char *from, size_t room) { return fitting(strlen(from) + 1, room), strcpy(to, from); }
char *MODEL(__stpcpy_chk)(char *to, const char *from, size_t room) { return fitting(strlen(from) + 1, room), stpcpy(to, from); }
char *MODEL(__strncpy_chk)(char *to, const char *from, size_t size, size_t room) { return strncpy(to, from, fitting(size, room)); }
char *MODEL(__stpncpy_chk)(char *to, const char *from, size_t size, size_t room) { return stpncpy(to, from, fitting(size, room)); }
char *MODEL(__strcat_chk)(char *to, const char *from, size_t room) { return fitting(strlen(to) + strlen(from) + 1, room), strcat(to, from); }

char *MODEL(__strncat_chk)(char *to, const char *from, size_t most, size_t room)
{
    return fitting(strlen(to) + strnlen(from, most) + 1, room), strncat(to, from, most);
}

long MODEL(__read_chk)(int descriptor, void *to, size_t size, size_t room) { return MODEL(read)(descriptor, to, fitting(size, room)); }
char *MODEL(__fgets_chk)(char *to, size_t room, int size, void *stream) { return MODEL(fgets)(to, size > 0 ? (int)fitting((size_t)size, room) : 0, stream); }

size_t MODEL(__fread_chk)(void *to, size_t room, size_t size, size_t count, void *stream)
{
    return fitting(evocov_product(size, count), room), MODEL(fread)(to, size, count, stream);
}

/* In the C locale a character takes one byte. */
int MODEL(__wctomb_chk)(char *to, wchar_t character, size_t room)
{
    const int byte = (fitting(1, room), wctob((wint_t)character));
    return byte != EOF ? (*to = (char)byte, 1) : evocov_fail(EILSEQ);
}

void MODEL(__longjmp_chk)(jmp_buf buffer, int value) { MODEL(longjmp)(buffer, value); }

ALIAS(__fgets_unlocked_chk, __fgets_chk);
ALIAS(__fread_unlocked_chk, __fread_chk);

/* Printing. The level says only how strictly %n is checked. */

int MODEL(__vsnprintf_chk)(char *to, size_t size, int level, size_t room, const char *format, va_list arguments)
{
    return (void)level, vsnprintf(to, fitting(size, room), format, arguments);
}

int MODEL(__vsprintf_chk)(char *to, int level, size_t room, const char *format, va_list arguments)
{
    int length = room == (size_t)-1 ? vsprintf(to, format, arguments) : vsnprintf(to, room, format, arguments);
    return (void)level, fitting((size_t)length + 1, room), length;
}

int MODEL(__vfprintf_chk)(void *stream, int level, const char *format, va_list arguments) { return (void)level, MODEL(vfprintf)(stream, format, arguments); }
int MODEL(__vdprintf_chk)(int descriptor, int level, const char *format, va_list arguments) { return (void)level, MODEL(vdprintf)(descriptor, format, arguments); }
int MODEL(__vasprintf_chk)(char **text, int level, const char *format, va_list arguments) { return (void)level, MODEL(vasprintf)(text, format, arguments); }
int MODEL(__vprintf_chk)(int level, const char *format, va_list arguments) { return MODEL(__vfprintf_chk)(MODEL(stdout), level, format, arguments); }
int MODEL(__sprintf_chk)(char *to, int level, size_t room, const char *format, ...) FORWARD(MODEL(__vsprintf_chk)(to, level, room, format, arguments))
int MODEL(__fprintf_chk)(void *stream, int level, const char *format, ...) FORWARD(MODEL(__vfprintf_chk)(stream, level, format, arguments))
int MODEL(__dprintf_chk)(int descriptor, int level, const char *format, ...) FORWARD(MODEL(__vdprintf_chk)(descriptor, level, format, arguments))
int MODEL(__asprintf_chk)(char **text, int level, const char *format, ...) FORWARD(MODEL(__vasprintf_chk)(text, level, format, arguments))
int MODEL(__printf_chk)(int level, const char *format, ...) FORWARD(MODEL(__vprintf_chk)(level, format, arguments))

int MODEL(__snprintf_chk)(char *to, size_t size, int level, size_t room, const char *format, ...)
    FORWARD(MODEL(__vsnprintf_chk)(to, size, level, room, format, arguments))

/* The names under which the inline code of glibc's headers calls other functions. */

char *MODEL(__stpcpy)(char *to, const char *from) { return stpcpy(to, from); }
void *MODEL(__mempcpy)(void *to, const void *from, size_t size) { return (char *)memcpy(to, from, size) + size; }
