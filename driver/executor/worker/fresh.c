/* Fills memory that the code under test has not set: each new stack frame, and each new block. */
#include "registers.h"
#include "worker.h"

#define WORD sizeof(uintptr_t)
#define SIDE_STACK_SIZE 1024
/* From this size on, the processor's own string instruction is the faster way. */
#define LONG_FILL 2048
#define KNOWN_FRAMES 1024
#define BYTES_PER_STEP 2048
/* Filling all of a large block would take longer than most runs. */
#define FILLED_WHEN_EXPLORING 2048
#define FILLED_WHEN_TRACING (256 << 10)
#define LARGEST_GAP 1024

#define TEXT_OF(value) #value
#define TEXT(value) TEXT_OF(value)
#ifdef __i386__
#define STACK_POINTER "%esp"
#else
#define STACK_POINTER "%rsp"
#endif

/* `start` is aligned, and the last word is filled whole. */
INLINE void fill(uintptr_t start, size_t size, uintptr_t pattern)
{
    volatile uintptr_t *word = (volatile uintptr_t *)start;

    if (UNLIKELY(w.variation >= VARIATION_NOISE && w.variation < FIRST_LAYOUT)) {
        for (size_t done = 0; done < size; done += WORD)
            *word++ = (uintptr_t)next_noise();
    } else if (size >= LONG_FILL) {
        __asm__ volatile("rep stosb" : "+D"(start), "+c"(size) : "a"(pattern) : "memory");
    } else {
        size_t left = (size + WORD - 1) / WORD;

        for (; left >= 4; left -= 4, word += 4)
            word[0] = pattern, word[1] = pattern, word[2] = pattern, word[3] = pattern;
        while (left-- > 0)
            *word++ = pattern;
    }
}

/* What this run's variation makes of the usual pattern. */
INLINE uintptr_t varied(uintptr_t usual)
{
    if (LIKELY(w.variation == 0))
        return usual;
    if (w.variation == VARIATION_ZEROS)
        return 0;
    if (w.variation == VARIATION_ONES)
        return UINTPTR_MAX;
    return w.variation == VARIATION_INVERSE ? ~usual : usual;
}

void fill_stack(uintptr_t start, size_t size)
{
    fill(start, size, varied(FRESH_PATTERN));
}

void prepare_block(uintptr_t start, size_t size)
{
    size_t most = w.is_tracing || is_judging() ? FILLED_WHEN_TRACING : FILLED_WHEN_EXPLORING;
    /* An emitted test fills its heap with the same pattern, so what a mutant finds there is known. */
    uintptr_t pattern = is_judging() ? FRESH_PATTERN : varied(w.flags & FLAG_OTHER_HEAP ? 0 : FRESH_PATTERN);

    size = size < most ? size : most;
    /* The arena is all zeros between runs. */
    if (size > 0 && (pattern != 0 || w.variation != 0)) {
        will_write(start, size);
        fill(start, size, pattern);
    }
    if (w.variation >= FIRST_LAYOUT)
        skip_heap(next_noise() % LARGEST_GAP);
}

void prepare_variable(uintptr_t start, size_t size)
{
    if (is_judging() && w.variation != 0)
        fill_stack(start, size < FILLED_WHEN_TRACING ? size : FILLED_WHEN_TRACING);
}

/* Past what was filled the arena is still zero, and clearing that would only cost steps. The standard
 * library of C++ has no hooks, so what it has written is not undone. */
void evocov_heap_clear(void *start, size_t size)
{
    size_t filled = size < FILLED_WHEN_TRACING ? size : FILLED_WHEN_TRACING;

    check_range(start, filled, true);
    __builtin_memset(start, 0, reset_objects != NULL ? size : filled);
}

/* How far a function's prologue moves the stack pointer, at most. Without optimisation, clang makes
 * it of pushes, a copy to the frame pointer, an alignment and a subtraction. */
INLINE size_t frame_size(const uint8_t *code)
{
    enum { PUSH = 0x50, MOVE = 0x89, WITH_BYTE = 0x83, WITH_WORD = 0x81 };
    enum { TO_FRAME_POINTER = 0xE5, AND_STACK = 0xE4, SUBTRACT_STACK = 0xEC, ADD_STACK = 0xC4 };
    size_t size = 0;

    for (;;) {
        int32_t amount;

        if (WORD == 8 && (*code == 0x41 || *code == 0x48))
            code++;
        if ((*code & ~7) == PUSH) {
            size += WORD;
            code += 1;
        } else if (*code == MOVE && code[1] == TO_FRAME_POINTER) {
            code += 2;
        } else if ((*code == WITH_BYTE || *code == WITH_WORD)
                   && (code[1] == AND_STACK || code[1] == SUBTRACT_STACK || code[1] == ADD_STACK)) {
            __builtin_memcpy(&amount, code + 2, sizeof amount);
            amount = *code == WITH_BYTE ? (int8_t)amount : amount;
            size += (size_t)(amount < 0 ? -amount : amount);
            code += *code == WITH_BYTE ? 3 : 6;
        } else {
            return (size + WORD - 1) & -WORD;
        }
    }
}

/* Where the stack was as `__fentry__` was called: it points to the address of the prologue. */
uintptr_t evocov_entry_stack;
__attribute__((aligned(LINE))) char evocov_side_stack[SIDE_STACK_SIZE];

KEEPS_REGISTERS void evocov_fill_frame(void)
{
    /* Reading a prologue takes longer than filling most frames, so the latest sizes are kept. */
    static struct { const uint8_t *code; size_t size; } known[KNOWN_FRAMES];
    const uintptr_t top = evocov_entry_stack;
    const uint8_t *code = *(const uint8_t **)top;
    const size_t place = (uintptr_t)code / 16 % KNOWN_FRAMES;
    size_t size;

    if (UNLIKELY(known[place].code != code)) {
        known[place].code = code;
        known[place].size = frame_size(code);
    }
    size = known[place].size;
    /* Such a frame overflows the stack, which the function's first probe reports. */
    if (UNLIKELY(size > w.stack_allowance || top - STACK_BASE < size))
        return;
    w.steps_left -= (int64_t)(size / BYTES_PER_STEP);
    fill(top - size, size, varied(FRESH_PATTERN));
}

/* Every instrumented function calls this before its prologue. The filling runs on another stack,
 * since its own frame would lie in the one that it fills. */
__asm__(".pushsection .text\n"
        ".globl __fentry__\n"
        "__fentry__:\n"
        "    mov " STACK_POINTER ", evocov_entry_stack\n"
        "    lea evocov_side_stack + " TEXT(SIDE_STACK_SIZE) ", " STACK_POINTER "\n"
        "    call evocov_fill_frame\n"
        "    mov evocov_entry_stack, " STACK_POINTER "\n"
        "    ret\n"
        ".popsection");

#pragma clang attribute pop
