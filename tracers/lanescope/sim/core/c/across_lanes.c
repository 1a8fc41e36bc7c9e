// Reductions, scans, shuffles and ballots, as ../../interpreter/group_functions.py defines them.
#include "machine.h"
#include "operations.h"

// A double holds the sum or the product of two narrower floats closely enough to round it again.
static f64 float_of(u64 bits, u32 bytes) {
    return bytes == 8 ? as_f64(bits) : bytes == 4 ? as_f32(bits) : widen_half((u32)bits);
}

static u64 bits_of_float(f64 value, u32 bytes) {
    if (bytes == 8)
        return from_f64(value);
    return bytes == 4 ? from_f32((f32)value) : narrow_to_half((f32)value);
}

bool are_equal(Change change, u32 bytes, u64 a, u64 b) {
    return change == EXCHANGE_IF_EQUAL_FLOAT ? float_of(a, bytes) == float_of(b, bytes) : a == b;
}

static u64 combine_floats(Change change, u32 bytes, u64 a, u64 b) {
    f64 x = float_of(a, bytes), y = float_of(b, bytes);
    if (change == ADD_FLOAT || change == MULTIPLY_FLOAT)
        return bits_of_float(change == ADD_FLOAT ? x + y : x * y, bytes);
    return (change == MIN_FLOAT ? x <= y : x >= y) || isnan(y) ? a : b;
}

u64 combine(Change change, u32 bytes, u64 a, u64 b) {
    u64 all = UINT64_MAX >> (64 - 8 * bytes), sign = all ^ all >> 1;
    switch (change) {
    case ADD:
        return (a + b) & all;
    case SUBTRACT:
        return (a - b) & all;
    case MULTIPLY:
        return a * b & all;
    case MIN:
        return lesser(a, b);
    case MAX:
        return greater(a, b);
    case MIN_SIGNED:
        return lesser(a ^ sign, b ^ sign) ^ sign;
    case MAX_SIGNED:
        return greater(a ^ sign, b ^ sign) ^ sign;
    case AND:
        return a & b;
    case OR:
        return a | b;
    case XOR:
        return a ^ b;
    case COUNT_UP:
        return a >= b ? 0 : a + 1;
    case COUNT_DOWN:
        return !a || a > b ? b : a - 1;
    default:
        return change >= ADD_FLOAT ? combine_floats(change, bytes, a, b) : b;
    }
}

static void put(Register *target, u32 bytes, u32 lane, u64 value) {
    if (bytes == 8)
        ((u64 *)target->lanes)[lane] = value;
    else
        ((u32 *)target->lanes)[lane] = (u32)value;
}

// The lanes of each group. `alignment` is that of a cluster, or 0 if there are no clusters.
static u32 group_size(const Core *core, const Op *op) {
    u32 size = core->registers[op->c].value ? core->lanes_per_group : (u32)core->launch.width;
    for (u32 other = op->alignment; other;) {
        u32 rest = size % other;
        size = other;
        other = rest;
    }
    return size;
}

// In the order of the lanes, which matters for floats. One that is not running gives the identity.
void run_reduction(Core *core, const Op *op) {
    Register *target = &core->registers[op->target];
    const Register *source = &core->registers[op->a];
    u64 identity = core->registers[op->b].value;
    u32 size = group_size(core, op), bytes = op->size;
    bool excludes_own = op->first;
    for (u32 start = 0; start < core->lanes_per_group; start += size) {
        u64 total = identity;
        for (u32 lane = start; lane < start + size; lane++) {
            u64 own = has_lane(core->now.masks, lane) ? value_in(source, bytes, lane) : identity;
            u64 before = total;
            total = lane == start ? own : combine(op->option, bytes, total, own);
            put(target, bytes, lane, excludes_own ? before : total);
        }
        for (u32 lane = start; op->opcode == OP_reduce && lane < start + size; lane++)
            put(target, bytes, lane, total);
    }
    target->varies = true;
}

// A lane that is not running gives 0.
void run_read_lane(Core *core, const Op *op) {
    Register *target = &core->registers[op->target];
    const u32 *lanes = running_lanes(core);
    u32 size = group_size(core, op);
    for (u32 index = 0; index < core->now.count; index++) {
        u32 lane = lanes[index];
        i64 position = (i64)value_in(&core->registers[op->b], 8, lane) % size;
        u32 other = lane - lane % size + (u32)(position < 0 ? position + size : position);
        u64 value = value_in(&core->registers[op->a], op->size, other);
        put(target, op->size, lane, has_lane(core->now.masks, other) ? value : 0);
    }
    target->varies = true;
}

void run_ballot(Core *core, const Op *op) {
    Register *target = &core->registers[op->target];
    u32 width = (u32)core->launch.width;
    for (u32 start = 0; start < core->lanes_per_group; start += width) {
        u64 bits = 0;
        for (u32 lane = start; lane < start + width; lane++)
            if (has_lane(core->now.masks, lane) && value_in(&core->registers[op->a], 4, lane))
                bits |= 1ULL << (lane - start);
        for (u32 lane = start; lane < start + width; lane++)
            put(target, 8, lane, bits);
    }
    target->varies = true;
}
