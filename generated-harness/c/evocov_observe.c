/* The functions behind evocov_observe.h. Numbers and the bytes of text are printed in hexadecimal. */
#include "evocov.h"
#include "evocov_observe.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define MARK "evocov-observed "
#define LONGEST_TEXT 65536

void evocov_observe_integer(uint64_t value)
{
    printf(MARK "%llx\n", (unsigned long long)value);
}

void evocov_observe_real(double value)
{
    uint64_t bits = 0;

    memcpy(&bits, &value, sizeof value);
    evocov_observe_integer(bits);
}

void evocov_observe_text(const char *text)
{
    size_t i;

    fputs(text == NULL ? MARK "null" : MARK, stdout);
    for (i = 0; text != NULL && i < LONGEST_TEXT && text[i] != '\0'; i++)
        printf("%02x", (unsigned char)text[i]);
    putchar('\n');
}

void evocov_observe_absence(void)
{
    puts(MARK "absent");
}

void evocov_observe_long_double(long double expected, long double actual, int is_from_libm)
{
    char text[48];

    if (evocov_long_double_matches(expected, actual, is_from_libm))
        text[0] = '\0';
    else if (__LDBL_MANT_DIG__ == 64)
        snprintf(text, sizeof text, "%.21Lg", actual);
    else
        snprintf(text, sizeof text, "%.17g", (double)actual);
    evocov_observe_text(text);
}

static int has_gap;

void evocov_observe_gap(void)
{
    has_gap = 1;
}

void evocov_observe_digest(const char *expected, int is_from_libm)
{
    const char *actual = evocov_take_digest(expected, is_from_libm);

    if (has_gap)
        evocov_observe_absence();
    else
        evocov_observe_text(actual);
    has_gap = 0;
}

void evocov_observe_calls(void)
{
    size_t n, logged = sizeof evocov_call_log.evocov_text / sizeof STUB_CALL(1);

    evocov_observe_integer(ALL_STUB_CALLS());
    for (n = 1; n <= logged && n <= evocov_call_log.evocov_count; n++)
        evocov_observe_text(STUB_CALL(n));
}
