/* One function for each kind of set-up, call and assertion that a test of C can have. */
#include <assert.h>
#include <complex.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum mode { MODE_IDLE, MODE_RUN };
struct node { struct node *next; int value; };
struct config { char name[8]; enum mode mode; unsigned level : 3; short gains[4]; bool is_on; };
struct packet { size_t size; uint8_t bytes[]; };
struct counter { int count; };

int bus_read(int address, uint8_t *byte);
void bus_write(int address, int value);
void bus_reset(void);
int checksum(int value);

volatile uint32_t status_register;
int throttle, speed;
int history[1100];
char label[12];
static int limits[3];
static int total;

void configure(struct config *config, const char *name)
{
    strncpy(config->name, name, sizeof config->name - 1);
    config->mode = MODE_RUN;
    config->level = 5;
    config->gains[1] = config->gains[0];
    config->gains[2] = -2;
    config->is_on = true;
}

struct node *last(struct node *first) { return first->next->next; }
int first_byte(const struct packet *packet) { return packet->size > 0 ? packet->bytes[0] : -1; }
int limit(void) { return limits[0] + limits[1] + label[0]; }

struct counter *counter_new(void) { return calloc(1, sizeof(struct counter)); }
int counter_add(struct counter *counter, int more) { return counter->count += more; }
void counter_free(struct counter *counter) { free(counter); }

int control(int brake) { return speed += throttle - brake; }
void add(int more) { total += more; }

int transfer(int address)
{
    uint8_t byte = 0;

    for (int tries = 0; tries < 6; tries++)
        if (bus_read(address, &byte) != 0)
            break;
    bus_write(address, byte);
    return byte;
}

void restart(void) { bus_reset(); }
int stamp(int value) { return checksum(value) + 1; }
int apply(int (*callback)(int), int value) { return callback(value); }
uint32_t status(void) { return status_register & 0xFFFF00FFu; }

void record(void)
{
    for (int i = 0; i < 1100; i++)
        history[i] = 3 * i;
}

void send_all(void)
{
    for (int i = 0; i < 12; i++)
        bus_write(1, i);
}

int sum(int count, ...)
{
    va_list list;
    int all = 0;

    va_start(list, count);
    while (count-- > 0)
        all += va_arg(list, int);
    va_end(list);
    return all;
}

void halve(float *values) { values[0] /= 2, values[1] /= 2; }
double root(double value) { return pow(value, 0.5); }
long double third(long double value) { return value / 3; }
double complex turn(double complex value) { return value * I; }
const char *mode_name(enum mode mode) { return mode == MODE_RUN ? "run \"now\"" : NULL; }
void require_positive(int value) { assert(value > 0); }
void quit(int code) { printf("bye\n"); exit(code); }
void idle(void) {}
