// The start and the end of a work-group, and its work-items' ids.
#include "memory.h"

static u64 groups_along(const Launch *launch, u32 axis) {
    return (launch->global_size[axis] + launch->local_size[axis] - 1) / launch->local_size[axis];
}

static u32 items_in_group(const Core *core) {
    return (u32)(core->group_size[0] * core->group_size[1] * core->group_size[2]);
}

void make_groups(Core *core) {
    const u64 *size = core->launch.local_size, width = core->launch.width;
    u32 subgroups = (u32)((size[0] * size[1] * size[2] + width - 1) / width);
    u32 blocks = (u32)((subgroups * width + BLOCK - 1) / BLOCK), lanes = blocks * BLOCK;
    core->subgroups_per_group = subgroups;
    core->lanes_per_group = (u32)(subgroups * width);
    core->blocks_per_group = blocks;
    core->whole_subgroup = width < 64 ? (1ULL << width) - 1 : UINT64_MAX;
    core->every_lane = allocate(core, lanes, sizeof(u32));
    core->subgroup_of = allocate(core, lanes, sizeof(u32));
    for (u32 lane = 0; lane < lanes; lane++) {
        core->every_lane[lane] = lane;
        core->subgroup_of[lane] = lane / (u32)width;
    }
    for (int axis = 0; axis < 3; axis++)
        core->local_ids[axis] = allocate(core, lanes, sizeof(u64));
    core->missed = allocate(core, lanes, sizeof(Missed));
    core->has_missed = allocate(core, subgroups, sizeof(u32));
    core->lane_list = allocate(core, lanes, sizeof(u32));
    core->zero_offsets = allocate(core, lanes, sizeof(u32));
    core->present = allocate(core, blocks, sizeof(u32));
    core->way_masks = allocate(core, blocks, sizeof(u32));
    core->now.masks = allocate(core, blocks, sizeof(u32));
    core->now.blocks = allocate(core, blocks, sizeof(u32));
    core->present_in = allocate(core, subgroups, 1);
    core->diverged = allocate(core, subgroups, 1);
}

// The last work-groups may be smaller, and then their lanes have other local ids.
static void place_group(Core *core, u64 group) {
    const Launch *launch = &core->launch;
    u64 *size = core->group_size;
    bool is_resized = false;
    for (u32 axis = 0; axis < 3; axis++) {
        u64 id = core->group_id[axis] = group % groups_along(launch, axis);
        u64 local = launch->local_size[axis];
        u64 fitting = lesser(local, launch->global_size[axis] - id * local);
        is_resized |= size[axis] != fitting;
        size[axis] = fitting;
        group /= groups_along(launch, axis);
    }
    for (u32 lane = 0; is_resized && lane < core->lanes_per_group; lane++) {
        core->local_ids[0][lane] = lane % size[0];
        core->local_ids[1][lane] = lane / size[0] % size[1];
        core->local_ids[2][lane] = lane / size[0] / size[1];
    }
}

static void find_present_lanes(Core *core) {
    u32 items = items_in_group(core);
    memset(core->present, 0, core->blocks_per_group * sizeof(u32));
    memset(core->present, 0xFF, items / BLOCK * sizeof(u32));
    if (items % BLOCK)
        core->present[items / BLOCK] = (1U << items % BLOCK) - 1;

    const Launch *launch = &core->launch;
    u64 first = (u64)lane_number(core, 0), *next = &core->next_lane_off;
    for (; *next < launch->lanes_off_count && launch->lanes_off[*next] < first + items; ++*next)
        if (launch->lanes_off[*next] >= first) {
            u64 lane = launch->lanes_off[*next] - first;
            core->present[lane / BLOCK] &= ~(1U << lane % BLOCK);
        }
    for (u32 subgroup = 0; subgroup < core->subgroups_per_group; subgroup++)
        core->present_in[subgroup] =
            (u8)__builtin_popcountll(subgroup_mask(core, core->present, subgroup));
    core->present_count = core->unfinished = count_lanes(core, core->present);
}

void start_group(Core *core) {
    u64 group = core->launch.groups[core->state.groups_started];
    advance_clock(core);
    core->group = APPEND(core, groups, Group);
    *core->group = (Group){.group = (i64)group, .first_mark = core->clock};
    core->state.groups_started++;
    core->work = core->stepless = 0;
    core->has_parted = false;
    memset(core->diverged, 0, core->subgroups_per_group);
    memset(core->has_missed, 0, core->subgroups_per_group * sizeof(u32));
    place_group(core, group);
    find_present_lanes(core);
    reset_regions(core);
    reset_spinners(core);
    order_accesses(core, NONE, LOCAL_FENCE | GLOBAL_FENCE | IMAGE_FENCE, GROUP_SCOPE);
    park(core, &core->ready, 0, core->present);
}

void end_group(Core *core) {
    retire_copies(core);
    for (u64 row = 0; row < core->launch.allocation_count; row++)
        if (core->regions[row].space == LOCAL)
            count_unread_at_death(core, &core->regions[row]);
    count_steps(core);
    core->issued_before += (u64)core->group->issued;
    core->group = NULL;
}

static u64 built_in_of(const Core *core, BuiltIn which, u32 axis, u32 lane) {
    const Launch *launch = &core->launch;
    u32 width = (u32)launch->width, items = items_in_group(core);
    switch (which) {
    case GLOBAL_ID:
        return launch->offset[axis] + core->group_id[axis] * launch->local_size[axis] +
               core->local_ids[axis][lane];
    case LOCAL_ID:
        return core->local_ids[axis][lane];
    case GROUP_ID:
        return core->group_id[axis];
    case GROUP_SIZE:
        return core->group_size[axis];
    case LOCAL_INDEX:
        return lane;
    case GLOBAL_SIZE:
        return launch->global_size[axis];
    case GLOBAL_OFFSET:
        return launch->offset[axis];
    case ENQUEUED_SIZE:
        return launch->local_size[axis];
    case GROUP_COUNT:
        return groups_along(launch, axis);
    case DIMENSIONS:
        return launch->dimensions;
    case SUBGROUP_SIZE:
        return lesser(items - lane / width * width, width);
    case WIDTH:
        return width;
    case SUBGROUP_COUNT:
        return (items + width - 1) / width;
    case SUBGROUP_ID:
        return lane / width;
    default:
        return lane % width;
    }
}

static bool built_in_varies(const Core *core, BuiltIn which, u32 axis) {
    if (which == GLOBAL_ID || which == LOCAL_ID)
        return core->group_size[axis] > 1;
    if (which == SUBGROUP_SIZE)
        return items_in_group(core) % core->launch.width;
    return which == LOCAL_INDEX || which == SUBGROUP_ID || which == SUBGROUP_LANE;
}

void run_built_in(Core *core, const Op *op) {
    Register *target = &core->registers[op->target];
    BuiltIn which = op->option;
    u32 axis = op->size, count = core->lanes_per_group;
    if (core->now.count == 1 || !built_in_varies(core, which, axis)) {
        share(target, built_in_of(core, which, axis, core->now.first));
        return;
    }
    u64 *restrict lanes = target->lanes;
    target->varies = true;
    if (which == GLOBAL_ID || which == LOCAL_ID) {
        u64 start = built_in_of(core, which, axis, 0);
        const u64 *local = core->local_ids[axis];
        for (u32 lane = 0; lane < count; lane++)
            lanes[lane] = start + local[lane];
    } else {
        for (u32 lane = 0; lane < count; lane++)
            lanes[lane] = built_in_of(core, which, axis, lane);
    }
}
