// Counts what accesses cost, as lanescope.devices.traffic defines it, for each site.
#include "memory.h"

#include <stdlib.h>

enum { MAX_WIDTH = 64, MAX_BANKS = 1024 };

// A sector, or a bank's word. Its size is nearly always a power of two.
typedef struct {
    u64 bytes;
    u32 shift;
    bool is_power_of_two;
} Unit;

static Unit unit_of(u64 bytes) {
    return (Unit){bytes, (u32)__builtin_ctzll(bytes), !(bytes & (bytes - 1))};
}

static inline u64 whole_units(Unit unit, u64 bytes) {
    return unit.is_power_of_two ? bytes >> unit.shift : bytes / unit.bytes;
}

static inline u64 units_for(Unit unit, u64 bytes) {
    return whole_units(unit, bytes + unit.bytes - 1);
}

static int compare_offsets(const void *a, const void *b) {
    return (*(const u32 *)a > *(const u32 *)b) - (*(const u32 *)a < *(const u32 *)b);
}

// Counting how many are smaller takes no branch. Equal offsets get one place, and leave gaps.
ALWAYS_INLINE void sort_by_rank(const u32 *offsets, u32 count, u32 room, u32 *sorted) {
    u32 own[MAX_WIDTH] = {0}, ranks[MAX_WIDTH] = {0};
    memcpy(own, offsets, count * sizeof *own);
    for (u32 other = 0; other < count; other++)
        for (u32 index = 0; index < room; index++)
            ranks[index] += offsets[other] < own[index];
    memset(sorted, 0, count * sizeof *sorted);
    for (u32 index = 0; index < count; index++)
        sorted[ranks[index]] = own[index];
    for (u32 index = 1; index < count; index++)
        sorted[index] = sorted[index] > sorted[index - 1] ? sorted[index] : sorted[index - 1];
}

static const u32 *in_order(Core *core, const u32 *offsets, u32 count) {
    u32 falls = 0;
    for (u32 index = 1; index < count; index++)
        falls |= offsets[index] < offsets[index - 1];
    if (!falls)
        return offsets;
    u32 *sorted = reserve(core, &core->scratch.sorted, count * sizeof *sorted);
    if (count <= MAX_WIDTH / 2)
        sort_by_rank(offsets, count, MAX_WIDTH / 2, sorted);
    else if (count <= MAX_WIDTH)
        sort_by_rank(offsets, count, MAX_WIDTH, sorted);
    else
        qsort(memcpy(sorted, offsets, count * sizeof *sorted), count, sizeof *sorted,
              compare_offsets);
    return sorted;
}

static void add_sectors(Core *core, const Reach *reach, u32 first, u32 count, Cost *cost) {
    Unit unit = unit_of(core->launch.sector_bytes);
    if (reach->is_solid) {
        u64 start = reach->origin + reach->offsets[first], bytes = count * reach->size;
        cost->sectors += units_for(unit, start + bytes) - whole_units(unit, start);
        cost->fewest_sectors += units_for(unit, bytes);
        return;
    }
    const u32 *offsets = in_order(core, reach->offsets + first, count);
    u64 size = reach->size, origin = reach->origin, touched = 0, distinct = 1;
    u64 next = whole_units(unit, origin + offsets[0]); // the first sector not yet counted
    for (u32 index = 0; index < count; index++) {
        u64 start = origin + offsets[index], end = units_for(unit, start + size);
        touched += end - greater(whole_units(unit, start), next);
        next = end;
        distinct += index && offsets[index] != offsets[index - 1];
    }
    u64 span = offsets[count - 1] - offsets[0] + size, held = lesser(distinct * size, span);
    u64 abreast = reach->lanes[first + count - 1] - reach->lanes[first] + 1;
    u64 adjacent = units_for(unit, abreast * size);
    cost->sectors += touched;
    cost->fewest_sectors += lesser(units_for(unit, held), touched);
    cost->scattered_sectors += held < span && touched > adjacent ? touched - adjacent : 0;
}

// The passes beyond the fewest. A bank gives one word in a pass, to any number of lanes.
static void add_conflicts(Core *core, const Reach *reach, u32 first, u32 count, Cost *cost) {
    Unit unit = unit_of(core->launch.bank_bytes), banks = unit_of(core->launch.banks);
    const u32 *offsets = reach->offsets + first;
    u32 lowest = UINT32_MAX, highest = 0;
    for (u32 index = 0; index < count; index++) {
        lowest = offsets[index] < lowest ? offsets[index] : lowest;
        highest = offsets[index] > highest ? offsets[index] : highest;
    }
    u64 origin = reach->origin, next = whole_units(unit, origin + lowest);
    if (units_for(unit, origin + highest + reach->size) - next <= banks.bytes)
        return;
    offsets = in_order(core, offsets, count);
    u32 asked[MAX_BANKS];
    memset(asked, 0, banks.bytes * sizeof *asked);
    u64 words = 0, most = 0;
    for (u32 index = 0; index < count; index++) {
        u64 start = origin + offsets[index], end = units_for(unit, start + reach->size);
        for (next = greater(next, whole_units(unit, start)); next < end; next++, words++)
            most = greater(most, ++asked[next - whole_units(banks, next) * banks.bytes]);
    }
    cost->conflicts += most - units_for(banks, words);
}

