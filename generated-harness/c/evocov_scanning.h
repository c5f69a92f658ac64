/* How both back ends scan, with the real library. evocov_models.h includes it. */
#ifndef EVOCOV_SCANNING_H
#define EVOCOV_SCANNING_H

/* One conversion of a format of scanf. */
struct evocov_scanned {
    /* From its `%`; then its width; then what follows that and any `m`. */
    const char *begin, *digits, *modifiers;
    /* The argument's number from 1, if the format gives it. */
    unsigned numbered, field_width;
    int is_skipped, allocates;
    /* 0 if the format ends too soon. */
    char letter;
};

static __inline__ unsigned evocov_read_digits(const char **at)
{
    unsigned sum = 0;

    for (; **at >= '0' && **at <= '9'; ++*at)
        sum = sum < 100000000 ? 10 * sum + (unsigned)(**at - '0') : sum;
    return sum;
}

/* Moves past the next conversion, if there is one. */
static __inline__ int evocov_next_scanned(const char **format, struct evocov_scanned *found)
{
    const char *at = *format;

    for (; *at != '%' || at[1] == '%'; at += *at == '%' ? 2 : 1) {
        if (*at == '\0')
            return 0;
    }
    found->begin = at++;
    found->numbered = evocov_read_digits(&at);
    if (*at++ != '$') {
        found->numbered = 0;
        at = found->begin + 1;
    }
    for (found->is_skipped = 0; *at == '*' || *at == '\'' || *at == 'I'; at++)
        found->is_skipped |= *at == '*';
    found->digits = at;
    found->field_width = evocov_read_digits(&at);
    found->allocates = *at == 'm';
    found->modifiers = at += found->allocates;
    while (*at == 'h' || *at == 'l' || *at == 'L' || *at == 'q' || *at == 'j' || *at == 'z' || *at == 't')
        at++;
    found->letter = *at;
    if (*at == '[') {
        at += at[1] == '^' ? 2 : 1;
        for (at += *at != '\0'; *at != ']' && *at != '\0';)
            at++;
        if (*at == '\0')
            found->letter = '\0';
    }
    *format = at + (*at != '\0');
    return 1;
}

/* All arguments of scanf are pointers. They are counted from 1. */
static __inline__ void *evocov_scanned_argument(va_list arguments, unsigned nth)
{
    va_list copy;
    void *pointer = NULL;

    va_copy(copy, arguments);
    while (nth-- > 0)
        pointer = va_arg(copy, void *);
    va_end(copy);
    return pointer;
}

/* Moves what the library has allocated for `%m` to the heap on which the code will free it. */
static __inline__ void evocov_adopt_scanned(const char *format, va_list arguments, int assigned)
{
    struct evocov_scanned found;
    unsigned nth = 0;

    while (assigned > 0 && evocov_next_scanned(&format, &found)) {
        size_t unit = *found.modifiers == 'l' ? sizeof(wchar_t) : 1, units = 1;
        char **place, *copy;

        nth += !found.is_skipped;
        assigned -= !found.is_skipped && found.letter != 'n';
        if (found.is_skipped || !found.allocates)
            continue;
        place = (char **)evocov_scanned_argument(arguments, found.numbered != 0 ? found.numbered : nth);
        if (found.letter == 'c')
            units += found.field_width - (found.field_width != 0);
        while (found.letter != 'c' && (*place)[(units - 1) * unit] != '\0')
            units++;
        copy = (char *)evocov_heap_allocate(units * unit, 16);
        evocov_heap_clear(copy, units * unit);
        memcpy(copy, *place, units * unit);
        __builtin_free(*place);
        *place = copy;
    }
}

static __inline__ int evocov_real_scan(const char *text, size_t size, size_t *used, const char *format, va_list arguments)
{
    FILE *stream = fmemopen((void *)text, size, "r");
    va_list copy;
    int result;

    va_copy(copy, arguments);
    result = vfscanf(stream, format, copy);
    va_end(copy);
    *used = feof(stream) ? size + 1 : (size_t)ftell(stream);
    fclose(stream);
    evocov_adopt_scanned(format, arguments, result);
    return result;
}

#endif
