/* Checked versions of sprintf, sscanf and their kin. The format says which pointers they use. */
#include "evocov_models.h"
#include "pointers.h"
#include "worker.h"

#include <stdlib.h>
#include <wchar.h>

#define WIDEST_FIELD 4096
#define LONGEST_FORMAT 512
#define MOST_ARGUMENTS 128

/* The errno that the code under test sees. */
extern int evocov_errno;

struct conversion {
    char letter;
    /* Of an integer operand, going by the length modifier. */
    size_t size;
    bool is_long_double, has_ell;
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
    struct conversion found = { .size = sizeof(int) };

    for (; **format != '\0' && strchr("hlLqjzt", **format) != NULL; ++*format) {
        bool is_long = strchr("lzt", **format) != NULL && (*format)[-1] != 'l';

        found.size = **format == 'h' ? found.size / 2 : is_long ? sizeof(long) : sizeof(long long);
        found.is_long_double |= **format == 'L';
        found.has_ell |= **format == 'l';
    }
    if (found.is_long_double && sizeof(long double) == sizeof(double))
        evocov_limit("formats a long double of another size");
    found.letter = **format;
    *format += **format != '\0';
    return found;
}

static bool is_among(char letter, const char *letters)
{
    return letter != '\0' && strchr(letters, letter) != NULL;
}

/* Whether a conversion of characters is one of wide ones. */
static bool is_wide(const struct conversion *conversion)
{
    return is_among(conversion->letter, "SC") || conversion->has_ell;
}

__attribute__((noreturn)) static void refuse_format(void)
{
    fault(STATUS_DISCARDED, "a format is not valid", 0);
}

/* Printing. Arguments may be numbered, so all their types must be known before any is fetched. */

enum passing { NOT_PASSED, AS_INT, AS_WORD, AS_LONG_LONG, AS_DOUBLE, AS_LONG_DOUBLE };

/* A width or a precision: written, or else in the argument with this number, which counts from 1. */
struct amount { long written; unsigned argument; };

struct printed {
    struct conversion conversion;
    struct amount width, precision;
    /* 0 if it takes none. */
    unsigned argument;
};

/* The number of the next argument, which the format may give. */
static unsigned read_position(const char **format)
{
    const char *at = *format;
    unsigned number = evocov_read_digits(&at);

    if (*at != '$')
        return 0;
    if (number == 0)
        refuse_format();
    *format = at + 1;
    return number;
}

static struct amount read_amount(const char **format, unsigned *taken)
{
    unsigned position;

    if (**format != '*')
        return (struct amount){ .written = evocov_read_digits(format) };
    ++*format;
    position = read_position(format);
    return (struct amount){ .argument = position != 0 ? position : ++*taken };
}

/* Moves past the next conversion, if there is one. */
static bool next_printed(const char **format, unsigned *taken, struct printed *found)
{
    if ((*format = strchr(*format, '%')) == NULL)
        return false;
    ++*format;
    found->argument = read_position(format);
    *format += strspn(*format, "-+ #0'I");
    found->width = read_amount(format, taken);
    found->precision = (struct amount){ .written = -1 };
    if (**format == '.') {
        ++*format;
        found->precision = read_amount(format, taken);
    }
    found->conversion = read_conversion(format);
    if (is_among(found->conversion.letter, "%m"))
        found->argument = 0;
    else if (!is_among(found->conversion.letter, "diouxXbBcCpsSneEfFgGaA"))
        refuse_format();
    else if (found->argument == 0)
        found->argument = ++*taken;
    if (found->argument > MOST_ARGUMENTS || found->width.argument > MOST_ARGUMENTS || found->precision.argument > MOST_ARGUMENTS)
        evocov_limit("prints too many values at once");
    return true;
}

