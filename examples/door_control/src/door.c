#include "door_control/door.h"

#include "door_control/hal.h"

#define TRAVEL_LIMIT_MS 8000u
#define HOLD_OPEN_MS 30000u
#define STALL_MILLIAMPS 2500u
#define MAX_WRONG_PINS 3u

static enum door_state state = DOOR_CLOSED;
static uint32_t entered_at;
static uint16_t lock_pin;
static uint8_t wrong_pins;

static void enter(enum door_state next)
{
    state = next;
    entered_at = hal_ticks();
    if (next == DOOR_OPENING)
        hal_set_motor(MOTOR_OPEN);
    else
        hal_set_motor(next == DOOR_CLOSING ? MOTOR_CLOSE : MOTOR_OFF);
}

static void try_unlock(uint16_t pin)
{
    if (pin == lock_pin) {
        wrong_pins = 0;
        enter(DOOR_CLOSED);
    } else if (++wrong_pins >= MAX_WRONG_PINS) {
        enter(DOOR_FAULT);
    }
}

static void handle_event(struct event event)
{
    switch (state) {
    case DOOR_CLOSED:
        if (event.kind == EVENT_OPEN) {
            enter(DOOR_OPENING);
        } else if (event.kind == EVENT_LOCK) {
            lock_pin = event.pin;
            enter(DOOR_LOCKED);
        }
        break;
    case DOOR_OPENING:
        if (event.kind == EVENT_END_STOP)
            enter(DOOR_OPEN);
        break;
    case DOOR_OPEN:
        if (event.kind == EVENT_CLOSE)
            enter(DOOR_CLOSING);
        break;
    case DOOR_CLOSING:
        if (event.kind == EVENT_OBSTACLE || event.kind == EVENT_OPEN)
            enter(DOOR_OPENING);
        else if (event.kind == EVENT_END_STOP)
            enter(DOOR_CLOSED);
        break;
    case DOOR_LOCKED:
        if (event.kind == EVENT_UNLOCK)
            try_unlock(event.pin);
        break;
    default:
        /* Only a power cycle clears a fault. */
        break;
    }
}

static void supervise(void)
{
    uint32_t elapsed = hal_ticks() - entered_at;

    if (state == DOOR_OPENING || state == DOOR_CLOSING) {
        if (elapsed > TRAVEL_LIMIT_MS || hal_motor_milliamps() > STALL_MILLIAMPS)
            enter(DOOR_FAULT);
    } else if (state == DOOR_OPEN && elapsed > HOLD_OPEN_MS) {
        enter(DOOR_CLOSING);
    }
}

enum door_state door_poll(struct event_queue *queue)
{
    struct event event;

    while (event_queue_pop(queue, &event))
        handle_event(event);
    supervise();
    return state;
}
