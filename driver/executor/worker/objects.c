/* The objects of a run of C++: which calls have given them, how they are seen, and how they end. */
#define _GNU_SOURCE
#include "worker.h"

#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MOST_OBJECTS 256
#define MOST_SEGMENTS 8
#define MOST_ITEMS 65536
#define LARGEST_FAKES 65536
#define LONGEST_TEXT (1 << 20)
#define ACCESSOR_STEPS 4000

struct made {
    /* The last is null unless it has virtual functions. */
    void *object, *room, *virtual_table;
    void (*end)(void *);
    unsigned class;
    enum holding holding;
    bool is_value, is_fake, is_given_away;
};

static struct made made[MOST_OBJECTS];
static unsigned made_count;

size_t evocov_checked_strlen(const char *);

/* library.cpp */
const char *evocov_catch(void (*)(void *), void *);
void evocov_prepare_library(void);
void evocov_reset_library(void);

extern char __bss_start[], evocov_data_end, evocov_bss_end;

/* Memory that no shadow describes: the standard library's, and that of threads' variables. */
static struct segment { uintptr_t start, size; bool is_writable; } segments[MOST_SEGMENTS], own_thread_variables;
static unsigned segment_count;

static int note_segments(struct dl_phdr_info *file, size_t size, void *unused)
{
    bool is_library = strstr(file->dlpi_name, "libstdc++") != NULL, is_program = file->dlpi_name[0] == 0;

    (void)size, (void)unused;
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum && segment_count < MOST_SEGMENTS; part++) {
        if (part->p_type == PT_LOAD && is_library)
            segments[segment_count++] = (struct segment){ file->dlpi_addr + part->p_vaddr, part->p_memsz, false };
        if (part->p_type == PT_TLS && file->dlpi_tls_data != NULL && (is_library || is_program))
            segments[segment_count++] = (struct segment){ (uintptr_t)file->dlpi_tls_data, part->p_memsz, true };
        if (part->p_type == PT_TLS && file->dlpi_tls_data != NULL && is_program)
            own_thread_variables = segments[segment_count - 1];
    }
    return 0;
}

/* Inline code of the standard library reads that library's virtual tables and facets. */
bool is_unchecked(uintptr_t address, bool is_write)
{
    for (unsigned i = 0; i < segment_count; i++) {
        if (address - segments[i].start < segments[i].size)
            return segments[i].is_writable || !is_write;
    }
    return false;
}

/* The standard library has no hooks, so what it writes to variables and to what they hold is undone from copies. */
void reset_objects(void)
{
    static struct { char *start, *copy; size_t size; } kept[4];

    if (kept[0].start == NULL) {
        evocov_prepare_library();
        dl_iterate_phdr(note_segments, NULL);
        kept[0].start = __data_start, kept[0].size = (size_t)(&evocov_data_end - __data_start);
        kept[1].start = __bss_start, kept[1].size = (size_t)(&evocov_bss_end - __bss_start);
        kept[2].start = (char *)HEAP_BASE, kept[2].size = w.heap_floor;
        kept[3].start = (char *)own_thread_variables.start, kept[3].size = own_thread_variables.size;
        for (int i = 0; i < 4; i++)
            kept[i].copy = memcpy(reserve(0, kept[i].size), kept[i].start, kept[i].size);
    }
    for (int i = 0; i < 4; i++)
        memcpy(kept[i].start, kept[i].copy, kept[i].size);
    evocov_reset_library();
    made_count = 0;
    w.spares_allocations = true;
}

/* A worker has one thread, and the real one makes a system call. */
int pthread_once(pthread_once_t *is_done, void (*body)(void))
{
    if (*is_done != 0)
        return 0;
    body();
    if (extent((uintptr_t)is_done, sizeof *is_done) > 0)
        note_access((uintptr_t)is_done, sizeof *is_done, true);
    *is_done = 1;
    return 0;
}

int __cxa_thread_atexit(void (*end)(void *), void *object, void *program)
{
    return (void)end, (void)object, (void)program, 0;
}

/* A worker never exits, and a local static is made anew in each run. */
int __cxa_atexit(void (*end)(void *), void *object, void *program)
{
    return (void)end, (void)object, (void)program, 0;
}

void evocov_library_fails(const char *what, int always_aborts)
{
    if (always_aborts)
        mark_test_as_failing();
    fault(STATUS_CRASHED, what, 0);
}

