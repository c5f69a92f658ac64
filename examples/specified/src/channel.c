#include <stdlib.h>

#define ROOM 2

struct channel {
    int items[ROOM];
    unsigned count;
};

struct channel *channel_open(void)
{
    return calloc(1, sizeof(struct channel));
}

int channel_send(struct channel *channel, int item)
{
    if (channel->count == ROOM)
        return -1;
    channel->items[channel->count++] = item;
    return 0;
}

int channel_receive(struct channel *channel)
{
    return channel->count > 0 ? channel->items[--channel->count] : -1;
}

/* Says how many items were lost. */
unsigned channel_close(struct channel *channel)
{
    unsigned lost = channel->count;

    free(channel);
    return lost;
}
