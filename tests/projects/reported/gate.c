/* A gate with something of every kind that a report shows. <b>Not bold</b> & not an entity: &amp; */
#include <math.h>
#include <stddef.h>
#define CLAMP(value, most) ((value) > (most) ? (most) : (value))

enum mode { CLOSED, OPENING, OPEN };

struct job {
    int weight;
    struct job *next;
};

struct table {
    int cell[10][10];
};

int may_open(int badge, int pin, int is_override)
{
    if ((badge == 7 && pin == 1234) || is_override)
        return 1;
    return 0;
}

int motor_speed(enum mode mode, int wanted)
{
    int speed = 0;

    switch (mode) {
    case OPENING:
        speed = CLAMP(wanted, 100);
        break;
    case OPEN:
        if (wanted > 10 && wanted < 5)
            speed = -1;
        break;
    default:
        speed = 1;
    }
    return speed;
}

int heat_alarm(unsigned celsius, unsigned limit)
{
    if ((int)hypot(celsius, 90) > 160 + (int)limit) {
        if (celsius % 2)
            return 2;
        return 1;
    }
    return 0;
}

int third_weight(const struct job *job)
{
    if (job != NULL && job->next != NULL && job->next->next != NULL)
        return job->next->next->weight;
    return 0;
}

int share(int total, int people)
{
    if (people == 13)
        return /* é */ total / (people - 13);
    return 1;
}

const char *greeting(char first)
{
    if (first == '<')
        return "</code><script>alert(1)</script>";
    return "]]> & \"quoted\"";
}

void fill(struct table *table)
{
    for (int row = 0; row < 10; row++)
        for (int column = 0; column < 10; column++)
            table->cell[row][column] += row + 1;
}

int self_test(int code)
{
    if (hypot(code, 1) < 1)
        return -1;
    return sizeof(enum mode) < sizeof code;
}