void *evocov_allocate_object(size_t size)
{
    return evocov_allocation_fails() || size > EVOCOV_LARGEST_ALLOCATION ? NULL : evocov_heap_allocate(size, 16);
}

void evocov_release_object(void *start)
{
    if (start != NULL)
        evocov_heap_release(start);
}

int evocov_observes(void)
{
    return w.is_last_call && (w.flags & (FLAG_OBSERVE | FLAG_KILL | FLAG_MUTANT));
}

int evocov_logs_calls(void)
{
    return (w.flags & (FLAG_OBSERVE | FLAG_KILL | FLAG_MUTANT)) != 0;
}

struct attempt { void (*thunk)(char *, const unsigned *); char *frame; const unsigned *offsets; };

static void make_attempt(void *argument)
{
    const struct attempt *attempt = argument;

    attempt->thunk(attempt->frame, attempt->offsets);
}

/* In the order in which a test's variables end. */
static void run_destructors(void *unused)
{
    (void)unused;
    while (made_count > 0) {
        const struct made *last = &made[--made_count];

        if (last->end != NULL && !last->is_given_away) {
            last->end(last->room);
            evocov_heap_release(last->room);
        }
    }
}

/* A test asserts before its objects end, so what their destructors write is undone for whoever observes. */
void end_objects(void)
{
    static char (*lines)[LINE];
    const bool is_observed = evocov_observes();
    const uint32_t count = w.saved_count, stub_count = w.stub_count;

    lines = lines != NULL ? lines : reserve(0, MOST_LINES * sizeof *lines);
    for (uint32_t i = 0; is_observed && i < count; i++)
        memcpy(lines[i], (void *)(uintptr_t)w.saved[i].address, LINE);
    w.is_last_call = false;
    evocov_call_log.evocov_is_off = 1;
    if (evocov_catch(run_destructors, NULL) != NULL) {
        mark_test_as_failing();
        fault(STATUS_DISCARDED, "a destructor throws", 0);
    }
    for (uint32_t i = 0; is_observed && i < w.saved_count; i++)
        memcpy((void *)(uintptr_t)w.saved[i].address, i < count ? lines[i] : (const char *)w.saved[i].bytes, LINE);
    /* Their calls to stubs have just been undone too. */
    if (is_observed)
        w.stub_count = stub_count;
}

/* Makes one call. An exception is an outcome only of the last. */
void evocov_attempt(void (*thunk)(char *, const unsigned *), char *frame, const unsigned *offsets)
{
    const char *thrown;

    w.phase = PHASE_BEFORE;
    thrown = evocov_catch(make_attempt, &(struct attempt){ thunk, frame, offsets });
    w.spares_allocations = true;
    if (thrown != NULL && (!w.is_last_call || w.phase != PHASE_CALL)) {
        mark_test_as_failing();
        fault(STATUS_DISCARDED, thrown, 0);
    }
    if (!w.is_last_call || (w.has_ending && thrown == NULL))
        return;
    /* What destructors do is no part of a contract. */
    w.phase = w.flags & FLAGS_OF_COSTS ? w.phase : PHASE_CALL;
    end_objects();
    if (thrown != NULL)
        fault(STATUS_TRAPPED, thrown, 0);
}

/* Its arguments are ready. Only the last call's allocations may fail. */
void evocov_call_starts(void)
{
    evocov_phase(PHASE_CALL);
    w.spares_allocations = !w.is_last_call;
}

void evocov_call_ends(void)
{
    w.spares_allocations = true;
}

/* For what an emitted test has on its stack, or does not have at all. */
static void *allocate_own(size_t size, size_t alignment)
{
    void *start = evocov_heap_allocate(size, alignment);

    w.blocks[w.block_count - 1].is_tests_own = true;
    return start;
}

void *evocov_room(size_t size, size_t alignment)
{
    void *start = allocate_own(size, alignment < 16 ? 16 : alignment);

    prepare_variable((uintptr_t)start, size);
    return start;
}

/* `room` holds the object or its smart pointer, if the test owns it. */
void evocov_made(char *frame, void *object, int is_polymorphic, int is_fake, unsigned class, unsigned holding, void *room, void (*end)(void *))
{
    if (made_count == MOST_OBJECTS && end != NULL)
        fault(STATUS_DISCARDED, "makes too many objects", 0);
    /* What a repeated call gives takes the place of what it gave before. */
    if (made_count > MOST_OBJECTS / 2 && made[made_count - 1].end == NULL)
        made_count--;
    made[made_count++] = (struct made){ object, room, is_polymorphic && extent((uintptr_t)object, 8) == 8 ? *(void **)object : NULL, end, class, holding, holding == HOLDS_VALUE, is_fake, false };
    *(void **)frame = object;
    if (holding == HOLDS_POINTER)
        evocov_stub_given(frame, sizeof object);
}

