// Registers: keeping a value without harming parked lanes, and moving values to and from bytes.
//
// Only `keep` writes a register that outlives its segment. So every other operation may write all
// the lanes of a block, whether they are running or not.
#include "machine.h"
#include "operations.h"

// Without it, the same lane of every register would compete for a few sets of the cache.
enum { PADDING = 64 };

void make_registers(Core *core) {
    const Program *program = &core->program;
    u64 stride = (u64)core->blocks_per_group * BLOCK * sizeof(u64) + PADDING;
    u64 constants = program->constant_count;
    u8 *lanes = allocate(core, program->register_count - constants, stride);
    core->registers = allocate(core, program->register_count, sizeof(Register));
    for (u64 index = 0; index < program->register_count; index++)
        if (index < constants)
            core->registers[index].value = program->constants[index];
        else
            core->registers[index].lanes = lanes + (index - constants) * stride;
    core->kept_bytes = allocate(core, program->kept_count, 1);
    for (const Op *op = program->ops; op < program->ops + program->op_count; op++)
        if (op->opcode == OP_keep)
            core->kept_bytes[op->target - constants] = op->size == 8 ? 8 : 4;
}

#define DEFINE_BLEND(T)                                                                    \
    ALWAYS_INLINE void blend_block_##T(T *restrict to, const T *restrict from, u32 mask) { \
        for (int lane = 0; lane < BLOCK; lane++) {                                         \
            T taken = -(T)((mask & (T)lane_bits[lane]) != 0);                              \
            to[lane] = (from[lane] & taken) | (to[lane] & ~taken);                         \
        }                                                                                  \
    }                                                                                      \
    static void blend_##T(const Lanes *now, T *to, const Register *source) {               \
        T spread[BLOCK];                                                                   \
        for (int lane = 0; lane < BLOCK; lane++)                                           \
            spread[lane] = (T)source->value;                                               \
        const T *from = source->varies ? source->lanes : spread;                           \
        size_t step = source->varies ? BLOCK : 0;                                          \
        for (const u32 *at = now->blocks, *end = at + now->block_count; at < end; at++)    \
            blend_block_##T(to + (size_t)*at * BLOCK, from + *at * step, now->masks[*at]); \
    }
DEFINE_BLEND(u32)
DEFINE_BLEND(u64)

void blend_lanes(const Core *core, void *target, const Register *source, u32 bytes) {
    if (bytes == 8)
        blend_u64(&core->now, target, source);
    else
        blend_u32(&core->now, target, source);
}

void spread_over_lanes(const Core *core, void *target, u64 value, u32 bytes) {
    u64 pattern = bytes == 8 ? value : value << 32 | (u32)value, *words = target;
    size_t count = (size_t)core->blocks_per_group * (bytes == 8 ? BLOCK : BLOCK / 2);
    for (size_t index = 0; index < count; index++)
        words[index] = pattern;
}

// If it `may_take` the source's lanes, the two registers just swap them.
void move_register(Core *core, Register *target, Register *source, u32 bytes, bool may_take) {
    target->value = source->value;
    target->varies = source->varies;
    if (source->varies && may_take) {
        void *spare = target->lanes;
        target->lanes = source->lanes;
        source->lanes = spare;
    } else if (source->varies) {
        memcpy(target->lanes, source->lanes,
               (size_t)core->blocks_per_group * BLOCK * (bytes == 8 ? 8 : 4));
    }
}

static bool others_need(const Core *core, u32 reg) {
    if (core->is_alone)
        return false;
    if (core->launch.visits || core->waiting.count || core->released.count ||
        core->spinners.lanes.count)
        return true;
    u32 kept = reg - (u32)core->program.constant_count;
    for (u32 place = 0; place < core->ready.count; place++)
        if (is_live(&core->program, core->ready.segments[place], kept))
            return true;
    return false;
}

