/* Models of the trees, tables and lists of search.h. The real ones would allocate, call back and write
 * where the search cannot follow. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#include <search.h>

typedef int (*comparison)(const void *, const void *);

/* A plain binary tree: a walk gives the keys in the real order, but not at the real depths. */
struct branch {
    const void *key;
    struct branch *left, *right;
};

/* Where the branch with this key hangs, or would. `parent` is set unless that is the root. */
static struct branch **place_of(const void *key, struct branch **place, comparison compare, struct branch **parent)
{
    int order;

    while (*place != NULL && (order = compare(key, (*place)->key)) != 0) {
        *parent = *place;
        place = order < 0 ? &(*place)->left : &(*place)->right;
    }
    return place;
}

void *MODEL(tfind)(const void *key, struct branch **root, comparison compare)
{
    struct branch *parent;
    return root != NULL ? *place_of(key, root, compare, &parent) : NULL;
}

void *MODEL(tsearch)(const void *key, struct branch **root, comparison compare)
{
    struct branch *parent, **place;

    if (root == NULL)
        return NULL;
    place = place_of(key, root, compare, &parent);
    if (*place == NULL && (*place = (struct branch *)MODEL(realloc)(NULL, sizeof **place)) != NULL) {
        (*place)->key = key;
        (*place)->left = (*place)->right = NULL;
    }
    return *place;
}

void *MODEL(tdelete)(const void *key, struct branch **root, comparison compare)
{
    /* For the root the result is only required not to be null. */
    struct branch *parent = (struct branch *)root, **place, *old, **lowest;

    if (root == NULL || (old = *(place = place_of(key, root, compare, &parent))) == NULL)
        return NULL;
    for (lowest = &old->right; *lowest != NULL;)
        lowest = &(*lowest)->left;
    *lowest = old->left;
    *place = old->right;
    MODEL(free)(old);
    return parent;
}

static void walk(const struct branch *branch, void (*visit)(const void *, VISIT, int), int depth)
{
    if (branch == NULL)
        return;
    if (branch->left == NULL && branch->right == NULL) {
        visit(branch, leaf, depth);
        return;
    }
    visit(branch, preorder, depth);
    walk(branch->left, visit, depth + 1);
    visit(branch, postorder, depth);
    walk(branch->right, visit, depth + 1);
    visit(branch, endorder, depth);
}

void MODEL(twalk)(const struct branch *root, void (*visit)(const void *, VISIT, int))
{
    if (visit != NULL)
        walk(root, visit, 0);
}

void MODEL(tdestroy)(struct branch *branch, void (*release)(void *))
{
    if (branch == NULL)
        return;
    MODEL(tdestroy)(branch->left, release);
    MODEL(tdestroy)(branch->right, release);
    release((void *)branch->key);
    MODEL(free)(branch);
}

void *MODEL(lfind)(const void *key, const void *base, const size_t *count, size_t size, comparison compare)
{
    size_t at = 0;

    while (at < *count && compare(key, (const char *)base + at * size) != 0)
        at++;
    return at < *count ? (char *)base + at * size : NULL;
}

void *MODEL(lsearch)(const void *key, void *base, size_t *count, size_t size, comparison compare)
{
    void *found = MODEL(lfind)(key, base, count, size, compare);
    return found != NULL ? found : memcpy((char *)base + (*count)++ * size, key, size);
}

/* Hash tables, which are as large as the real ones but searched in order. */

struct table {
    ENTRY *entries;
    unsigned size, count;
};

static struct table only_table;

int MODEL(hcreate_r)(size_t wanted, struct table *table)
{
    size_t size = wanted < 3 ? 3 : wanted | 1, divisor;

    if (table->entries != NULL)
        return 0;
    if (wanted > 1 << 20)
        evocov_limit("makes too large a hash table");
    for (divisor = 3; divisor * divisor <= size; divisor += 2) {
        if (size % divisor == 0)
            size += 2, divisor = 1;
    }
    table->size = (unsigned)size;
    table->count = 0;
    return (table->entries = (ENTRY *)MODEL(realloc)(NULL, size * sizeof(ENTRY))) != NULL;
}

int MODEL(hsearch_r)(ENTRY wanted, ACTION action, ENTRY **found, struct table *table)
{
    unsigned at = 0;

    while (at < table->count && strcmp(wanted.key, table->entries[at].key) != 0)
        at++;
    if (at == table->count && action == ENTER && at < table->size)
        table->entries[table->count++] = wanted;
    *found = at < table->count ? &table->entries[at] : NULL;
    if (*found == NULL)
        errno = action == ENTER ? ENOMEM : ESRCH;
    return *found != NULL;
}

void MODEL(hdestroy_r)(struct table *table)
{
    MODEL(free)(table->entries);
    memset(table, 0, sizeof *table);
}

int MODEL(hcreate)(size_t wanted) { return MODEL(hcreate_r)(wanted, &only_table); }
void MODEL(hdestroy)(void) { MODEL(hdestroy_r)(&only_table); }

ENTRY *MODEL(hsearch)(ENTRY wanted, ACTION action)
{
    ENTRY *found;
    return MODEL(hsearch_r)(wanted, action, &found, &only_table), found;
}

/* The sets of processors that the macros of sched.h allocate and count. */

void *MODEL(__sched_cpualloc)(size_t count) { return MODEL(realloc)(NULL, (count + 8 * sizeof(long) - 1) / (8 * sizeof(long)) * sizeof(long)); }
void MODEL(__sched_cpufree)(void *set) { MODEL(free)(set); }

int MODEL(__sched_cpucount)(size_t size, const unsigned char *set)
{
    int count = 0;

    while (size-- > 0)
        count += __builtin_popcount(set[size]);
    return count;
}

/* Doubly linked lists. */

struct links { struct links *next, *previous; };

void MODEL(insque)(struct links *element, struct links *previous)
{
    element->previous = previous;
    element->next = previous != NULL ? previous->next : NULL;
    if (previous != NULL)
        previous->next = element;
    if (element->next != NULL)
        element->next->previous = element;
}

void MODEL(remque)(struct links *element)
{
    if (element->next != NULL)
        element->next->previous = element->previous;
    if (element->previous != NULL)
        element->previous->next = element->next;
}
