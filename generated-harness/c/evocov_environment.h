/* The environment that the code under test sees in place of the real one: stubs, an allocator
 * that can fail, and traps. The search's worker and the emitted tests share it, so that a test
 * behaves as its recording did; each supplies the "back end" declared last.
 *
 * This header is included after the code under test, whose names and macros it must not disturb.
 * So it includes no other header and names no parameter. */
#ifndef EVOCOV_ENVIRONMENT_H
#define EVOCOV_ENVIRONMENT_H

typedef __SIZE_TYPE__ evocov_size;

/* A larger request fails on every machine, since no address space has room for it. */
#define EVOCOV_LARGEST_ALLOCATION ((evocov_size)(sizeof(evocov_size) > 4 ? (__UINT64_TYPE__)1 << 48 : __PTRDIFF_MAX__))
/* The log has so many entries. Past the first few, only volatile writes are put in. */
#define EVOCOV_LOGGED_CALLS 32
#define EVOCOV_LOGGED_STUB_CALLS 8
#define EVOCOV_LOGGED_CALL_SIZE 1024
/* One for each stub that a run of the search may call, and one for the order of all calls. */
#define EVOCOV_DIGESTED_STUBS 257
/* Further arguments share the digest of the last. */
#define EVOCOV_DIGESTED_ARGUMENTS 8

struct evocov_stub {
    const char *evocov_name;
    /* Its results come through this channel, and what it writes through parameter N through the
     * Nth after it. */
    unsigned evocov_channel;
    unsigned evocov_calls;
    /* It gives the reads of a variable that counts time. */
    int evocov_is_clock;
};

/* A stub's body is one call to begin, those that log its arguments, any writes, and one call to end. */
void evocov_stub_begin(struct evocov_stub *);
/* It comes before those that log an argument. */
void evocov_stub_next(void);
void evocov_stub_signed(__INT64_TYPE__);
void evocov_stub_unsigned(__UINT64_TYPE__);
void evocov_stub_real(double);
void evocov_stub_pointer(const volatile void *);
void evocov_stub_text(const char *);
/* The list ends in a null pointer. */
void evocov_stub_texts(const char *const *);
void evocov_stub_other(void);
/* Given a start, a count, and whether they are text. */
void evocov_stub_bytes(const volatile void *, __UINT64_TYPE__, int);
/* Given a start, the size of one and a count; says how many the stub is to go through. */
unsigned evocov_stub_elements(const volatile void *, evocov_size, __UINT64_TYPE__);
/* What is logged between these two goes only into the digest. The first says whether there is one. */
int evocov_stub_hide(void);
void evocov_stub_show(void);
/* A brace, or the name of the member that follows. */
void evocov_stub_mark(const char *);
/* A member or element with its size and kind: 'i' or 'u' for an integer, 'f'loat, 'p'ointer or 't'ext. */
void evocov_stub_part(const volatile void *, evocov_size, int);
/* A sigset_t; and the handler in a struct sigaction, with the name of that member. */
void evocov_stub_signals(const volatile void *);
void evocov_stub_handler(const volatile void *);
/* A bit-field, and what it would be if it were unset. */
void evocov_stub_bits(__INT64_TYPE__, __INT64_TYPE__);
/* What follows a format. The list has each known format and then a letter for the type of each of
 * its arguments, and ends in a null pointer. */
void evocov_stub_further(const char *const *, const char *, __builtin_va_list);
void evocov_stub_fails(void);
void evocov_stub_errno(struct evocov_stub *);
void evocov_stub_end(struct evocov_stub *, void *, evocov_size);
/* Whether a pointer is one of the constants that the project makes pointers of. */
int evocov_is_device(const volatile void *);
/* The unsigned number of 1, 2, 4 or 8 bytes at an address. */
__UINT64_TYPE__ evocov_load(const void *, evocov_size);

