/* Each expression is short and stands once on its line, so that a mutant's words say where it is. */
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node { struct node *next; int value; };

void report(int code);
int sample(void);
void send_text(const char *text);

short curve[40];
static int level;

static int clamp(int value)
{
    if (value > 9)
        return 9;
    return value;
}

void raise_level(unsigned char by)
{
    level = clamp(by + 2);
}

int larger(int a, int b)
{
    return a > b ? a : b;
}

int divide(unsigned char whole, unsigned char *rest)
{
    unsigned char bits;
    if (rest == NULL)
        return 0;
    bits = whole % 7;
    *rest = bits;
    return whole / 7;
}

const char *version(void)
{
    static char text[16];
    sprintf(text, "%d.%d", 4, 19);
    return text;
}

void fill_curve(unsigned char slope)
{
    for (int i = 0; i < 40; i++)
        curve[i] = slope + i;
    curve[39] = 5;
}

unsigned checksum(const unsigned char *in, unsigned char n)
{
    unsigned sum = 0;
    for (const unsigned char *p = in; !(p == in + n); p++)
        sum += *p;
    return sum;
}

int take_reading(void)
{
    int reading = sample();
    if (reading == 17)
        report(3);
    return reading & 6;
}

struct node *node_new(int value)
{
    struct node *node = malloc(sizeof *node);
    if (node != NULL) {
        node->next = NULL;
        node->value = value;
    }
    return node;
}

/* Most of its mutants only make it take longer. */
void settle(unsigned char rounds)
{
    volatile unsigned short turn = rounds;
    while (turn != 300)
        turn += 1;
}

/* Only a caller that knows what the pointer leads to can see the value. */
void *remember(unsigned char value)
{
    static int cell;
    cell = value + 3;
    return &cell;
}

static int start_level;

__attribute__((constructor)) static void at_start(void)
{
    start_level = 6;
}

int above_start(signed char value)
{
    assert(value != 13);
    return value - start_level;
}

char *greeting(int is_loud)
{
    char *text = calloc(12, 1);
    if (text == NULL)
        return NULL;
    strcpy(text, "hello");
    if (is_loud)
        text[5] = 33;
    return text;
}

void announce(int is_loud)
{
    char *text = greeting(is_loud);
    if (text == NULL)
        exit(4);
    send_text(text);
    free(text);
}

unsigned depth(unsigned char n)
{
    if (n == 0)
        return 0;
    return depth(n / 2) + 1;
}

/* The result of the library may be a few ULPs off, which hides the small term. */
double root_of_two(void)
{
    volatile double two = 2.0;
    return pow(two, 0.5) + 2.3e-16;
}

int label(char text[16], unsigned char code)
{
    return snprintf(text, 16, "#%02x", code);
}

int is_sign(int letter)
{
    return strchr("+-", letter) != NULL;
}
