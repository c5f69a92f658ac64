/* A frame is a start byte, a length, so many bytes of payload, and their sum. */
#include <stddef.h>
#include <stdint.h>

#include "frame_limits.h"

#define FRAME_START 0x7E

enum frame_status { FRAME_OK, FRAME_SHORT, FRAME_NO_START, FRAME_TOO_LONG, FRAME_BAD_SUM };

/* Defined in Rust. */
void telemetry_dropped(int status);

static uint8_t sum(const uint8_t *bytes, size_t count)
{
    uint8_t total = 0;

    while (count-- > 0)
        total += *bytes++;
    return total;
}

static enum frame_status inspect(const uint8_t *bytes, size_t size)
{
    if (size < 3)
        return FRAME_SHORT;
    if (bytes[0] != FRAME_START)
        return FRAME_NO_START;
    if (bytes[1] > FRAME_LONGEST)
        return FRAME_TOO_LONG;
    if (size < bytes[1] + 3u)
        return FRAME_SHORT;
    return sum(bytes + 2, bytes[1]) == bytes[2 + bytes[1]] ? FRAME_OK : FRAME_BAD_SUM;
}

/* The length of the payload, or -1. */
int frame_payload(const uint8_t *bytes, size_t size)
{
    enum frame_status status = inspect(bytes, size);

    if (status == FRAME_OK)
        return bytes[1];
    telemetry_dropped(status);
    return -1;
}
