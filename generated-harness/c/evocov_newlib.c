/* What the headers of newlib, the C library of most bare-metal compilers, make of the standard's names. */
#include "evocov_models.h"

enum { UPPER = 1, LOWER = 2, DIGIT = 4, SPACE = 8, MARK = 16, CONTROL = 32, HEX = 64, BLANK = 128 };

#define CLASS(first, last) [1 + (first) ... 1 + (last)]

/* Its first entry is that of EOF. */
const unsigned char MODEL(_ctype_)[257] = {
    CLASS(0, 8) = CONTROL, CLASS(9, 13) = CONTROL | SPACE, CLASS(14, 31) = CONTROL, CLASS(' ', ' ') = SPACE | BLANK,
    CLASS('!', '/') = MARK, CLASS('0', '9') = DIGIT, CLASS(':', '@') = MARK,
    CLASS('A', 'F') = UPPER | HEX, CLASS('G', 'Z') = UPPER, CLASS('[', '`') = MARK,
    CLASS('a', 'f') = LOWER | HEX, CLASS('g', 'z') = LOWER, CLASS('{', '~') = MARK, CLASS(127, 127) = CONTROL,
};

/* The start of its `struct _reent`. */
static struct { int error; void *streams[3]; } state = { 0, { &fake_libc.files[0], &fake_libc.files[1], &fake_libc.files[2] } };
void *MODEL(_impure_ptr) = &state;

int *MODEL(__errno)(void)
{
    return &errno;
}

void MODEL(__assert_func)(const char *file, int line, const char *function, const char *condition)
{
    (void)file, (void)line, (void)function, (void)condition;
    evocov_trap("assert", 0);
}
