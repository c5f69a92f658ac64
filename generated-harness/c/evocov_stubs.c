/* What every stub does: count and log its call, then follow the script. */
#include "evocov_environment.h"

#include <stdio.h>
#include <string.h>

#define LOGGED_TEXT 48

struct evocov_call_log evocov_call_log;

/* The entry being written, or null if this call is not logged. */
static char *entry;

static void append(const char *text)
{
    size_t used = strlen(entry);
    snprintf(entry + used, EVOCOV_LOGGED_CALL_SIZE - used, "%s", text);
}

static void append_argument(const char *text)
{
    if (entry[strlen(entry) - 1] != '(')
        append(", ");
    append(text);
}

#define LOG_ARGUMENT(format, value) \
    do { \
        char text[32]; \
        if (entry != NULL) { \
            snprintf(text, sizeof text, format, value); \
            append_argument(text); \
        } \
    } while (0)

void evocov_stub_begin(struct evocov_stub *stub)
{
    struct evocov_call_log *log = &evocov_call_log;

    evocov_stub_count(stub);
    entry = NULL;
    if (log->evocov_is_off || log->evocov_count == EVOCOV_LOGGED_CALLS)
        return;
    entry = log->evocov_text[log->evocov_count++];
    snprintf(entry, EVOCOV_LOGGED_CALL_SIZE, "%s(", stub->evocov_name);
}

void evocov_stub_signed(__INT64_TYPE__ value)
{
    LOG_ARGUMENT("%lld", (long long)value);
}

void evocov_stub_unsigned(__UINT64_TYPE__ value)
{
    LOG_ARGUMENT("%llu", (unsigned long long)value);
}

void evocov_stub_real(double value)
{
    if (value != value)
        LOG_ARGUMENT("%s", "nan");
    else
        LOG_ARGUMENT("%.17g", value);
}

/* An address differs from build to build, so only its presence is logged. */
void evocov_stub_pointer(int is_set)
{
    LOG_ARGUMENT("%s", is_set ? "ptr" : "NULL");
}

/* The start of a string, in printable characters. */
void evocov_stub_text(const char *text)
{
    char quoted[LOGGED_TEXT + sizeof "\"\"..."] = "\"";
    size_t length = 0;

    if (entry == NULL || text == NULL) {
        evocov_stub_pointer(0);
        return;
    }
    for (; length < LOGGED_TEXT && text[length] != '\0'; length++)
        quoted[1 + length] = text[length] >= ' ' && text[length] <= '~' ? text[length] : '?';
    strcpy(quoted + 1 + length, length < LOGGED_TEXT ? "\"" : "\"...");
    append_argument(quoted);
}

void evocov_stub_other(void)
{
    LOG_ARGUMENT("%s", "{...}");
}

void evocov_stub_write(struct evocov_stub *stub, unsigned parameter, volatile void *destination)
{
    if (destination != NULL)
        evocov_script_copy(stub, stub->evocov_channel + parameter, (void *)destination, 0);
}

void evocov_stub_end(struct evocov_stub *stub, void *result, evocov_size size)
{
    if (entry != NULL)
        append(")");
    if (size > 0) {
        memset(result, 0, size);
        evocov_script_copy(stub, stub->evocov_channel, result, size);
    }
}
