/* Streams, on files and in memory. The real ones are given no buffer, as the models have none. */
#include "compare.h"

#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

DECLARE(mkdir); DECLARE(chdir); DECLARE(fopen); DECLARE(tmpfile); DECLARE(fclose); DECLARE(fflush); DECLARE(fseek);
DECLARE(ftell); DECLARE(feof); DECLARE(ferror); DECLARE(clearerr); DECLARE(fgetc); DECLARE(ungetc); DECLARE(fgets);
DECLARE(fread); DECLARE(getline); DECLARE(fscanf); DECLARE(fputc); DECLARE(fputs); DECLARE(fwrite); DECLARE(fprintf);
DECLARE(fmemopen); DECLARE(open_memstream); DECLARE(fgetpos); DECLARE(fsetpos); DECLARE(open_wmemstream); DECLARE(fwprintf);
DECLARE(fopencookie); DECLARE(setvbuf); DECLARE(fileno); DECLARE(__uflow);

static FILE *real, *fake;

#define ON(name, ...) BOTH(name(__VA_ARGS__, real), fake_##name(__VA_ARGS__, fake))
#define WITH(name, ...) BOTH(name(real, ##__VA_ARGS__), fake_##name(fake, ##__VA_ARGS__))

static void scan_some(void)
{
    const char *format = ONE_OF("%15s", "%d", " %c", "%3[xy]", "x%*c%2c", "%2$c%1$c");
    char real_text[2][16] __attribute__((aligned(8))) = { "" }, fake_text[2][16] __attribute__((aligned(8))) = { "" };
    char *real_word = NULL, *fake_word = NULL;

    note("'%s': ", format);
    BOTH(fscanf(real, format, real_text[0], real_text[1]), fake_fscanf(fake, format, fake_text[0], fake_text[1]));
    SAME_BYTES(real_text, fake_text, sizeof real_text);
    if (below(4) == 0 && BOTH(fscanf(real, "%ms", &real_word), fake_fscanf(fake, "%ms", &fake_word)) == 1)
        SAME_TEXT(real_word, fake_word);
}

static void read_some(int may_scan)
{
    char real_text[16] = "", fake_text[16] = "", *real_line = NULL, *fake_line = NULL;
    size_t real_room = 0, fake_room = 0;
    int size = 2 + (int)below(6);
    long long byte;

    switch (below(may_scan ? 5 : 4)) {
    case 0:
        if ((byte = WITH(fgetc)) != EOF && size % 2)
            ON(ungetc, (int)byte);
        break;
    case 1: BOTH(!fgets(real_text, size, real), !fake_fgets(fake_text, size, fake)); break;
    case 2: BOTH(fread(real_text, 2, size, real), fake_fread(fake_text, 2, size, fake)); break;
    case 3:
        if (BOTH(getline(&real_line, &real_room, real), fake_getline(&fake_line, &fake_room, fake)) > 0)
            SAME_TEXT(real_line, fake_line);
        break;
    default: scan_some();
    }
    SAME_BYTES(real_text, fake_text, sizeof real_text);
}

static void write_some(void)
{
    const char *text = text_of("xy12 \n", 7);

    note("'%s': ", text);
    switch (below(4)) {
    case 0: ON(fputc, 'c'); break;
    case 1: BOTH(fputs(text, real) >= 0, fake_fputs(text, fake) >= 0); break;
    case 2: ON(fwrite, text, 1, strlen(text)); break;
    default: WITH(fprintf, "%s %d\n", text, 42);
    }
}

/* The standard asks for this between reading and writing. */
static void move(int is_within)
{
    long offset = is_within ? 0 : (long)below(12) - 3;
    int origin = (int)below(3);

    note("%ld from %d: ", offset, origin);
    if (WITH(fseek, offset, origin) < 0)
        WITH(fseek, 0, SEEK_SET);
}

static void compare_state(void)
{
    WITH(feof);
    WITH(ferror);
    clearerr(real);
    fake_clearerr(fake);
}

void compare_streams(void)
{
    CALL(mkdir, "box", 0777);
    CALL(chdir, "box");
    for (int round = 0; round < 8; round++) {
        const char *path = ONE_OF("a", "a", "b"), *mode = ONE_OF("r", "rb", "r+", "w", "w+", "w+", "a", "a+", "wx", "q");

        note("%s %s: ", path, mode);
        if (round == 7)
            real = tmpfile(), fake = fake_tmpfile(), mode = "w+";
        else if (BOTH(-!(real = fopen(path, mode)), -!(fake = fake_fopen(path, mode))) < 0)
            continue;
        setvbuf(real, NULL, _IONBF, 0);
        for (int turn = 0; turn < 4; turn++) {
            int is_reading = (int)below(2);

            for (unsigned step = below(5); step > 0; step--) {
                is_reading ? read_some(1) : write_some();
                compare_state();
            }
            WITH(ftell);
            move(0);
        }
        WITH(fclose);
    }
}

