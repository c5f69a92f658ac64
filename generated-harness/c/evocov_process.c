/* Models of what a process sets for itself: environment variables, and what is to run at its exit. */
#define _GNU_SOURCE 1
#include "evocov_models.h"

#define MOST_SETTINGS 32
#define MOST_HANDLERS 32

/* Each is `NAME=VALUE`, or `NAME` for one that was unset. Later ones hide earlier ones. */
static const char *settings[MOST_SETTINGS];
static size_t setting_count;
static int is_cleared;

static int find_setting(const char *name, char **value)
{
    size_t length = strlen(name), at = setting_count;

    while (at-- > 0) {
        if (strncmp(settings[at], name, length) == 0 && (settings[at][length] == '=' || settings[at][length] == '\0')) {
            *value = settings[at][length] == '=' ? (char *)settings[at] + length + 1 : NULL;
            return 1;
        }
    }
    *value = NULL;
    return is_cleared;
}

static int add_setting(const char *setting)
{
    if (setting_count == MOST_SETTINGS)
        evocov_limit("sets too many environment variables");
    settings[setting_count++] = setting;
    evocov_find_setting = find_setting;
    return evocov_note_change(strchr(setting, '=') != NULL ? "setenv" : "unsetenv", setting, NULL);
}

static int add_copy(const char *name, const char *value)
{
    /* A test can assert a text that lies in a variable, and not one in the models' own memory. */
    static char texts[1024];
    static size_t used;
    size_t size = strlen(name) + (value != NULL ? strlen(value) : 0) + 2;
    char *setting = size <= sizeof texts - used ? texts + (used += size) - size : (char *)evocov_model_memory(size, 1);

    strcpy(setting, name);
    if (value != NULL)
        strcat(strcat(setting, "="), value);
    return add_setting(setting);
}

static int is_name(const char *name)
{
    return name != NULL && *name != '\0' && strchr(name, '=') == NULL;
}

int MODEL(setenv)(const char *name, const char *value, int overwrites)
{
    if (!is_name(name))
        return evocov_fail(EINVAL);
    if (!overwrites && MODEL(getenv)(name) != NULL)
        return 0;
    if (value == NULL)
        evocov_misuse(NULL, "sets a variable to no value");
    return evocov_allocation_fails() ? evocov_fail(ENOMEM) : add_copy(name, value);
}

int MODEL(putenv)(char *setting) { return evocov_allocation_fails() ? evocov_fail(ENOMEM) : add_setting(setting); }
int MODEL(unsetenv)(const char *name) { return is_name(name) ? add_copy(name, NULL) : evocov_fail(EINVAL); }

int MODEL(clearenv)(void)
{
    setting_count = 0;
    is_cleared = 1;
    evocov_find_setting = find_setting;
    return evocov_note_change("clearenv", NULL, NULL);
}

/* Handlers run if the code calls exit, and not at the end of a test. */

struct handler {
    void (*plain)(void);
    void (*with_status)(int, void *);
    void *argument;
    int is_quick;
};

static struct handler handlers[MOST_HANDLERS];
static size_t handler_count;

static void run_handlers(int status, int is_quick)
{
    while (handler_count > 0) {
        struct handler handler = handlers[--handler_count];

        if (handler.is_quick == is_quick && handler.plain != NULL)
            handler.plain();
        else if (handler.is_quick == is_quick && handler.with_status != NULL)
            handler.with_status(status, handler.argument);
    }
}

static void run_usual_handlers(int status)
{
    run_handlers(status, 0);
}

static int add_handler(void (*plain)(void), void (*with_status)(int, void *), void *argument, int is_quick)
{
    struct handler handler = { plain, with_status, argument, is_quick };

    if (handler_count == MOST_HANDLERS)
        evocov_limit("registers too many handlers for its exit");
    handlers[handler_count++] = handler;
    evocov_before_exit = run_usual_handlers;
    return 0;
}

int MODEL(atexit)(void (*handler)(void)) { return add_handler(handler, NULL, NULL, 0); }
int MODEL(at_quick_exit)(void (*handler)(void)) { return add_handler(handler, NULL, NULL, 1); }
int MODEL(on_exit)(void (*handler)(int, void *), void *argument) { return add_handler(NULL, handler, argument, 0); }
void MODEL(quick_exit)(int status) { run_handlers(status, 1), evocov_trap("exit", status); }
