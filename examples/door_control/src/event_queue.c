#include "door_control/event_queue.h"

static void drop_oldest(struct event_queue *queue)
{
    queue->head = (uint8_t)((queue->head + 1) % EVENT_QUEUE_CAPACITY);
    queue->count--;
}

bool event_queue_push(struct event_queue *queue, struct event event)
{
    if (queue->count >= EVENT_QUEUE_CAPACITY) {
        queue->overruns++;
        if (event.kind != EVENT_OBSTACLE)
            return false;
        drop_oldest(queue);
    }
    queue->slots[(queue->head + queue->count) % EVENT_QUEUE_CAPACITY] = event;
    queue->count++;
    return true;
}

bool event_queue_pop(struct event_queue *queue, struct event *event)
{
    if (queue->count == 0)
        return false;
    *event = queue->slots[queue->head % EVENT_QUEUE_CAPACITY];
    drop_oldest(queue);
    return true;
}
