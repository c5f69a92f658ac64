/* A red-black tree whose entries belong to the caller. */
#include <stdbool.h>
#include <stddef.h>

struct entry {
    struct entry *parent, *child[2];
    bool is_red;
    int key;
};

struct map {
    struct entry *root;
};

static bool is_red(const struct entry *entry)
{
    return entry != NULL && entry->is_red;
}

static void replace(struct map *map, struct entry *old, struct entry *by)
{
    if (old->parent == NULL)
        map->root = by;
    else
        old->parent->child[old->parent->child[1] == old] = by;
    if (by != NULL)
        by->parent = old->parent;
}

/* The entry goes down on this side. */
static void rotate(struct map *map, struct entry *entry, int side)
{
    struct entry *risen = entry->child[!side];

    replace(map, entry, risen);
    entry->child[!side] = risen->child[side];
    if (risen->child[side] != NULL)
        risen->child[side]->parent = entry;
    risen->child[side] = entry;
    entry->parent = risen;
}

/* The paths through this side of the parent lack one black entry. */
static void rebalance(struct map *map, struct entry *parent, int side)
{
    while (parent != NULL) {
        struct entry *sibling = parent->child[!side];

        if (sibling->is_red) {
            sibling->is_red = false;
            parent->is_red = true;
            rotate(map, parent, side);
            sibling = parent->child[!side];
        }
        if (is_red(sibling->child[side]) && !is_red(sibling->child[!side])) {
            rotate(map, sibling, !side);
            sibling->is_red = true;
            sibling = sibling->parent;
        }
        if (is_red(sibling->child[!side])) {
            sibling->is_red = parent->is_red;
            parent->is_red = false;
            /* BUG: the far nephew should turn black here. */
            rotate(map, parent, side);
            return;
        }
        sibling->is_red = true;
        if (parent->is_red) {
            parent->is_red = false;
            return;
        }
        side = parent->parent != NULL && parent->parent->child[1] == parent;
        parent = parent->parent;
    }
}

struct entry *map_find(const struct map *map, int key)
{
    struct entry *entry = map->root;

    while (entry != NULL && entry->key != key)
        entry = entry->child[key > entry->key];
    return entry;
}

bool map_remove(struct map *map, int key)
{
    struct entry *entry = map_find(map, key), *child;
    int side;

    if (entry == NULL)
        return false;
    if (entry->child[0] != NULL && entry->child[1] != NULL) {
        struct entry *next = entry->child[1];

        while (next->child[0] != NULL)
            next = next->child[0];
        entry->key = next->key;
        entry = next;
    }
    child = entry->child[entry->child[0] == NULL];
    side = entry->parent != NULL && entry->parent->child[1] == entry;
    replace(map, entry, child);
    if (child != NULL)
        child->is_red = false;
    else if (!entry->is_red)
        rebalance(map, entry->parent, side);
    return true;
}
