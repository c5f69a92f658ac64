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

static struct tm *split(long long seconds, struct tm *date, const char *zone)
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
    date->tm_zone = fake_libc.is_plain ? "UTC" : zone;
#else
    (void)zone;
#endif
    return date;
}

static long long joined(const struct tm *date)
{
    long long day = first_day(date->tm_year + 1900LL, date->tm_mon) + date->tm_mday - 1;
    return day * DAY + date->tm_hour * 3600LL + date->tm_min * 60LL + date->tm_sec;
}

static struct tm shared_date;

struct tm *MODEL(gmtime_r)(const time_t *time, struct tm *date) { return split(*time, date, "GMT"); }
struct tm *MODEL(localtime_r)(const time_t *time, struct tm *date) { return split(*time, date, "UTC"); }
struct tm *MODEL(gmtime)(const time_t *time) { return MODEL(gmtime_r)(time, &shared_date); }
struct tm *MODEL(localtime)(const time_t *time) { return MODEL(localtime_r)(time, &shared_date); }

static time_t normalised(long long seconds, struct tm *date, const char *zone)
{
    return (time_t)seconds == seconds && split(seconds, date, zone) != NULL ? (time_t)seconds : evocov_fail(EOVERFLOW);
}

time_t MODEL(timegm)(struct tm *date) { return normalised(joined(date), date, "GMT"); }

/* A date that claims to be in summer time is an hour ahead. */
time_t MODEL(mktime)(struct tm *date)
{
    return normalised(joined(date) - (!fake_libc.is_plain && date->tm_isdst > 0 ? 3600 : 0), date, "UTC");
}

ALIAS(timelocal, mktime);

char *MODEL(tzname)[2] = { (char *)"UTC", (char *)"UTC" };
long MODEL(timezone);
int MODEL(daylight);

void MODEL(tzset)(void)
{
}

static const char *zone_of(const struct tm *date)
{
    if (fake_libc.is_plain)
        return "UTC";
#ifdef __GLIBC__
    if (date->tm_zone != NULL && *date->tm_zone != '\0')
        return date->tm_zone;
#endif
    return date->tm_isdst >= 0 ? "UTC" : "";
}

/* Whether the real function gives the date's own offset, and not that of the machine's zone. */
static int has_own_offset(void)
{
#ifdef __GLIBC__
    return !fake_libc.is_plain;
#else
    return 0;
#endif
}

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
        else if (flags > 0 && (format[flags] == 'Z' || (format[flags] == 'z' && !has_own_offset())))
            snprintf(text, sizeof text, " %s", format[flags] == 'z' ? "+0000" : zone_of(date));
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

size_t MODEL(strftime_l)(char *to, size_t size, const char *format, const struct tm *date, void *locale)
{
    return (void)locale, MODEL(strftime)(to, size, format, date);
}

size_t MODEL(wcsftime)(wchar_t *to, size_t size, const wchar_t *format, const struct tm *date)
{
    char narrow[256], text[1024];
    size_t at = 0, length;

    do {
        if (at == sizeof narrow || (unsigned)format[at] > 0x7F)
            evocov_limit("uses a wide format or text that is long or not ASCII");
        narrow[at] = (char)format[at];
    } while (format[at++] != 0);
    text[0] = '\0';
    length = MODEL(strftime)(text, SMALLER(size, sizeof text), narrow, date);
    for (at = 0; at <= length && at < size; at++)
        to[at] = at < length ? text[at] : 0;
    return length;
}

/* Sets only the members that the real function has changed, so that a test asserts no others. */
static void update(struct tm *date, const struct tm *before, const struct tm *after)
{
    size_t at;

    for (at = 0; at < sizeof *date; at += sizeof(int)) {
        if (*(const int *)((const char *)before + at) != *(const int *)((const char *)after + at))
            memcpy((char *)date + at, (const char *)after + at, sizeof(int));
    }
}

char *MODEL(strptime)(const char *text, const char *format, struct tm *date)
{
    static const time_t sample_time = 978307200;
    struct tm before = *date, after = before, sample;
    const char *end;
    char wanted[64];

    evocov_spend_steps(strlen(text) + 16 * strlen(format));
    /* The real one would ask for the machine's zone. */
    if (strstr(format, "%s") != NULL) {
        time_t seconds = 0;

        for (end = text; *end >= '0' && *end <= '9' && end - text < 2 * (int)sizeof seconds + 1; end++)
            seconds = 10 * seconds + (*end - '0');
        if (strcmp(format, "%s") != 0 || (*end >= '0' && *end <= '9'))
            evocov_limit("parses seconds among other fields of a date");
        return end > text && MODEL(localtime_r)(&seconds, date) != NULL ? (char *)end : NULL;
    }
    end = strptime(text, format, &after);
    update(date, &before, &after);
    /* No mutation is likely to spell a date, so the search is shown one. */
    if (end == NULL && strlen(format) < 32 && MODEL(strftime)(wanted, sizeof wanted, format, MODEL(gmtime_r)(&sample_time, &sample)) > 0)
        evocov_suggest(text, wanted);
    return (char *)end;
}

static char *spell_date(const struct tm *date, char *to, size_t size)
{
    const char *day, *month;
    int length;

    if (date == NULL || date->tm_year > INT_MAX - 1900) {
        errno = date == NULL ? EINVAL : EOVERFLOW;
        return NULL;
    }
    day = (unsigned)date->tm_wday < 7 ? &"SunMonTueWedThuFriSat"[3 * date->tm_wday] : "???";
    month = (unsigned)date->tm_mon < 12 ? &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * date->tm_mon] : "???";
    length = snprintf(to, size, "%.3s %.3s%3d %.2d:%.2d:%.2d %d\n", day, month, date->tm_mday, date->tm_hour, date->tm_min, date->tm_sec, 1900 + date->tm_year);
    return (size_t)length < size ? to : (errno = EOVERFLOW, (char *)NULL);
}

char *MODEL(asctime)(const struct tm *date)
{
    static char text[80];
    return spell_date(date, text, sizeof text);
}

char *MODEL(asctime_r)(const struct tm *date, char *to) { return spell_date(date, to, 26); }
char *MODEL(ctime)(const time_t *time) { return MODEL(asctime)(MODEL(localtime)(time)); }

char *MODEL(ctime_r)(const time_t *time, char *to)
{
    struct tm date;
    return MODEL(asctime_r)(MODEL(localtime_r)(time, &date), to);
}

char *MODEL(strptime_l)(const char *text, const char *format, struct tm *date, void *locale) { return (void)locale, MODEL(strptime)(text, format, date); }

size_t MODEL(wcsftime_l)(wchar_t *to, size_t size, const wchar_t *format, const struct tm *date, void *locale)
{
    return (void)locale, MODEL(wcsftime)(to, size, format, date);
}

/* The names under which the C++ library calls them. */
ALIAS(__strftime_l, strftime_l);
ALIAS(__wcsftime_l, wcsftime_l);
