#include "misused.h"

#include <stdlib.h>

int table_open(struct table *table, int rows)
{
    table->used = 0;
    table->cells = rows > 0 && rows < 9 ? calloc((size_t)rows, sizeof *table->cells) : NULL;
    return table->cells != NULL;
}

int table_first(struct table *table)
{
    table->used = 1;
    return table->cells[0];
}

void table_close(struct table *table)
{
    free(table->cells);
    table->cells = NULL;
}

struct writer { FILE *file; int count; };

struct writer *writer_open(FILE *file)
{
    struct writer *writer = file != NULL ? calloc(1, sizeof *writer) : NULL;

    if (writer != NULL)
        writer->file = file;
    return writer;
}

int writer_put(struct writer *writer, char letter)
{
    return writer->count++ > 0 ? fputc(letter, writer->file) : 0;
}

void writer_close(int *status, struct writer *writer)
{
    if (status != NULL)
        *status = writer->count;
    fclose(writer->file);
    free(writer);
}

void *reader_open(void) { return calloc(1, sizeof(struct writer)); }

void reader_finish(int *status, void *handle)
{
    struct writer *reader;

    reader = handle;
    if (reader != NULL && reader->count++ == 0 && status != NULL)
        *status = 0;
    free(reader);
}

static volatile unsigned ticks;

void on_tick(void) { ticks++; }

static unsigned now(void) { return ticks; }

void wait_for_ticks(void)
{
    const unsigned start = now();

    while (now() - start < 3)
        continue;
}

char *spell(int digit)
{
    char *text = calloc(2, 1);

    if (digit == 1)
        text[0] = 'i';
    else if (digit == 5)
        text[0] = 'v';
    else
        text[0] = '?';
    return text;
}
