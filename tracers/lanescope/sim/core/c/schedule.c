// Which lanes run next: all that are at the earliest segment. Barriers hold the others back.
#include "memory.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

// A bit for each lane of a block that is not 0. No compiler finds these instructions by itself.
static inline u32 bits_of(const u32 *flags) {
    u32 bits = 0;
#if defined(__AVX2__)
    for (int lane = 0; lane < BLOCK; lane += 8) {
        __m256i eight = _mm256_loadu_si256((const void *)(flags + lane));
        __m256i zero = _mm256_cmpeq_epi32(eight, _mm256_setzero_si256());
        bits |= (u32)_mm256_movemask_ps(_mm256_castsi256_ps(zero)) << lane;
    }
    return ~bits;
#else
    for (int lane = 0; lane < BLOCK; lane++)
        bits |= flags[lane] ? lane_bits[lane] : 0;
    return bits;
#endif
}

static u32 way_out(const Core *core, const Segment *segment, u32 way) {
    return core->program.ways[segment->first_way + way].segment;
}

const Segment *take_lanes(Core *core) {
    for (;;) {
        // A work-group function runs at once, for all who waited for it.
        Parking *from = core->released.count ? &core->released : &core->ready;
        if (!from->count) {
            if (!core->spinners.lanes.count)
                return NULL;
            wake_spinners(core);
            continue;
        }
        u32 segment = unpark(core, from, core->now.masks);
        if (from == &core->ready && core->spinners.lanes.count && !hold_aside(core, segment))
            continue;
        describe_running_lanes(core);
        return &core->program.segments[segment];
    }
}

static u32 last_code(const Segment *segment) {
    return segment->code + segment->length - 1;
}

// Only the first time: after that, all of a work-group's barriers are out of step.
static void report_parting(Core *core, const Segment *segment, const u32 *arrived) {
    if (core->has_parted)
        return;
    core->has_parted = true;
    i64 other = NONE; // where the first lane that waits elsewhere does
    const Parking *waiting = &core->waiting;
    for (u32 lane = 0; other == NONE && lane < core->lanes_per_group; lane++)
        for (u32 place = 0; place < waiting->count; place++)
            if (has_lane(parked_at(core, waiting, waiting->segments[place]), lane))
                other = last_code(&core->program.segments[waiting->segments[place]]);
    u32 *lanes = room_for_guilty(core, core->lanes_per_group);
    u32 count = list_lanes(core, arrived, lanes);
    Fault fault = {.cause = PART_OF_GROUP,
                   .code = last_code(segment),
                   .step = (i64)core->state.steps,
                   .allocation = NONE,
                   .size = count,
                   .rights = segment->exit == BARRIER,
                   .first = core->present_count,
                   .second = other};
    report_fault(core, fault, lanes, count);
}

static void pass_barrier(Core *core, const Segment *segment) {
    log_barrier(core, (i64)core->state.steps, last_code(segment), NONE, segment->fence,
                segment->scope, NONE);
    order_accesses(core, NONE, segment->fence, segment->scope);
}

// Lanes wait until all of their work-group that still run are waiting.
static void release_waiting(Core *core) {
    if (core->waiting_count != core->unfinished)
        return;
    core->waiting_count = 0;
    while (core->waiting.count) {
        u32 *masks = core->way_masks;
        const Segment *segment = &core->program.segments[unpark(core, &core->waiting, masks)];
        pass_barrier(core, segment);
        if (count_lanes(core, masks) < core->present_count)
            report_parting(core, segment, masks);
        Parking *next = segment->exit == COLLECTIVE ? &core->released : &core->ready;
        park(core, next, way_out(core, segment, 0), masks);
    }
}

// Sends all the running lanes to one segment. Gives it, if nobody is behind them.
static const Segment *go_to(Core *core, u32 target) {
    const Parking *ready = &core->ready;
    bool is_earliest = !ready->count || target < ready->segments[ready->count - 1];
    if (is_earliest && !core->released.count && !core->spinners.lanes.count)
        return &core->program.segments[target];
    park(core, &core->ready, target, core->now.masks);
    return NULL;
}

