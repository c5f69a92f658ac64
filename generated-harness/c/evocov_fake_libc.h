/* What the code under test finds outside itself: files, environment variables, a clock and random
 * numbers. A test sets the inputs and asserts the outputs as it would any other variable's.
 *
 * This text is also read after a unit has been preprocessed, so it must hold no directive. */

/* The unit may have left its own packing on. */
_Pragma("pack()")

/* A file, by descriptor. 0 to 2 are the standard streams, opening takes 3 to 7 in turn and then
 * the first that is closed, and 8 and 9 are for a test to pass as already open. */
struct evocov_file {
    /* Inputs: what reading gives. */
    const char *contents;
    unsigned size : 12;

    /* Outputs. Of a longer text, `written` has the start; the count is set if the text cannot tell it.
     * The digests are of what `written` and `path` have no room for. */
    char path[64];
    char mode[4];
    char written[256];
    unsigned written_count;
    unsigned char is_closed;
    unsigned written_digest, path_digest;
};

/* A path that the code looks at or changes before it opens it. */
struct evocov_path {
    /* Inputs. The kind is 0 for whatever the call needs, 1 for nothing, 2 a file, 3 a folder, 4 a symbolic link,
     * 5 a device, 6 a pipe and 7 a socket. A folder contains names with a slash between them, and a link a path. */
    const char *contents;
    unsigned size : 12;
    unsigned kind : 3;
    /* With 0 they are 0644, or 0755 for a folder. */
    unsigned permissions : 12;
    /* In seconds. */
    unsigned modified;

    /* The output: the path as the code has spelled it. */
    char name[64];
    unsigned name_digest;
};

struct evocov_variable {
    /* The input, and as output the name that was asked for. */
    const char *value;
    char name[64];
    unsigned name_digest;
};

/* What becomes of a function that the code gives to a stub. */
struct evocov_callback {
    /* With 1 that stub calls it at once. With n, the stub does that is called n - 1 calls later. */
    unsigned char when;
    /* For its parameters that are numbers, in order, and for a text or a buffer with its length. */
    int numbers[4];
    const char *contents;
};

struct evocov_fake_libc {
    /* If not 0, a stub does only what its script says and logs only what is const, and each file that is
     * opened is another, whatever its path and mode. The search never sets it. */
    unsigned char is_plain;
    /* The nth call that opens, reads, writes, moves in, flushes or closes a file fails, with this
     * errno or else EIO. */
    unsigned char failing_call, error;
    /* If not 0, read and write move no more bytes than this at once. */
    unsigned char chunk;
    /* If not 0, the errno that a stub with a result sets on its nth call. The last repeats. */
    unsigned char stub_errno[4];
    /* In seconds; and the milliseconds that pass between two readings. */
    unsigned time, time_step;
    /* What rand gives first. A fixed series follows. */
    unsigned random[8];
    /* In the order in which getenv is first asked for them. */
    struct evocov_variable variables[4];
    /* In the order in which stubs are given functions. */
    struct evocov_callback callbacks[4];
    struct evocov_file files[10];
    /* In the order in which they are first met. */
    struct evocov_path paths[4];
    /* The nth call that makes, takes, releases or destroys a lock, or that makes or sets a key, fails. */
    unsigned char failing_lock;

    /* Outputs: the locks taken less those released, and a line for each call such as unlink, rename or setenv. */
    int locks_held;
    char changes[256];
    unsigned changes_digest;
};

extern struct evocov_fake_libc fake_libc __asm__("evocov_fake_libc");