// A request is one subgroup's part in an access.
static Cost cost_of_requests(Core *core, const Reach *reach, AccessKind kind) {
    Cost cost = {0};
    const u32 *lanes = reach->lanes;
    u32 width = (u32)core->launch.width;
    for (u32 first = 0, end; first < reach->count; first = end) {
        u32 beyond = (core->subgroup_of[lanes[first]] + 1) * width;
        end = kind >= ASYNC_READ ? reach->count
                                 : (u32)lesser(first + beyond - lanes[first], reach->count);
        while (lanes[end - 1] >= beyond)
            end--;
        cost.requests++;
        if (reach->region->space != LOCAL)
            add_sectors(core, reach, first, end - first, &cost);
        else if (kind < ASYNC_READ && !reach->is_solid) // Adjacent words take the fewest passes.
            add_conflicts(core, reach, first, end - first, &cost);
    }
    return cost;
}

// One address takes the fewest passes that it can.
ALWAYS_INLINE Cost cost_of_uniform(const Core *core, const Reach *reach) {
    Cost cost = {.requests = core->now.subgroups};
    if (reach->region->space != LOCAL) {
        Unit unit = unit_of(core->launch.sector_bytes);
        u64 touched =
            units_for(unit, reach->origin + reach->size) - whole_units(unit, reach->origin);
        cost.sectors = cost.requests * touched;
        cost.fewest_sectors = cost.requests * units_for(unit, reach->size);
    }
    return cost;
}

// Moving a shape by whole sectors, or by whole words of a bank, does not change its cost.
static const Cost *cost_of_shape(Core *core, const Reach *reach, AccessKind kind) {
    const Launch *launch = &core->launch;
    Unit unit = unit_of(reach->region->space == LOCAL ? launch->bank_bytes : launch->sector_bytes);
    Shape *shape = reach->shape;
    u32 phase = (u32)(reach->origin - whole_units(unit, reach->origin) * unit.bytes);
    u32 entry = (phase + phase / PHASES) % PHASES;
    if (!(shape->known_costs >> entry & 1) || shape->phases[entry] != phase) {
        shape->costs[entry] = cost_of_requests(core, reach, kind);
        shape->phases[entry] = phase;
        shape->known_costs |= 1U << entry;
    }
    return &shape->costs[entry];
}

static u32 add_site(Core *core, const Reach *reach, AccessKind kind) {
    u32 *first = &core->first_site[reach->op->code];
    if (core->sites.count == MAX_SITES)
        stop(core, OUT_OF_MARKS);
    *APPEND(core, sites, Site) = (Site){.code = reach->op->code,
                                        .allocation = reach->region->row,
                                        .kind = kind,
                                        .first_step = step_of(core, reach->op),
                                        .unread_group = NONE,
                                        .next = *first};
    *first = (u32)core->sites.count;
    return *first - 1;
}

ALWAYS_INLINE u32 site_of(Core *core, const Reach *reach, AccessKind kind) {
    const Site *sites = ROWS(core->sites, Site);
    for (i64 row = core->first_site[reach->op->code]; row; row = sites[row - 1].next)
        if (sites[row - 1].allocation == reach->region->row && sites[row - 1].kind == kind)
            return (u32)row - 1;
    return add_site(core, reach, kind);
}

ALWAYS_INLINE u32 add_cost(Core *core, const Reach *reach, AccessKind kind, Cost cost) {
    u32 row = site_of(core, reach, kind);
    Site *site = &ROWS(core->sites, Site)[row];
    site->requests += (i64)cost.requests;
    site->accesses += reach->count;
    site->size_bytes += (i64)(reach->count * reach->size);
    site->sectors += (i64)cost.sectors;
    site->fewest_sectors += (i64)cost.fewest_sectors;
    if (cost.scattered_sectors | cost.conflicts) {
        site->scattered_sectors += (i64)cost.scattered_sectors;
        site->conflicts += (i64)cost.conflicts;
        if (!site->wasteful_step)
            site->wasteful_step = step_of(core, reach->op);
    }
    core->group->accesses += reach->count;
    return row;
}

u32 count_access(Core *core, const Reach *reach, AccessKind kind) {
    if (reach->is_uniform) {
        u32 site = add_cost(core, reach, kind, cost_of_uniform(core, reach));
        remember_stream(core, reach, site);
        return site;
    }
    if (reach->shape)
        return add_cost(core, reach, kind, *cost_of_shape(core, reach, kind));
    return add_cost(core, reach, kind, cost_of_requests(core, reach, kind));
}
