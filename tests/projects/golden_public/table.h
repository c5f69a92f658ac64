#include <stddef.h>

enum table_status { TABLE_OK, TABLE_NO_MEMORY };
struct table;

struct table *table_new(size_t capacity);
enum table_status table_set(struct table *table, char key, int value);
size_t table_count(const struct table *table);
int table_get(const struct table *table, char key);
/* The caller frees the result. */
char *table_keys(const struct table *table);
void table_free(struct table *table);
