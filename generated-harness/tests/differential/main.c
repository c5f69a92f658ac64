/* Runs each comparison with many seeds, and is the back end of the models. Usage: compare SEEDS */
#include "compare.h"

#include <malloc.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { AGREED, DIFFERED, MET_LIMIT };

static unsigned long long state;
static char story[1 << 16];
static size_t story_length;

unsigned below(unsigned bound)
{
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (unsigned)(state >> 33) % bound;
}

char *text_of(const char *letters, unsigned longest)
{
    static char texts[16][64];
    static unsigned next;
    char *text = memset(texts[next++ % COUNT(texts)], 0, sizeof *texts);

    for (unsigned length = below(longest + 1); length-- > 0;)
        text[length] = letters[below(strlen(letters))];
    return text;
}

void note(const char *format, ...)
{
    va_list arguments;

    if (story_length > sizeof story / 2)
        story_length = 0;
    va_start(arguments, format);
    story_length += (size_t)vsnprintf(story + story_length, sizeof story / 2, format, arguments);
    va_end(arguments);
}

__attribute__((noreturn)) static void differ(void)
{
    puts(story + (story_length > 1500 ? story_length - 1500 : 0));
    fflush(stdout);
    _exit(DIFFERED);
}

void expect_same(long long real, long long fake, const char *what, int line)
{
    if (real != fake)
        note("line %d: %s is %lld, but the model's is %lld", line, what, real, fake), differ();
}

void expect_same_bytes(const void *real, const void *fake, size_t size, const char *what, int line)
{
    for (size_t at = 0; at < size; at++) {
        if (((const char *)real)[at] != ((const char *)fake)[at])
            note("byte %zu at ", at), expect_same(((const char *)real)[at], ((const char *)fake)[at], what, line);
    }
}

void expect_same_text(const char *real, const char *fake, const char *what, int line)
{
    if (real == NULL || fake == NULL ? real != fake : strcmp(real, fake) != 0)
        note("line %d: %s is '%s', but the model's is '%s'", line, what, real, fake), differ();
}

void expect_same_lines(const char *real, const char *fake, const char *what, int line)
{
    size_t length;

    while (real[length = strcspn(real, "\n")] != '\0' && strncmp(real, fake, length + 1) == 0)
        real += length + 1, fake += length + 1;
    if (strcmp(real, fake) != 0)
        note("line %d: %s goes on with '%.300s', but the model's with '%.300s'", line, what, real, fake), differ();
}

void *evocov_heap_allocate(size_t size, size_t alignment) { return memalign(alignment, size); }
void *evocov_model_memory(size_t size, size_t alignment) { return memset(memalign(alignment, size), 0, size); }
size_t evocov_heap_size(void *start) { return malloc_usable_size(start); }
void evocov_heap_release(void *start) { free(start); }
void evocov_heap_clear(void *start, size_t size) { memset(start, 0, size); }
int evocov_allocation_fails(void) { return 0; }
size_t evocov_stub_reads(const void *start, size_t size, int is_text) { return (void)start, (void)is_text, size; }
unsigned evocov_digest_bytes(unsigned digest, const void *bytes, size_t size) { return (void)bytes, digest + (unsigned)size; }
void evocov_require_input(const char *contents, size_t size) { (void)contents, (void)size; }
void evocov_limit(const char *what) { (void)what, _exit(MET_LIMIT); }
void evocov_misuse(const void *pointer, const char *what) { (void)pointer, note("the model says that the code %s", what), differ(); }
void evocov_trap(const char *name, int status) { note("the model ends in %s(%d)", name, status), differ(); }

int evocov_scan(const char *text, size_t size, size_t *used, const char *format, va_list arguments)
{
    return evocov_real_scan(text, size, used, format, arguments);
}

static int makes_files(void (*compare)(void))
{
    return compare == compare_files || compare == compare_streams || compare == compare_process || compare == compare_hierarchies || compare == compare_words;
}

/* Real files are made only in a new folder below the current one. */
static int run(const char *name, void (*compare)(void), unsigned seed)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        char folder[64];

        snprintf(folder, sizeof folder, "%s-XXXXXX", name);
        umask(022);
        if (makes_files(compare) && (mkdtemp(folder) == NULL || chdir(folder) != 0))
            _exit(DIFFERED);
        state = seed * 0x9E3779B97F4A7C15ULL;
        compare();
        _exit(AGREED);
    }
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : DIFFERED;
}

int main(int count, char **words)
{
#define PART(name) { #name, compare_##name }
    static const struct { const char *name; void (*compare)(void); } parts[] = {
        PART(files), PART(streams), PART(memory_streams), PART(options), PART(dates), PART(text), PART(encodings),
        PART(regular_expressions), PART(containers), PART(locks), PART(process), PART(arguments), PART(hierarchies), PART(words),
        PART(numbers), PART(vectors), PART(addresses), PART(records), PART(cookies), PART(gnu_expressions),
    };
    unsigned seeds = count > 1 ? (unsigned)atoi(words[1]) : 1, failures = 0;

    setvbuf(stdout, NULL, _IONBF, 0);
    for (size_t at = 0; at < COUNT(parts); at++) {
        unsigned seed = 0, limited = 0;
        int end = AGREED;

        while (end != DIFFERED && ++seed <= seeds)
            limited += (end = run(parts[at].name, parts[at].compare, seed)) == MET_LIMIT;
        if (end == DIFFERED)
            printf("%s: seed %u differs\n\n", parts[at].name, seed);
        else
            printf("%s: %u of %u seeds end at a limit\n", parts[at].name, limited, seeds);
        failures += end == DIFFERED || limited > seeds / 4;
    }
    if (failures == 0)
        puts("no difference");
    return failures > 0;
}
