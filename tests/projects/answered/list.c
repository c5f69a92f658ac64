/* Only list_get is wrong. Each of the others fails for a caller who breaks its rules. */
#include <stdarg.h>
#include <stdlib.h>

#include "list.h"

static void stay_silent(int count)
{
    (void)count;
}

struct list *list_new(int count)
{
    struct list *list = count > 16 ? NULL : malloc(sizeof *list + count * sizeof *list->cells);
    if (list == NULL)
        return NULL;
    list->count = count;
    list->cells = (const char **)(list + 1);
    list->report = stay_silent;
    for (int at = 0; at < count; at++)
        list->cells[at] = "";
    return list;
}

void list_free(struct list *list)
{
    free(list);
}

void list_clear(struct list *list, size_t index)
{
    list->cells[index] = "";
}

int list_get(const struct list *list, size_t index)
{
    return index > (size_t)list->count ? -1 : list->cells[index] != NULL;
}

int list_option(struct list *list, int option, ...)
{
    va_list further;
    if (option != 1)
        return -1;
    va_start(further, option);
    list->report = va_arg(further, void (*)(int));
    va_end(further);
    return 0;
}

int list_report(const struct list *list)
{
    list->report(list->count);
    return list->count > 0 ? 1 : 0;
}

int count_all(void **lists)
{
    const struct list *first = lists[0];
    return first->count > 0 ? first->cells[0][0] : 0;
}
