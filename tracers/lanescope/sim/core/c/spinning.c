// Makes a subgroup that spins yield to the others, as ../../interpreter/spinning.py describes.
#include "machine.h"

enum { TRIPS_BEFORE_YIELDING = 2, ROUNDS_BEFORE_PARTING = 64, STATES_KEPT = 4096 };

void make_spinners(Core *core) {
    Spinners *spinners = &core->spinners;
    make_parking(core, &spinners->lanes);
    make_parking(core, &spinners->held);
    spinners->trips = allocate(core, core->subgroups_per_group, 1);
    spinners->is_aside = allocate(core, core->subgroups_per_group, 1);
}

void reset_spinners(Core *core) {
    Spinners *spinners = &core->spinners;
    memset(spinners->trips, 0, core->subgroups_per_group);
    spinners->rounds_held = 0;
    spinners->states.count = 0;
    spinners->has_gone_round = false;
}

// Parks the running lanes whose subgroups are aside. Gives whether any are left.
static bool park_those_aside(Core *core, Parking *parking, u32 segment) {
    u32 *masks = core->now.masks, *aside = core->way_masks, left = 0;
    for (u32 block = 0; block < core->blocks_per_group; block++) {
        aside[block] = 0;
        for (u32 mask = masks[block]; mask; mask &= mask - 1) {
            u32 bit = (u32)__builtin_ctz(mask);
            aside[block] |= (u32)core->spinners.is_aside[core->subgroup_of[block * BLOCK + bit]]
                            << bit;
        }
        left |= masks[block] ^= aside[block];
    }
    park(core, parking, segment, aside);
    return left;
}

void go_round(Core *core, const Segment *segment, u32 start) {
    Spinners *spinners = &core->spinners;
    if (!spinners->has_gone_round)
        spinners->stores = core->stores;
    spinners->has_gone_round = true;
    for (u32 subgroup = 0; subgroup < core->subgroups_per_group; subgroup++)
        if (subgroup_mask(core, core->now.masks, subgroup) &&
            ++spinners->trips[subgroup] % TRIPS_BEFORE_YIELDING == 0) {
            spinners->is_aside[subgroup] = true;
            spinners->polled_at = segment->code;
        }
    park_those_aside(core, &spinners->lanes, start);
    park(core, &core->ready, start, core->now.masks);
}

bool hold_aside(Core *core, u32 segment) {
    return park_those_aside(core, &core->spinners.held, segment);
}

static u64 mixed(u64 digest, u64 value) {
    digest = (digest ^ value) * 0x9E3779B97F4A7C15ULL;
    return (digest ^ digest >> 29) * 0xBF58476D1CE4E5B9ULL + 1;
}

// Of where each lane is, and of the registers that it may still read. Their order does not count.
static u64 digest_of(Core *core, const Parking *parking, bool has_run) {
    const Program *program = &core->program;
    u32 *lanes = room_for_guilty(core, core->lanes_per_group);
    u64 sum = 0;
    for (u32 place = 0; place < parking->count; place++) {
        u32 segment = parking->segments[place];
        u32 count = list_lanes(core, parked_at(core, parking, segment), lanes);
        u32 next = has_run ? program->ways[program->segments[segment].first_way].segment : segment;
        for (u32 index = 0; index < count; index++) {
            u64 digest = mixed(segment, (u64)lanes[index] << 32);
            for (u32 kept = 0; kept < program->kept_count; kept++) {
                const Register *reg = &core->registers[program->constant_count + kept];
                if (is_live(program, next, kept))
                    digest = mixed(digest, value_in(reg, core->kept_bytes[kept], lanes[index]));
            }
            sum += mixed(digest, 0);
        }
    }
    return sum;
}

// With memory unchanged, lanes in the same segments and state repeat for ever.
static bool has_been_here_before(Core *core) {
    Spinners *spinners = &core->spinners;
    if (core->stores != spinners->stores || spinners->states.count == STATES_KEPT) {
        spinners->stores = core->stores;
        spinners->states.count = 0;
        return false;
    }
    u64 state = digest_of(core, &spinners->lanes, false) + digest_of(core, &spinners->held, false) +
                digest_of(core, &core->waiting, true);
    for (u64 row = 0; row < spinners->states.count; row++)
        if (ROWS(spinners->states, u64)[row] == state)
            return true;
    *APPEND(core, spinners.states, u64) = state;
    return false;
}

static void make_ready(Core *core, Parking *parking) {
    while (parking->count) {
        u32 segment = unpark(core, parking, core->way_masks);
        park(core, &core->ready, segment, core->way_masks);
    }
}

static _Noreturn void report_deadlock(Core *core) {
    Spinners *spinners = &core->spinners;
    u32 *all = core->now.masks, *lanes = room_for_guilty(core, core->lanes_per_group);
    memset(all, 0, core->blocks_per_group * sizeof *all);
    while (spinners->lanes.count) {
        unpark(core, &spinners->lanes, core->way_masks);
        for (u32 block = 0; block < core->blocks_per_group; block++)
            all[block] |= core->way_masks[block];
    }
    Fault fault = {.cause = ENDLESS_WAIT,
                   .code = spinners->polled_at,
                   .step = (i64)core->state.steps,
                   .allocation = NONE,
                   .first = spinners->held.count > 0,
                   .second = (i64)(core->launch.group_count - core->state.groups_started)};
    report_fault(core, fault, lanes, list_lanes(core, all, lanes));
    stop(core, DEADLOCKED);
}

// Call it when nothing else can run.
void wake_spinners(Core *core) {
    Spinners *spinners = &core->spinners;
    bool is_stuck = has_been_here_before(core), holds = spinners->held.count;
    memset(spinners->is_aside, 0, core->subgroups_per_group);
    spinners->rounds_held = holds ? spinners->rounds_held + 1 : 0;
    bool is_overdue = is_stuck || spinners->rounds_held > ROUNDS_BEFORE_PARTING;
    if (holds && core->launch.independent_lanes && is_overdue) {
        spinners->rounds_held = 0;
        spinners->states.count = 0;
    } else if (is_stuck) {
        report_deadlock(core);
    } else {
        make_ready(core, &spinners->lanes);
    }
    make_ready(core, &spinners->held);
}
