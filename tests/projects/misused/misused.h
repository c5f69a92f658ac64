#include <stdio.h>

/* Sound code, which only a caller's mistake can break. */
struct table { int *cells; int used; };
int table_open(struct table *table, int rows);
int table_first(struct table *table);
void table_close(struct table *table);

struct writer;
struct writer *writer_open(FILE *file);
int writer_put(struct writer *writer, char letter);
void writer_close(int *status, struct writer *writer);

void *reader_open(void);
void reader_finish(int *status, void *handle);

void on_tick(void);
void wait_for_ticks(void);

/* The one fault: it does not check its allocation. */
char *spell(int digit);
