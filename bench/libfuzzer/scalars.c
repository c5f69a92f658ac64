#include <scalars.c>

#include "runtime/harness.h"

struct input {
    int32_t speed_cms;
    uint32_t workshop_code;
    int16_t oil_temp_c;
    uint16_t rpm;
    uint8_t lever, pedal_pct, limp_home;
};
INPUT_IS(struct input);

int run_input(const void *input)
{
    const struct input *in = input;
    oil_temp_c = in->oil_temp_c;
    workshop_code = in->workshop_code;
    limp_home = in->limp_home;
    return select_gear((lever_t)in->lever, in->speed_cms, in->rpm, in->pedal_pct);
}
