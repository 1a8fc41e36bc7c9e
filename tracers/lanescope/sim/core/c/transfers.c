// Loads, stores and copies: between registers and memory, by way of bytes packed lane after lane.
#include "memory.h"

void note_read(Core *core, const Reach *reach, AccessKind kind, const u8 *values) {
    if (reach->region->space == PRIVATE)
        return;
    if (core->launch.screens)
        screen_read(core, reach, kind, count_access(core, reach, kind));
    if (core->is_logging)
        log_access(core, reach, kind, values, NULL);
}

static void read_reach(Core *core, const Reach *reach, AccessKind kind, u8 *values) {
    gather(core, reach, reach->region->data, values);
    note_read(core, reach, kind, values);
}

// A copy carries with it which of its bytes are `defined`.
static void write_reach(Core *core, const Reach *reach, AccessKind kind, const u8 *values,
                        const u8 *defined) {
    bool is_shared = reach->region->space != PRIVATE;
    if (is_shared && core->launch.screens)
        screen_write(core, reach, kind, count_access(core, reach, kind), values);
    else
        scatter(core, reach, reach->region->data, values);
    define(core, reach, defined);
    core->stores++;
    if (is_shared && core->is_logging)
        log_access(core, reach, kind, values, NULL);
}

// From the bytes of a reach's lanes to their rows among all of the access's.
static void put_rows(const Reach *reach, const u8 *part, u8 *whole) {
    for (u32 index = 0; index < reach->count; index++)
        copy_bytes(whole + row_of(reach, index) * reach->size, part + index * reach->size,
                   reach->size);
}

static const u8 *take_rows(Core *core, const Reach *reach, const u8 *whole, Table *scratch) {
    if (!reach->rows || !whole)
        return whole;
    u8 *part = reserve(core, scratch, reach->count * reach->size);
    for (u32 index = 0; index < reach->count; index++)
        copy_bytes(part + index * reach->size, whole + reach->rows[index] * reach->size,
                   reach->size);
    return part;
}

static u8 *filled(Core *core, Table *scratch, u64 bytes, int value) {
    return memset(reserve(core, scratch, bytes), value, bytes);
}

// A load that faults gives zeros.
const u8 *load_packed(Core *core, Access *access, AccessKind kind) {
    u8 *values = filled(core, &core->scratch.values, access->count * access->size, 0);
    for (Reach reach; next_reach(core, access, &reach);) {
        u8 *part =
            reach.rows ? reserve(core, &core->scratch.part, reach.count * reach.size) : values;
        read_reach(core, &reach, kind, part);
        check_defined(core, access, &reach);
        if (reach.rows)
            put_rows(&reach, part, values);
        else if (access->parts)
            remember_shape(core, &reach);
    }
    halt_if_due(core);
    return values;
}

ALWAYS_INLINE void unpack_parts(Core *core, const Op *op, const u8 *values, u64 stride) {
    const Operand *parts = core->program.operands + op->first;
    for (u32 index = 0; index < op->count; index++) {
        Register *target = &core->registers[parts[index].reg];
        if (stride)
            unpack(core, target, parts[index].bytes, values, stride);
        else
            share(target, number_at(values, parts[index].bytes));
        values += parts[index].bytes;
    }
}

// The register, if its running lanes already lie as packed bytes do.
static Register *packed_register(const Core *core, const Op *op) {
    bool is_packed = op->count == 1 && op->size >= 4 && core->now.is_dense;
    return is_packed ? &core->registers[core->program.operands[op->first].reg] : NULL;
}

ALWAYS_INLINE Reach uniform_reach(Core *core, const Op *op, Region *region, u64 offset) {
    return (Reach){.region = region,
                   .op = op,
                   .size = op->size,
                   .count = core->now.count,
                   .origin = (u32)offset,
                   .bits = (u32)offset | op->size,
                   .lanes = running_lanes(core),
                   .offsets = core->zero_offsets,
                   .is_solid = core->now.count == 1,
                   .is_uniform = true};
}

// Each shortcut gives false, having done nothing, if there may be a fault.

static bool load_uniform(Core *core, const Op *op, u64 pointer) {
    Region *region = plainly_within(core, op, pointer, READS);
    if (!region)
        return false;
    u64 offset = pointer - region->base;
    if (region->space == PRIVATE)
        return load_private_words(core, op, region, offset);
    Reach reach = uniform_reach(core, op, region, offset);
    if (region->defined && !is_all_defined(&reach))
        return false;
    if (core->is_logging)
        read_reach(core, &reach, op->option,
                   reserve(core, &core->scratch.values, reach.count * reach.size));
    else
        note_read(core, &reach, op->option, NULL);
    unpack_parts(core, op, region->data + offset, 0);
    return true;
}

static bool load_by_shape(Core *core, const Op *op) {
    Reach reach;
    if (!reach_by_shape(core, op, &reach) || !is_all_defined(&reach))
        return false;
    Register *target = packed_register(core, op);
    if (target) {
        read_reach(core, &reach, op->option, (u8 *)target->lanes + core->now.first * reach.size);
        target->varies = true;
    } else {
        u8 *values = reserve(core, &core->scratch.values, reach.count * reach.size);
        read_reach(core, &reach, op->option, values);
        unpack_parts(core, op, values, op->size);
    }
    return true;
}

