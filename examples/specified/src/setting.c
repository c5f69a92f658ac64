#include <string.h>

/* Gives the milliseconds of a setting such as "timeout=15s", or -1. */
long parse_setting(const char *text)
{
    const char *at = strchr(text, '=');
    long value = 0;

    if (at == NULL || at == text)
        return -1;
    if (strcmp(++at, "off") == 0)
        return 0;
    for (int digits = 0; digits < 4 && *at >= '0' && *at <= '9'; digits++)
        value = 10 * value + (*at++ - '0');
    if (strcmp(at, "min") == 0)
        return value * 60000;
    if (strcmp(at, "s") == 0)
        return value * 1000;
    return strcmp(at, "ms") == 0 ? value : -1;
}
