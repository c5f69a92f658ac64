#include "lift.h"

/* In RAM, so that a calibration tool can change it. */
P_lift_T lift_P = {
    .travel = 4200,
    .seal_zone = 40,
    .reverse_distance = 1200,
    .heat_limit = 3000000000UL,
    .heat_release = 2000000000UL,
    .speed_up = 900,
    .speed_down = -1100,
    .gain_p = 96,
    .gain_i = 3,
    .slew = 8,
    .supply_low = 1800,
    .supply_high = 3200,
    .supply_hysteresis = 100,
    .stall_current = 2200,
    .supply_points = { 1800, 2200, 2500, 2800, 3200 },
    .pinch_margins = { 210, 260, 300, 290, 270 },
};
