/* What every stub does first: it counts and logs its call. */
#include "evocov_environment.h"
#include "evocov_mix.h"
#include "evocov_seams.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define LOGGED_TEXT 48
#define LOGGED_BYTES 32
#define LOGGED_ELEMENTS 8
#define SIGNALS 64
/* No value takes more room in an entry. */
#define LONGEST_VALUE 256
#define ORDER_OF_CALLS "order of calls"
#define UNSET_DIGEST 0xAAAAAAAAu

struct evocov_call_log evocov_call_log;

/* The entry being written, or null if this call is not logged, and its length. */
static char *entry;
static size_t used;
/* The digest of the stub that is being called, or null, and the number of its argument, from 1. */
static struct evocov_call_digest *digest;
static unsigned argument;
/* The entry is set aside while values are hidden. */
static char *hidden_entry;
static unsigned hiding;

struct evocov_call_digest *evocov_find_call_digest(const char *name)
{
    struct evocov_call_log *log = &evocov_call_log;
    struct evocov_call_digest *found, *end = log->evocov_digests + log->evocov_digest_count;

    for (found = log->evocov_digests; found < end; found++) {
        if (found->evocov_of.evocov_name == name || strcmp(found->evocov_of.evocov_name, name) == 0)
            return found;
    }
    if (!evocov_digests_every_stub() || log->evocov_digest_count == EVOCOV_DIGESTED_STUBS)
        return NULL;
    log->evocov_digest_count++;
    memset(end, 0, sizeof *end);
    end->evocov_of.evocov_name = name;
    return end;
}

/* One byte that equals the mark of unset memory is more likely a value, unless it is the last. */
static int has_unset_bytes(const unsigned char *bytes, size_t count)
{
    size_t at;

    for (at = 0; at < count; at++) {
        if (evocov_is_unset(bytes + at, at + 1 < count ? 2 : 1))
            return 1;
    }
    return 0;
}

static unsigned mix_bytes(unsigned hash, const unsigned char *bytes, size_t count)
{
    while (count-- > 0)
        hash = evocov_mix_short(hash, *bytes++);
    return hash;
}

unsigned evocov_digest_bytes(unsigned hash, const void *bytes, size_t count)
{
    evocov_stub_reads(bytes, count, 0);
    if (evocov_call_log.evocov_is_off)
        return hash;
    evocov_stub_logs(1);
    if (hash == UNSET_DIGEST || has_unset_bytes((const unsigned char *)bytes, count))
        hash = UNSET_DIGEST;
    else
        hash = mix_bytes(hash, (const unsigned char *)bytes, count);
    evocov_stub_logs(0);
    return hash;
}

/* Whether the next value goes into the digest, since the entry may not show it. */
static int is_digesting(void)
{
    return digest != NULL && (entry == NULL || used > EVOCOV_LOGGED_CALL_SIZE - LONGEST_VALUE);
}

static void add_to_digest(uint64_t value, int is_unset)
{
    digest->evocov_is_needed = 1;
    digest->evocov_unset |= (unsigned char)(is_unset << (argument - 1));
    digest->evocov_arguments[argument - 1] = evocov_mix_short(digest->evocov_arguments[argument - 1], value);
}

/* Of so many bytes, or if they are text of no more than so many, the entry is about to show the first few. */
static void digest_rest(const unsigned char *bytes, size_t shown, uint64_t count, int is_text)
{
    size_t skipped = is_digesting() ? 0 : shown, valid, length;

    if (digest == NULL || digest->evocov_is_unreadable)
        return;
    valid = evocov_readable(bytes, count < SIZE_MAX / 2 ? (size_t)count : SIZE_MAX / 2);
    for (length = is_text ? shown : valid; length < valid && bytes[length] != '\0';)
        length++;
    if (length == valid && valid < count)
        digest->evocov_is_unreadable = 1;
    else if (has_unset_bytes(bytes + skipped, length - skipped))
        add_to_digest(0, 1);
    else if (length > skipped || is_digesting())
        add_to_digest(mix_bytes(1, bytes + skipped, length - skipped), 0);
}

