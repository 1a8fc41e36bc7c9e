// The shadow's clock and cells, and the tables that its marks give: witnesses, patches and writers.
#include "marks.h"

enum { LARGEST_CELL = 8 };

void make_shadow(Core *core) {
    core->tick = 1ULL << LANE_SHIFT;
    while (core->tick >> LANE_SHIFT < core->lanes_per_group)
        core->tick *= 2;
    for (u32 fences = 0; fences < FENCES; fences++)
        core->orders[fences].for_subgroup = allocate(core, core->subgroups_per_group, sizeof(u64));
}

void advance_clock(Core *core) {
    core->clock += core->tick;
    if (!core->clock && core->launch.screens)
        stop(core, OUT_OF_MARKS);
}

static void order_in(Core *core, Order *order, i64 subgroup, u32 scope) {
    if (subgroup != NONE)
        order->for_subgroup[subgroup] = core->clock;
    else if (scope >= GROUP_SCOPE)
        order->for_group = core->clock;
    else
        for (u32 each = 0; each < core->subgroups_per_group; each++)
            order->for_subgroup[each] = core->clock;
}

// For a subgroup's own barrier, the caller advances the clock first.
void order_accesses(Core *core, i64 subgroup, u32 fence, u32 scope) {
    if (!fence || scope < SUBGROUP_SCOPE)
        return;
    if (subgroup == NONE)
        advance_clock(core);
    for (u32 fences = 0; fences < FENCES; fences++)
        if (fence & fences)
            order_in(core, &core->orders[fences], subgroup, scope);
}

const Group *group_of(const Core *core, u64 mark) {
    const Group *groups = ROWS(core->groups, Group);
    u64 low = 0, high = core->groups.count;
    while (high - low > 1) {
        u64 middle = (low + high) / 2;
        *(groups[middle].first_mark <= mark ? &low : &high) = middle;
    }
    return &groups[low];
}

static u64 cell_count(const Region *region) {
    return (region->size >> region->shadow.shift) + 1;
}

u64 *cells_for(Core *core, const Region *region) {
    return allocate(core, cell_count(region), sizeof(u64));
}

// A copy, in which each cell has become `1 << finer`. Memory for empty cells stays untouched.
static u64 *copied(Core *core, const Region *region, const u64 *cells, u32 finer) {
    u64 *copy = cells ? cells_for(core, region) : NULL;
    for (u64 cell = 0, count = cell_count(region); cells && cell < count; cell++)
        if (cells[cell >> finer])
            copy[cell] = cells[cell >> finer];
    return copy;
}

static void split(Core *core, const Region *region, u64 **cells, u32 finer) {
    u64 *coarse = *cells;
    *cells = copied(core, region, coarse, finer);
    release(core, coarse);
}

// Makes the cells small enough for addresses and sizes that have these bits.
void fit_cells(Core *core, Region *region, u32 bits) {
    Shadow *shadow = &region->shadow;
    u32 shift = (u32)__builtin_ctz(bits | LARGEST_CELL);
    u32 finer = shadow->is_used ? shadow->shift - shift : 0;
    if (!shadow->is_used)
        shadow->lowest_write = UINT64_MAX;
    shadow->is_used = true;
    shadow->shift = shift;
    shadow->unread_cells <<= finer;
    split(core, region, &shadow->patched_for, finer);
    for (int track = 0; track < TRACKS; track++) {
        split(core, region, &shadow->tracks[track].marks, finer);
        split(core, region, &shadow->tracks[track].earlier, finer);
    }
}

// Until the first atomic, all the accesses were plain.
void add_plain_tracks(Core *core, Region *region) {
    Track *tracks = region->shadow.tracks;
    for (int track = ALL_WRITES; track <= ALL_READS; track++) {
        tracks[PLAIN_WRITES + track].marks = copied(core, region, tracks[track].marks, 0);
        tracks[PLAIN_WRITES + track].earlier = copied(core, region, tracks[track].earlier, 0);
    }
    region->shadow.has_atomics = true;
}