/* What a stub does with a pointer that is not const. A script that a test has is always followed. */
enum evocov_output {
    /* The search gives it no script. */
    EVOCOV_LEFT_ALONE,
    EVOCOV_SCRIPTED,
    /* Its room is first cleared. With the second, there may be more room than is known. */
    EVOCOV_FILLED,
    EVOCOV_FILLED_AT_LEAST
};
#define EVOCOV_ANY_ROOM (~(__UINT64_TYPE__)0)
/* Given the number of a parameter, where that points, and its room in bytes. */
void evocov_stub_write(struct evocov_stub *, unsigned, volatile void *, __UINT64_TYPE__, enum evocov_output);
int evocov_stubs_are_plain(void);
int evocov_stub_is_format(const char *, const char *);
/* Whether the stub is to give its usual result. */
int evocov_stub_is_unscripted(struct evocov_stub *);
/* Given whether the real function could give this result. */
void evocov_stub_promises(int);
/* Given a clock's reading as its script has it, and the size of that. Moves it on once the script is over. */
void evocov_keep_time(struct evocov_stub *, void *, evocov_size);

/* What the log leaves out of one stub's calls. The executor's `call_log.rs` knows this layout. */
struct evocov_call_digest {
    union { const char *evocov_name; __UINT64_TYPE__ evocov_room; } evocov_of;
    unsigned evocov_arguments[EVOCOV_DIGESTED_ARGUMENTS];
    unsigned char evocov_count;
    /* A bit for each argument that seems to have held unset memory. */
    unsigned char evocov_unset;
    /* The log has left something out; and a buffer was shorter than its length, so that no test may read all of it. */
    unsigned char evocov_is_needed, evocov_is_unreadable, evocov_unused[4];
};
/* Null unless calls under this name are digested. */
struct evocov_call_digest *evocov_find_call_digest(const char *);
/* Adds bytes to a digest. Once they seem unset, the digest is that of unset memory, which is never asserted. */
unsigned evocov_digest_bytes(unsigned, const void *, evocov_size);

/* The first calls to stubs, as text. The search turns logging off while it only explores. */
struct evocov_call_log {
    int evocov_is_off;
    unsigned evocov_count;
    char evocov_text[EVOCOV_LOGGED_CALLS][EVOCOV_LOGGED_CALL_SIZE];
    unsigned evocov_digest_count, evocov_unused;
    struct evocov_call_digest evocov_digests[EVOCOV_DIGESTED_STUBS];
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
/* How many of so many bytes exist. Only the search can tell, so a test says that all do. */
evocov_size evocov_readable(const void *, evocov_size);
/* The search digests the calls of every stub when it observes; a test, only those that it asserts. */
int evocov_digests_every_stub(void);
/* The stub may keep or free all that this argument leads to. Null stands for unknown arguments. */
void evocov_stub_given(const volatile void *, evocov_size);
/* Whether these bytes look as if nothing had set them. Only the search can tell, so a test
 * says no even of no bytes. */
int evocov_is_unset(const void *, evocov_size);
/* Zeroes a block that has just been allocated. */
void evocov_heap_clear(void *, evocov_size);
/* Told when arguments start and stop being copied to the log, where they may be unset. */
void evocov_stub_logs(int);
/* Whether the test gives results for a function of the project, in place of its real ones. */
int evocov_is_scripted(struct evocov_stub *);
/* How many items of a size a channel's script has. To ask does not make the script an input of the search. */
evocov_size evocov_script_length(unsigned, evocov_size);
/* Copies the result of a size for the stub's current call from a channel, if there is one. */
void evocov_copy_scripted(struct evocov_stub *, unsigned, void *, evocov_size);
/* The same for the object that goes through a parameter, of which at most so many bytes are copied. */
void evocov_copy_written(struct evocov_stub *, unsigned, void *, evocov_size);
void evocov_clear_output(void *, evocov_size);
/* The script asks for what the real function cannot do. The search drops the run, and a test goes on. */
void evocov_refuse_script(void);
/* Counts an allocation, and says whether the script wants it to fail. */
int evocov_allocation_fails(void);
/* Given a size and an alignment. The memory is not zero, and the result is never null. */
void *evocov_heap_allocate(evocov_size, evocov_size);
/* These two end the run if the block is not live. */
evocov_size evocov_heap_size(void *);
void evocov_heap_release(void *);
/* The code has done what a model cannot follow. The run ends, and is neither a test nor a finding. */
__attribute__((__noreturn__)) void evocov_limit(const char *);
/* Ends the run with a name and a status. */
__attribute__((__noreturn__)) void evocov_trap(const char *, int);

#endif
