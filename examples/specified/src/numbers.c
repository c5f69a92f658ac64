#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct account {
    uint32_t balance, limit;
};

uint32_t midpoint(uint32_t low, uint32_t high)
{
    return (low + high) / 2; /* BUG: the sum may wrap around. */
}

bool deposit(struct account *account, uint32_t amount)
{
    if (amount > account->limit - account->balance)
        return false;
    account->balance += amount;
    return true;
}

unsigned count_bits(uint32_t word)
{
    word -= word >> 1 & 0x55555555;
    word = (word & 0x33333333) + (word >> 2 & 0x33333333);
    word = (word + (word >> 4)) & 0x0F0F0F0F;
    return word * 0x01010101 >> 24 & 0x1F; /* BUG: 32 needs six bits. */
}

int percent(int part, int whole)
{
    if (whole <= 0 || part <= 0)
        return 0;
    return part >= whole ? 100 : (int)(100LL * part / whole);
}
