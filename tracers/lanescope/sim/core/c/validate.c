// Checks a program and its launch before anything runs: a trace may come from a stranger.
//
// It proves every index, and every size that is not checked while running. It need not prove types:
// each register has room for the widest, and each pointer is checked when it is followed.
#include "machine.h"
#include "operations.h"

enum { MAX_GROUP_SIZE = 1 << 16, MAX_WIDTH = 64, MAX_BANKS = 1024, MAX_NUMBER = 0x7FFF };
#define MAX_COUNT (1ULL << 31)

static bool is_number_size(u64 bytes) {
    return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
}

static bool is_writable(const Program *program, u32 reg) {
    return reg >= program->constant_count && reg < program->register_count;
}

static bool is_kept(const Program *program, u32 reg) {
    return reg >= program->constant_count && reg < program->constant_count + program->kept_count;
}

static bool has_own_target(const Program *program, const Op *op) {
    u32 target = op->target;
    return is_writable(program, target) && target != op->a && target != op->b && target != op->c;
}

// The operands from `first_output` on are written. Gives their bytes in all, or 0 if any is bad.
static u64 list_bytes(const Program *program, const Op *op, u32 first_output) {
    if ((u64)op->first + op->count > program->operand_count)
        return 0;
    u64 bytes = 0;
    for (u32 index = 0; index < op->count; index++) {
        const Operand *each = &program->operands[op->first + index];
        if (each->reg >= program->register_count || !is_number_size(each->bytes))
            return 0;
        if (index >= first_output && (!is_writable(program, each->reg) || each->reg == op->a))
            return 0;
        bytes += each->bytes;
    }
    return bytes;
}

static bool moves_its_list(const Program *program, const Op *op, u32 first_output) {
    return op->size && list_bytes(program, op, first_output) == op->size;
}

static bool is_valid_op(const Program *program, const Launch *launch, const Op *op) {
    u64 registers = program->register_count;
    if (op->a >= registers || op->b >= registers || op->c >= registers || op->target >= registers)
        return false;
    if (op->code > program->code_count)
        return false;
    switch (op->opcode) {
    case OP_keep:
        return has_own_target(program, op) && is_kept(program, op->target);
    case OP_built_in:
        return has_own_target(program, op) && op->option < BUILT_INS && op->size < 3;
    case OP_check_assigned:
    case OP_copy:
    case OP_wait_events:
    case OP_subgroup_barrier:
        return true;
    case OP_warp_barrier:
    case OP_meet:
        return launch->width <= 32;
    case OP_check_texel:
        return op->count <= 4 && list_bytes(program, op, op->count);
    case OP_load:
        return moves_its_list(program, op, 0) && (op->option == READ || op->option == ATOMIC_READ);
    case OP_store:
        return moves_its_list(program, op, op->count) &&
               (op->option == WRITE || op->option == ATOMIC_WRITE);
    case OP_update:
        return moves_its_list(program, op, 0) && op->count == 1 && op->option < CHANGES;
    case OP_async_copy:
        return has_own_target(program, op) && op->size && op->count == 5 &&
               list_bytes(program, op, op->count);
    case OP_reduce:
    case OP_scan:
    case OP_read_lane:
        return has_own_target(program, op) && is_number_size(op->size) && op->option < CHANGES;
    case OP_call:
        return op->option <= op->count && op->count <= launch->exchange_rows &&
               list_bytes(program, op, op->option);
    default:
        return op->opcode < OPCODES && has_own_target(program, op);
    }
}

static bool is_valid_segment(const Program *program, const Segment *segment) {
    if ((u64)segment->first_op + segment->op_count > program->op_count ||
        (u64)segment->code + segment->length > program->code_count ||
        (u64)segment->first_way + segment->way_count > program->way_count ||
        segment->selector >= program->register_count || segment->exit >= EXITS)
        return false;
    bool waits = segment->exit == BARRIER || segment->exit == COLLECTIVE;
    u32 ways = segment->exit == FINISH ? 0 : segment->exit == BRANCH ? 2 : 1;
    return segment->way_count >= ways && (segment->length || !waits);
}

static const char *check_program(const Program *program, const Launch *launch) {
    if ((program->op_count | program->operand_count | program->segment_count | program->way_count |
         program->constant_count | program->kept_count | program->register_count |
         program->code_count) >= MAX_COUNT)
        return "it is too large";
    if (!program->segment_count || !program->constant_count ||
        program->constant_count + program->kept_count > program->register_count ||
        program->live_bytes != program->segment_count * ((program->kept_count + 7) / 8))
        return "its sizes do not agree";
    for (u64 index = 0; index < program->op_count; index++)
        if (!is_valid_op(program, launch, &program->ops[index]))
            return "an operation is malformed";
    for (u64 index = 0; index < program->segment_count; index++)
        if (!is_valid_segment(program, &program->segments[index]))
            return "a segment is malformed";
    for (u64 index = 0; index < program->way_count; index++) {
        const Way *way = &program->ways[index];
        if (way->segment >= program->segment_count || way->case_register >= program->constant_count)
            return "a branch leads nowhere";
    }
    return NULL;
}

static const char *check_geometry(const Launch *launch) {
    u64 group_size = 1, groups = 1;
    for (int axis = 0; axis < 3; axis++) {
        u64 whole = launch->global_size[axis], local = launch->local_size[axis];
        if (!whole || whole > UINT32_MAX || !local || local > MAX_GROUP_SIZE)
            return "a size of its launch is out of range";
        group_size *= local;
        groups *= (whole + local - 1) / local;
        if (group_size > MAX_GROUP_SIZE || groups > UINT32_MAX)
            return "its launch is too large";
    }
    if (!launch->width || launch->width > MAX_WIDTH || !launch->banks ||
        launch->banks > MAX_BANKS || !launch->sector_bytes || !launch->bank_bytes ||
        launch->sector_bytes > UINT32_MAX || launch->bank_bytes > UINT32_MAX)
        return "a figure of its device is out of range";
    for (u64 row = 0; row < launch->group_count; row++)
        if (launch->groups[row] >= groups)
            return "it has no such work-group";
    return NULL;
}

static const char *check_memory(const Launch *launch) {
    if (launch->allocation_count > MAX_NUMBER)
        return "it has too many allocations";
    const u64 *group = launch->local_size;
    u64 own_bytes = 0; // of one work-group
    for (u64 row = 0; row < launch->allocation_count; row++) {
        const Allocation *each = &launch->allocations[row];
        if (each->space >= SPACES || each->number > MAX_NUMBER || each->size > UINT32_MAX)
            return "an allocation is malformed";
        if (each->space < LOCAL && each->size && (!each->data || (launch->screens && !each->read)))
            return "an allocation has no contents";
        if (each->space >= LOCAL)
            own_bytes += each->size * (each->space == LOCAL ? 1 : group[0] * group[1] * group[2]);
    }
    return own_bytes > UINT32_MAX ? "a work-group needs too much memory" : NULL;
}

const char *core_validate(const Program *program, const Launch *launch) {
    const char *problem = check_program(program, launch);
    problem = problem ? problem : check_geometry(launch);
    return problem ? problem : check_memory(launch);
}
