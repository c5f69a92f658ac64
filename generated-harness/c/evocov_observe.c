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

void evocov_observe_calls(void)
{
    size_t n, logged = sizeof evocov_call_log.evocov_text / sizeof STUB_CALL(1);

    evocov_observe_integer(ALL_STUB_CALLS());
    for (n = 1; n <= logged && n <= ALL_STUB_CALLS(); n++)
        evocov_observe_text(STUB_CALL(n));
}
