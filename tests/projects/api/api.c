/* Faults that a caller of the API can meet, and failures that are none of its concern. */
#include <stdlib.h>
#include <string.h>

#include "api.h"

struct stack { int *items; unsigned count, capacity; };

int hal_busy(void);

struct stack *stack_new(void)
{
    struct stack *stack = malloc(sizeof *stack);
    if (stack == NULL)
        return NULL;
    *stack = (struct stack){ malloc(4 * sizeof(int)), 0, 4 };
    if (stack->items == NULL)
        abort();
    return stack;
}

void stack_push(struct stack *stack, int item)
{
    if (stack->count <= stack->capacity)
        stack->items[stack->count++] = item;
}

void ring_init(struct ring *ring)
{
    memset(ring, 0, sizeof *ring);
}

void ring_put(struct ring *ring, unsigned char byte)
{
    ring->data[ring->head] = byte;
    ring->head = (ring->head + 1) % 9;
}

char *copy_name(void)
{
    return strcpy(malloc(5), "name");
}

int first_letter(int argc, char **argv)
{
    return argc > 0 ? argv[1][0] : 0;
}

int is_large(int value)
{
    int limit;
    if (value == 0)
        return limit > 5 ? 1 : 0;
    return 2;
}

void wait_until_idle(void)
{
    while (hal_busy()) {
    }
}

int is_privileged(const struct session *session)
{
    return session_level(session) == 4711 ? 1 : 0;
}
