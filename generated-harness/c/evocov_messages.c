/* Models of the functions that report an error, and of translations, of which there are none. */
#define _GNU_SOURCE 1
#include "evocov_files.h"

#define FIRST_REAL_TIME_SIGNAL 32

static char program[] = "program";

char *MODEL(program_invocation_name) = program, *MODEL(program_invocation_short_name) = program;
unsigned MODEL(error_message_count);
void (*MODEL(error_print_progname))(void);

static void report(const char *format, va_list arguments, int has_number)
{
    int number = errno;

    MODEL(dprintf)(2, "%s: ", MODEL(program_invocation_short_name));
    if (format != NULL)
        MODEL(vdprintf)(2, format, arguments);
    MODEL(dprintf)(2, "%s%s\n", format != NULL && has_number ? ": " : "", has_number ? strerror(number) : "");
}

void MODEL(vwarn)(const char *format, va_list arguments) { report(format, arguments, 1); }
void MODEL(vwarnx)(const char *format, va_list arguments) { report(format, arguments, 0); }
void MODEL(verr)(int status, const char *format, va_list arguments) { report(format, arguments, 1), MODEL(exit)(status); }
void MODEL(verrx)(int status, const char *format, va_list arguments) { report(format, arguments, 0), MODEL(exit)(status); }

/* As FORWARD, for a function without a result. */
#define PASS_ON(call) \
    { \
        va_list arguments; \
        va_start(arguments, format); \
        call; \
        va_end(arguments); \
    }

void MODEL(warn)(const char *format, ...) PASS_ON(MODEL(vwarn)(format, arguments))
void MODEL(warnx)(const char *format, ...) PASS_ON(MODEL(vwarnx)(format, arguments))
void MODEL(err)(int status, const char *format, ...) PASS_ON(MODEL(verr)(status, format, arguments))
void MODEL(errx)(int status, const char *format, ...) PASS_ON(MODEL(verrx)(status, format, arguments))

static void report_as_gnu(int status, int number, const char *file, unsigned line, const char *format, va_list arguments)
{
    if (MODEL(error_print_progname) != NULL)
        MODEL(error_print_progname)();
    else
        MODEL(dprintf)(2, "%s:%s", MODEL(program_invocation_name), file != NULL ? "" : " ");
    if (file != NULL)
        MODEL(dprintf)(2, "%s:%u: ", file, line);
    MODEL(vdprintf)(2, format, arguments);
    MODEL(dprintf)(2, "%s%s\n", number != 0 ? ": " : "", number != 0 ? strerror(number) : "");
    MODEL(error_message_count)++;
    if (status != 0)
        MODEL(exit)(status);
}

void MODEL(error)(int status, int number, const char *format, ...) PASS_ON(report_as_gnu(status, number, NULL, 0, format, arguments))

void MODEL(error_at_line)(int status, int number, const char *file, unsigned line, const char *format, ...)
    PASS_ON(report_as_gnu(status, number, file, line, format, arguments))

void MODEL(psignal)(int number, const char *prefix)
{
    const int has_prefix = prefix != NULL && *prefix != '\0';

    MODEL(dprintf)(2, "%s%s", has_prefix ? prefix : "", has_prefix ? ": " : "");
    /* Unlike strsignal, it has no names for the real-time signals. */
    if (number > 0 && number < FIRST_REAL_TIME_SIGNAL)
        MODEL(dprintf)(2, "%s\n", strsignal(number));
    else
        MODEL(dprintf)(2, "Unknown signal %d\n", number);
}

char *MODEL(gettext)(const char *text) { return (char *)text; }
char *MODEL(dgettext)(const char *domain, const char *text) { return (void)domain, (char *)text; }
char *MODEL(ngettext)(const char *one, const char *many, unsigned long count) { return (char *)(count == 1 ? one : many); }
char *MODEL(dngettext)(const char *domain, const char *one, const char *many, unsigned long count) { return (void)domain, MODEL(ngettext)(one, many, count); }
char *MODEL(dcgettext)(const char *domain, const char *text, int category) { return (void)category, MODEL(dgettext)(domain, text); }
char *MODEL(bindtextdomain)(const char *domain, const char *folder) { return (void)domain, (char *)(folder != NULL ? folder : "/usr/share/locale"); }
char *MODEL(bind_textdomain_codeset)(const char *domain, const char *codeset) { return (void)domain, (char *)codeset; }

char *MODEL(dcngettext)(const char *domain, const char *one, const char *many, unsigned long count, int category)
{
    return (void)category, MODEL(dngettext)(domain, one, many, count);
}

char *MODEL(textdomain)(const char *domain)
{
    static char current[64] = "messages";

    if (domain != NULL && domain != current)
        evocov_note_text(current, sizeof current, *domain != '\0' ? domain : "messages");
    return current;
}

ALIAS(__dcgettext, dcgettext);

void *MODEL(catopen)(const char *name, int flags) { return (void)name, (void)flags, evocov_fail(ENOENT), (void *)-1; }
char *MODEL(catgets)(void *catalogue, int set, int number, const char *text) { return (void)catalogue, (void)set, (void)number, (char *)text; }
int MODEL(catclose)(void *catalogue) { return (void)catalogue, evocov_fail(EBADF); }