static const Segment *branch(Core *core, const Segment *segment, const u32 *condition) {
    u32 *masks = core->now.masks, *taken = core->way_masks, any_taken = 0, any_left = 0;
    for (u32 block = 0, end = core->blocks_per_group; block < end; block++) {
        taken[block] = masks[block] ? masks[block] & bits_of(condition + (size_t)block * BLOCK) : 0;
        any_taken |= taken[block];
        any_left |= masks[block] ^ taken[block];
    }
    if (!any_taken || !any_left)
        return go_to(core, way_out(core, segment, !any_taken));
    for (u32 block = 0, end = core->blocks_per_group; block < end; block++)
        masks[block] ^= taken[block];
    park(core, &core->ready, way_out(core, segment, 0), taken);
    park(core, &core->ready, way_out(core, segment, 1), masks);
    return NULL;
}

// The first way is the default.
static const Segment *choose_case(Core *core, const Segment *segment, const Register *selector) {
    u32 *left = core->now.masks, *matching = core->way_masks;
    for (u32 way = 1; way < segment->way_count; way++) {
        u64 wanted =
            core->program.constants[core->program.ways[segment->first_way + way].case_register];
        if (!selector->varies) {
            if (selector->value == wanted)
                return go_to(core, way_out(core, segment, way));
            continue;
        }
        for (u32 block = 0; block < core->blocks_per_group; block++) {
            const u64 *values = (const u64 *)selector->lanes + (size_t)block * BLOCK;
            u32 bits = 0;
            for (int lane = 0; lane < BLOCK; lane++)
                bits |= values[lane] == wanted ? lane_bits[lane] : 0;
            matching[block] = left[block] & bits;
            left[block] &= ~bits;
        }
        park(core, &core->ready, way_out(core, segment, way), matching);
    }
    park(core, &core->ready, way_out(core, segment, 0), left);
    return NULL;
}

const Segment *leave(Core *core, const Segment *segment) {
    const Register *selector = &core->registers[segment->selector];
    switch (segment->exit) {
    case JUMP:
        return go_to(core, way_out(core, segment, 0));
    case BRANCH:
        if (selector->varies)
            return branch(core, segment, selector->lanes);
        return go_to(core, way_out(core, segment, !selector->value));
    case SWITCH:
        return choose_case(core, segment, selector);
    case POLL:
        go_round(core, segment, way_out(core, segment, 0));
        return NULL;
    case FINISH:
        core->unfinished -= core->now.count;
        break;
    default:
        if (core->now.count == core->present_count) {
            pass_barrier(core, segment);
            return &core->program.segments[way_out(core, segment, 0)];
        }
        park(core, &core->waiting, (u32)(segment - core->program.segments), core->now.masks);
        core->waiting_count += core->now.count;
    }
    release_waiting(core);
    return NULL;
}

// A subgroup's lanes run together, so there is nothing to wait for.
void run_subgroup_barrier(Core *core, const Op *op) {
    Fault fault = fault_at(core, op, PART_OF_SUBGROUP);
    u32 *guilty = room_for_guilty(core, core->now.count), count = 0;
    advance_clock(core);
    for (u32 subgroup = 0; subgroup < core->subgroups_per_group; subgroup++) {
        u64 mask = subgroup_mask(core, core->now.masks, subgroup);
        if (!mask)
            continue;
        log_barrier(core, fault.step, op->code, subgroup, op->option, op->size, NONE);
        order_accesses(core, subgroup, op->option, op->size);
        if (__builtin_popcountll(mask) == core->present_in[subgroup])
            continue;
        if (!count) {
            fault.size = __builtin_popcountll(mask);
            fault.first = core->present_in[subgroup];
        }
        for (; mask; mask &= mask - 1)
            guilty[count++] = subgroup * (u32)core->launch.width + (u32)__builtin_ctzll(mask);
    }
    report_fault(core, fault, guilty, count);
}

// Each set of members is logged for its first lane. The shadow has one clock for a whole subgroup,
// so a barrier of only some lanes orders nothing there, and the rules judge its witnesses.
void run_warp_barrier(Core *core, const Op *op) {
    const u32 *lanes = running_lanes(core);
    advance_clock(core);
    for (u32 place = 0; place < core->now.count; place++) {
        u32 lane = lanes[place], subgroup = core->subgroup_of[lane];
        u32 members = (u32)value_in(&core->registers[op->a], 4, lane);
        if ((members & -members) != 1U << (lane - subgroup * core->launch.width))
            continue;
        bool is_whole = __builtin_popcount(members) == core->present_in[subgroup];
        log_barrier(core, step_of(core, op), op->code, subgroup, op->option, op->size,
                    is_whole ? NONE : (i64)members);
        if (is_whole)
            order_accesses(core, subgroup, op->option, op->size);
    }
}
