/* Code that reaches outside itself through the C library. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int count_sections(const char *path)
{
    char line[32];
    int sections = 0;
    FILE *file = fopen(path, "r");

    if (file == NULL)
        return errno == ENOENT ? 0 : -1;
    while (fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, "[section]", 9) == 0 && ++sections == 2)
            break;
    }
    if (ferror(file))
        sections = -2;
    fclose(file);
    return sections;
}

int read_header(FILE *file)
{
    unsigned char header[4];

    if (fread(header, 1, sizeof header, file) != sizeof header)
        return feof(file) ? -1 : -2;
    return header[0] == 0x89 && header[3] == 0x0A ? 1 : 0;
}

int read_pair(FILE *file)
{
    int left, right;
    return fscanf(file, "%d,%d", &left, &right) == 2 && left > right ? 1 : 0;
}

int parse_word(const char *text)
{
    char word[4];
    int number;
    return sscanf(text, "%d %3s", &number, word) == 2 ? number > 0 ? 2 : 1 : 0;
}

void report(int level)
{
    if (level > 2)
        fprintf(stderr, "alarm %d%%\n", level);
    else
        puts("quiet");
}

int write_all(int descriptor, const char *text, size_t length)
{
    while (length > 0) {
        ssize_t written = write(descriptor, text, length);

        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return -1;
        if ((size_t)written < length)
            text += written;
        length -= (size_t)written;
    }
    return 0;
}

int is_verbose(void)
{
    const char *value = getenv("VERBOSE");
    return value != NULL && strcmp(value, "yes") == 0 ? 1 : 0;
}

int has_expired(time_t since)
{
    return since >= 0 && time(NULL) - since > 3600 ? 1 : 0;
}

int roll(void)
{
    return rand() % 6 == 5 ? 6 : 1;
}

int root(double value, double *result)
{
    errno = 0;
    *result = sqrt(value);
    return errno == EDOM ? -1 : 0;
}

int refuse(int code)
{
    if (code != 7)
        return 0;
    errno = EINVAL;
    return -1;
}

static jmp_buf recovery;

static void give_up(int code)
{
    if (code == 9)
        longjmp(recovery, 1);
}

int recover(int code)
{
    if (setjmp(recovery) != 0)
        return -1;
    give_up(code);
    return 0;
}

int loses(int code)
{
    char *block = malloc(8);

    if (code == 3)
        return 1;
    free(block);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        printf("usage: %s FILE\n", argc > 0 ? argv[0] : "tool");
        exit(2);
    }
    return strcmp(argv[argc - 1], "--help") == 0 ? 0 : loses(3);
}
