/* A standard name for a type of another sign. */
typedef long size_t;

size_t not_found(void) { return -1; }