void run_load(Core *core, const Op *op) {
    const Register *pointer = &core->registers[op->a];
    if (pointer->varies ? load_by_shape(core, op) : load_uniform(core, op, pointer->value))
        return;
    Access access = access_by_running_lanes(core, op, READS);
    unpack_parts(core, op, load_packed(core, &access, op->option), op->size);
}

ALWAYS_INLINE const u8 *pack_parts(Core *core, const Op *op) {
    const Operand *parts = core->program.operands + op->first;
    const Register *source = &core->registers[parts->reg];
    if (op->count == 1 && !source->varies && core->now.count == 1)
        return (const u8 *)&source->value;
    if (source->varies && packed_register(core, op))
        return (const u8 *)source->lanes + (size_t)core->now.first * op->size;
    u8 *values = reserve(core, &core->scratch.values, (u64)core->now.count * op->size);
    for (u32 index = 0, start = 0; index < op->count; start += parts[index++].bytes)
        pack(core, &core->registers[parts[index].reg], parts[index].bytes, values + start,
             op->size);
    return values;
}

static bool store_uniform(Core *core, const Op *op, u64 pointer) {
    Region *region = plainly_within(core, op, pointer, WRITES);
    if (!region)
        return false;
    u64 offset = pointer - region->base;
    if (region->space == PRIVATE)
        return store_private_words(core, op, region, offset);
    Reach reach = uniform_reach(core, op, region, offset);
    write_reach(core, &reach, op->option, pack_parts(core, op), NULL);
    return true;
}

static void store_varying(Core *core, const Op *op) {
    const u8 *values = pack_parts(core, op);
    Reach reach;
    if (core->registers[op->a].varies && reach_by_shape(core, op, &reach)) {
        write_reach(core, &reach, op->option, values, NULL);
        return;
    }
    Access access = access_by_running_lanes(core, op, WRITES);
    while (next_reach(core, &access, &reach)) {
        const u8 *own = take_rows(core, &reach, values, &core->scratch.part);
        write_reach(core, &reach, op->option, own, NULL);
        remember_shape(core, &reach);
    }
    halt_if_due(core);
}

void run_store(Core *core, const Op *op) {
    const Register *pointer = &core->registers[op->a];
    if (pointer->varies || !store_uniform(core, op, pointer->value))
        store_varying(core, op);
}

// Bytes that were never written stay so in the target: copying them is not using them.
void copy_between(Core *core, Access source, Access target, AccessKind read, AccessKind write) {
    Scratch *scratch = &core->scratch;
    // No lane can make a copy that is larger than every region.
    u64 bytes = source.size <= core->largest_region ? source.count * source.size : 0;
    u8 *values = filled(core, &scratch->values, bytes, 0), *defined = NULL;
    Reach reach;
    while (next_reach(core, &source, &reach)) {
        u8 *part = reserve(core, &scratch->part, reach.count * reach.size);
        read_reach(core, &reach, read, part);
        put_rows(&reach, part, values);
        if (is_all_defined(&reach))
            continue;
        gather(core, &reach, reach.region->defined, part);
        defined = defined ? defined : filled(core, &scratch->defined, bytes, true);
        put_rows(&reach, part, defined);
    }
    if (defined && !memchr(defined, 0, bytes))
        defined = NULL;
    while (next_reach(core, &target, &reach))
        write_reach(core, &reach, write, take_rows(core, &reach, values, &scratch->part),
                    take_rows(core, &reach, defined, &scratch->old));
    halt_if_due(core);
}

// Any size beyond the largest region's is out of bounds alike.
static u64 copy_size(const Core *core, const Op *op, u32 lane) {
    return lesser(value_in(&core->registers[op->c], 8, lane), core->largest_region + 1);
}

// Lanes that copy one size go together, the smallest first.
void run_copy(Core *core, const Op *op) {
    u32 running = core->now.count;
    u64 *targets = reserve(core, &core->scratch.copy, running * (2 * sizeof(u64) + sizeof(u32)));
    u64 *sources = targets + running;
    u32 *chosen = (u32 *)(sources + running);
    const u32 *lanes = running_lanes(core);
    for (u64 size = 0, next; size != UINT64_MAX; size = next) {
        u32 count = 0;
        next = UINT64_MAX;
        for (u32 index = 0; index < running; index++) {
            u64 own = copy_size(core, op, lanes[index]);
            next = own > size ? lesser(next, own) : next;
            if (own != size || !size)
                continue;
            targets[count] = value_in(&core->registers[op->a], 8, lanes[index]);
            sources[count] = value_in(&core->registers[op->b], 8, lanes[index]);
            chosen[count++] = lanes[index];
        }
        Access source = {op, size, 1, READS, NULL, count, chosen, sources, 0};
        Access target = {op, size, 1, WRITES, NULL, count, chosen, targets, 0};
        if (count)
            copy_between(core, source, target, READ, WRITE);
    }
}