static void digest_name(const char *name)
{
    add_to_digest(mix_bytes(1, (const unsigned char *)name, strlen(name)), 0);
}

void evocov_stub_next(void)
{
    argument += argument < EVOCOV_DIGESTED_ARGUMENTS;
    if (digest != NULL && digest->evocov_count < argument)
        digest->evocov_count = (unsigned char)argument;
}

int evocov_stub_hide(void)
{
    if (hiding++ == 0) {
        hidden_entry = entry;
        entry = NULL;
    }
    return digest != NULL;
}

void evocov_stub_show(void)
{
    if (--hiding == 0)
        entry = hidden_entry;
}

static void begin_digest(const char *name)
{
    digest = evocov_call_log.evocov_is_off ? NULL : evocov_find_call_digest(name);
    argument = hiding = 0;
}

/* Without printf, which would take most of the time of a search that logs. */
static void append(const char *text)
{
    /* In locals, since a store through a character pointer could change the globals. */
    char *start = entry;
    size_t length = used;

    if (start == NULL)
        return;
    while (*text != '\0' && length < EVOCOV_LOGGED_CALL_SIZE - 1)
        start[length++] = *text++;
    start[length] = '\0';
    used = length;
}

static void append_character(char character)
{
    const char text[2] = { character, '\0' };

    append(text);
}

static void append_byte(unsigned char byte)
{
    append_character("0123456789ABCDEF"[byte >> 4]);
    append_character("0123456789ABCDEF"[byte & 15]);
}

static void append_number(uint64_t value)
{
    if (value >= 10)
        append_number(value / 10);
    append_character((char)('0' + value % 10));
}

/* Starts a value, with a comma unless it is the first of a list or follows a member's name. */
static void begin_value(const char *text)
{
    if (entry != NULL && entry[used - 1] != '(' && entry[used - 1] != '{' && entry[used - 1] != ' ')
        append(", ");
    append(text);
}

static void begin_entry(struct evocov_stub *stub, const char *name, unsigned most_entries)
{
    struct evocov_call_log *log = &evocov_call_log;

    evocov_stub_count(stub);
    evocov_stub_logs(1);
    /* The first call of a run of the search clears what the last run has left. */
    if (log->evocov_count == 0 && evocov_digests_every_stub())
        log->evocov_digest_count = 0;
    entry = log->evocov_is_off || log->evocov_count >= most_entries ? NULL : log->evocov_text[log->evocov_count++];
    used = 0;
    if (entry == NULL) {
        begin_digest(ORDER_OF_CALLS);
        evocov_stub_next();
        if (digest != NULL)
            digest_name(stub->evocov_name);
    }
    begin_digest(stub->evocov_name);
    append(name);
}

void evocov_stub_begin(struct evocov_stub *stub)
{
    begin_entry(stub, stub->evocov_name, EVOCOV_LOGGED_STUB_CALLS);
    append("(");
}

static void append_hexadecimal(uint64_t value)
{
    if (value >= 16)
        append_hexadecimal(value / 16);
    else
        begin_value("0x");
    append_character("0123456789ABCDEF"[value % 16]);
}

__UINT64_TYPE__ evocov_load(const void *bytes, evocov_size size)
{
    union { uint8_t u8; uint16_t u16; uint32_t u32; uint64_t u64; } value;

    memcpy(&value, bytes, size);
    return size == 1 ? value.u8 : size == 2 ? value.u16 : size == 4 ? value.u32 : value.u64;
}

