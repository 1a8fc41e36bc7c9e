// Judges the masks of CUDA's warp functions by what the lanes that were absent do next.
// interpreter/warp_masks.py gives the rule.
#include "memory.h"

// Those that are not running, and have not exited.
static u64 parked_lanes(const Core *core, u32 subgroup) {
    const Parking *parkings[] = {&core->ready, &core->waiting, &core->released,
                                 &core->spinners.lanes, &core->spinners.held};
    u64 bits = 0;
    for (size_t which = 0; which < sizeof parkings / sizeof parkings[0]; which++) {
        const Parking *parking = parkings[which];
        for (u32 place = 0; place < parking->count; place++)
            bits |=
                subgroup_mask(core, parked_at(core, parking, parking->segments[place]), subgroup);
    }
    return bits;
}

static u32 mask_of(const Core *core, const Op *op, u32 lane) {
    return (u32)value_in(&core->registers[op->a], 4, lane);
}

// One call is one fault, however many lanes missed it.
static void report_missed(Core *core, const Op *op, u32 subgroup, u32 lane) {
    u32 width = (u32)core->launch.width, first = subgroup * width, count = 0;
    u32 *guilty = room_for_guilty(core, width);
    Missed missed = core->missed[lane];
    for (u32 position = 0; position < width; position++) {
        const Missed *other = &core->missed[first + position];
        if (other->step == missed.step && other->callers == missed.callers)
            core->has_missed[subgroup] &= ~(1U << position);
        if (missed.callers >> position & 1)
            guilty[count++] = first + position;
    }
    Fault fault = fault_at(core, missed.op, ABSENT_LANES);
    fault.step = missed.step;
    fault.first = op - core->program.ops;
    fault.second = mask_of(core, op, lane) == missed.mask;
    note_fault(core, fault, guilty, count);
    if (core->launch.halts) {
        core->state.steps = (u64)step_of(core, op);
        stop(core, HALTED);
    }
}

static void note_absent(Core *core, const Op *op, u32 subgroup, u32 running, u32 blamed) {
    u32 first = subgroup * (u32)core->launch.width;
    u32 awaited = (u32)parked_lanes(core, subgroup) & ~core->has_missed[subgroup] & ~blamed;
    for (u32 callers = awaited ? running : 0; callers; callers &= callers - 1) {
        u32 caller = (u32)__builtin_ctz(callers), mask = mask_of(core, op, first + caller);
        for (u32 absent = mask & awaited; absent; absent &= absent - 1) {
            u32 position = (u32)__builtin_ctz(absent);
            Missed *missed = &core->missed[first + position];
            if (!(core->has_missed[subgroup] >> position & 1))
                *missed = (Missed){.op = op, .step = step_of(core, op), .mask = mask};
            core->has_missed[subgroup] |= 1U << position;
            missed->callers |= 1U << caller;
        }
    }
}

void run_meet(Core *core, const Op *op) {
    for (u32 subgroup = 0; subgroup < core->subgroups_per_group; subgroup++) {
        u32 running = (u32)subgroup_mask(core, core->now.masks, subgroup);
        u32 blamed = 0; // These have had their fault, and are not awaited in their turn.
        for (u32 left = running; left &= core->has_missed[subgroup]; left &= left - 1) {
            u32 lane = subgroup * (u32)core->launch.width + (u32)__builtin_ctz(left);
            if (core->missed[lane].callers & mask_of(core, op, lane)) {
                blamed |= core->missed[lane].callers;
                report_missed(core, op, subgroup, lane);
            }
        }
        if (running && !op->option && __builtin_popcount(running) < core->present_in[subgroup])
            note_absent(core, op, subgroup, running, blamed);
    }
}
