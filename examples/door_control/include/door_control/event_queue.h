/* A ring buffer of events on their way to the door. */
#ifndef DOOR_CONTROL_EVENT_QUEUE_H
#define DOOR_CONTROL_EVENT_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

#define EVENT_QUEUE_CAPACITY 4

enum event_kind {
    EVENT_OPEN,
    EVENT_CLOSE,
    EVENT_LOCK,
    EVENT_UNLOCK,
    EVENT_END_STOP,
    EVENT_OBSTACLE
};

struct event {
    enum event_kind kind;
    uint16_t pin; /* For EVENT_LOCK and EVENT_UNLOCK. */
};

/* A queue of zeros is empty. */
struct event_queue {
    struct event slots[EVENT_QUEUE_CAPACITY];
    uint8_t head;
    uint8_t count;
    uint32_t overruns;
};

/* Returns false if the queue is full. An obstacle is never refused: it replaces the oldest event. */
bool event_queue_push(struct event_queue *queue, struct event event);

/* Returns false if the queue is empty. */
bool event_queue_pop(struct event_queue *queue, struct event *event);

#endif
