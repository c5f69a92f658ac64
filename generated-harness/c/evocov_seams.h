/* What seams call. Each access names a port, which is a stub for the reads of one volatile variable
 * or register, and says what its address was made of.
 *
 * This text starts every copy of a file that has seams, so it holds no directive and no definition. */
struct evocov_stub;

/* Given the port, where the value goes, the address, its size and its origin. */
void evocov_read(struct evocov_stub *, void *, const volatile void *, __SIZE_TYPE__, int);
/* The memory to use for an address, given its size and its origin. If there is a port, it is read
 * first. If it is a device's and the last argument is not null, the address is stored there. */
void *evocov_locate(struct evocov_stub *, const volatile void *, __SIZE_TYPE__, int, const volatile void **);
/* The memory to use for an address that a pointer has walked to. It is given a port, the address, the
 * size, the size of the port's values, whether it is a device's, and where to note that as above.
 * The port gives what has not been read or written before. Without one, all is about to be written. */
void *evocov_memory(struct evocov_stub *, const volatile void *, __SIZE_TYPE__, __SIZE_TYPE__, int, const volatile void **);
/* A caller says whether an argument is a device's address, and the callee asks. */
void evocov_pass(const volatile void *, int);
int evocov_was_passed(const volatile void *);
/* So many bytes from this address on are a device's. */
void evocov_claim(const volatile void *, __SIZE_TYPE__);
/* Logs a write, given the stub that counts them, a name, the device's address if it is one, a
 * value with its size and kind, and what to add to it. The kind is 'i', 'x', 'f'loat or 'p'ointer. */
void evocov_wrote(struct evocov_stub *, const char *, const volatile void *, const void *, __SIZE_TYPE__, int, int);
/* An endless loop is about to go round, and has done so this often before it first came here. */
void evocov_iterate(struct evocov_stub *, int);
/* Ends the run unless its argument holds. */
void evocov_assume(int);
__attribute__((__noreturn__)) void evocov_trap(const char *, int);
