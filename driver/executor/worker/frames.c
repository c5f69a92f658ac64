/* Walks the stack of the code under test by its frame pointers. */
#include "worker.h"

/* Enough to tell the callers of an allocator apart through its wrappers. */
#define DIGESTED_CALLERS 5
#define MOST_REPORTED_FRAMES 64

void **subject_call(void **frame)
{
    for (; is_in_stack((uintptr_t)frame) && is_in_stack((uintptr_t)(frame + 2)); frame = frame[0]) {
        if (is_subject_code((uintptr_t)frame[1]))
            return frame;
        if ((void **)frame[0] <= frame)
            break;
    }
    return NULL;
}

void **outer_subject_call(void **call)
{
    return (void **)call[0] > call ? subject_call(call[0]) : NULL;
}

uint32_t subject_place(void **frame)
{
    void **call = subject_call(frame);

    return call != NULL ? place_of_call(call) : 0;
}

uint32_t digest_of_callers(void **frame)
{
    void **call = subject_call(frame);
    uint64_t digest = 0;

    for (unsigned count = 0; call != NULL && count < DIGESTED_CALLERS; count++, call = outer_subject_call(call))
        digest = scramble(digest + place_of_call(call));
    return (uint32_t)digest;
}

void report_frames(void **frame, uint32_t block)
{
    void **call = subject_call(frame);

    /* The frames of allocations leave room for the events that end the run. */
    if (block != 0 && w.shared->event_count + EVENTS_PER_RUN / 2 > w.event_end)
        return;
    for (unsigned count = 0; call != NULL && count < MOST_REPORTED_FRAMES; count++, call = outer_subject_call(call))
        add_event(EVENT_FRAME, 0, place_of_call(call), block, 0);
}

bool is_within_seam(void **frame, size_t most_frames)
{
    for (; is_in_stack((uintptr_t)frame) && frame < w.seam.frame && (void **)frame[0] > frame; frame = frame[0]) {
        if (most_frames-- == 0)
            return true;
    }
    return frame != NULL && frame == w.seam.frame && frame[1] == w.seam.caller;
}
