/* What bindgen renames, wraps or cannot say. */
#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#include "bindings.h"

enum mode { MODE_IDLE, MODE_RUN, MODE_FAULT };

struct message {
    int type;
    union { int count; float ratio; };
    struct { short low, high; };
    unsigned mode : 2;
    int trend : 4;
};

struct __attribute__((packed)) header {
    uint8_t kind;
    uint32_t length;
    const char *name;
    uint16_t pair[2];
};

struct cursor { const int *next, *end; };

typedef int (*filter)(int);

static struct { size_t used; char text[8]; filter chosen; } self;
static const int table[3] = { 4, 5, 6 };

int match(struct message *ref, int in)
{
    if (ref->type == 3 && ref->high > 2 && ref->mode == 2) {
        ref->count = in + 0u;
        return 1;
    }
    return 0;
}

void fall(struct message *message)
{
    message->trend = -3;
}

void grow(struct header *header)
{
    if (header->length == 77)
        header->pair[1] = 2;
    header->length++;
    header->name = header->kind ? "long" : NULL;
}

enum mode next_mode(enum mode text)
{
    assert(text != MODE_FAULT);
    return text == MODE_IDLE ? MODE_RUN : MODE_IDLE;
}

void take_pair(struct cursor *cursor, const int pair[2])
{
    cursor->next = pair[1] == 5 ? table : pair;
    cursor->end = pair + 2;
}

static int twice(int value)
{
    return value > 0 && value < 100 ? 2 * value : 0;
}

void choose(unsigned long *used)
{
    self.chosen = twice;
    *used = self.text[0] == 'q' ? self.used : 1;
}

int limit(void)
{
    return LIMIT + 1;
}

int add_table(void)
{
    int total = table[0] + table[1];

    return total;
}
