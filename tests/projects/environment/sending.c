/* Code whose only effect is what it gives to stubs. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

struct setup { uint8_t mode; uint32_t baud; unsigned parity : 2; char name[8]; void *context; int spare; };
struct point { short x; long y; };
struct message { int id; void *payload; };

void bus_write(const uint8_t *data, size_t length);
void bus_samples(const uint16_t *samples, size_t count);
void bus_raw(const void *data, size_t size);
void port_open(const struct setup *setup);
void move_to(struct point point);
void trace(int level, const char *format, ...);
void post(struct message *message);

void send_frame(void)
{
    uint8_t frame[4];
    const uint16_t samples[] = { 258, 3 };
    struct point point = { 1, 2 };

    frame[0] = 0xAA, frame[1] = 0x55, frame[3] = 7;
    bus_write(frame, sizeof frame);
    bus_samples(samples, 2);
    bus_raw(&point, 4);
}

void send_block(void)
{
    uint8_t *block = malloc(2);

    if (block == NULL)
        return;
    block[1] = 9;
    bus_write(block, 2);
    free(block);
}

void open_port(void)
{
    struct setup setup;

    setup.mode = 3, setup.baud = 9600, setup.parity = 1, setup.context = &setup;
    setup.name[0] = 'a', setup.name[1] = '\0';
    port_open(&setup);
}

void go_home(void (*notify)(const struct point *))
{
    struct point home = { -4, 5 };

    move_to(home);
    notify(&home);
    trace(1, "%s at %ld, %.1f\t\x01\n", "home", home.y, 0.5);
}

void hands_over(void)
{
    struct message message = { 1, malloc(4) };
    post(&message);
}

void loses(void)
{
    void *block = malloc(4);

    trace(2, "%d", block != NULL);
}

int divides(int value)
{
    trace(3, "dividing");
    return 100 / value;
}
