#include "board.h"
#include "core.h"

#define ADC_PATIENCE 200u

/* Counted up by the timer's interrupt. */
static volatile uint32_t pending_ticks;

void SysTick_Handler(void)
{
    pending_ticks++;
}

/* Sleeps until a tick is due, and gives how many are. */
uint32_t ticks_wait(void)
{
    uint32_t due, was_masked;

    while (pending_ticks == 0)
        CORE_SLEEP();
    was_masked = core_get_primask();
    core_disable_irq();
    due = pending_ticks;
    pending_ticks = 0;
    if (!was_masked)
        core_enable_irq();
    return due;
}

bool adc_read(enum adc_channel channel, uint16_t *value)
{
    unsigned polls = 0;

    REQUIRE(channel < ADC_CHANNELS);
    ADC_CONTROL = ADC_START | channel;
    while (!(ADC_STATUS & ADC_DONE)) {
        if (++polls == ADC_PATIENCE)
            return false;
    }
    if (ADC_STATUS & ADC_OVERRUN) {
        ADC_STATUS = ADC_OVERRUN;
        return false;
    }
    *value = (uint16_t)ADC_DATA;
    return true;
}

/* In thousandths; upward if positive. The bridge must be off while its direction changes. */
void motor_drive(int16_t duty)
{
    uint32_t direction = duty > 0;

    if (duty == 0 || BRIDGE->DIRECTION != direction)
        BRIDGE->ENABLE = 0;
    if (duty == 0)
        return;
    BRIDGE->DIRECTION = direction;
    BRIDGE->COMPARE = (uint32_t)(duty < 0 ? -duty : duty);
    BRIDGE->ENABLE |= 1u;
}

void log_bytes(uart_regs *uart, const uint8_t *bytes, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        while (uart->STATE & UART_FULL) {
        }
        uart->DATA = bytes[at];
    }
}
