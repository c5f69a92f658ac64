static int list_is_valid(const struct list *list)
{
    const struct link *previous = NULL;
    unsigned length = 0;

    for (const struct link *link = list->first; link != NULL; link = link->next) {
        if (link->previous != previous)
            return 0;
        previous = link;
        length++;
    }
    return list->last == previous && list->length == length;
}
