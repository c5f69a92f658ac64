/* The state machine of a motorised door with a PIN lock. */
#ifndef DOOR_CONTROL_DOOR_H
#define DOOR_CONTROL_DOOR_H

#include "door_control/event_queue.h"

enum door_state { DOOR_CLOSED, DOOR_OPENING, DOOR_OPEN, DOOR_CLOSING, DOOR_LOCKED, DOOR_FAULT };

/* Handles the waiting events and the time-outs. Call it every few milliseconds. */
enum door_state door_poll(struct event_queue *queue);

#endif
