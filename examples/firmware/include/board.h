/* The registers of the window lift's control unit, and its drivers. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ADC_CONTROL (*(volatile uint32_t *)0x40012000u)
#define ADC_STATUS (*(volatile uint32_t *)0x40012004u)
#define ADC_DATA (*(volatile uint32_t *)0x40012008u)
#define ADC_START 0x80u
#define ADC_DONE 0x01u
#define ADC_OVERRUN 0x04u

#define SWITCH_PINS (*(volatile uint32_t *)0x40010808u)
#define HALL_COUNT (*(volatile int16_t *)0x40000424u)
#define WATCHDOG_KEY (*(volatile uint16_t *)0x40003000u)

typedef struct {
    volatile uint32_t DATA;
    volatile uint32_t STATE;
    volatile uint32_t CONTROL;
} uart_regs;

typedef struct {
    volatile uint32_t DIRECTION;
    volatile uint32_t COMPARE;
    volatile uint32_t ENABLE;
} bridge_regs;

#define UART0 ((uart_regs *)0x40004000u)
#define UART_FULL 0x01u
#define BRIDGE ((bridge_regs *)0x40014000u)

enum adc_channel { ADC_CURRENT, ADC_SUPPLY, ADC_CHANNELS };

/* Stops in a way that a debugger can see. */
#define REQUIRE(condition) do { if (!(condition)) for (;;) { } } while (0)

void fatal_error(const char *reason);
bool adc_read(enum adc_channel channel, uint16_t *value);
void motor_drive(int16_t duty);
void log_bytes(uart_regs *uart, const uint8_t *bytes, size_t count);
uint32_t ticks_wait(void);

#endif
