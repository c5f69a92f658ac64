/* Checked versions of sprintf, sscanf and their kin. The format says which pointers they use. */
#include "worker.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WIDEST_FIELD 4096
#define DIGITS "0123456789"

struct conversion {
    char letter;
    /* Of an integer operand, going by the length modifier. */
    size_t size;
    bool is_long_double;
};

/* A format that is part of the input asks for arguments that the test does not pass. */
static void check_format(const char *format)
{
    checked_length(format, SIZE_MAX);
    if (w.is_running && strchr(format, '%') != NULL && is_in_objects((uintptr_t)format))
        fault(STATUS_DISCARDED, "an input is used as a format", 0);
}

static struct conversion read_conversion(const char **format)
{
    struct conversion found = { 0, sizeof(int), false };

    for (; **format != '\0' && strchr("hlLqjzt", **format) != NULL; ++*format) {
        found.size = **format == 'h' ? found.size / 2 : sizeof(long long);
        found.is_long_double |= **format == 'L';
    }
    found.letter = **format;
    *format += **format != '\0';
    return found;
}

/* A width or precision, written or passed. */
static long read_number(const char **format, va_list *arguments)
{
    long number = **format == '*' ? va_arg(*arguments, int) : strtol(*format, NULL, 10);

    *format += **format == '*' ? 1 : strspn(*format, DIGITS);
    return number;
}

static void check_print_arguments(const char *format, va_list *arguments)
{
    check_format(format);
    while ((format = strchr(format, '%')) != NULL) {
        struct conversion conversion;
        long width, precision = -1;

        format += 1 + strspn(format + 1, "-+ #0'");
        width = read_number(&format, arguments);
        if (*format == '.') {
            format++;
            precision = read_number(&format, arguments);
        }
        conversion = read_conversion(&format);
        take_steps(16);
        if (labs(width) > WIDEST_FIELD || (precision > WIDEST_FIELD && conversion.letter != 's'))
            fault(STATUS_DISCARDED, "a field is too wide", 0);
        if (conversion.letter == '%')
            continue;
        if (conversion.letter == '\0' || strchr("diouxXcpseEfFgGaA", conversion.letter) == NULL)
            fault(STATUS_DISCARDED, "a format has a conversion that cannot be checked", 0);
        if (conversion.letter == 's')
            checked_length(va_arg(*arguments, const char *), precision < 0 ? SIZE_MAX : (size_t)precision);
        else if (strchr("eEfFgGaA", conversion.letter) == NULL)
            (void)va_arg(*arguments, long);
        else if (conversion.is_long_double)
            (void)va_arg(*arguments, long double);
        else
            (void)va_arg(*arguments, double);
    }
}

int evocov_checked_vsnprintf(char *to, size_t size, const char *format, va_list arguments)
{
    va_list copy;
    char text[256];
    int length;

    va_copy(copy, arguments);
    check_print_arguments(format, &copy);
    va_end(copy);
    va_copy(copy, arguments);
    length = vsnprintf(text, sizeof text, format, copy);
    va_end(copy);
    if (length < 0 || size == 0)
        return length;
    size = (size_t)length < size ? (size_t)length + 1 : size;
    check_range(to, size, true);
    if (size > sizeof text)
        return vsnprintf(to, size, format, arguments);
    memcpy(to, text, size - 1);
    to[size - 1] = '\0';
    return length;
}

int evocov_checked_vsprintf(char *to, const char *format, va_list arguments)
{
    return evocov_checked_vsnprintf(to, SIZE_MAX, format, arguments);
}

/* Defines the rest of a variadic function whose last named parameter is `format`. */
#define FORWARD(call) \
    { \
        va_list arguments; \
        int result; \
        va_start(arguments, format); \
        result = call; \
        va_end(arguments); \
        return result; \
    }

int evocov_checked_snprintf(char *to, size_t size, const char *format, ...)
    FORWARD(evocov_checked_vsnprintf(to, size, format, arguments))
int evocov_checked_sprintf(char *to, const char *format, ...)
    FORWARD(evocov_checked_vsprintf(to, format, arguments))

/* Each destination must have room for the most that the text could put there. */
static int scan(const char *text, const char *format, va_list arguments)
{
    size_t length = checked_length(text, SIZE_MAX);
    va_list copy;

    check_format(format);
    va_copy(copy, arguments);
    for (const char *at = format; (at = strchr(at, '%')) != NULL;) {
        bool is_skipped = *++at == '*';
        size_t width = strtoul(at + is_skipped, NULL, 10), size;
        struct conversion conversion;

        at += is_skipped + strspn(at + is_skipped, DIGITS);
        conversion = read_conversion(&at);
        take_steps(16);
        if (conversion.letter == '%' || is_skipped)
            continue;
        if (conversion.letter == '\0' || strchr("diouxXnscfegEGa[", conversion.letter) == NULL)
            fault(STATUS_DISCARDED, "a format has a conversion that cannot be checked", 0);
        size = conversion.letter == 'c'                   ? (width > 0 ? width : 1)
               : strchr("s[", conversion.letter) != NULL ? (width > 0 && width < length ? width : length) + 1
               : conversion.is_long_double               ? sizeof(long double)
                                                         : conversion.size;
        check_range(va_arg(copy, void *), size, true);
    }
    va_end(copy);
    return vsscanf(text, format, arguments);
}

int evocov_checked_sscanf(const char *text, const char *format, ...) FORWARD(scan(text, format, arguments))
int evocov_checked___isoc99_sscanf(const char *text, const char *format, ...) FORWARD(scan(text, format, arguments))
int evocov_checked___isoc23_sscanf(const char *text, const char *format, ...) FORWARD(scan(text, format, arguments))
