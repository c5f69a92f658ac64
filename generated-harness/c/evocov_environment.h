/* The environment that the code under test sees in place of the real one: stubs, an allocator
 * that can fail, and traps. The search's worker and the emitted tests share it, so that a test
 * behaves as its recording did; each supplies the "back end" declared last.
 *
 * This header is included after the code under test, whose names and macros it must not disturb.
 * So it includes no other header and names no parameter. */
#ifndef EVOCOV_ENVIRONMENT_H
#define EVOCOV_ENVIRONMENT_H

typedef __SIZE_TYPE__ evocov_size;

/* A larger request always fails, rather than depending on the machine's memory. */
#define EVOCOV_LARGEST_ALLOCATION (16UL << 20)
/* The log has so many entries. Past the first few, only volatile writes are put in. */
#define EVOCOV_LOGGED_CALLS 32
#define EVOCOV_LOGGED_STUB_CALLS 8
#define EVOCOV_LOGGED_CALL_SIZE 1024

struct evocov_stub {
    const char *evocov_name;
    /* Its results come through this channel, and what it writes through parameter N through the
     * Nth after it. */
    unsigned evocov_channel;
    unsigned evocov_calls;
};

/* A stub's body is one call to begin, those that log its arguments, any writes, and one call to end. */
void evocov_stub_begin(struct evocov_stub *);
void evocov_stub_signed(__INT64_TYPE__);
void evocov_stub_unsigned(__UINT64_TYPE__);
void evocov_stub_real(double);
void evocov_stub_pointer(const volatile void *);
void evocov_stub_text(const char *);
void evocov_stub_other(void);
/* Given a start, a count, and whether they are text. */
void evocov_stub_bytes(const volatile void *, __UINT64_TYPE__, int);
/* Given a start, the size of one and a count; says how many the stub is to log. */
unsigned evocov_stub_elements(const volatile void *, evocov_size, __UINT64_TYPE__);
/* A brace, or the name of the member that follows. */
void evocov_stub_mark(const char *);
/* A member or element with its size and kind: 'i' or 'u' for an integer, 'f'loat, 'p'ointer or 't'ext. */
void evocov_stub_part(const volatile void *, evocov_size, int);
/* A bit-field, and what it would be if it were unset. */
void evocov_stub_bits(__INT64_TYPE__, __INT64_TYPE__);
/* What follows a format. The list has each known format and then a letter for the type of each of
 * its arguments, and ends in a null pointer. */
void evocov_stub_further(const char *const *, const char *, __builtin_va_list);
void evocov_stub_errno(struct evocov_stub *);
void evocov_stub_write(struct evocov_stub *, unsigned, volatile void *);
void evocov_stub_end(struct evocov_stub *, void *, evocov_size);

/* The first calls to stubs, as text. The search turns logging off while it only explores. */
struct evocov_call_log {
    int evocov_is_off;
    unsigned evocov_count;
    char evocov_text[EVOCOV_LOGGED_CALLS][EVOCOV_LOGGED_CALL_SIZE];
};
extern struct evocov_call_log evocov_call_log;

/* What setjmp fills on x86. The jmp_buf of another C library may have little more. */
#define EVOCOV_JUMP_SIZE (11 * sizeof(void *))

/* These are generated with the stubs. */

/* The constants that the project makes pointers of. The last has no size. */
extern const struct evocov_device { __UINT64_TYPE__ evocov_start, evocov_length; } evocov_devices[];
/* They call the user's functions, if the settings name any. What setting up calls is not counted. */
void evocov_set_up(void);
void evocov_tear_down(void);

/* The back end. */

void evocov_stub_count(struct evocov_stub *);
/* The stub is about to read so many bytes, or if they are text no further than its end; gives how many. */
evocov_size evocov_stub_reads(const void *, evocov_size, int);
/* The stub may keep or free all that this argument leads to. Null stands for unknown arguments. */
void evocov_stub_given(const volatile void *, evocov_size);
/* Whether these bytes look as if nothing had set them. Only the search can tell, so a test
 * says no even of no bytes. */
int evocov_is_unset(const void *, evocov_size);
/* Whether the test gives results for a function of the project, in place of its real ones. */
int evocov_is_scripted(struct evocov_stub *);
/* Copies the scripted item for the stub's current call from a channel, if there is one. A result
 * has the size given; for a parameter the size is 0, and the item has its own. */
void evocov_copy_scripted(struct evocov_stub *, unsigned, void *, evocov_size);
/* Counts an allocation, and says whether the script wants it to fail. */
int evocov_allocation_fails(void);
/* Given a size and an alignment. The memory is not zero, and the result is never null. */
void *evocov_heap_allocate(evocov_size, evocov_size);
/* These two end the run if the block is not live. */
evocov_size evocov_heap_size(void *);
void evocov_heap_release(void *);
/* Ends the run with a name and a status. */
__attribute__((__noreturn__)) void evocov_trap(const char *, int);

#endif
