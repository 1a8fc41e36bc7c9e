// Records runs, accesses and barriers, for the tables of a work-group's detail.
#include "memory.h"

enum { RECENT_SETS = 1024 };

// What a row takes in the tables of lanescope.trace.lanes, which a size budget counts.
enum { RUN_BYTES = 36, MASK_BYTES = 12, BATCH_BYTES = 39, ACCESS_BYTES = 8, BARRIER_BYTES = 34 };

// A set that comes round again mostly gets its old row.
static i64 log_lane_set(Core *core) {
    u64 first = core->masks.count, digest = 0;
    for (u32 subgroup = 0; subgroup < core->subgroups_per_group; subgroup++) {
        u64 mask = subgroup_mask(core, core->now.masks, subgroup);
        u64 number = (u64)core->group->group * core->subgroups_per_group + subgroup;
        if (mask)
            *APPEND(core, masks, MaskRow) = (MaskRow){number, mask};
        digest = (digest ^ mask) * 0x9E3779B97F4A7C15ULL;
    }
    if (!core->recent_sets)
        core->recent_sets = allocate(core, RECENT_SETS, sizeof(i64));
    u64 count = core->masks.count - first;
    i64 *recent = &core->recent_sets[(digest >> 32) % RECENT_SETS];
    if (*recent) {
        const LaneSetRow *old = &ROWS(core->lane_sets, LaneSetRow)[*recent - 1];
        const MaskRow *masks = ROWS(core->masks, MaskRow);
        if ((u64)old->count == count &&
            !memcmp(masks + old->first, masks + first, count * sizeof *masks)) {
            core->masks.count = first;
            return *recent - 1;
        }
    }
    *APPEND(core, lane_sets, LaneSetRow) = (LaneSetRow){(i64)first, (i64)count};
    core->log_bytes += count * MASK_BYTES;
    *recent = (i64)core->lane_sets.count;
    return *recent - 1;
}

void log_run(Core *core, const Segment *segment) {
    core->is_logging = true;
    if (core->now.logged_as == NONE)
        core->now.logged_as = log_lane_set(core);
    *APPEND(core, runs, Run) = (Run){
        (i64)core->state.steps, (i32)(segment - core->program.segments), (i32)core->now.logged_as};
    core->log_bytes += RUN_BYTES;
}

void log_barrier(Core *core, i64 step, u32 code, i64 subgroup, u32 fence, u32 scope, i64 lanes) {
    if (!core->is_logging || !core->launch.logs_barriers)
        return;
    i64 group = core->group->group;
    i64 number = subgroup == NONE ? NONE : group * core->subgroups_per_group + subgroup;
    *APPEND(core, barriers, BarrierRow) =
        (BarrierRow){step, code, group, number, fence, scope, lanes};
    core->log_bytes += BARRIER_BYTES;
}

static bool is_watched(const Core *core, const Reach *reach, AccessKind kind, u64 start, u64 end) {
    const Launch *launch = &core->launch;
    for (u64 row = 0; row < launch->watch_count; row++) {
        const Watch *watch = &launch->watches[row];
        if (watch->allocation == reach->region->row && (watch->reads || writes(kind)) &&
            start < watch->end && watch->start < end)
            return true;
    }
    return false;
}

static bool is_logged(const Core *core, const Reach *reach, AccessKind kind, u32 index) {
    u64 offset = (u64)reach->origin + reach->offsets[index];
    return !core->launch.watches_only ||
           is_watched(core, reach, kind, offset, offset + reach->size);
}

static void log_values(Core *core, const Reach *reach, AccessKind kind, const u8 *values) {
    u64 size = reach->size;
    for (u32 index = 0; values && index < reach->count; index++)
        if (is_logged(core, reach, kind, index)) {
            copy_bytes(append(core, &core->values, size, 1), values + index * size, size);
            core->log_bytes += size;
        }
}

void log_access(Core *core, const Reach *reach, AccessKind kind, const u8 *values,
                const u8 *returned) {
    if (core->launch.watches_only && !is_watched(core, reach, kind, 0, UINT64_MAX))
        return;
    i32 count = 0;
    for (u32 index = 0; index < reach->count; index++)
        if (is_logged(core, reach, kind, index)) {
            u32 lane = (u32)lane_number(core, reach->lanes[index]);
            *APPEND(core, accesses, AccessRow) =
                (AccessRow){lane, reach->origin + reach->offsets[index]};
            count++;
        }
    if (!count)
        return;
    log_values(core, reach, kind, values);
    log_values(core, reach, kind, returned);
    *APPEND(core, batches, Batch) = (Batch){.step = step_of(core, reach->op),
                                            .code = (i32)reach->op->code,
                                            .size_bytes = (i32)reach->size,
                                            .count = count,
                                            .allocation = (int16_t)reach->region->row,
                                            .kind = (int16_t)kind};
    core->log_bytes += BATCH_BYTES + (u64)count * ACCESS_BYTES;
}
