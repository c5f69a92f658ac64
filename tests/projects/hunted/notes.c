/* Each function that is marked has one fault, to which no branch leads. All the others are right. */
#include <stdlib.h>
#include <string.h>

#include "notes.h"

struct book { struct note *first; char *title; char *spare; };

static char *copy_of(const char *text)
{
    char *copy = malloc(strlen(text) + 1);
    return copy == NULL ? NULL : strcpy(copy, text);
}

struct note *note_new(const char *name)
{
    struct note *note = calloc(1, sizeof *note);
    if (note != NULL && (note->name = copy_of(name)) == NULL) {
        free(note);
        return NULL;
    }
    return note;
}

void note_free(struct note *note)
{
    free(note->name);
    free(note);
}

/* Wrong if the name is the note's own. */
int note_rename(struct note *note, const char *name)
{
    free(note->name);
    note->name = copy_of(name);
    return note->name == NULL ? -1 : 0;
}

struct book *book_new(void)
{
    return calloc(1, sizeof(struct book));
}

void book_free(struct book *book)
{
    while (book->first != NULL) {
        struct note *next = book->first->next;
        note_free(book->first);
        book->first = next;
    }
    free(book->spare);
    free(book);
}

/* Wrong in that a failure leaves a freed note in the list. */
int book_add(struct book *book, const char *name)
{
    struct note *note = calloc(1, sizeof *note);
    if (note == NULL)
        return -1;
    note->next = book->first;
    book->first = note;
    if ((note->name = copy_of(name)) == NULL) {
        free(note);
        return -1;
    }
    return 0;
}

int book_retitle(struct book *book, const char *title)
{
    char *copy = copy_of(title);
    if (copy == NULL)
        return -1;
    free(book->spare);
    book->spare = book->title = copy;
    return 0;
}

/* Wrong in that the title stays in use. */
void book_forget_title(struct book *book)
{
    free(book->spare);
    book->spare = NULL;
}

int book_title_length(const struct book *book)
{
    return book->title == NULL ? 0 : (int)strlen(book->title);
}

/* Wrong if the last byte is a comma. */
int count_fields(const char *line, size_t length)
{
    int count = 0;
    for (size_t at = 0; at < length; at++)
        count += line[at] == ',' && line[at + 1] != ',';
    return count;
}

/* Wrong if the text ends in a backslash. */
int count_escapes(const char *text)
{
    int count = 0;
    for (; *text != 0; text++) {
        if (*text == '\\')
            count++, text++;
    }
    return count;
}

/* Wrong for a long text. */
int is_command(const char *text)
{
    char word[200];
    strcpy(word, text);
    return word[0] == '/';
}

/* Wrong for the 41st different tag. */
int tag_add(unsigned char tag)
{
    static unsigned char tags[40];
    static int count;
    if (memchr(tags, tag, (size_t)count) != NULL)
        return 0;
    tags[count++] = tag;
    return 1;
}

/* Wrong in that it loses the key of a text without a value. */
int read_pair(const char *text)
{
    char *key = copy_of(text);
    if (key == NULL)
        return -1;
    if (strchr(text, '=') == NULL)
        return -2;
    free(key);
    return 0;
}

static int is_large(int number)
{
    return number > 100 ? 1 : 0;
}

/* Wrong for an odd number. */
int count_down(unsigned char number)
{
    int large = 0;
    for (int round = 0; round < 2; round++) {
        while (number != 0) {
            large = is_large(number);
            number -= 2;
        }
    }
    return large;
}
