/* A standard name for a type of another size, also behind a second typedef. */
typedef unsigned long long uint32_t;
typedef uint32_t ticks;

uint32_t widest(void) { return 1ull << 40; }
ticks latest(void) { return 1ull << 41; }
