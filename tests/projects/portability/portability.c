/* Each function but the last depends on one thing that C leaves open. */
#include <math.h>
#include <stdint.h>
#include <string.h>

struct node {
    struct node *next;
    int value;
};

int read_port(int port);

int widen(const char *text)
{
    return text[0];
}

uint32_t load(const uint8_t *bytes)
{
    uint32_t word;

    memcpy(&word, bytes, sizeof word);
    return word;
}

int node_size(void)
{
    return (int)sizeof(struct node);
}

double residue(double a, double b, double c)
{
    volatile double unknown_to_the_compiler = a;

    return unknown_to_the_compiler * b - c;
}

static int difference(int a, int b)
{
    return a - b;
}

int read_both(void)
{
    return difference(read_port(1), read_port(2));
}

int is_optimised(void)
{
#ifdef __OPTIMIZE__
    return 1;
#else
    return 0;
#endif
}

/* Only a little-endian machine finds the node. */
struct node *find(void)
{
    static struct node only = { 0, 7 };
    union {
        uint16_t word;
        uint8_t bytes[2];
    } probe = { 1 };

    return probe.bytes[0] ? &only : 0;
}

double wave(double x)
{
    return sin(x);
}
