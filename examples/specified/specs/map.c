/* The black entries on every path down, or -1. Keys must lie strictly between the two bounds. */
static int black_height(const struct entry *entry, const struct entry *parent, long long low, long long high)
{
    int left;

    if (entry == NULL)
        return 0;
    if (entry->parent != parent || entry->key <= low || entry->key >= high)
        return -1;
    if (entry->is_red && (parent == NULL || parent->is_red))
        return -1;
    left = black_height(entry->child[0], entry, low, entry->key);
    if (left < 0 || left != black_height(entry->child[1], entry, entry->key, high))
        return -1;
    return left + !entry->is_red;
}

static bool map_is_valid(const struct map *map)
{
    return black_height(map->root, NULL, -(1LL << 32), 1LL << 32) >= 0;
}
