#include "lift.h"

ExtU_lift_T lift_U;
ExtY_lift_T lift_Y;
static DW_lift_T lift_DW;

/* Linear interpolation, clipped at both ends. */
static uint16_T look1_u16(uint16_T u, const uint16_T points[5], const uint16_T table[5])
{
    uint32_T left = 0UL;
    uint32_T right = 4UL;
    uint32_T middle;
    uint32_T fraction;

    if (u <= points[0]) {
        return table[0];
    }
    if (u >= points[4]) {
        return table[4];
    }
    while (right - left > 1UL) {
        middle = (left + right) >> 1;
        if (u < points[middle]) {
            right = middle;
        } else {
            left = middle;
        }
    }
    fraction = ((uint32_T)(u - points[left]) << 16) / (uint32_T)(points[right] - points[left]);
    if (table[right] >= table[left]) {
        return (uint16_T)(table[left] + ((fraction * (uint32_T)(table[right] - table[left])) >> 16));
    }
    return (uint16_T)(table[left] - ((fraction * (uint32_T)(table[left] - table[right])) >> 16));
}

static int32_T add_s32_sat(int32_T a, int32_T b)
{
    if (a < 0L && b < MIN_int32_T - a) {
        return MIN_int32_T;
    }
    if (a > 0L && b > MAX_int32_T - a) {
        return MAX_int32_T;
    }
    return a + b;
}

/* The product, shifted right by 8 and saturated. */
static int32_T mul_s32_sr8_sat(int32_T a, int32_T b)
{
    long long product = ((long long)a * b) >> 8;

    if (product > MAX_int32_T) {
        return MAX_int32_T;
    }
    if (product < MIN_int32_T) {
        return MIN_int32_T;
    }
    return (int32_T)product;
}

