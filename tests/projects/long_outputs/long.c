/* Each function's output changes with EDIT, and only past what a test spells out. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EDIT 0
#define DATA (*(volatile uint32_t *)0x40001000)

struct entry { char kind; long key; float weight; struct entry *next; };
struct node { int value; struct node *next; };
struct settings { short gains[40]; struct { unsigned char low, high : 4; } bands[10]; };

void put_byte(int byte);
void put_mark(void);
void put_bytes(const uint8_t *bytes, size_t size);
void put_words(const uint16_t *words, size_t count);
void put_text(const char *text);
void put_settings(const struct settings *settings);

uint16_t samples[3000];
double roots[2000];
signed char grid[60][70];
struct entry pool[200];

void tenth_call(void)
{
    for (int i = 0; i < 12; i++)
        put_byte(i + EDIT * (i == 9));
}

void order_of_late_calls(void)
{
    for (int i = 0; i < 12; i++) {
        if (i == 10 + EDIT)
            put_mark();
        put_byte(i);
    }
}

void long_buffer(void)
{
    uint8_t bytes[256];

    for (int i = 0; i < 256; i++)
        bytes[i] = (uint8_t)(i + EDIT * (i == 200));
    put_bytes(bytes, sizeof bytes);
}

void many_words(void)
{
    const uint16_t words[12] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 + EDIT };

    put_words(words, 12);
}

void long_argument(void)
{
    put_text(EDIT ? "a text that is longer than the log shows of any text: b" : "a text that is longer than the log shows of any text: a");
}

void large_struct(void)
{
    struct settings settings = { { 0 }, { { 0, 0 } } };

    settings.bands[9].high = EDIT;
    put_settings(&settings);
}

void many_register_writes(void)
{
    for (uint32_t i = 0; i < 40; i++)
        DATA = i + EDIT * (i == 35);
}

void long_output(void)
{
    for (int i = 0; i < 40; i++)
        printf("line %d of the output\n", i + EDIT * (i == 30));
}

void long_print(void)
{
    char text[1500] = "";

    memset(text, 'a', sizeof text - 1);
    text[1400] += EDIT;
    printf("%s", text);
}

int long_path(void)
{
    return fopen(EDIT ? "/a/path/that/is/longer/than/the/room/that/a/fake/file/has/for/it/b" : "/a/path/that/is/longer/than/the/room/that/a/fake/file/has/for/it/a", "r") != NULL;
}

void late_element(void)
{
    for (int i = 0; i < 3000; i++)
        samples[i] = (uint16_t)(i * 31 + EDIT * (i == 2000));
}

void late_root(void)
{
    for (int i = 0; i < 2000; i++)
        roots[i] = cbrt(1 + i / 1000.0) + EDIT * (i == 1500) * 1e-6;
}

void late_cell(void)
{
    for (int row = 0; row < 60; row++) {
        for (int column = 0; column < 70; column++)
            grid[row][column] = (signed char)(row - column + EDIT * (row == 50) * (column == 60));
    }
}

static void fill_pool(void)
{
    for (int i = 0; i < 200; i++)
        pool[i] = (struct entry){ (char)(i | 1), -i, i / 4.0f, i < 199 ? &pool[i + 1] : NULL };
}

void late_member(void)
{
    fill_pool();
    pool[150].weight += EDIT;
}

void late_link(void)
{
    fill_pool();
    pool[150].next += EDIT;
}

struct node *late_node(void)
{
    struct node *head = NULL, *node;

    for (int i = 0; i < 200 && (node = malloc(sizeof *node)) != NULL; i++) {
        *node = (struct node){ i + EDIT * (i == 3), head };
        head = node;
    }
    return head;
}

char *long_text(void)
{
    char *text = calloc(3000, 1);

    if (text != NULL)
        ((char *)memset(text, 'a', 2999))[2500] += EDIT;
    return text;
}

/* Only an internal test looks into a private struct. */
static void *untyped_struct(void)
{
    struct entry *entry = malloc(sizeof *entry);

    if (entry != NULL)
        *entry = (struct entry){ 'a', 7 + EDIT, 0.5f, NULL };
    return entry;
}

void *untyped_bytes(void)
{
    void *copy = malloc(5);

    return copy != NULL ? memcpy(copy, EDIT ? "\1\2\3\4\6" : "\1\2\3\4\5", 5) : NULL;
}

long double third(void)
{
    return EDIT ? 1.0 / 3 : 1.0L / 3;
}
