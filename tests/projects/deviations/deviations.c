/* Each function's first branch is infeasible as clang builds it here. The name says what that rests on. */
#include <stddef.h>
#include <stdint.h>

struct flags { int level : 3; };
union word { uint32_t whole; uint8_t bytes[4]; };

int on_nothing(uint8_t small, int x)
{
    if (small > 200 && small < 100)
        return 1;
    return x > 5 && x < 3 ? 2 : 0;
}

int on_int_width(uint16_t a, uint16_t b) { return a + b < a ? 1 : 0; }
int on_folded_size(uint8_t x) { return x == sizeof(int) && x != 4 ? 1 : 0; }
int on_sign_of_comparison(uint16_t a, int b) { return a < b && b < 0 ? 1 : 0; }
int on_float_constant(float step) { return step == 0.1 ? 1 : 0; }
int on_bit_field_sign(struct flags flags) { return flags.level > 3 ? 1 : 0; }
int on_character_set(char c) { return c == 'A' && c != 65 ? 1 : 0; }
int on_wide_char(wchar_t c) { return c > 0x7FFFFFFFLL ? 1 : 0; }

int on_byte_order(void)
{
    union word word;

    word.whole = 1;
    return word.bytes[0] == 0 ? 1 : 0;
}

int channels(void) { return 1; }
int on_own_callee(void) { return channels() > 1 ? 1 : 0; }
