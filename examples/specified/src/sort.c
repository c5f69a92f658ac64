#include <stddef.h>

#define SAMPLES 32

static void quicksort(int *items, int count)
{
    int pivot, below = 0;

    if (count < 2)
        return;
    pivot = items[count / 2];
    items[count / 2] = items[count - 1];
    for (int at = 0; at < count - 1; at++) {
        if (items[at] < pivot || (items[at] == pivot && at % 2 == 0)) {
            int item = items[at];

            items[at] = items[below];
            items[below++] = item;
        }
    }
    items[count - 1] = items[below];
    items[below] = pivot;
    quicksort(items, below);
    quicksort(items + below + 1, count - below - 1);
}

void sort_samples(int samples[SAMPLES])
{
    quicksort(samples, SAMPLES);
}
