/* What the generated wrappers of library functions call. Each check is given a pointer, the size of
 * an element and a count. */
#ifndef POINTERS_H
#define POINTERS_H

#include <stddef.h>
#include <stdint.h>

void check_read(const void *start, size_t size, size_t count);
void check_write(void *start, size_t size, size_t count);
/* The function may keep some of what is there, so that is an input too. */
void check_update(void *start, size_t size, size_t count);
/* A string of narrow or wide characters, of which no more than `most` are read. Gives its length. */
size_t check_text(const void *start, size_t size, size_t most);

/* Gives a copy of a string that lies in the library's own memory, whose address differs between
 * runs and which the code under test may not read. Any other is given back. */
char *reachable_text(const char *text);

#endif
