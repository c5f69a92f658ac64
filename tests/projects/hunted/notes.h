#include <stddef.h>

/* A list of named notes. Callers may read a note's name. */
struct note { char *name; struct note *next; };
struct book;

struct book *book_new(void);
void book_free(struct book *book);
int book_add(struct book *book, const char *name);
int book_retitle(struct book *book, const char *title);
void book_forget_title(struct book *book);
int book_title_length(const struct book *book);

struct note *note_new(const char *name);
void note_free(struct note *note);
int note_rename(struct note *note, const char *name);

int count_fields(const char *line, size_t length);
int count_escapes(const char *text);
int is_command(const char *text);
int tag_add(unsigned char tag);
int read_pair(const char *text);
int count_down(unsigned char number);
