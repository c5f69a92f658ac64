/* The parts of a call: what a contract does before and after it, and what the call itself costs. */
#include "evocov_contracts.h"
#include "worker.h"

static uint64_t cost(void)
{
    if (w.flags & FLAG_COST_STEPS)
        return (uint64_t)(w.meter.steps_left - w.steps_left);
    return w.flags & FLAG_COST_HEAP ? (uint64_t)w.meter.peak : w.meter.stack_top - w.stack_low;
}

void evocov_phase(enum phase phase)
{
    if (phase == PHASE_CALL) {
        w.meter.steps_left = w.steps_left;
        w.meter.allocated = w.meter.peak = 0;
    }
    /* Frames that have returned have left no redzones, so none below this need be remembered. */
    if (phase == PHASE_CALL && (w.flags & FLAG_COST_STACK))
        w.meter.stack_top = w.stack_low = (uintptr_t)__builtin_frame_address(0);
    if (phase == PHASE_AFTER && (w.flags & FLAGS_OF_COSTS))
        w.result->address = cost();
    w.phase = phase;
}

void evocov_breach(int is_postcondition, const char *text, int line)
{
    (void)line;
    mark_test_as_failing();
    fault(is_postcondition ? STATUS_BREACH : STATUS_UNMET, text, 0);
}

int evocov_was_freed(const volatile void *object)
{
    uintptr_t address = (uintptr_t)object;
    const struct block *block = block_at(address);

    return is_in_objects(address) ? w.slots[slot_of(address)].is_freed : block != NULL && !block->is_live;
}
