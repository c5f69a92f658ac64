#include "table.h"

#include <stdlib.h>

struct entry { char key; int value; };
struct table { struct entry *entries; size_t count, capacity; };

int table_limit = 100;

static size_t grown(size_t capacity)
{
    return capacity > 1000 ? capacity + 1000 : 2 * capacity + 1;
}

struct table *table_new(size_t capacity)
{
    struct table *table = calloc(1, sizeof *table);
    if (table == NULL)
        abort();
    table->entries = calloc(capacity + 1, sizeof *table->entries);
    table->capacity = capacity;
    return table;
}

enum table_status table_set(struct table *table, char key, int value)
{
    if (table->count == table->capacity) {
        struct entry *entries = realloc(table->entries, grown(table->capacity) * sizeof *entries);
        if (entries == NULL)
            return TABLE_NO_MEMORY;
        table->entries = entries;
        table->capacity = grown(table->capacity);
    }
    table->entries[table->count++] = (struct entry){ key, value };
    return TABLE_OK;
}

size_t table_count(const struct table *table)
{
    return table->count;
}

int table_get(const struct table *table, char key)
{
    for (size_t i = 0; i < table->count; i++) {
        if (table->entries[i].key == key)
            return table->entries[i].value;
    }
    return -1;
}

char *table_keys(const struct table *table)
{
    char *keys = calloc(table->count + 1, 1);
    for (size_t i = 0; keys != NULL && i < table->count; i++)
        keys[i] = table->entries[i].key;
    return keys;
}

void table_free(struct table *table)
{
    free(table->entries);
    free(table);
}

int table_allows(int count)
{
    return count <= table_limit;
}