/* Given its bits, its size and its kind as for `evocov_stub_part`. */
static void log_scalar(uint64_t bits, size_t size, int kind)
{
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    union { uint32_t bits; float value; } single = { (uint32_t)bits };
    union { uint64_t bits; double value; } wide = { bits };

    if (kind == 'f')
        evocov_stub_real(size == sizeof(float) ? single.value : wide.value);
    else if (kind == 'p')
        evocov_stub_pointer((const void *)(uintptr_t)bits);
    else if (kind == 'i')
        evocov_stub_signed((__INT64_TYPE__)((bits ^ sign) - sign));
    else if (kind == 'x' && bits > 9 && entry != NULL)
        append_hexadecimal(bits);
    else
        evocov_stub_unsigned(bits);
}

static void log_write(const char *name, const volatile void *device, const void *value, size_t size, int kind, int step)
{
    evocov_stub_next();
    if (is_digesting()) {
        digest_name(name);
        add_to_digest((uintptr_t)device, 0);
    }
    evocov_stub_next();
    if (device != NULL) {
        append(" at ");
        append_hexadecimal((uintptr_t)device);
    }
    append(" = ");
    if (kind == 'f')
        evocov_stub_real((size == sizeof(float) ? *(const float *)value : *(const double *)value) + step);
    else
        log_scalar((evocov_load(value, size) + (uint64_t)step) & UINT64_MAX >> (64 - 8 * size), size, kind);
}

void evocov_wrote(struct evocov_stub *writes, const char *name, const volatile void *device, const void *value,
                  size_t size, int kind, int step)
{
    begin_entry(writes, name, EVOCOV_LOGGED_CALLS);
    if (entry != NULL || digest != NULL)
        log_write(name, device, value, size, kind, step);
    evocov_stub_logs(0);
}

