/* A water tank's controller, which the tests edit as its maintainers would. */
#include "tank.h"

void log_event(int line, int code);
#define LOG(code) log_event(__LINE__, code)

static int clamp(int value, int most)
{
    return value > most ? most : value;
}

void tank_fill(struct tank *tank, short litres)
{
    if (tank->level + litres > tank->limit) {
        tank->spills++;
        LOG(7);
    }
    tank->level = clamp(tank->level + litres, tank->limit);
}

int tank_is_low(const struct tank *tank)
{
    return tank->level < 10;
}

int price(short litres)
{
    if (litres >= 100)
        return litres * 2;
    return litres * 3;
}

int checksum(unsigned char a, unsigned char b)
{
    return a ^ b;
}
