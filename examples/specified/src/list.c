#include <stddef.h>

struct link {
    struct link *previous, *next;
};

struct list {
    struct link *first, *last;
    unsigned length;
};

void list_append(struct list *list, struct link *link)
{
    link->previous = list->last;
    link->next = NULL;
    if (list->last != NULL)
        list->last->next = link;
    else
        list->first = link;
    list->last = link;
    list->length++;
}

void list_remove(struct list *list, struct link *link)
{
    if (link->previous != NULL)
        link->previous->next = link->next;
    else
        list->first = link->next;
    if (link->next == NULL)
        list->last = link->previous;
    else if (link->previous != NULL) /* BUG: a new first link still points back. */
        link->next->previous = link->previous;
    list->length--;
}
