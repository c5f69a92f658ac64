static int is_sorted(const int *items, int count)
{
    for (int at = 1; at < count; at++) {
        if (items[at - 1] > items[at])
            return 0;
    }
    return 1;
}
