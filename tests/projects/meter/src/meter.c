#include "meter.h"

/* Compiles only if the quotes and the space in this macro survive the database. */
typedef char label_is_whole[sizeof LABEL == sizeof "tank one" ? 1 : -1];

static int reading;

enum level meter_level(void)
{
    reading = scale(adc_read(2));
    if (reading == 307)
        return LEVEL_NORMAL;
    return reading < 307 ? LEVEL_LOW : LEVEL_HIGH;
}
