/* Checked versions of sprintf, sscanf and their kin. The format says which pointers they use. */
#include "evocov_models.h"
#include "worker.h"

#include <stdlib.h>

#define WIDEST_FIELD 4096
#define LONGEST_FORMAT 512
#define DIGITS "0123456789"

struct conversion {
    char letter;
    /* Of an integer operand, going by the length modifier. */
    size_t size;
    bool is_long_double;
};

/* A format or a list that comes from the input asks for arguments that the test does not pass. */
static void check_format(const char *format, va_list arguments)
{
    checked_length(format, SIZE_MAX);
    if (w.is_running && strchr(format, '%') != NULL && (is_in_objects((uintptr_t)format) || is_input_list(arguments)))
        fault(STATUS_DISCARDED, "an input is used as a format", 0);
}

static struct conversion read_conversion(const char **format)
{
    struct conversion found = { 0, sizeof(int), false };

    for (; **format != '\0' && strchr("hlLqjzt", **format) != NULL; ++*format) {
        bool is_long = strchr("lzt", **format) != NULL && (*format)[-1] != 'l';

        found.size = **format == 'h' ? found.size / 2 : is_long ? sizeof(long) : sizeof(long long);
        found.is_long_double |= **format == 'L';
    }
    if (found.is_long_double && sizeof(long double) == sizeof(double))
        evocov_limit("formats a long double of another size");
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
    check_format(format, *arguments);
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
            (void)(conversion.size > sizeof(long) ? va_arg(*arguments, long long) : va_arg(*arguments, long));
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
    if (UNLIKELY(w.has_trail) && length > 0)
        trail_bytes(text, (size_t)length < sizeof text ? (size_t)length : sizeof text - 1);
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

int evocov_checked_snprintf(char *to, size_t size, const char *format, ...)
    FORWARD(evocov_checked_vsnprintf(to, size, format, arguments))
int evocov_checked_sprintf(char *to, const char *format, ...)
    FORWARD(evocov_checked_vsprintf(to, format, arguments))

/* Checks each destination for what the text will put there. That is found by scanning with the
 * format so far, every conversion suppressed and the latest between two %n. */
static void check_scan(const char *text, const char *format, va_list arguments)
{
    char dry[2 * LONGEST_FORMAT + 16], *end = dry;
    va_list copy;

    check_format(format, arguments);
    if (strlen(format) > LONGEST_FORMAT)
        fault(STATUS_DISCARDED, "a format is too long", 0);
    va_copy(copy, arguments);
    for (const char *at = format; *at != '\0';) {
        const char *start;
        struct conversion conversion;
        int is_skipped, before = -1, after = -1;
        size_t size;

        if (*at != '%' || at[1] == '%') {
            size = *at == '%' ? 2 : 1;
            end = (char *)memcpy(end, at, size) + size;
            at += size;
            continue;
        }
        is_skipped = *++at == '*';
        start = at += is_skipped;
        at += strspn(at, DIGITS);
        conversion = read_conversion(&at);
        if (conversion.letter == '[')
            at = strchr(at + (*at == '^') + (at[*at == '^'] != '\0'), ']');
        if (at == NULL || conversion.letter == '\0' || strchr("diouxXnscfegEGa[", conversion.letter) == NULL)
            fault(STATUS_DISCARDED, "a format has a conversion that cannot be checked", 0);
        at += conversion.letter == '[';
        take_steps(32);
        size = conversion.letter == 'n' ? 0 : (size_t)(at - start);
        sprintf(end, "%s%%n%s%.*s%%n", conversion.letter == 's' ? " " : "", size > 0 ? "%*" : "", (int)size, start);
        sscanf(text, dry, &before, &after);
        if (after < 0)
            break;
        end += sprintf(end, "%s%.*s", size > 0 ? "%*" : "", (int)size, start);
        size = strchr("cs[", conversion.letter) != NULL ? (size_t)(after - before) + (conversion.letter != 'c')
               : conversion.is_long_double            ? sizeof(long double)
               : strchr("fegEGa", conversion.letter) != NULL && at[-2] == 'l' ? sizeof(double)
                                                      : conversion.size;
        if (!is_skipped)
            check_range(va_arg(copy, void *), size, true);
    }
    va_end(copy);
}

/* Wishes for a text that a checked format matches, with a 1 for each conversion. */
static void want_match(const char *text, const char *format)
{
    static char sample[32];
    char *end = sample;

    for (const char *at = format; *at != '\0' && end < sample + sizeof sample - 2;) {
        if (*at != '%' || at[1] == '%') {
            *end++ = *at;
            at += *at == '%' ? 2 : 1;
            continue;
        }
        at += 1 + strspn(at + 1, "*" DIGITS);
        if (read_conversion(&at).letter == '[')
            break;
        *end++ = '1';
        *end = ' ';
        end += *at == '%';
    }
    *end = '\0';
    want_text(text, sample, sizeof sample, true);
}

static int scan(const char *text, const char *format, va_list arguments)
{
    checked_length(text, SIZE_MAX);
    check_scan(text, format, arguments);
    want_match(text, format);
    return vsscanf(text, format, arguments);
}

int evocov_scan(const char *text, size_t size, size_t *used, const char *format, va_list arguments)
{
    /* As large as a file can be. */
    char terminated[4096];

    check_range(text, size, false);
    ((char *)memcpy(terminated, text, size))[size] = '\0';
    check_scan(terminated, format, arguments);
    want_match(text, format);
    take_steps(64);
    return evocov_real_scan(text, size, used, format, arguments);
}

int evocov_checked_sscanf(const char *text, const char *format, ...) FORWARD(scan(text, format, arguments))
int evocov_checked___isoc99_sscanf(const char *text, const char *format, ...) FORWARD(scan(text, format, arguments))
int evocov_checked___isoc23_sscanf(const char *text, const char *format, ...) FORWARD(scan(text, format, arguments))
