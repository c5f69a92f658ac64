#include "door_control/command.h"

#include <string.h>

#define PIN_DIGITS 4

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* A PIN is exactly four digits, with nothing after them. */
static bool parse_pin(const char *text, uint16_t *pin)
{
    unsigned value = 0;

    for (int i = 0; i < PIN_DIGITS; i++) {
        if (text[i] < '0' || text[i] > '9')
            return false;
        value = value * 10 + (unsigned)(text[i] - '0');
    }
    if (text[PIN_DIGITS] != '\0')
        return false;
    *pin = (uint16_t)value;
    return true;
}

enum command_status command_submit(const char *line, struct event_queue *queue)
{
    struct event event = { EVENT_OPEN, 0 };
    const char *argument = NULL;

    line = skip_blanks(line);
    if (*line == '\0' || *line == '#')
        return COMMAND_EMPTY;

    if (strcmp(line, "open") == 0) {
        event.kind = EVENT_OPEN;
    } else if (strcmp(line, "close") == 0) {
        event.kind = EVENT_CLOSE;
    } else if (strncmp(line, "lock ", 5) == 0) {
        event.kind = EVENT_LOCK;
        argument = line + 5;
    } else if (strncmp(line, "unlock ", 7) == 0) {
        event.kind = EVENT_UNLOCK;
        argument = line + 7;
    } else {
        return COMMAND_UNKNOWN;
    }

    if (argument != NULL && !parse_pin(skip_blanks(argument), &event.pin))
        return COMMAND_BAD_PIN;
    return event_queue_push(queue, event) ? COMMAND_OK : COMMAND_BUSY;
}
