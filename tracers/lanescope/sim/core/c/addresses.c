// Turns a real address into a pointer, as `bind_resolve` in ../../interpreter/opcodes describes.
#include "memory.h"

#include <stdlib.h>

static u64 start_of(const Region *region) {
    return region->allocation->address;
}

static u64 end_of(const Region *region) {
    return start_of(region) + region->size;
}

static int compare_places(const void *a, const void *b) {
    const Region *one = *(Region *const *)a, *other = *(Region *const *)b;
    if (start_of(one) != start_of(other))
        return start_of(one) < start_of(other) ? -1 : 1;
    if (one->size != other->size)
        return one->size < other->size ? -1 : 1;
    return (one->base > other->base) - (one->base < other->base);
}

void place_regions(Core *core) {
    core->placed = allocate(core, core->launch.allocation_count, sizeof(Region *));
    for (u64 row = 0; row < core->launch.allocation_count; row++)
        if (start_of(&core->regions[row]))
            core->placed[core->placed_count++] = &core->regions[row];
    qsort(core->placed, core->placed_count, sizeof(Region *), compare_places);
}

// Its place among them, plus 1; or 0 for none.
static u64 holder_of(const Core *core, u64 address) {
    u64 low = 0, high = core->placed_count;
    while (low < high) {
        u64 middle = (low + high) / 2;
        if (start_of(core->placed[middle]) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address <= end_of(core->placed[low - 1]) ? low : 0;
}

static u64 resolved(const Core *core, u64 address, u64 base, u64 holder) {
    // One allocation's end may be the next one's start.
    if (holder > 1 && address < base && end_of(core->placed[holder - 2]) == base)
        holder--;
    holder = holder ? holder : holder_of(core, address);
    const Region *region = holder ? core->placed[holder - 1] : NULL;
    return region ? address - start_of(region) + region->base : address;
}

void run_resolve(Core *core, const Op *op) {
    Register *target = &core->registers[op->target];
    const Register *address = &core->registers[op->a], *base = &core->registers[op->b];
    u64 last_base = value_in(base, 8, core->now.first), holder = holder_of(core, last_base);
    if (!address->varies && !base->varies) {
        share(target, resolved(core, address->value, last_base, holder));
        return;
    }
    const u32 *lanes = running_lanes(core);
    for (u32 index = 0; index < core->now.count; index++) {
        u64 own_base = value_in(base, 8, lanes[index]);
        holder = own_base == last_base ? holder : holder_of(core, own_base);
        last_base = own_base;
        ((u64 *)target->lanes)[lanes[index]] =
            resolved(core, value_in(address, 8, lanes[index]), own_base, holder);
    }
    target->varies = true;
}