static void compare_wide_memory_stream(void)
{
    wchar_t *real_block, *fake_block;
    size_t real_size, fake_size;

    real = open_wmemstream(&real_block, &real_size);
    fake = fake_open_wmemstream(&fake_block, &fake_size);
    for (int turn = 0; turn < 4; turn++) {
        const char *text = text_of("xy\n", 9);

        WITH(fwprintf, L"%s%d", text, turn);
        WITH(fflush);
        SAME(real_size, fake_size);
        SAME_BYTES(real_block, fake_block, (real_size + 1) * sizeof *real_block);
    }
    WITH(fclose);
}

void compare_memory_streams(void)
{
    char real_text[256] = "", fake_text[256] = "", *real_block, *fake_block;
    size_t real_size, fake_size;

    compare_wide_memory_stream();
    real = open_memstream(&real_block, &real_size);
    fake = fake_open_memstream(&fake_block, &fake_size);
    for (int turn = 0; turn < 4; turn++) {
        write_some();
        WITH(fflush);
        SAME(real_size, fake_size);
        SAME_TEXT(real_block, fake_block);
    }
    WITH(fclose);

    real = fmemopen(real_text, sizeof real_text, "w+");
    fake = fake_fmemopen(fake_text, sizeof fake_text, "w+");
    for (int turn = 0; turn < 6; turn++)
        write_some();
    WITH(fflush);
    SAME_BYTES(real_text, fake_text, sizeof real_text);
    for (int turn = 0; turn < 6; turn++) {
        move(1);
        read_some(1);
        WITH(ftell);
        compare_state();
    }
}

/* What a custom stream stands on. The calls that write and close are noted, since the code sees them. */
struct jar {
    char bytes[512], calls[2048];
    size_t size, position, most_read;
};

static ssize_t read_jar(void *cookie, char *to, size_t size)
{
    struct jar *jar = cookie;

    size = SMALLER(SMALLER(size, jar->most_read), jar->size - jar->position);
    memcpy(to, jar->bytes + jar->position, size);
    jar->position += size;
    return (ssize_t)size;
}

static ssize_t write_jar(void *cookie, const char *text, size_t size)
{
    struct jar *jar = cookie;

    sprintf(jar->calls + strlen(jar->calls), "write %zu\n", size);
    memcpy(jar->bytes + jar->position, text, size);
    jar->position += size;
    jar->size = jar->position > jar->size ? jar->position : jar->size;
    return (ssize_t)size;
}

static int seek_jar(void *cookie, off64_t *offset, int origin)
{
    struct jar *jar = cookie;

    *offset += (off64_t)(origin == SEEK_SET ? 0 : origin == SEEK_CUR ? jar->position : jar->size);
    if (*offset < 0 || (size_t)*offset > jar->size)
        return errno = EINVAL, -1;
    jar->position = (size_t)*offset;
    return 0;
}

static int close_jar(void *cookie) { return strcat(((struct jar *)cookie)->calls, "close\n"), 0; }

void compare_cookies(void)
{
    const cookie_io_functions_t functions = { read_jar, write_jar, seek_jar, close_jar };
    struct jar real_jar = { .most_read = below(2) ? 3 : 512 }, fake_jar = real_jar;
    const int buffering = ((const int[]){ _IOFBF, _IOFBF, _IOLBF, _IONBF })[below(4)];

    real = fopencookie(&real_jar, "w+", functions), fake = fake_fopencookie(&fake_jar, "w+", functions);
    WITH(setvbuf, NULL, buffering, 0);
    WITH(fileno);
    for (int turn = 0; turn < 4; turn++) {
        for (unsigned step = below(4); step > 0; step--) {
            write_some();
            SAME_BYTES(real_jar.bytes, fake_jar.bytes, sizeof real_jar.bytes);
        }
        WITH(ftell);
        WITH(fseek, 0, SEEK_SET);
        if (WITH(__uflow) != EOF)
            WITH(ftell);
        for (unsigned step = below(5); step > 0; step--) {
            read_some(1);
            compare_state();
        }
        WITH(ftell);
        WITH(fseek, 0, SEEK_END);
    }
    WITH(fclose);
    SAME_BYTES(real_jar.bytes, fake_jar.bytes, sizeof real_jar.bytes);
    /* How a print is split into calls is the library's affair, unless the stream has a whole buffer. */
    if (buffering == _IOFBF)
        SAME_LINES(real_jar.calls, fake_jar.calls);
}