static enum passing passing_of(const struct conversion *conversion)
{
    if (is_among(conversion->letter, "eEfFgGaA"))
        return conversion->is_long_double ? AS_LONG_DOUBLE : AS_DOUBLE;
    return conversion->size > sizeof(long) && !is_among(conversion->letter, "psSn") ? AS_LONG_LONG : AS_WORD;
}

/* Gives the arguments that are words, by number. */
static void fetch_arguments(const char *format, va_list arguments, long *words)
{
    uint8_t passings[1 + MOST_ARGUMENTS] = { 0 };
    unsigned taken = 0, last = 0;
    struct printed found;
    va_list copy;

    while (next_printed(&format, &taken, &found)) {
        const unsigned numbers[] = { found.width.argument, found.precision.argument, found.argument };

        for (size_t i = 0; i < COUNT(numbers); i++) {
            passings[numbers[i]] = i < 2 ? AS_INT : passing_of(&found.conversion);
            last = numbers[i] > last ? numbers[i] : last;
        }
    }
    va_copy(copy, arguments);
    for (unsigned number = 1; number <= last; number++) {
        switch (passings[number]) {
        case AS_INT: words[number] = va_arg(copy, int); break;
        case AS_WORD: words[number] = va_arg(copy, long); break;
        case AS_LONG_LONG: words[number] = (long)va_arg(copy, long long); break;
        case AS_DOUBLE: words[number] = (long)(va_arg(copy, double) != 0); break;
        case AS_LONG_DOUBLE: words[number] = (long)(va_arg(copy, long double) != 0); break;
        default: refuse_format();
        }
    }
    va_end(copy);
}

static long value_of(struct amount amount, const long *words)
{
    return amount.argument != 0 ? (int)words[amount.argument] : amount.written;
}

/* Checks the pointers that a format uses. Gives the format with further digits before each address that it
 * prints, which `marked` has room for, so that no text or length with an address in it can pass for constant. */
static const char *check_print(const char *format, va_list arguments, char *marked)
{
    const char *at = format, *copied = format;
    char *end = marked;
    long words[1 + MOST_ARGUMENTS];
    unsigned taken = 0;
    struct printed found;

    check_format(format, arguments);
    fetch_arguments(format, arguments, words);
    for (const char *start = strchr(at, '%'); next_printed(&at, &taken, &found); start = strchr(at, '%')) {
        long precision = value_of(found.precision, words);
        char letter = found.conversion.letter;
        void *pointer = found.argument != 0 ? (void *)words[found.argument] : NULL;

        take_steps(16);
        if (labs(value_of(found.width, words)) > WIDEST_FIELD || (precision > WIDEST_FIELD && !is_among(letter, "sS")))
            fault(STATUS_DISCARDED, "a field is too wide", 0);
        if (is_among(letter, "sS"))
            check_text(pointer, is_wide(&found.conversion) ? sizeof(wchar_t) : 1, precision < 0 ? SIZE_MAX : (size_t)precision);
        if (letter == 'n')
            check_range(pointer, found.conversion.size, true);
        if (letter == 'p' && (uintptr_t)pointer >= NULL_PAGE && __evocov_line_shift() && strlen(format) <= LONGEST_FORMAT) {
            end += sprintf(end, "%.*s7f", (int)(start - copied), copied);
            copied = start;
        }
    }
    if (end == marked)
        return format;
    strcpy(end, copied);
    return marked;
}

/* The real function takes the number for %m from the real errno, which the code does not see. */
static int print(char *to, size_t size, const char *format, va_list arguments)
{
    int pending = errno, length;
    va_list copy;

    if (pending == 0 && w.is_running && strchr(format, 'm') != NULL)
        errno = evocov_errno;
    va_copy(copy, arguments);
    length = vsnprintf(to, size, format, copy);
    va_end(copy);
    if (length >= 0)
        errno = pending;
    return length;
}

