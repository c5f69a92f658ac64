/* The service console: "open", "close", "lock PIN" and "unlock PIN". */
#ifndef DOOR_CONTROL_COMMAND_H
#define DOOR_CONTROL_COMMAND_H

#include "door_control/event_queue.h"

enum command_status { COMMAND_OK, COMMAND_EMPTY, COMMAND_UNKNOWN, COMMAND_BAD_PIN, COMMAND_BUSY };

/* Parses one line and queues its event. */
enum command_status command_submit(const char *line, struct event_queue *queue);

#endif