/* For a value that is a variable of the test, and no handle. */
void evocov_end_with_test(void *room, void (*end)(void *))
{
    void *unused;

    evocov_made((char *)&unused, NULL, false, false, UINT_MAX, HOLDS_REFERENCE, room, end);
}

/* An object of a pool ends without being freed, but it loses its virtual table. */
static bool has_ended(const void *object)
{
    for (const struct made *known = made; known < made + made_count; known++) {
        if (known->object == object && known->virtual_table != NULL && *(void *const *)object != known->virtual_table)
            return true;
    }
    return false;
}

/* The argument at an address, as an object of the class that is wanted. */
void *evocov_handle(char *at, unsigned class, unsigned holding, void *(*convert)(void *, unsigned, unsigned))
{
    void *object = *(void **)at, *converted = NULL;
    bool owns = holding == HOLDS_UNIQUE || holding == HOLDS_SHARED;

    if (object == NULL && (owns || holding == HOLDS_POINTER))
        return NULL;
    for (struct made *known = made; object != NULL && known < made + made_count; known++) {
        if (known->object != object)
            continue;
        if (known->is_given_away)
            fault(STATUS_DISCARDED, "uses an object that it has given away", 0);
        if (converted != NULL || (owns && known->holding != HOLDS_VALUE && known->holding != holding) || (converted = convert(object, known->class, class)) == NULL)
            continue;
        known->holding = owns ? holding : known->holding;
        known->is_given_away = holding == HOLDS_UNIQUE;
    }
    if (converted == NULL || extent((uintptr_t)converted, 1) == 0 || has_ended(object))
        fault(STATUS_DISCARDED, "has no object to pass", 0);
    return converted;
}

void *evocov_latest(unsigned class)
{
    for (unsigned i = made_count; i-- > 0;) {
        if (made[i].class == class && (made[i].is_value || made[i].is_fake))
            return made[i].is_given_away || extent((uintptr_t)made[i].object, 1) == 0 ? NULL : made[i].object;
    }
    return NULL;
}

/* What a reference is to be bound to. */
void *evocov_present(char *at)
{
    if (*(void **)at == NULL)
        fault(STATUS_NULL, "binds a reference to nothing", 0);
    return *(void **)at;
}

/* What a string is made from. The library copies it unseen, so it is read here. */
const char *evocov_text(char *at)
{
    check_range(at, sizeof(char *), false);
    if (*(const char **)at == NULL)
        return "";
    evocov_checked_strlen(*(const char **)at);
    return *(const char **)at;
}

/* The elements of the input that the pointer at an address points to. */
size_t evocov_count(char *at, size_t stride)
{
    uintptr_t start = *(uintptr_t *)at;

    note_access((uintptr_t)at, sizeof start, false);
    if (start != 0 && (!is_in_objects(start) || start != SLOT_ADDRESS(slot_of(start))))
        fault(STATUS_DISCARDED, "takes a part of an array for all of it", 0);
    take_steps(start != 0 ? extent(start, SIZE_MAX) / stride * 4 : 0);
    return start != 0 ? extent(start, SIZE_MAX) / stride : 0;
}

struct look { void (*view)(const void *, char *, unsigned); const void *object; char *to; unsigned which; };

static void call_accessor(void *argument)
{
    const struct look *look = argument;

    look->view(look->object, look->to, look->which);
}

__attribute__((noinline)) static void try_accessor(struct look *look)
{
    if (__builtin_setjmp(w.resume) == 0)
        evocov_catch(call_accessor, look);
}

/* What a fake gives and counts must not depend on which accessors a test calls. So each is tried first, and what it did to fakes is undone. */
static bool calls_a_fake(struct look look, size_t view_size)
{
    static char copies[LARGEST_FAKES];
    size_t used = 0;
    bool has_changed = false;

    for (int is_after = 0; is_after < 2; is_after++, used = 0) {
        for (const struct made *known = made; known < made + made_count; known++) {
            size_t size = known->is_fake ? extent((uintptr_t)known->object, sizeof copies - used) : 0;

            has_changed |= is_after && size > 0 && memcmp(known->object, copies + used, size) != 0;
            if (size > 0)
                memcpy(is_after ? known->object : copies + used, is_after ? copies + used : known->object, size);
            used += size;
        }
        if (is_after || used == 0 || (look.to = evocov_room(view_size, 64)) == NULL)
            break;
        try_accessor(&look);
    }
    return has_changed;
}

