/* Models of scanf and its kin. The real library does the scanning. */
#include "evocov_files.h"

#define LONGEST_SCAN 4095

/* The search has its own, which checks the destinations. */
__attribute__((__weak__)) int evocov_scan_string(const char *text, const char *format, va_list arguments)
{
    return vsscanf(text, format, arguments);
}

static int scan(const char *text, size_t size, size_t *used, const char *format, va_list arguments)
{
    int result = size > 0 ? evocov_scan(text, SMALLER(size, LONGEST_SCAN), used, format, arguments) : evocov_scan_string("", format, arguments);

    if (*used >= LONGEST_SCAN && size > LONGEST_SCAN)
        evocov_limit("scans too much at once");
    return result;
}

int MODEL(vsscanf)(const char *text, const char *format, va_list arguments)
{
    struct evocov_scanned conversion;
    const char *at = format;
    size_t used = 0;

    /* Only the slower way takes over what the library allocates. */
    while (evocov_next_scanned(&at, &conversion)) {
        if (conversion.allocates)
            return scan(text, strlen(text), &used, format, arguments);
    }
    return evocov_scan_string(text, format, arguments);
}

int MODEL(vfscanf)(void *stream, const char *format, va_list arguments)
{
    int descriptor = evocov_descriptor_of(stream), result;
    struct descriptor *state = &evocov_descriptors[descriptor];
    char joined[LONGEST_SCAN + 1];
    const char *text;
    size_t size, used = 0, pushed = state->pushed_count, at;

    /* Unlike other reads, this one leaves the error flag alone. */
    if (evocov_opening(descriptor)->cannot_read)
        return evocov_fail(EBADF);
    if (!evocov_may_read(descriptor))
        return EOF;
    evocov_fill(descriptor, LONGEST_SCAN + 1, EOF);
    size = evocov_unread(descriptor, &text) + pushed;
    if (pushed > 0) {
        for (at = 0; at < pushed; at++)
            joined[at] = (char)state->pushed_back[pushed - 1 - at];
        memcpy(joined + pushed, text, SMALLER(size, sizeof joined) - pushed);
        text = joined;
    }
    result = scan(text, size, &used, format, arguments);
    state->at_end |= used > size || size == 0 || (used == size && fake_libc.is_plain);
    used = SMALLER(used, size);
    state->pushed_count = (unsigned char)(pushed - SMALLER(used, pushed));
    state->opening->position += used - SMALLER(used, pushed);
    return result;
}

int MODEL(vscanf)(const char *format, va_list arguments) { return MODEL(vfscanf)(MODEL(stdin), format, arguments); }
int MODEL(sscanf)(const char *text, const char *format, ...) FORWARD(MODEL(vsscanf)(text, format, arguments))
int MODEL(fscanf)(void *stream, const char *format, ...) FORWARD(MODEL(vfscanf)(stream, format, arguments))
int MODEL(scanf)(const char *format, ...) FORWARD(MODEL(vscanf)(format, arguments))

BY_STANDARD(scanf);
BY_STANDARD(fscanf);
BY_STANDARD(sscanf);
BY_STANDARD(vscanf);
BY_STANDARD(vfscanf);
BY_STANDARD(vsscanf);
