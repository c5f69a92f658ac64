/* A type whose fields only its own functions can see. */
#include "shelf.h"
#include <stdlib.h>

struct box {
    struct box *next;
    int weight;
};

struct shelf {
    struct box *top;
    int room, count, load;
    unsigned changes;
};

struct shelf *shelf_new(int room)
{
    struct shelf *shelf = calloc(1, sizeof *shelf);
    if (!shelf)
        return NULL;
    if (room > 9) {
        free(shelf);
        return NULL;
    }
    shelf->room = room;
    return shelf;
}

int shelf_put(struct shelf *shelf, int weight)
{
    struct box *box;
    if (weight < 1 || weight > 99)
        return 2;
    if (shelf->count >= shelf->room)
        return 4;
    box = malloc(sizeof *box);
    if (!box)
        return 6;
    box->weight = weight;
    box->next = shelf->top;
    shelf->top = box;
    shelf->count++;
    shelf->load += weight;
    shelf->changes++;
    return 0;
}

int shelf_count(const struct shelf *shelf)
{
    return shelf->count;
}

int shelf_load(const struct shelf *shelf)
{
    return shelf->load;
}

int shelf_last(const struct shelf *shelf)
{
    if (!shelf->top)
        return 0;
    return shelf->top->weight;
}

char *shelf_label(const struct shelf *shelf)
{
    char *label = calloc(1, 8);
    if (label)
        *label = (char)(shelf->count + 64);
    return label;
}

void shelf_free(struct shelf *shelf)
{
    while (shelf->top) {
        struct box *box = shelf->top;
        shelf->top = box->next;
        free(box);
    }
    free(shelf);
}
