/* A model of iconv. The real one loads modules from files, so this one knows only Unicode, ASCII and Latin-1. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <strings.h>

#define FAILURE ((size_t)-1)
#define IS_SURROGATE(point) ((point) >= 0xD800 && (point) <= 0xDFFF)

struct encoding {
    const char *name;
    /* The bytes of a unit, or 0 for UTF-8. */
    size_t unit;
    int is_big_endian;
    unsigned long largest;
};

static const struct encoding encodings[] = {
    { "UTF-8", 0, 0, 0x7FFFFFFF }, { "UTF8", 0, 0, 0x7FFFFFFF },
    { "", 1, 0, 0x7F }, { "ASCII", 1, 0, 0x7F }, { "US-ASCII", 1, 0, 0x7F }, { "ANSI_X3.4-1968", 1, 0, 0x7F },
    { "ISO-8859-1", 1, 0, 0xFF }, { "ISO8859-1", 1, 0, 0xFF }, { "LATIN1", 1, 0, 0xFF },
    { "UTF-16LE", 2, 0, 0x10FFFF }, { "UTF-16BE", 2, 1, 0x10FFFF }, { "UCS-2LE", 2, 0, 0xFFFF }, { "UCS-2BE", 2, 1, 0xFFFF },
    { "UTF-32LE", 4, 0, 0x10FFFF }, { "UTF-32BE", 4, 1, 0x10FFFF },
    { "WCHAR_T", 4, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, 0x7FFFFFFF },
};

struct converter { const struct encoding *to, *from; };

static const struct encoding *named(const char *name)
{
    size_t at = 0;

    while (at < COUNT(encodings) && strcasecmp(name, encodings[at].name) != 0)
        at++;
    if (at == COUNT(encodings))
        evocov_limit("converts text to or from an encoding that needs a module");
    return &encodings[at];
}

void *MODEL(iconv_open)(const char *to, const char *from)
{
    struct converter wanted, *converter;

    wanted.to = named(to);
    wanted.from = named(from);
    if ((converter = (struct converter *)MODEL(realloc)(NULL, sizeof *converter)) == NULL)
        return (void *)FAILURE;
    *converter = wanted;
    return converter;
}

int MODEL(iconv_close)(void *converter)
{
    return converter == (void *)FAILURE ? evocov_fail(EBADF) : (MODEL(free)(converter), 0);
}

static unsigned long read_unit(const struct encoding *encoding, const unsigned char *bytes)
{
    unsigned long value = 0;
    size_t at;

    for (at = 0; at < encoding->unit; at++)
        value = value << 8 | bytes[encoding->is_big_endian ? at : encoding->unit - 1 - at];
    return value;
}

static void write_unit(const struct encoding *encoding, unsigned char *bytes, unsigned long value)
{
    size_t at;

    for (at = 0; at < encoding->unit; at++, value >>= 8)
        bytes[encoding->is_big_endian ? encoding->unit - 1 - at : at] = (unsigned char)value;
}

/* As glibc has it, UTF-8 goes up to six bytes. */
static int utf8_length(unsigned long point)
{
    int length = point < 0x80 ? 1 : 2;

    while (length > 1 && length < 6 && point >> (5 * length + 1) != 0)
        length++;
    return length;
}

/* The functions that decode give the bytes of one character, or an error's number negated. */
static int decode_utf8(const unsigned char *bytes, size_t size, unsigned long *point)
{
    int length = 1, at;

    if ((*point = bytes[0]) < 0x80)
        return 1;
    if (bytes[0] < 0xC2 || bytes[0] > 0xFD)
        return -EILSEQ;
    while (bytes[0] << length & 0x80)
        length++;
    *point &= 0x7Fu >> length;
    for (at = 1; at < length; at++) {
        if ((size_t)at == size || (bytes[at] & 0xC0) != 0x80)
            return (size_t)at == size ? -EINVAL : -EILSEQ;
        *point = *point << 6 | (bytes[at] & 0x3F);
    }
    return utf8_length(*point) == length && !IS_SURROGATE(*point) ? length : -EILSEQ;
}

static int decode(const struct encoding *encoding, const unsigned char *bytes, size_t size, unsigned long *point)
{
    unsigned long low;

    if (encoding->unit == 0)
        return decode_utf8(bytes, size, point);
    if (size < encoding->unit)
        return -EINVAL;
    *point = read_unit(encoding, bytes);
    if (encoding->unit != 2 || encoding->largest == 0xFFFF || *point >> 10 != 0xD800 >> 10)
        return *point > encoding->largest || IS_SURROGATE(*point) ? -EILSEQ : (int)encoding->unit;
    if (size < 4)
        return -EINVAL;
    low = read_unit(encoding, bytes + 2);
    *point = 0x10000 + ((*point & 0x3FF) << 10 | (low & 0x3FF));
    return low >> 10 == 0xDC00 >> 10 ? 4 : -EILSEQ;
}

static size_t encode(const struct encoding *encoding, unsigned char *bytes, unsigned long point)
{
    int length = utf8_length(point), at;

    if (encoding->unit == 2 && point > 0xFFFF) {
        write_unit(encoding, bytes, 0xD800 + ((point - 0x10000) >> 10));
        write_unit(encoding, bytes + 2, 0xDC00 + (point & 0x3FF));
        return 4;
    }
    if (encoding->unit != 0)
        return write_unit(encoding, bytes, point), encoding->unit;
    for (at = length - 1; at > 0; at--, point >>= 6)
        bytes[at] = (unsigned char)(0x80 | (point & 0x3F));
    bytes[0] = (unsigned char)(length > 1 ? 0xFF00u >> length | point : point);
    return (size_t)length;
}

size_t MODEL(iconv)(const struct converter *converter, char **from, size_t *from_size, char **to, size_t *to_size)
{
    if (converter == (void *)FAILURE)
        return (size_t)evocov_fail(EBADF);
    if (converter->to < encodings || converter->to >= encodings + COUNT(encodings))
        evocov_misuse(converter, "uses a converter that was never opened");
    while (from != NULL && *from != NULL && *from_size > 0) {
        unsigned char bytes[6];
        unsigned long point;
        int taken = decode(converter->from, (const unsigned char *)*from, *from_size, &point);
        size_t size;

        if (taken < 0)
            return (size_t)evocov_fail(-taken);
        if (point > converter->to->largest)
            return (size_t)evocov_fail(EILSEQ);
        if ((size = encode(converter->to, bytes, point)) > *to_size)
            return (size_t)evocov_fail(E2BIG);
        memcpy(*to, bytes, size);
        *to += size;
        *to_size -= size;
        *from += taken;
        *from_size -= (size_t)taken;
    }
    return 0;
}