int evocov_checked_vsnprintf(char *to, size_t size, const char *format, va_list arguments)
{
    char text[256], marked[2 * LONGEST_FORMAT + 1];
    const char *used = check_print(format, arguments, marked);
    int length = print(text, sizeof text, used, arguments);

    /* The further digits are no reason for an overflow. */
    if (used != format && w.is_running)
        size = SMALLER(size, extent((uintptr_t)to, (size_t)length + 1));
    if (UNLIKELY(w.has_trail) && length > 0)
        trail_bytes(text, (size_t)length < sizeof text ? (size_t)length : sizeof text - 1);
    if (length < 0 || size == 0)
        return length;
    size = (size_t)length < size ? (size_t)length + 1 : size;
    check_range(to, size, true);
    if (size > sizeof text)
        return print(to, size, used, arguments);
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

/* Scanning. */

/* The bytes that a conversion writes, which has read so many characters. */
static size_t scanned_size(const struct evocov_scanned *found, size_t characters)
{
    const char *modifiers = found->modifiers;
    struct conversion conversion = read_conversion(&modifiers);

    if (found->allocates || found->letter == 'p')
        return sizeof(void *);
    if (is_among(found->letter, "cCsS["))
        return (characters + !is_among(found->letter, "cC")) * (is_wide(&conversion) ? sizeof(wchar_t) : 1);
    if (is_among(found->letter, "fFeEgGaA"))
        return conversion.is_long_double ? sizeof(long double) : conversion.has_ell ? sizeof(double) : sizeof(float);
    return conversion.size;
}

/* Checks each destination for what the text will put there. That is found by scanning with the
 * format so far, every conversion suppressed and the latest between two %n. */
static void check_scan(const char *text, const char *format, va_list arguments)
{
    char dry[2 * LONGEST_FORMAT + 16], *end = dry;
    struct evocov_scanned found;
    unsigned taken = 0;

    check_format(format, arguments);
    if (strlen(format) > LONGEST_FORMAT)
        fault(STATUS_DISCARDED, "a format is too long", 0);
    for (const char *at = format, *literal = at; evocov_next_scanned(&at, &found); literal = at) {
        char suppressed[LONGEST_FORMAT + 3] = "";
        int before = -1, after = -1;

        if (!is_among(found.letter, "diouxXnpsScCfFeEgGaA["))
            refuse_format();
        take_steps(32);
        end += sprintf(end, "%.*s", (int)(found.begin - literal), literal);
        if (found.letter != 'n')
            sprintf(suppressed, "%%*%.*s%.*s", (int)(found.modifiers - found.digits) - found.allocates, found.digits, (int)(at - found.modifiers), found.modifiers);
        sprintf(end, "%s%%n%s%%n", is_among(found.letter, "sS") ? " " : "", suppressed);
        sscanf(text, dry, &before, &after);
        taken += !found.is_skipped;
        /* Where the library allocates, it clears the pointer even if the conversion fails. */
        if (!found.is_skipped && (after >= 0 || found.allocates))
            check_range(evocov_scanned_argument(arguments, found.numbered != 0 ? found.numbered : taken), scanned_size(&found, (size_t)(after - before)), true);
        if (after < 0)
            break;
        end += sprintf(end, "%s", suppressed);
    }
}

/* Wishes for a text that a checked format matches, with a 1 for each conversion. */
static void want_match(const char *text, const char *format)
{
    static char sample[32];
    char *end = sample;
    struct evocov_scanned found;

    for (const char *at = format; *at != '\0' && end < sample + sizeof sample - 2;) {
        if (*at != '%' || at[1] == '%') {
            *end++ = *at;
            at += *at == '%' ? 2 : 1;
            continue;
        }
        if (!evocov_next_scanned(&at, &found) || found.letter == '[')
            break;
        *end++ = '1';
        *end = ' ';
        end += *at == '%';
    }
    *end = '\0';
    want_text(text, sample, sizeof sample, true);
}

int evocov_scan_string(const char *text, const char *format, va_list arguments)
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
