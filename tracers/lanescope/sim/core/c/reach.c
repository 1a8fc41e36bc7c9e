// Follows pointers to regions. A bad access is a fault, and touches nothing.
#include "memory.h"

enum { NUMBERS = 1 << 16 };

Access access_by_running_lanes(Core *core, const Op *op, Rights rights) {
    const Register *pointer = &core->registers[op->a];
    Access access = {.op = op,
                     .size = op->size,
                     .alignment = op->alignment,
                     .rights = rights,
                     .parts = rights & READS ? core->program.operands + op->first : NULL,
                     .count = core->now.count,
                     .lanes = running_lanes(core)};
    if (pointer->varies && core->now.is_dense) {
        access.pointers = (const u64 *)pointer->lanes + core->now.first;
    } else {
        u64 *pointers = reserve(core, &core->scratch.pointers, access.count * sizeof(u64));
        pack(core, pointer, sizeof(u64), (u8 *)pointers, sizeof(u64));
        access.pointers = pointers;
    }
    return access;
}

static Fault fault_in(const Core *core, const Access *access, Cause cause, const Region *region) {
    Fault fault = fault_at(core, access->op, cause);
    fault.allocation = region ? (i64)region->row : NONE;
    fault.size = (i64)access->size;
    fault.rights = access->rights;
    return fault;
}

// It still names bytes of its own allocation, and so is carried out.
static void check_alignment(Core *core, const Access *access, const Reach *reach, u32 bits) {
    u32 low_bits = access->alignment - 1;
    if (!(bits & low_bits))
        return;
    Fault fault = fault_in(core, access, MISALIGNED, reach->region);
    fault.first = access->alignment;
    u32 *guilty = room_for_guilty(core, reach->count), count = 0;
    for (u32 index = 0; index < reach->count; index++)
        if (reach->offsets[index] & low_bits) {
            fault.offset = count ? fault.offset : reach->offsets[index];
            guilty[count++] = reach->lanes[index];
        }
    note_fault(core, fault, guilty, count);
}

// Nearly always, all the lanes are within one region. An offset below 0 wraps to a huge one.
static bool reach_all(Core *core, const Access *access, Reach *reach, u32 *restrict offsets) {
    Region *region = region_of(core, access->pointers[0]);
    if (!region || (region->rights & access->rights) != access->rights ||
        access->size > region->size)
        return false;
    const u64 *pointers = access->pointers;
    u64 base = region->base, last = region->size - access->size, outside = 0;
    u32 bits = 0;
    for (u32 index = 0, count = access->count; index < count; index++) {
        u64 offset = pointers[index] - base;
        outside |= offset | (last - offset);
        bits |= offsets[index] = (u32)offset;
    }
    if (outside >> 63)
        return false;
    reach->region = region;
    reach->count = access->count;
    reach->lanes = access->lanes;
    reach->bits |= bits;
    check_alignment(core, access, reach, bits);
    u32 first = offsets[0], size = (u32)access->size, gaps = 0;
    for (u32 index = 0, count = access->count; index < count; index++)
        gaps |= (offsets[index] - first) ^ index * size;
    reach->is_solid = !gaps && first + access->count * access->size <= region->size;
    return true;
}

static u32 next_number(const Access *access) {
    u32 least = NUMBERS;
    for (u32 index = 0; index < access->count; index++) {
        u64 pointer = access->pointers[index], number = pointer >> NUMBER_SHIFT;
        if (pointer != REPORTED && number >= access->next_number)
            least = (u32)lesser(least, number);
    }
    return least;
}

// `v[i].x = 1` loads `v[i]` to no purpose.
static bool is_any_needed(const Access *access) {
    for (u32 index = 0; access->parts && index < access->op->count; index++)
        if (access->parts[index].is_needed)
            return true;
    return !access->parts;
}

// Takes the lanes that point into one allocation, and reports those that may not make their access.
static bool reach_number(Core *core, const Access *access, u64 number, Reach *reach, u32 *offsets) {
    u64 room = access->count * sizeof(u32);
    u32 *rows = reserve(core, &core->scratch.rows, room);
    u32 *lanes = reserve(core, &core->scratch.lanes, room);
    u32 *guilty = room_for_guilty(core, access->count), bad = 0, good = 0, bits = 0;
    Region *region = region_of(core, number << NUMBER_SHIFT);
    Fault outside = fault_in(core, access, region ? OUTSIDE_MEMORY : STRAY_POINTER, region);
    for (u32 index = 0; index < access->count; index++) {
        u64 pointer = access->pointers[index], offset = region ? pointer - region->base : 0;
        if (pointer >> NUMBER_SHIFT != number || pointer == REPORTED)
            continue;
        if (region && access->size <= region->size && offset <= region->size - access->size) {
            rows[good] = index;
            lanes[good] = access->lanes[index];
            bits |= offsets[good++] = (u32)offset;
        } else {
            outside.offset = bad ? outside.offset : (i64)(region ? offset : pointer);
            guilty[bad++] = access->lanes[index];
        }
    }
    note_fault(core, outside, guilty, bad);
    if (!good)
        return false;
    if ((region->rights & access->rights) != access->rights) {
        Fault denied = fault_in(core, access, FORBIDDEN, region);
        denied.offset = offsets[0];
        note_fault(core, denied, lanes, is_any_needed(access) ? good : 0);
        return false;
    }
    reach->region = region;
    reach->count = good;
    reach->lanes = lanes;
    reach->rows = rows;
    reach->bits |= bits;
    check_alignment(core, access, reach, bits);
    return true;
}

bool next_reach(Core *core, Access *access, Reach *reach) {
    if (access->next_number >= NUMBERS)
        return false;
    u32 *offsets = reserve(core, &core->scratch.offsets, access->count * sizeof(u32));
    *reach = (Reach){
        .op = access->op, .size = access->size, .bits = (u32)access->size, .offsets = offsets};
    if (!access->next_number && reach_all(core, access, reach, offsets)) {
        access->next_number = NUMBERS;
        return true;
    }
    for (u32 number; (number = next_number(access)) < NUMBERS;) {
        access->next_number = number + 1;
        if (reach_number(core, access, number, reach, offsets))
            return true;
    }
    return false;
}

static bool lacks_needed_byte(const Access *access, const u8 *defined) {
    if (!access->parts)
        return memchr(defined, 0, access->size);
    for (const Operand *part = access->parts; part < access->parts + access->op->count; part++) {
        if (part->is_needed && memchr(defined, 0, part->bytes))
            return true;
        defined += part->bytes;
    }
    return false;
}

void check_defined(Core *core, const Access *access, const Reach *reach) {
    if (is_all_defined(reach))
        return;
    u64 size = reach->size;
    u8 *defined = reserve(core, &core->scratch.defined, reach->count * size);
    gather(core, reach, reach->region->defined, defined);
    if (!memchr(defined, 0, reach->count * size))
        return;
    Fault fault = fault_in(core, access, UNWRITTEN, reach->region);
    u32 *guilty = room_for_guilty(core, reach->count), count = 0;
    for (u32 index = 0; index < reach->count; index++)
        if (lacks_needed_byte(access, defined + index * size)) {
            fault.offset = count ? fault.offset : reach->origin + reach->offsets[index];
            guilty[count++] = reach->lanes[index];
        }
    note_fault(core, fault, guilty, count);
}
