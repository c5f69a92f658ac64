#include <stddef.h>

struct list { int count; const char **cells; void (*report)(int); };

struct list *list_new(int count);
void list_free(struct list *list);
void list_clear(struct list *list, size_t index);
int list_get(const struct list *list, size_t index);
int list_option(struct list *list, int option, ...);
int list_report(const struct list *list);
int count_all(void **lists);
