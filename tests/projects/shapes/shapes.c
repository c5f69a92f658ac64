/* Every kind of input that C has. */
#include <complex.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct packet { uint16_t length; uint8_t payload[]; };
struct link { struct link *next, *previous; };
struct job { int priority; struct link link; };
struct base { int kind; };
struct circle { struct base base; int radius; };
struct value { int tag; union { int number; float real; const char *text; }; };
struct pair { int first, second; };

struct pair make_pair(int seed);

int flexible(const struct packet *packet) { return packet->length > 2 && packet->payload[2] == 7 ? 1 : 0; }
int variable_length(int rows, int matrix[rows][2]) { return rows > 1 && matrix[1][1] == 5 ? 1 : 0; }
int at_least_four(int values[static 4]) { return values[0] == 1 ? 1 : 0; }
int extended(long double value, bool flag) { return value > 1e10L && flag ? 1 : 0; }
int wide(__int128 value) { return value >> 64 == 3 ? 1 : 0; }
int imaginary(double complex value) { return cimag(value) > 2 ? 1 : 0; }
int atomic(_Atomic int *counter) { return ++*counter == 10 ? 1 : 0; }
int aliased(int *left, int *right) { return left != NULL && left == right ? 1 : 0; }
int cyclic(const struct link *head) { return head->next != head && head->next->next == head && head->next->previous == head ? 1 : 0; }
int downcast(const struct base *base) { return base->kind == 2 && ((const struct circle *)base)->radius > 9 ? 1 : 0; }
int by_stub(int seed) { return make_pair(seed).second == 4 ? 1 : 0; }
int aligned(const char *bytes) { return bytes != NULL && ((uintptr_t)bytes & 7) == 0 ? 1 : 0; }
void clear(struct pair *pair) { pair->first = pair->second = 0; }

int old_style(count, scale)
    int count;
    float scale;
{
    return count * (double)scale > 8 ? 1 : 0;
}

int container(struct link *link)
{
    return ((struct job *)((char *)link - offsetof(struct job, link)))->priority == 3 ? 1 : 0;
}

int spaces(const char *cursor, const char *limit)
{
    int count = 0;

    for (; cursor < limit; cursor++)
        count += *cursor == ' ' ? 1 : 0;
    return count == 2 ? 1 : 0;
}

void store(struct value *value)
{
    if (value->tag == 1)
        value->real = 1.5f;
    else if (value->tag == 2)
        value->text = "two";
}

int from_list(const char *kinds, va_list arguments)
{
    int score = 0;

    for (; *kinds != '\0'; kinds++) {
        if (*kinds == 'd' && va_arg(arguments, double) > 100)
            score += 1;
        else if (*kinds == 's' && *va_arg(arguments, const char *) == 'x')
            score += 2;
        else if (*kinds == 'p' && va_arg(arguments, struct pair).second == 6)
            score += 4;
    }
    return score == 7 ? 1 : 0;
}

int variadic(const char *kinds, ...)
{
    va_list arguments;
    int result;

    va_start(arguments, kinds);
    result = from_list(kinds, arguments);
    va_end(arguments);
    return result == 1 ? 2 : 0;
}

int calls_variadic(double value) { return variadic("dsp", value, "x", (struct pair){ 0, 6 }) == 2 ? 1 : 0; }

int first_of(va_list arguments) { return va_arg(arguments, int) == 5 ? 1 : 2; }
