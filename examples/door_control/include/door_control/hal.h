/* What the board provides. This library does not define these, so tests get stubs. */
#ifndef DOOR_CONTROL_HAL_H
#define DOOR_CONTROL_HAL_H

#include <stdint.h>

enum motor { MOTOR_OFF, MOTOR_OPEN, MOTOR_CLOSE };

/* Milliseconds since power-on. Wraps around. */
uint32_t hal_ticks(void);
uint16_t hal_motor_milliamps(void);
void hal_set_motor(enum motor motor);

#endif
