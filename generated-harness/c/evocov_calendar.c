/* Models of dates. The real functions read the machine's time zone; here it is always UTC. */
#define _DEFAULT_SOURCE 1
#include "evocov_models.h"

#include <limits.h>
#include <time.h>

#define DAY 86400
/* The calendar repeats after 400 years. */
#define DAYS_IN_ERA 146097

static long long floored(long long number, long long divisor)
{
    return number / divisor - (number % divisor < 0);
}

/* Days since 1970 of the first of a month, which is counted from 0 and may lie in another year. */
static long long first_day(long long year, long long month)
{
    /* Years that start in March have their leap day last. */
    long long years = floored(month - 2, 12);

    year += years;
    month -= 2 + 12 * years;
    return 365 * year + floored(year, 4) - floored(year, 100) + floored(year, 400) + (153 * month + 2) / 5 - 719468;
}

static struct tm *split(long long seconds, struct tm *date)
{
    long long day = floored(seconds, DAY), year = 1971 + floored(day * 400, DAYS_IN_ERA);
    int second = (int)(seconds % DAY + DAY) % DAY, month = 11;

    while (first_day(year, 0) > day)
        year--;
    if (year - 1900 < INT_MIN || year - 1900 > INT_MAX) {
        errno = EOVERFLOW;
        return NULL;
    }
    while (first_day(year, month) > day)
        month--;
    date->tm_sec = second % 60;
    date->tm_min = second / 60 % 60;
    date->tm_hour = second / 3600;
    date->tm_mday = (int)(day - first_day(year, month)) + 1;
    date->tm_mon = month;
    date->tm_year = (int)(year - 1900);
    date->tm_wday = (int)(day % 7 + 11) % 7;
    date->tm_yday = (int)(day - first_day(year, 0));
    date->tm_isdst = 0;
#ifdef __GLIBC__
    date->tm_gmtoff = 0;
    date->tm_zone = "UTC";
#endif
    return date;
}

static long long joined(const struct tm *date)
{
    long long day = first_day(date->tm_year + 1900LL, date->tm_mon) + date->tm_mday - 1;
    return day * DAY + date->tm_hour * 3600LL + date->tm_min * 60LL + date->tm_sec;
}

struct tm *MODEL(gmtime_r)(const time_t *time, struct tm *date)
{
    return split(*time, date);
}

struct tm *MODEL(gmtime)(const time_t *time)
{
    static struct tm date;
    return split(*time, &date);
}

time_t MODEL(timegm)(struct tm *date)
{
    long long seconds = joined(date);
    return (time_t)seconds == seconds && split(seconds, date) != NULL ? (time_t)seconds : (errno = EOVERFLOW, -1);
}

ALIAS(localtime_r, gmtime_r);
ALIAS(localtime, gmtime);
ALIAS(mktime, timegm);

size_t MODEL(strftime)(char *to, size_t size, const char *format, const struct tm *date)
{
    /* The real one formats all but the conversions that depend on the time zone. */
    struct tm copy = *date;
    char conversion[16] = " ", text[256];
    size_t used = 0, length;

    while (*format != '\0') {
        size_t flags = *format == '%' ? 1 + strspn(format + 1, "_-^#0123456789EO") : 0;
        size_t span = flags + (format[flags] != '\0');

        if (span >= sizeof conversion - 1)
            evocov_limit("formats a date with too many flags");
        evocov_note_text(conversion + 1, span + 1, format);
        if (flags > 0 && format[flags] == 's')
            snprintf(text, sizeof text, " %lld", joined(&copy));
        else if (flags > 0 && (format[flags] == 'z' || format[flags] == 'Z'))
            strcpy(text, format[flags] == 'z' ? " +0000" : " UTC");
        else if (strftime(text, sizeof text, conversion, &copy) == 0)
            evocov_limit("formats a date in too wide a field");
        length = strlen(text + 1);
        if (length >= size - used)
            return 0;
        memcpy(to + used, text + 1, length);
        used += length;
        format += span;
    }
    if (size > 0)
        to[used] = '\0';
    return used;
}