// An access is counted once, however many of its cells give the same witness.
void add_witness(Core *core, const Reach *reach, u32 site, u64 other, Relation relation,
                 bool is_unchanged, u64 offset, u32 count) {
    Site *sites = ROWS(core->sites, Site);
    u64 hides_other_value = other & (relation == GROUPS_APART ? REPLACED : JUST_REPLACED);
    bool same_value = !hides_other_value && is_unchanged && sites[site].kind == WRITE &&
                      sites[site_in(other)].kind == WRITE;
    core->group->has_race |= relation != BARRIER_BETWEEN && !same_value;
    for (i64 row = sites[site].first_witness; row;) {
        Witness *each = &ROWS(core->witnesses, Witness)[row - 1];
        if (each->other_site == site_in(other) && each->relation == relation &&
            each->same_value == same_value) {
            each->count += each->last_access != (i64)core->access_number ? count : 0;
            each->last_access = (i64)core->access_number;
            return;
        }
        row = each->next;
    }
    *APPEND(core, witnesses, Witness) = (Witness){.site = site,
                                                  .other_site = site_in(other),
                                                  .relation = relation,
                                                  .same_value = same_value,
                                                  .count = count,
                                                  .step = step_of(core, reach->op),
                                                  .other_group = group_of(core, other)->group,
                                                  .offset_bytes = (i64)offset,
                                                  .next = sites[site].first_witness,
                                                  .last_access = (i64)core->access_number};
    sites[site].first_witness = (i64)core->witnesses.count;
}

// What another work-group wrote, as this one first found it: all that running it alone needs.
void add_patch(Core *core, Region *region, u64 cell, u64 writer) {
    Shadow *shadow = &region->shadow;
    if (core->state.unpatched_from)
        return;
    if (!shadow->patched_for)
        shadow->patched_for = cells_for(core, region);
    if (shadow->patched_for[cell] == core->groups.count)
        return;
    shadow->patched_for[cell] = core->groups.count;
    u32 group = (u32)core->group->group, size = 1U << shadow->shift;
    if (core->patches.count == core->launch.max_patches) {
        core->state.unpatched_from = core->groups.count;
        while (core->patches.count &&
               ROWS(core->patches, Patch)[core->patches.count - 1].group == group)
            core->patches.count--;
        return;
    }
    *APPEND(core, patches, Patch) = (Patch){.value = number_at(region->data + cell * size, size),
                                            .group = group,
                                            .allocation = region->row,
                                            .offset_bytes = (u32)(cell * size),
                                            .size_bytes = size,
                                            .writer = (u32)group_of(core, writer)->group};
}

void count_unread(Core *core, const Region *region, u64 mark) {
    Site *site = &ROWS(core->sites, Site)[site_in(mark)];
    site->unread_bytes += 1 << region->shadow.shift;
    if (site->unread_group == NONE)
        site->unread_group = core->group->group;
}

void count_unread_at_death(Core *core, Region *region) {
    Shadow *shadow = &region->shadow;
    u64 *marks = shadow->tracks[ALL_WRITES].marks;
    for (u64 cell = 0; shadow->unread_cells && cell < cell_count(region); cell++)
        if (marks[cell] & UNREAD) {
            count_unread(core, region, marks[cell]);
            marks[cell] &= ~(u64)UNREAD;
            shadow->unread_cells--;
        }
}

static inline bool wrote_alike(const Core *core, u64 mark, u64 other) {
    const Site *sites = ROWS(core->sites, Site);
    const Site *a = &sites[site_in(mark)], *b = &sites[site_in(other)];
    const u32 *like = core->program.like_stores;
    return !((mark ^ other) & EARLIER_GROUP) && like[a->code] == like[b->code];
}

void list_writers(Core *core, const Region *region) {
    const Shadow *shadow = &region->shadow;
    const u64 *marks = shadow->tracks[ALL_WRITES].marks;
    const Group *last = ROWS(core->groups, Group) + core->groups.count;
    u32 shift = shadow->shift;
    u64 end = marks ? shadow->writes_end >> shift : 0;
    for (u64 cell = shadow->lowest_write >> shift; cell < end;) {
        u64 start = cell++, mark = marks[start];
        if (!mark)
            continue;
        const Group *group = group_of(core, mark);
        u64 began = group->first_mark,
            lasted = (group + 1 < last ? group[1].first_mark : 0) - began;
        while (cell < end && marks[cell] - began < lasted && wrote_alike(core, marks[cell], mark))
            cell++;
        *APPEND(core, writers, Writer) = (Writer){.allocation = region->row,
                                                  .offset_bytes = (u32)(start << shift),
                                                  .size_bytes = (u32)((cell - start) << shift),
                                                  .group = (u32)group->group,
                                                  .site = site_in(mark),
                                                  .several = (mark & EARLIER_GROUP) != 0};
    }
}
