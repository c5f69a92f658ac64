#include "meter.h"

int scale(unsigned char raw)
{
    if (raw == 255)
        return -1;
    return raw * GAIN + 7;
}
