// Collects what goes wrong, once for each kind and row of code, and makes some simple checks.
#include "memory.h"

// Causes of one `FaultKind` share a number.
static const u8 kind_of[CAUSES] = {
    [OUTSIDE_MEMORY] = 0,   [STRAY_POINTER] = 0,    [OUTSIDE_ARRAY] = 0,   [MISALIGNED] = 1,
    [FORBIDDEN] = 2,        [UNWRITTEN] = 3,        [UNASSIGNED] = 3,      [PART_OF_GROUP] = 4,
    [PART_OF_SUBGROUP] = 4, [ARGUMENTS_DIFFER] = 4, [ENDLESS_WAIT] = 5,    [UNKNOWN_EVENT] = 6,
    [NOT_WAITED_FOR] = 6,   [OUTSIDE_IMAGE] = 0,    [UNDEFINED_TEXEL] = 7, [UNMET] = 8,
    [ABSENT_LANES] = 8,
};

Fault fault_at(const Core *core, const Op *op, Cause cause) {
    return (Fault){.cause = cause,
                   .code = op->code,
                   .op = op - core->program.ops,
                   .step = step_of(core, op),
                   .allocation = NONE};
}

u32 *room_for_guilty(Core *core, u64 count) {
    return reserve(core, &core->scratch.guilty, count * sizeof(u32));
}

void note_fault(Core *core, Fault fault, const u32 *lanes, u64 count) {
    if (!count)
        return;
    core->has_diverged |= kind_of[fault.cause] == kind_of[PART_OF_GROUP];
    core->group->has_fault = true;
    u32 *row = &core->fault_rows[fault.code * FAULT_KINDS + kind_of[fault.cause]];
    if (!*row) {
        for (u64 index = 0; index < count && fault.lane_count < LANES_KEPT; index++)
            if (!index || lanes[index] != lanes[index - 1])
                fault.lanes[fault.lane_count++] = lane_number(core, lanes[index]);
        *APPEND(core, faults, Fault) = fault;
        *row = (u32)core->faults.count;
    }
    ROWS(core->faults, Fault)[*row - 1].count += (i64)count;
}

void halt_if_due(Core *core) {
    if (!core->launch.halts || !core->faults.count)
        return;
    u64 step = (u64)ROWS(core->faults, Fault)->step;
    u64 run_start = core->segment ? core->run_end - core->segment->length : 0;
    core->state.steps = lesser(greater(step, run_start), core->run_end);
    stop(core, HALTED);
}

void report_fault(Core *core, Fault fault, const u32 *lanes, u64 count) {
    note_fault(core, fault, lanes, count);
    halt_if_due(core);
}

// It also looks at lanes that are not running, so it may raise a false alarm.
static bool may_pass_end(const Core *core, const Register *index, u64 length) {
    if (!index->varies)
        return index->value >= length;
    u64 passes = 0;
    for (u32 place = 0; place < core->now.block_count; place++) {
        const u64 *indexes = (const u64 *)index->lanes + (size_t)core->now.blocks[place] * BLOCK;
        for (int lane = 0; lane < BLOCK; lane++)
            passes |= indexes[lane] | (length - 1 - indexes[lane]);
    }
    return passes >> 63;
}

// An index past its array may well stay within the allocation, so it has its own check.
void run_check_index(Core *core, const Op *op) {
    Register *target = &core->registers[op->target];
    const Register *index = &core->registers[op->b];
    u64 length = core->registers[op->c].value;
    bool is_suspect = may_pass_end(core, index, length);
    move_register(core, target, &core->registers[op->a], 8, op->option && !is_suspect);
    if (!is_suspect)
        return;
    Fault fault = fault_at(core, op, OUTSIDE_ARRAY);
    const u32 *lanes = running_lanes(core);
    u32 *guilty = room_for_guilty(core, core->now.count), count = 0;
    for (u32 place = 0; place < core->now.count; place++) {
        u64 pointer = value_in(target, 8, lanes[place]), given = value_in(index, 8, lanes[place]);
        if (given < length || pointer == REPORTED)
            continue;
        if (!count) {
            const Region *region = region_of(core, pointer);
            fault.allocation = region ? (i64)region->row : NONE;
            fault.offset = region ? (i64)(pointer - region->base) : 0;
            fault.first = (i64)given;
            if (!target->varies)
                spread_over_lanes(core, target->lanes, pointer, 8);
            target->varies = true;
        }
        guilty[count++] = lanes[place];
        ((u64 *)target->lanes)[lanes[place]] = REPORTED;
    }
    report_fault(core, fault, guilty, count);
}

static bool may_be_false(const Core *core, const Register *flag) {
    if (!flag->varies)
        return !flag->value;
    u32 any = 0;
    for (u32 place = 0; place < core->now.block_count; place++) {
        const u32 *flags = (const u32 *)flag->lanes + (size_t)core->now.blocks[place] * BLOCK;
        for (int lane = 0; lane < BLOCK; lane++)
            any |= !flags[lane];
    }
    return any;
}

// Puts the running lanes whose flag is false among the guilty, and counts them.
static u32 blame_false(Core *core, const Register *flag, const u32 **blamed) {
    if (!may_be_false(core, flag))
        return 0;
    const u32 *lanes = running_lanes(core);
    u32 *guilty = room_for_guilty(core, core->now.count), count = 0;
    for (u32 place = 0; place < core->now.count; place++)
        if (!value_in(flag, 4, lanes[place]))
            guilty[count++] = lanes[place];
    *blamed = guilty;
    return count;
}

void run_check_assigned(Core *core, const Op *op) {
    const u32 *guilty = NULL;
    u32 count = blame_false(core, &core->registers[op->a], &guilty);
    if (count)
        report_fault(core, fault_at(core, op, op->option ? UNMET : UNASSIGNED), guilty, count);
}

// The first guilty lane's place goes into `first` and `second`, 32 bits for each of `size` numbers.
void run_check_texel(Core *core, const Op *op) {
    const u32 *guilty = NULL;
    u32 count = blame_false(core, &core->registers[op->a], &guilty);
    if (!count)
        return;
    u64 place[4] = {0};
    for (u32 index = 0; index < op->count; index++) {
        const Register *number = &core->registers[core->program.operands[op->first + index].reg];
        place[index] = (u32)value_in(number, 4, guilty[0]);
    }
    Fault fault = fault_at(core, op, op->option ? OUTSIDE_IMAGE : UNDEFINED_TEXEL);
    fault.first = (i64)(place[0] | place[1] << 32);
    fault.second = (i64)(place[2] | place[3] << 32);
    fault.size = op->count;
    report_fault(core, fault, guilty, count);
}