/* Calls each accessor. One that goes wrong is not asserted, and none takes a goal, since a test need not call it. */
void evocov_view(void (*view)(const void *, char *, unsigned), const void *object, char *to, size_t size, unsigned count)
{
    static uint64_t *spare;
    struct result result = *w.result;
    uint64_t *closeness = w.closeness;
    uint32_t approached_count = w.approached_count, *approached = w.approached, *met, met_count;
    int64_t steps_left = w.steps_left;
    uint64_t path = w.trail.path;
    void *resume[5];

    spare = spare != NULL ? spare : reserve(0, 2 * w.shared->goal_count * sizeof *spare);
    w.closeness = spare, w.approached = (uint32_t *)(spare + w.shared->goal_count), w.approached_count = 0;
    memcpy(resume, w.resume, sizeof resume);
    w.is_in_accessor = true;
    for (unsigned which = 0; which < count && object != NULL && !has_ended(object); which++) {
        struct look look = { view, object, to, which };

        w.steps_left = ACCESSOR_STEPS;
        if (!calls_a_fake(look, size))
            try_accessor(&look);
    }
    w.is_in_accessor = false;
    memcpy(w.resume, resume, sizeof resume);
    *w.result = result;
    met = w.approached, met_count = w.approached_count;
    w.closeness = closeness, w.approached = approached, w.approached_count = approached_count;
    /* A test that asserts what an accessor gives may kill its mutants. */
    for (uint32_t i = 0; i < met_count; i++) {
        if (spare[met[i]] == INFECTED && is_judging())
            approach(met[i], INFECTED);
        spare[met[i]] = 0;
    }
    w.steps_left = steps_left - 8 * count;
    w.trail.path = path;
}

void evocov_put(char *to, const void *from, size_t size)
{
    note_access((uintptr_t)to, size, true);
    memcpy(to, from, size);
}

/* Points to a new block of this size, or to nothing. It outlasts the objects. */
char *evocov_put_item(char *to, size_t size)
{
    char *start = size > 0 ? allocate_own(size, 16) : NULL;

    evocov_put(to, &start, sizeof start);
    return start;
}

/* `count` becomes the number of items that are to be put there. */
char *evocov_put_items(char *to, unsigned long long *count, size_t stride)
{
    evocov_put(to, count, sizeof *count);
    *count = *count < MOST_ITEMS ? *count : MOST_ITEMS;
    return evocov_put_item(to + 8, (size_t)*count * stride);
}

/* Each zero becomes the symbol U+2400, as in `evocov::visible` of a test. */
void evocov_put_text(char *to, const char *text, size_t size)
{
    static const char zero[] = "\xE2\x90\x80";
    const bool is_whole = size == 0 || (size < LONGEST_TEXT && extent((uintptr_t)text, size) == size);
    size_t zeros = 0;
    char *copy;

    for (size_t at = 0; is_whole && at < size; at++)
        zeros += text[at] == '\0';
    copy = evocov_put_item(to, is_whole ? size + zeros * (strlen(zero) - 1) + 1 : 0);
    for (size_t at = 0, length; copy != NULL && at < size; at += length) {
        const bool is_zero = text[at] == '\0';

        length = is_zero ? 1 : strnlen(text + at, size - at);
        evocov_put(copy, is_zero ? zero : text + at, is_zero ? strlen(zero) : length);
        copy += is_zero ? strlen(zero) : length;
    }
    if (copy != NULL)
        evocov_put(copy, "", 1);
}

/* What is on the heap is copied, since it may end with its object. It may be memory that nothing has set, whose
 * length is then no part of the run's path. */
void evocov_put_string(char *to, const char *text)
{
    size_t valid = (uintptr_t)text >= HEAP_BASE ? extent((uintptr_t)text, LONGEST_TEXT) : 0;
    const uint64_t path = w.trail.path;

    if (valid > 0 && strnlen(text, valid) < valid)
        evocov_put_text(to, text, strlen(text));
    else
        evocov_put(to, &text, sizeof text);
    w.trail.path = path;
}
