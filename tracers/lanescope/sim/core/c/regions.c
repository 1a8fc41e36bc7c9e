// The bytes of each allocation. Nothing here checks an address: reach.c has done that.
#include "memory.h"

enum { WORD = 4 };

static u64 words_in(const Region *region) {
    return (region->size + WORD - 1) / WORD;
}

static u64 bytes_held(const Core *core, const Region *region) {
    return region->space == LOCAL ? region->size : words_in(region) * private_stride(core);
}

static u64 private_position(const Core *core, u32 lane, u64 offset) {
    return offset / WORD * private_stride(core) + (u64)lane * WORD + offset % WORD;
}

void make_regions(Core *core) {
    const Launch *launch = &core->launch;
    core->regions = allocate(core, launch->allocation_count, sizeof(Region));
    for (u32 row = 0; row < launch->allocation_count; row++) {
        const Allocation *given = &launch->allocations[row];
        Region *region = &core->regions[row];
        *region = (Region){.data = given->data,
                           .defined = given->defined,
                           .allocation = given,
                           .base = (given->number << NUMBER_SHIFT) + OFFSET_BIAS,
                           .size = given->size,
                           .row = row,
                           .space = (u32)given->space,
                           .rights = (u32)given->rights,
                           .fences = (u32)(given->fences % FENCES)};
        if (region->space >= LOCAL) {
            region->data = allocate(core, bytes_held(core, region), 1);
            region->defined = allocate(core, bytes_held(core, region), 1);
        }
        if (region->space == PRIVATE)
            region->word_states = allocate(core, words_in(region), 1);
        core->numbers = greater(core->numbers, given->number + 1);
        core->largest_region = greater(core->largest_region, given->size);
    }
    core->by_number = allocate(core, core->numbers, sizeof(Region *));
    for (u32 row = 0; row < launch->allocation_count; row++)
        core->by_number[launch->allocations[row].number] = &core->regions[row];
}

static void reset(Core *core, Region *region) {
    const u8 *initial = region->allocation->data;
    memset(region->data, 0, bytes_held(core, region));
    memset(region->defined, initial != NULL, bytes_held(core, region));
    if (region->space == LOCAL) {
        if (initial)
            memcpy(region->data, initial, region->size);
        return;
    }
    memset(region->word_states, initial ? WRITTEN_ALIKE : PARTLY_WRITTEN, words_in(region));
    for (u64 offset = 0; initial && offset < region->size; offset += WORD) {
        u32 word = 0;
        memcpy(&word, initial + offset, lesser(WORD, region->size - offset));
        spread_over_lanes(core, region->data + private_position(core, 0, offset), word, WORD);
    }
}

void reset_regions(Core *core) {
    for (u64 row = 0; row < core->launch.allocation_count; row++)
        if (core->regions[row].space >= LOCAL)
            reset(core, &core->regions[row]);
}

// Between one lane's packed bytes and its private memory, a word or what is left of one at a time.
ALWAYS_INLINE void move_private(const Core *core, u8 *array, u32 lane, u64 offset, u8 *packed,
                                u64 size, bool stores) {
    for (u64 done = 0; done < size;) {
        u64 part = lesser(WORD - (offset + done) % WORD, size - done);
        u8 *held = array + private_position(core, lane, offset + done);
        copy_bytes(stores ? held : packed + done, stores ? packed + done : held, part);
        done += part;
    }
}

ALWAYS_INLINE void move_sized(const Reach *reach, u8 *start, u8 *packed, u32 count, u64 size,
                              bool stores) {
    const u32 *offsets = reach->offsets;
    for (u32 index = 0; index < count; index++) {
        u8 *held = start + offsets[index], *own = packed + index * size;
        copy_bytes(stores ? held : own, stores ? own : held, size);
    }
}

ALWAYS_INLINE void move(const Core *core, const Reach *reach, u8 *array, u8 *packed, bool stores) {
    u64 size = reach->size;
    u8 *start = array + reach->origin;
    if (reach->region->space == PRIVATE)
        for (u32 index = 0; index < reach->count; index++)
            move_private(core, array, reach->lanes[index], reach->origin + reach->offsets[index],
                         packed + index * size, size, stores);
    else if (reach->is_solid)
        move_sized(reach, start, packed, 1, reach->count * size, stores);
    else if (size == 4)
        move_sized(reach, start, packed, reach->count, 4, stores);
    else if (size == 1)
        move_sized(reach, start, packed, reach->count, 1, stores);
    else if (size == 8)
        move_sized(reach, start, packed, reach->count, 8, stores);
    else
        move_sized(reach, start, packed, reach->count, size, stores);
}

void gather(const Core *core, const Reach *reach, const u8 *array, u8 *packed) {
    move(core, reach, (u8 *)array, packed, false);
}

void scatter(const Core *core, const Reach *reach, u8 *array, const u8 *packed) {
    move(core, reach, array, (u8 *)packed, true);
}

ALWAYS_INLINE bool are_set(const u8 *flags, u64 count) {
    if (count == 4)
        return number_at(flags, 4) == 0x01010101;
    return count == 1 ? *flags : !memchr(flags, 0, count);
}

// It may give false although they are.
bool is_all_defined(const Reach *reach) {
    const Region *region = reach->region;
    if (!region->defined || region->space == PRIVATE)
        return !region->defined;
    const u8 *start = region->defined + reach->origin;
    if (reach->is_solid || reach->is_uniform)
        return are_set(start + reach->offsets[0],
                       reach->is_uniform ? reach->size : reach->count * reach->size);
    if (reach->shape) {
        const Span *spans = reach->shape->spans;
        for (u32 index = 0; index < reach->shape->span_count; index++)
            if (!are_set(start + spans[index].start, spans[index].end - spans[index].start))
                return false;
        return true;
    }
    for (u32 index = 0; index < reach->count; index++)
        if (!are_set(start + reach->offsets[index], reach->size))
            return false;
    return true;
}

void define(Core *core, const Reach *reach, const u8 *defined) {
    Region *region = reach->region;
    u64 bytes = reach->count * reach->size;
    if (!region->defined)
        return;
    if (region->space == PRIVATE) {
        // Lanes no longer agree on these words, and a copy may even make them unwritten again.
        for (u32 index = 0; index < reach->count; index++) {
            u64 start = reach->origin + reach->offsets[index];
            for (u64 word = start / WORD; word * WORD < start + reach->size; word++)
                region->word_states[word] =
                    (u8)lesser(region->word_states[word], defined ? PARTLY_WRITTEN : WRITTEN);
        }
    } else if (!defined && reach->is_solid) {
        u8 *start = region->defined + start_of_reach(reach);
        if (bytes == 1)
            *start = true;
        else
            memset(start, true, bytes);
        return;
    }
    if (!defined)
        defined = memset(reserve(core, &core->scratch.ones, bytes), true, bytes);
    scatter(core, reach, region->defined, defined);
}

void core_read_memory(const Core *core, u32 allocation, u8 *data, u8 *defined) {
    if (allocation >= core->launch.allocation_count)
        return;
    const Region *region = &core->regions[allocation];
    u64 size = region->size;
    if (region->space == LOCAL) {
        memcpy(data, region->data, size);
        memcpy(defined, region->defined, size);
    }
    for (u32 lane = 0; region->space == PRIVATE && lane < core->lanes_per_group; lane++) {
        move_private(core, region->data, lane, 0, data + lane * size, size, false);
        move_private(core, region->defined, lane, 0, defined + lane * size, size, false);
    }
}