void run_keep(Core *core, const Op *op) {
    Register *target = &core->registers[op->target], *source = &core->registers[op->a];
    if (!others_need(core, op->target)) {
        move_register(core, target, source, op->size, op->option);
        return;
    }
    if (!target->varies) {
        if (!source->varies && source->value == target->value)
            return;
        spread_over_lanes(core, target->lanes, target->value, op->size);
        target->varies = true;
    }
    blend_lanes(core, target->lanes, source, op->size);
}

ALWAYS_INLINE void pack_sized(const Register *source, const u32 *lanes, u32 count, u32 bytes,
                              u8 *rows, u64 stride) {
    const u8 *from = source->varies ? source->lanes : (const void *)&source->value;
    size_t step = !source->varies ? 0 : bytes == 8 ? 8 : 4;
    for (u32 index = 0; index < count; index++)
        memcpy(rows + index * stride, from + lanes[index] * step, bytes);
}

// Writes `bytes` for each running lane, `stride` apart.
void pack(Core *core, const Register *source, u32 bytes, u8 *rows, u64 stride) {
    const u32 *lanes = running_lanes(core);
    if (bytes == 4)
        pack_sized(source, lanes, core->now.count, 4, rows, stride);
    else if (bytes == 1)
        pack_sized(source, lanes, core->now.count, 1, rows, stride);
    else if (bytes == 8)
        pack_sized(source, lanes, core->now.count, 8, rows, stride);
    else
        pack_sized(source, lanes, core->now.count, 2, rows, stride);
}

ALWAYS_INLINE void unpack_sized(void *to, const u32 *lanes, u32 count, u32 bytes, const u8 *rows,
                                u64 stride) {
    for (u32 index = 0; index < count; index++)
        if (bytes == 8)
            ((u64 *)to)[lanes[index]] = number_at(rows + index * stride, 8);
        else
            ((u32 *)to)[lanes[index]] = (u32)number_at(rows + index * stride, bytes);
}

// The reverse. With a stride of 0, the lanes share the value.
void unpack(Core *core, Register *target, u32 bytes, const u8 *rows, u64 stride) {
    u32 count = core->now.count;
    if (!stride || count == 1) {
        share(target, number_at(rows, bytes));
        return;
    }
    const u32 *lanes = running_lanes(core);
    target->varies = true;
    if (bytes == 4)
        unpack_sized(target->lanes, lanes, count, 4, rows, stride);
    else if (bytes == 1)
        unpack_sized(target->lanes, lanes, count, 1, rows, stride);
    else if (bytes == 8)
        unpack_sized(target->lanes, lanes, count, 8, rows, stride);
    else
        unpack_sized(target->lanes, lanes, count, 2, rows, stride);
}

static u8 *exchange_row(const Core *core, u32 row) {
    return core->launch.exchange + (size_t)row * core->lanes_per_group * sizeof(u64);
}

void begin_call(Core *core, const Op *op) {
    const Operand *operands = core->program.operands + op->first;
    for (u32 row = 0; row < op->option; row++) {
        const Register *reg = &core->registers[operands[row].reg];
        core->launch.varies[row] = reg->varies && core->now.count > 1;
        if (reg->varies)
            pack(core, reg, operands[row].bytes, exchange_row(core, row), operands[row].bytes);
        else
            memcpy(exchange_row(core, row), &reg->value, sizeof reg->value);
    }
    core->state.op = (u64)(op - core->program.ops);
    core->state.lane_count = core->now.count;
    core->state.lanes = running_lanes(core);
}

void end_call(Core *core, const Op *op) {
    const Operand *operands = core->program.operands + op->first;
    for (u32 row = op->option; row < op->count; row++) {
        u32 bytes = operands[row].bytes;
        unpack(core, &core->registers[operands[row].reg], bytes, exchange_row(core, row),
               core->launch.varies[row] ? bytes : 0);
    }
}

void core_read_register(const Core *core, u32 reg, u32 bytes, u64 *values) {
    for (u32 lane = 0; reg < core->program.register_count && lane < core->lanes_per_group; lane++)
        values[lane] = value_in(&core->registers[reg], bytes, lane);
}
