// Sets of lanes, as a mask for each block: those that are running, and those that are parked.
#include "machine.h"

#define FOUR_BITS(from) 1U << (from), 2U << (from), 4U << (from), 8U << (from)
const u32 lane_bits[BLOCK] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                              FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

u64 subgroup_mask(const Core *core, const u32 *masks, u32 subgroup) {
    u32 width = (u32)core->launch.width, start = subgroup * width;
    u64 mask = masks[start / BLOCK] >> start % BLOCK;
    for (u32 have = BLOCK - start % BLOCK; have < lesser(width, 64); have += BLOCK)
        mask |= (u64)masks[(start + have) / BLOCK] << have;
    return mask & core->whole_subgroup;
}

u32 list_lanes(const Core *core, const u32 *masks, u32 *lanes) {
    u32 count = 0;
    for (u32 block = 0; block < core->blocks_per_group; block++)
        for (u32 mask = masks[block]; mask; mask &= mask - 1)
            lanes[count++] = block * BLOCK + (u32)__builtin_ctz(mask);
    return count;
}

const u32 *list_running_lanes(Core *core) {
    list_lanes(core, core->now.masks, core->lane_list);
    return core->now.list = core->lane_list;
}

u32 count_lanes(const Core *core, const u32 *masks) {
    u32 count = 0;
    for (u32 block = 0; block < core->blocks_per_group; block++)
        count += (u32)__builtin_popcount(masks[block]);
    return count;
}

void make_parking(Core *core, Parking *parking) {
    u64 segments = core->program.segment_count;
    parking->masks = allocate(core, segments * core->blocks_per_group, sizeof(u32));
    parking->segments = allocate(core, segments, sizeof(u32));
}

void park(Core *core, Parking *parking, u32 segment, const u32 *masks) {
    u32 *parked = parked_at(core, parking, segment), before = 0, added = 0;
    for (u32 block = 0, blocks = core->blocks_per_group; block < blocks; block++) {
        before |= parked[block];
        added |= masks[block];
        parked[block] |= masks[block];
    }
    if (before || !added)
        return;
    u32 place = parking->count++;
    for (; place && parking->segments[place - 1] < segment; place--)
        parking->segments[place] = parking->segments[place - 1];
    parking->segments[place] = segment;
}

u32 unpark(Core *core, Parking *parking, u32 *masks) {
    u32 segment = parking->segments[--parking->count], *parked = parked_at(core, parking, segment);
    for (u32 block = 0, blocks = core->blocks_per_group; block < blocks; block++) {
        masks[block] = parked[block];
        parked[block] = 0;
    }
    return segment;
}

// Adds the steps that the running lanes have taken to their work-group's.
void count_steps(Core *core) {
    i64 steps = (i64)(core->state.steps - core->steps_counted);
    core->steps_counted = core->state.steps;
    core->group->steps += steps;
    core->group->issued += steps * core->now.subgroups;
    core->group->lanes += steps * core->now.count;
}

// Call it when the running lanes' masks have changed, and are not all 0.
void describe_running_lanes(Core *core) {
    count_steps(core);
    Lanes *now = &core->now;
    const u32 *masks = now->masks;
    u32 *blocks = now->blocks, block_count = 0, count = 0, subgroups = 0, present = 0;
    for (u32 block = 0, end = core->blocks_per_group; block < end; block++) {
        blocks[block_count] = block;
        block_count += masks[block] != 0;
        count += (u32)__builtin_popcount(masks[block]);
    }
    if (core->launch.width == BLOCK && core->present_count == core->lanes_per_group) {
        subgroups = block_count;
        present = block_count * BLOCK;
    } else {
        for (u32 subgroup = 0; subgroup < core->subgroups_per_group; subgroup++) {
            u32 runs = subgroup_mask(core, masks, subgroup) != 0;
            subgroups += runs;
            present += runs * core->present_in[subgroup];
        }
    }
    u32 low = blocks[0], high = blocks[block_count - 1];
    u32 first = low * BLOCK + (u32)__builtin_ctz(masks[low]);
    u32 end = (high + 1) * BLOCK - (u32)__builtin_clz(masks[high]);
    now->block_count = block_count;
    now->count = count;
    now->first = first;
    now->subgroups = subgroups;
    now->idle = present - count;
    now->is_dense = end - first == count;
    now->step_work = count == 1 ? 1 : (u32)core->launch.wide_step_work;
    now->is_noted = false;
    now->list = now->is_dense ? core->every_lane + first : NULL;
    now->logged_as = NONE;
    core->is_alone = count == (core->launch.visits ? core->present_count : core->unfinished);
}

void note_divergence(Core *core) {
    core->now.is_noted = true;
    if (core->group->diverged == core->subgroups_per_group)
        return;
    for (u32 subgroup = 0; subgroup < core->subgroups_per_group; subgroup++) {
        if (core->diverged[subgroup])
            continue;
        int running = __builtin_popcountll(subgroup_mask(core, core->now.masks, subgroup));
        core->diverged[subgroup] = running && running != core->present_in[subgroup];
        core->group->diverged += core->diverged[subgroup];
    }
}
