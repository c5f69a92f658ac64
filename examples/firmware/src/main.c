#include "board.h"
#include "lift.h"

#define MOST_MISSED_TICKS 5u
#define WATCHDOG_RELOAD 0xAAAAu

void fatal_error(const char *reason)
{
    motor_drive(0);
    log_bytes(UART0, (const uint8_t *)reason, 1);
    for (;;) {
    }
}

static void read_inputs(void)
{
    uint32_t pins = SWITCH_PINS;

    lift_U.up = (pins & 1u) != 0;
    lift_U.down = (pins & 2u) != 0;
    lift_U.hall_count = HALL_COUNT;
    lift_U.sensors_ok = adc_read(ADC_CURRENT, &lift_U.current) && adc_read(ADC_SUPPLY, &lift_U.supply);
}

/* Runs the model once a millisecond. */
static void control_task(void)
{
    uint8_t reported = 0;

    for (;;) {
        if (ticks_wait() > MOST_MISSED_TICKS)
            fatal_error("overrun");
        read_inputs();
        lift_step();
        motor_drive(lift_Y.duty);
        if (lift_Y.faults != reported) {
            reported = lift_Y.faults;
            log_bytes(UART0, &reported, 1);
        }
        WATCHDOG_KEY = WATCHDOG_RELOAD;
    }
}

int main(void)
{
    lift_initialize();
    control_task();
}
