/* The model of strfmon. The real function formats each amount. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <monetary.h>

#define LONGEST_CONVERSION 32
#define LONGEST_AMOUNT 1024

/* How far the conversion that starts here reaches. The real function judges whether it is well formed. */
static size_t length_of_conversion(const char *start)
{
    const char *at = start + 1;

    while (*at != '\0' && strchr("=^+(!-", *at) != NULL)
        at += *at == '=' && at[1] != '\0' ? 2 : 1;
    for (;;) {
        size_t digits = strspn(at, "0123456789");

        if (digits > 3)
            evocov_limit("formats too wide an amount");
        at += digits;
        if (*at != '#' && *at != '.')
            break;
        at++;
    }
    at += *at == 'L';
    return (size_t)(at - start) + (*at != '\0');
}

/* Gives the length of the text, or -1. */
static long format_amount(char *text, const char *start, size_t length, va_list *amounts)
{
    char conversion[LONGEST_CONVERSION];
    long result;

    if (length >= sizeof conversion)
        evocov_limit("formats too wide an amount");
    ((char *)memcpy(conversion, start, length))[length] = '\0';
    evocov_spend_steps(64);
    /* Any other conversion takes no amount, and all but `%%` are refused. */
    if (conversion[length - 1] != 'i' && conversion[length - 1] != 'n')
        result = strfmon(text, LONGEST_AMOUNT, conversion, 0.0);
    else if (conversion[length - 2] == 'L')
        result = strfmon(text, LONGEST_AMOUNT, conversion, va_arg(*amounts, long double));
    else
        result = strfmon(text, LONGEST_AMOUNT, conversion, va_arg(*amounts, double));
    if (result < 0 && errno == E2BIG)
        evocov_limit("formats too wide an amount");
    return result;
}

static int format_amounts(char *to, size_t size, const char *format, va_list *amounts)
{
    char text[LONGEST_AMOUNT];
    size_t used = 0;

    while (*format != '\0') {
        size_t taken = *format == '%' ? length_of_conversion(format) : 1;
        long length = *format == '%' ? format_amount(text, format, taken, amounts) : (*text = *format, 1);

        if (length < 0)
            return -1;
        if ((size_t)length >= size - used)
            return evocov_fail(E2BIG);
        memcpy(to + used, text, (size_t)length);
        used += (size_t)length;
        format += taken;
    }
    if (size == 0)
        return evocov_fail(E2BIG);
    to[used] = '\0';
    return (int)used;
}

long MODEL(strfmon)(char *to, size_t size, const char *format, ...) FORWARD(format_amounts(to, size, format, &arguments))
long MODEL(strfmon_l)(char *to, size_t size, void *locale, const char *format, ...) FORWARD(((void)locale, format_amounts(to, size, format, &arguments)))