void evocov_stub_signed(__INT64_TYPE__ value)
{
    if (is_digesting())
        add_to_digest((uint64_t)value, 0);
    begin_value(value < 0 ? "-" : "");
    if (entry != NULL)
        append_number(value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void evocov_stub_unsigned(__UINT64_TYPE__ value)
{
    if (is_digesting())
        add_to_digest(value, 0);
    begin_value("");
    if (entry != NULL)
        append_number(value);
}

void evocov_stub_real(double value)
{
    char text[32] = "nan";
    union { uint64_t bits; double value; } wide = { 0 };

    wide.value = value;
    if (is_digesting())
        add_to_digest(value == value ? wide.bits : UINT64_MAX, 0);
    if (entry != NULL && value == value)
        snprintf(text, sizeof text, "%.17g", value);
    begin_value(text);
}

int evocov_is_device(const volatile void *pointer)
{
    const struct evocov_device *device = evocov_devices;

    while (device->evocov_length > 0 && device->evocov_start != (uintptr_t)pointer)
        device++;
    return device->evocov_length > 0;
}

/* Any address but a device's differs from build to build, so only its presence is logged. */
void evocov_stub_pointer(const volatile void *pointer)
{
    if (is_digesting())
        add_to_digest(evocov_is_device(pointer) ? (uintptr_t)pointer : pointer != NULL, 0);
    if (evocov_is_device(pointer))
        append_hexadecimal((uintptr_t)pointer);
    else
        begin_value(pointer != NULL ? "ptr" : "NULL");
}

void evocov_stub_other(void)
{
    begin_value("{...}");
}

void evocov_stub_mark(const char *mark)
{
    if (*mark != '}')
        begin_value("");
    append(mark);
}

static void log_characters(const unsigned char *text, size_t length, int is_cut, int may_be_unset)
{
    static const char special[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    size_t at;

    begin_value("\"");
    for (at = 0; entry != NULL && at < length; at++) {
        const char *escaped = text[at] != '\0' ? strchr(special, text[at]) : NULL;

        if (may_be_unset && evocov_is_unset(text + at, 1)) {
            append("\\?");
        } else if (escaped != NULL) {
            append("\\");
            append_character(letters[escaped - special]);
        } else if (text[at] >= ' ' && text[at] <= '~') {
            append_character((char)text[at]);
        } else {
            append("\\x");
            append_byte(text[at]);
        }
    }
    append(is_cut ? "\"..." : "\"");
}

void evocov_stub_text(const char *text)
{
    size_t length = text != NULL ? evocov_stub_reads(text, LOGGED_TEXT, 1) : 0;

    if (text == NULL) {
        evocov_stub_pointer(0);
        return;
    }
    digest_rest((const unsigned char *)text, length, UINT64_MAX, 1);
    log_characters((const unsigned char *)text, length, length == LOGGED_TEXT, 0);
}

void evocov_stub_texts(const char *const *texts)
{
    if (texts == NULL) {
        evocov_stub_pointer(0);
        return;
    }
    evocov_stub_mark("{");
    do {
        evocov_stub_reads(texts, sizeof *texts, 0);
        evocov_stub_text(*texts);
    } while (*texts++ != NULL);
    evocov_stub_mark("}");
}

void evocov_stub_bytes(const volatile void *start, __UINT64_TYPE__ count, int is_text)
{
    const unsigned char *bytes = (const unsigned char *)start;
    size_t most = is_text ? LOGGED_TEXT : LOGGED_BYTES, length = count < most ? (size_t)count : most, at;

    if (bytes == NULL || evocov_is_device(bytes)) {
        evocov_stub_pointer(bytes);
        return;
    }
    evocov_stub_reads(bytes, length, 0);
    digest_rest(bytes, length, count, 0);
    if (is_text) {
        log_characters(bytes, length, length < count, 1);
        return;
    }
    begin_value("<");
    for (at = 0; entry != NULL && at < length; at++) {
        /* Many frames start with the very byte that marks unset memory. */
        int is_unset = evocov_is_unset(bytes + at, at == 0 && length > 1 ? 2 : 1);

        append(at > 0 ? " " : "");
        if (is_unset)
            append("?");
        else
            append_byte(bytes[at]);
    }
    append(length < count ? " ...>" : ">");
}

unsigned evocov_stub_elements(const volatile void *start, evocov_size size, __UINT64_TYPE__ count)
{
    unsigned shown = count < LOGGED_ELEMENTS ? (unsigned)count : LOGGED_ELEMENTS;

    if (start == NULL || shown == 0 || evocov_is_device(start)) {
        evocov_stub_pointer(start);
        return 0;
    }
    evocov_stub_reads((const void *)start, shown * size, 0);
    if (digest != NULL && (count > INT32_MAX / size || evocov_readable((const void *)start, (size_t)count * size) < count * size))
        digest->evocov_is_unreadable = 1;
    if (digest != NULL && !digest->evocov_is_unreadable)
        return (unsigned)count;
    return entry != NULL ? shown : 0;
}

static void log_unset(void)
{
    if (is_digesting())
        add_to_digest(0, 1);
    begin_value("?");
}

/* Parts are read as bytes, since loading one that is unset or misaligned would be undefined. */
void evocov_stub_part(const volatile void *part, evocov_size size, int kind)
{
    const unsigned char *bytes = (const unsigned char *)part, *end;
    uint64_t bits, sign;
    size_t at, room = size;

    if (entry == NULL && digest == NULL)
        return;
    if (kind == 't') {
        size = size < LOGGED_TEXT ? size : LOGGED_TEXT;
        end = (const unsigned char *)memchr(bytes, '\0', size);
        size = end != NULL ? (size_t)(end - bytes) : size;
        for (at = 0; at < size && !evocov_is_unset(bytes + at, 1);)
            at++;
        if (at < size) {
            log_unset();
        } else {
            digest_rest(bytes, size, room, 1);
            log_characters(bytes, size, size == LOGGED_TEXT, 0);
        }
        return;
    }
    bits = evocov_load(bytes, size);
    sign = (uint64_t)1 << (8 * size - 1);
    if (evocov_is_unset(bytes, size) || (kind == 'f' && bits == (sign | (sign - 1)) && evocov_is_unset(NULL, 0)))
        log_unset();
    else
        log_scalar(bits, size, kind);
}

static int has_signal(uint64_t set, unsigned number)
{
    return number >= 1 && number <= SIGNALS && (set >> (number - 1) & 1);
}

/* As in {2, 10..15}. The library sets only the first words of a set, so the rest may be unset. */
void evocov_stub_signals(const volatile void *start)
{
    const unsigned char *words = (const unsigned char *)start;
    uint64_t set = 0;
    unsigned at;

    if (evocov_stubs_are_plain()) {
        begin_value("{}");
        return;
    }
    if (evocov_is_unset(words, SIGNALS / 8)) {
        log_unset();
        return;
    }
    for (at = 0; at < SIGNALS / 8; at += sizeof(long))
        set |= evocov_load(words + at, sizeof(long)) << 8 * at;
    if (is_digesting())
        add_to_digest(set, 0);
    begin_value("{");
    for (at = 1; entry != NULL && at <= SIGNALS; at++) {
        if (!has_signal(set, at) || (has_signal(set, at - 1) && has_signal(set, at + 1)))
            continue;
        if (has_signal(set, at - 1) && has_signal(set, at - 2))
            append("..");
        else
            begin_value("");
        append_number(at);
    }
    append("}");
}

/* Which function it is shows only when a stub calls it, since its name is the code's private affair. */
void evocov_stub_handler(const volatile void *place)
{
    const uint64_t handler = evocov_load((const void *)place, sizeof(void *));

    if (evocov_stubs_are_plain())
        return;
    evocov_stub_mark(".sa_handler = ");
    if (evocov_is_unset((const void *)place, sizeof(void *))) {
        log_unset();
        return;
    }
    if (is_digesting())
        add_to_digest(handler < 2 ? handler : 2, 0);
    begin_value(handler == 0 ? "SIG_DFL" : handler == 1 ? "SIG_IGN" : "ptr");
}

void evocov_stub_bits(__INT64_TYPE__ value, __INT64_TYPE__ if_unset)
{
    if (value == if_unset && evocov_is_unset(NULL, 0))
        log_unset();
    else
        evocov_stub_signed(value);
}

void evocov_stub_further(const char *const *formats, const char *format, __builtin_va_list arguments)
{
    const char *kind;

    if (evocov_call_log.evocov_is_off)
        return;
    while (*formats != NULL && (format == NULL || strcmp(*formats, format) != 0))
        formats += 2;
    for (kind = *formats != NULL ? formats[1] : "?"; *kind != '\0'; kind++) {
        const char *pointer = *kind == 's' || *kind == 'p' ? va_arg(arguments, const char *) : NULL;

        evocov_stub_given(&pointer, sizeof pointer);
        evocov_stub_next();
        switch (*kind) {
        case 'i': evocov_stub_signed(va_arg(arguments, int)); break;
        case 'I': evocov_stub_unsigned(va_arg(arguments, unsigned)); break;
        case 'l': evocov_stub_signed(va_arg(arguments, long)); break;
        case 'L': evocov_stub_unsigned(va_arg(arguments, unsigned long)); break;
        case 'q': evocov_stub_signed(va_arg(arguments, long long)); break;
        case 'Q': evocov_stub_unsigned(va_arg(arguments, unsigned long long)); break;
        case 'f': evocov_stub_real(va_arg(arguments, double)); break;
        case 'F': evocov_stub_real((double)va_arg(arguments, long double)); break;
        case 's': evocov_stub_text(pointer); break;
        case 'p': evocov_stub_pointer(pointer); break;
        default: evocov_stub_given(NULL, 0); break;
        }
    }
}

void evocov_stub_end(struct evocov_stub *stub, void *result, evocov_size size)
{
    append(")");
    evocov_stub_logs(0);
    if (size > 0) {
        memset(result, 0, size);
        evocov_copy_scripted(stub, stub->evocov_channel, result, size);
    }
}
