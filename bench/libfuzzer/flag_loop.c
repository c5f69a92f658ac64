#include <flag_loop.c>

#include "runtime/harness.h"

struct input {
    uint32_t page[PAGE_WORDS], erase_cycles;
    uint16_t cell_mv[CELLS];
    int16_t current_ma;
    uint8_t function;
};
INPUT_IS(struct input);

int run_input(const void *input)
{
    const struct input *in = input;
    if (in->function & 1)
        return pack_log_page_usable(in->page, in->erase_cycles);
    return pack_charge_done(in->cell_mv, in->current_ma);
}