void lift_step(void)
{
    int32_T rtb_Pulses;
    int32_T rtb_Error;
    int32_T rtb_Sum;
    int32_T rtb_Setpoint;
    uint32_T rtb_Heating;
    uint32_T rtb_Cooling;
    int16_T rtb_Duty;
    uint16_T rtb_Margin;
    uint8_T rtb_Faults = 0U;
    Request rtb_Raw;
    Request rtb_Previous;
    Mode rtb_Next;
    boolean_T rtb_IsPressed;
    boolean_T rtb_IsPinched;
    boolean_T rtb_IsStalled;
    boolean_T rtb_IsBarred;

    /* Logic: '<S1>/Decode'. Both contacts at once are no request. */
    if (lift_U.up && !lift_U.down) {
        rtb_Raw = Request_Up;
    } else if (lift_U.down && !lift_U.up) {
        rtb_Raw = Request_Down;
    } else {
        rtb_Raw = Request_None;
    }

    /* Chart: '<S1>/Debounce' */
    rtb_Previous = lift_DW.request;
    if (rtb_Raw != lift_DW.raw_delay) {
        lift_DW.debounce_ticks = 0U;
    } else if (lift_DW.debounce_ticks < 20U) {
        lift_DW.debounce_ticks++;
    } else {
        lift_DW.request = rtb_Raw;
    }
    lift_DW.raw_delay = rtb_Raw;
    rtb_IsPressed = lift_DW.request != Request_None && lift_DW.request != rtb_Previous;

    /* Counter: '<S1>/Stuck'. Both contacts closed for 1.2 s are a fault, which heals slowly. */
    if (lift_U.up && lift_U.down) {
        if (lift_DW.stuck_ticks < 1200U) {
            lift_DW.stuck_ticks++;
        } else {
            rtb_Faults |= FAULT_SWITCH;
        }
    } else if (lift_DW.stuck_ticks > 0U) {
        lift_DW.stuck_ticks--;
    }

    /* Sum: '<S2>/Pulses', DiscreteIntegrator: '<S2>/Position' */
    rtb_Pulses = (int16_T)(lift_U.hall_count - lift_DW.hall_delay);
    lift_DW.hall_delay = lift_U.hall_count;
    if (rtb_Pulses > 8L || rtb_Pulses < -8L) {
        rtb_Faults |= FAULT_SENSOR;
        lift_DW.is_calibrated = 0U;
        rtb_Pulses = 0L;
    }
    lift_DW.position = add_s32_sat(lift_DW.position, -rtb_Pulses);
    if (lift_DW.position > lift_P.travel) {
        lift_DW.position = lift_P.travel;
    } else if (lift_DW.position < 0L) {
        lift_DW.position = 0L;
    }

    /* DiscreteFilter: '<S2>/Speed' */
    rtb_Sum = add_s32_sat((rtb_Pulses * 1000L) << 8, mul_s32_sr8_sat(lift_DW.speed, -256L));
    lift_DW.speed = add_s32_sat(lift_DW.speed, rtb_Sum >> 4);

    /* Relay: '<S3>/Supply' */
    if (!lift_U.sensors_ok) {
        rtb_Faults |= FAULT_SENSOR;
    } else if (lift_DW.is_supply_bad) {
        if (lift_U.supply > lift_P.supply_low + lift_P.supply_hysteresis &&
            lift_U.supply < lift_P.supply_high - lift_P.supply_hysteresis) {
            lift_DW.is_supply_bad = 0U;
        }
    } else if (lift_U.supply < lift_P.supply_low || lift_U.supply > lift_P.supply_high) {
        lift_DW.is_supply_bad = 1U;
    }
    if (lift_DW.is_supply_bad) {
        rtb_Faults |= FAULT_SUPPLY;
    }

    /* DiscreteIntegrator: '<S3>/Heat', Relay: '<S3>/Hot' */
    rtb_Heating = ((uint32_T)lift_U.current * lift_U.current) >> 6;
    rtb_Cooling = (lift_DW.heat >> 17) + 1UL;
    if (rtb_Heating >= rtb_Cooling) {
        if (lift_DW.heat > 0xFFFFFFFFUL - (rtb_Heating - rtb_Cooling)) {
            lift_DW.heat = 0xFFFFFFFFUL;
        } else {
            lift_DW.heat += rtb_Heating - rtb_Cooling;
        }
    } else if (lift_DW.heat > rtb_Cooling - rtb_Heating) {
        lift_DW.heat -= rtb_Cooling - rtb_Heating;
    } else {
        lift_DW.heat = 0UL;
    }
    if (lift_DW.heat >= lift_P.heat_limit) {
        lift_DW.is_hot = 1U;
    } else if (lift_DW.heat <= lift_P.heat_release) {
        lift_DW.is_hot = 0U;
    }
    if (lift_DW.is_hot) {
        rtb_Faults |= FAULT_THERMAL;
    }

    /* Lookup: '<S4>/Margin', RelationalOperator: '<S4>/Pinch'. The start-up current is masked. */
    rtb_Margin = look1_u16(lift_U.supply, lift_P.supply_points, lift_P.pinch_margins);
    rtb_IsPinched = 0U;
    if ((lift_DW.mode == Mode_ManualUp || lift_DW.mode == Mode_AutoUp) && lift_DW.mode_ticks > 150U) {
        if ((int32_T)lift_U.current > (lift_DW.current_mean >> 8) + rtb_Margin &&
            lift_DW.position > lift_P.seal_zone) {
            rtb_IsPinched = 1U;
        }
    }
    rtb_Sum = add_s32_sat((int32_T)lift_U.current << 8, mul_s32_sr8_sat(lift_DW.current_mean, -256L));
    lift_DW.current_mean = add_s32_sat(lift_DW.current_mean, rtb_Sum >> 7);

    /* Counter: '<S4>/Stall' */
    rtb_IsStalled = 0U;
    if (lift_DW.duty_delay != 0 && rtb_Pulses == 0L && lift_U.current > lift_P.stall_current) {
        if (lift_DW.stall_ticks >= 80U) {
            rtb_IsStalled = 1U;
        } else {
            lift_DW.stall_ticks++;
        }
    } else {
        lift_DW.stall_ticks = 0U;
    }

    /* Chart: '<S5>/Mode' */
    rtb_IsBarred = (rtb_Faults & (FAULT_SENSOR | FAULT_SUPPLY | FAULT_SWITCH)) != 0U;
    rtb_Next = lift_DW.mode;
    switch (lift_DW.mode) {
    case Mode_Idle:
        if (rtb_IsPressed && !rtb_IsBarred && !lift_DW.is_hot) {
            if (lift_DW.request == Request_Up) {
                rtb_Next = Mode_ManualUp;
            } else if (lift_DW.position < lift_P.travel) {
                rtb_Next = Mode_ManualDown;
            }
        }
        break;

    case Mode_ManualUp:
        if (rtb_IsPinched) {
            rtb_Next = Mode_Reversing;
        } else if (rtb_IsStalled) {
            /* The top is the reference for all positions. */
            lift_DW.position = 0L;
            lift_DW.is_calibrated = 1U;
            lift_DW.pinch_count = 0U;
            rtb_Next = Mode_Idle;
        } else if (lift_DW.request != Request_Up) {
            if (lift_DW.mode_ticks < 300U && lift_DW.is_calibrated) {
                rtb_Next = Mode_AutoUp;
            } else {
                rtb_Next = Mode_Idle;
            }
        }
        break;

    case Mode_ManualDown:
        if (rtb_IsStalled || lift_DW.position >= lift_P.travel) {
            rtb_Next = Mode_Idle;
        } else if (lift_DW.request != Request_Down) {
            if (lift_DW.mode_ticks < 300U) {
                rtb_Next = Mode_AutoDown;
            } else {
                rtb_Next = Mode_Idle;
            }
        }
        break;

    case Mode_AutoUp:
        if (rtb_IsPinched) {
            rtb_Next = Mode_Reversing;
        } else if (rtb_IsStalled) {
            if (lift_DW.position > lift_P.seal_zone) {
                rtb_Next = Mode_Blocked;
            } else {
                rtb_Next = Mode_Idle;
            }
        } else if (rtb_IsPressed || lift_DW.mode_ticks > 10000U) {
            rtb_Next = Mode_Idle;
        }
        break;

    case Mode_AutoDown:
        if (rtb_IsPressed || rtb_IsStalled || lift_DW.position >= lift_P.travel) {
            rtb_Next = Mode_Idle;
        }
        break;

    case Mode_Reversing:
        if (lift_DW.position >= lift_DW.reverse_to || rtb_IsStalled) {
            if (lift_DW.pinch_count >= 3U) {
                lift_DW.is_calibrated = 0U;
            }
            rtb_Next = Mode_Idle;
        }
        break;

    default:
        rtb_Faults |= FAULT_STALL;
        if (lift_DW.mode_ticks >= 2000U && lift_DW.request == Request_None) {
            rtb_Next = Mode_Idle;
        }
        break;
    }

    /* A fault stops the motor, but never while it frees something. */
    if (rtb_IsBarred && rtb_Next != Mode_Reversing && rtb_Next != Mode_Blocked) {
        rtb_Next = Mode_Idle;
    }
    if (rtb_Next != lift_DW.mode) {
        if (rtb_Next == Mode_Reversing) {
            lift_DW.reverse_to = lift_DW.position + lift_P.reverse_distance;
            if (lift_DW.reverse_to > lift_P.travel) {
                lift_DW.reverse_to = lift_P.travel;
            }
            if (lift_DW.pinch_count < 255U) {
                lift_DW.pinch_count++;
            }
        }
        lift_DW.mode = rtb_Next;
        lift_DW.mode_ticks = 0U;
        lift_DW.integrator = 0L;
    } else if (lift_DW.mode_ticks < 65535U) {
        lift_DW.mode_ticks++;
    }

    /* MultiPortSwitch: '<S6>/Setpoint'. The window slows down near its ends. */
    switch (lift_DW.mode) {
    case Mode_ManualUp:
    case Mode_AutoUp:
        rtb_Setpoint = lift_P.speed_up;
        if (lift_DW.is_calibrated && lift_DW.position < (lift_P.seal_zone << 2)) {
            rtb_Setpoint >>= 1;
        }
        break;

    case Mode_ManualDown:
    case Mode_AutoDown:
        rtb_Setpoint = lift_P.speed_down;
        if (lift_DW.position > lift_P.travel - (lift_P.seal_zone << 2)) {
            rtb_Setpoint >>= 1;
        }
        break;

    case Mode_Reversing:
        rtb_Setpoint = (int32_T)lift_P.speed_down << 1;
        break;

    default:
        rtb_Setpoint = 0L;
        break;
    }

    /* DiscretePID: '<S6>/Controller', with clamping against wind-up */
    if (rtb_Setpoint == 0L) {
        rtb_Duty = 0;
    } else {
        rtb_Error = add_s32_sat(rtb_Setpoint << 8, mul_s32_sr8_sat(lift_DW.speed, -256L));
        rtb_Sum = add_s32_sat(mul_s32_sr8_sat(rtb_Error, lift_P.gain_p), lift_DW.integrator >> 8) >> 8;
        if (rtb_Sum > 1000L) {
            rtb_Duty = 1000;
        } else if (rtb_Sum < -1000L) {
            rtb_Duty = -1000;
        } else {
            rtb_Duty = (int16_T)rtb_Sum;
        }
        if (rtb_Sum == rtb_Duty || (rtb_Sum > 0L) != (rtb_Error > 0L)) {
            lift_DW.integrator = add_s32_sat(lift_DW.integrator, mul_s32_sr8_sat(rtb_Error, (int32_T)lift_P.gain_i << 8));
        }

        /* RateLimiter: '<S6>/Soft start' */
        if (lift_DW.mode != Mode_Reversing) {
            rtb_Sum = (int32_T)rtb_Duty - lift_DW.duty_delay;
            if (rtb_Sum > lift_P.slew) {
                rtb_Duty = (int16_T)(lift_DW.duty_delay + lift_P.slew);
            } else if (rtb_Sum < -lift_P.slew) {
                rtb_Duty = (int16_T)(lift_DW.duty_delay - lift_P.slew);
            }
        }
    }
    lift_DW.duty_delay = rtb_Duty;

    /* Outports */
    lift_Y.duty = rtb_Duty;
    lift_Y.opening = lift_DW.is_calibrated ? (uint8_T)(lift_DW.position * 100L / lift_P.travel) : 255U;
    lift_Y.faults = rtb_Faults;
    lift_Y.pinched = lift_DW.mode == Mode_Reversing;
}

void lift_initialize(void)
{
    static const DW_lift_T zero;

    lift_DW = zero;
    lift_DW.position = lift_P.travel >> 1;
    lift_DW.hall_delay = lift_U.hall_count;
}
