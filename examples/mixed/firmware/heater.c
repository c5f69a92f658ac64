/* Keeps a temperature, in tenths of a degree, near its target. */
#include <stdbool.h>

#define HYSTERESIS 5
#define SENSOR_LOWEST (-400)

/* Defined by the board. */
short board_temperature(void);

static bool is_heating;

bool heater_step(short target)
{
    short temperature = board_temperature();

    if (temperature < SENSOR_LOWEST || temperature > target + HYSTERESIS)
        is_heating = false;
    else if (temperature < target - HYSTERESIS)
        is_heating = true;
    return is_heating;
}
