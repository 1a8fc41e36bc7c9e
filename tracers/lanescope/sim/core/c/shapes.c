// Remembers the shape of each operation's last addresses, and knows it when it comes again.
#include "memory.h"

void remember_shape(Core *core, const Reach *reach) {
    if (!core->now.is_dense || reach->rows || reach->region->space == PRIVATE)
        return;
    Memo **slot = &core->memos[reach->op - core->program.ops];
    if (!*slot) {
        *slot = allocate(core, 1, sizeof(Memo));
        (*slot)->shape.offsets = allocate(core, core->lanes_per_group, sizeof(u32));
    }
    (*slot)->region = reach->region;
    Shape *shape = &(*slot)->shape;
    const u32 *given = reach->offsets;
    u32 *restrict offsets = shape->offsets;
    u32 count = reach->count, size = (u32)reach->size;
    u32 lowest = UINT32_MAX, highest = 0, bits = 0, gaps = 0;
    for (u32 index = 0; index < count; index++) {
        lowest = given[index] < lowest ? given[index] : lowest;
        highest = given[index] > highest ? given[index] : highest;
    }
    for (u32 index = 0; index < count; index++) {
        bits |= offsets[index] = given[index] - lowest;
        gaps |= offsets[index] ^ index * size;
    }
    shape->first_lane = core->now.first;
    shape->count = count;
    shape->span = highest - lowest + size;
    shape->bits = bits;
    shape->is_solid = !gaps && shape->span == count * reach->size;
    shape->touch_count = shape->span_count = shape->known_costs = 0;
}

// Lanes often share an address, as all of a row do in a tiled product. Each is then screened once.
static void find_touches(Core *core, Shape *shape, u32 size) {
    if (!shape->touches) {
        shape->touches = allocate(core, core->lanes_per_group, sizeof(Touch));
        shape->spans = allocate(core, core->lanes_per_group, sizeof(Span));
    }
    u32 bits = 33 - (u32)__builtin_clz(shape->count), last = (1U << bits) - 1;
    u64 bytes = (last + 1ULL) * sizeof(u32);
    u32 *rows = memset(reserve(core, &core->scratch.hashed, bytes), 0, bytes);
    for (u32 index = 0; index < shape->count; index++) {
        u32 offset = shape->offsets[index], lane = shape->first_lane + index;
        u32 place = offset * 2654435761U >> (32 - bits);
        while (rows[place] && shape->touches[rows[place] - 1].offset != offset)
            place = (place + 1) & last;
        if (rows[place]) {
            Touch *touch = &shape->touches[rows[place] - 1];
            touch->count++;
            touch->spans_subgroups |= core->subgroup_of[lane] != core->subgroup_of[touch->lane];
            continue;
        }
        shape->touches[shape->touch_count++] = (Touch){offset, lane, 1, false};
        rows[place] = shape->touch_count;
        if (shape->span_count && shape->spans[shape->span_count - 1].end == offset)
            shape->spans[shape->span_count - 1].end += size;
        else
            shape->spans[shape->span_count++] = (Span){offset, offset + size};
    }
}

static bool has_shape(const Shape *shape, const u64 *pointers, u64 start) {
    const u32 *offsets = shape->offsets;
    u64 differs = 0;
    for (u32 index = 0, count = shape->count; index < count; index++)
        differs |= (pointers[index] - start) ^ offsets[index];
    return !differs;
}

bool reach_by_shape(Core *core, const Op *op, Reach *reach) {
    Memo *memo = core->memos[op - core->program.ops];
    const Lanes *now = &core->now;
    if (!memo || !now->is_dense)
        return false;
    Shape *shape = &memo->shape;
    if (shape->first_lane != now->first || shape->count != now->count)
        return false;
    const u64 *pointers = (const u64 *)core->registers[op->a].lanes + now->first;
    u64 start = pointers[0] - shape->offsets[0], origin = start - memo->region->base;
    if (origin > memo->region->size - shape->span || (origin | shape->bits) & (op->alignment - 1) ||
        !has_shape(shape, pointers, start))
        return false;
    if (!shape->touch_count)
        find_touches(core, shape, op->size);
    *reach = (Reach){.region = memo->region,
                     .op = op,
                     .size = op->size,
                     .count = shape->count,
                     .origin = (u32)origin,
                     .bits = (u32)origin | shape->bits | op->size,
                     .lanes = now->list,
                     .offsets = shape->offsets,
                     .is_solid = shape->is_solid,
                     .shape = shape};
    return true;
}
