// Screens each access against the marks of earlier ones, and leaves its own.
//
// A cell keeps one mark in each track, and flags stand for those that it displaced. So a witness
// may name the wrong one of several earlier sites, but no pair of accesses to a cell is ever
// missed.
#include "marks.h"

// One access by all its lanes.
typedef struct {
    Core *core;
    const Reach *reach;
    Region *region;
    const Order *order;
    u32 site, shift;
    u64 mark;                    // less the lane
    u64 group_start;             // a mark below this is an earlier work-group's
    u64 epoch_start;             // one below this is ordered by a barrier
    u64 horizon;                 // and one below this does not count, unless it is that
    u64 lane_bits, foreign_bits; // the second is 0 where earlier work-groups do not count
    bool is_global;
} Screening;

// The lanes that use one cell.
typedef struct {
    u64 cell;
    u64 mark; // with flags, if they are several
    u32 count;
    bool is_unchanged;
} Use;

static bool is_atomic(AccessKind kind) {
    return kind >= ATOMIC_READ && kind <= ATOMIC_UPDATE;
}

ALWAYS_INLINE Screening begin(Core *core, const Reach *reach, AccessKind kind, u32 site) {
    Region *region = reach->region;
    Shadow *shadow = &region->shadow;
    if (!shadow->is_used || reach->bits & ((1U << shadow->shift) - 1))
        fit_cells(core, region, reach->bits);
    if (is_atomic(kind) && !shadow->has_atomics)
        add_plain_tracks(core, region);
    bool is_global = region->space != LOCAL;
    const Order *order = &core->orders[region->fences];
    // In local memory, what a barrier orders is of no interest. It does not order a pending copy.
    bool looks_back = is_global || core->first_pending < core->async_copies.count;
    return (Screening){.core = core,
                       .reach = reach,
                       .region = region,
                       .order = order,
                       .site = site,
                       .shift = shadow->shift,
                       .mark = core->clock | (u64)site << SITE_SHIFT |
                               (kind >= ASYNC_READ ? COPIED : 0),
                       .group_start = core->group->first_mark,
                       .epoch_start = order->for_group,
                       .horizon = looks_back ? core->group->first_mark : order->for_group,
                       .lane_bits = core->tick - (1ULL << LANE_SHIFT),
                       .foreign_bits = is_global ? UINT64_MAX : 0,
                       .is_global = is_global};
}

ALWAYS_INLINE Track *made_track(const Screening *s, int which) {
    Track *track = &s->region->shadow.tracks[which];
    if (!track->marks)
        track->marks = cells_for(s->core, s->region);
    return track;
}

// A copy is unordered with its work-group from the barrier before it until it is waited for.
static Relation relation_with_copy(const Screening *s, u64 old) {
    const Core *core = s->core;
    if (old & COPIED)
        return is_copy_pending(core, old & OTHER_LANES ? 0 : old) ? NOTHING_BETWEEN
                                                                  : BARRIER_BETWEEN;
    return old < s->epoch_start ? BARRIER_BETWEEN : NOTHING_BETWEEN;
}

// Of two marks of this work-group.
ALWAYS_INLINE Relation relation_of(const Screening *s, u64 old, u64 mark) {
    u64 flags = old | mark;
    bool is_same_lane = !((old ^ mark) & s->lane_bits);
    if (flags & COPIED)
        return relation_with_copy(s, old);
    if (is_same_lane && !(flags & OTHER_LANES))
        return UNRELATED;
    if (old < s->epoch_start)
        return BARRIER_BETWEEN;
    const u32 *subgroup_of = s->core->subgroup_of;
    u32 subgroup = subgroup_of[lane_in(s->core, mark)];
    if (flags & OTHER_SUBGROUPS || subgroup_of[lane_in(s->core, old)] != subgroup)
        return NOTHING_BETWEEN;
    bool is_recent = old >= s->order->for_subgroup[subgroup];
    return is_recent && (!is_same_lane || flags & UNORDERED_LANES) ? NOTHING_BETWEEN
                                                                   : BARRIER_BETWEEN;
}

// Whether an old mark cannot conflict with a new one, nor give it a flag. Nearly all are so.
ALWAYS_INLINE bool is_harmless(const Screening *s, u64 old, u64 mark) {
    u64 if_recent =
        ((old ^ mark) & s->lane_bits) | ((old | mark) & (OTHER_LANES | EARLIER_GROUP | COPIED));
    return !(old < s->horizon ? old & s->foreign_bits : if_recent);
}

static void name_conflicts(const Screening *s, const Track *track, Use use) {
    u64 old = track->marks[use.cell], offset = use.cell << s->shift;
    u64 foreign = old < s->group_start ? old : old & EARLIER_GROUP ? track->earlier[use.cell] : 0;
    if (foreign && s->is_global)
        add_witness(s->core, s->reach, s->site, foreign, GROUPS_APART, use.is_unchanged, offset,
                    use.count);
    Relation relation = old < s->horizon ? UNRELATED : relation_of(s, old, use.mark);
    if (relation == NOTHING_BETWEEN || (relation == BARRIER_BETWEEN && s->is_global))
        add_witness(s->core, s->reach, s->site, old, relation, use.is_unchanged, offset, use.count);
}

ALWAYS_INLINE void check(const Screening *s, const Track *track, Use use) {
    if (track->marks && !is_harmless(s, track->marks[use.cell], use.mark))
        name_conflicts(s, track, use);
}

// The flags with which a mark stands for the one that it displaces.
static u64 inherited_flags(const Screening *s, Track *track, u64 cell, u64 mark) {
    u64 old = track->marks[cell];
    if (old < s->group_start) {
        if (!track->earlier)
            track->earlier = cells_for(s->core, s->region);
        track->earlier[cell] = old;
        return EARLIER_GROUP;
    }
    u64 flags = old & EARLIER_GROUP;
    Relation relation = relation_of(s, old, mark);
    if (relation == UNRELATED || (mark & COPIED && relation == BARRIER_BETWEEN))
        return flags;
    if (relation == BARRIER_BETWEEN)
        return flags | OTHER_LANES;
    const u32 *subgroup_of = s->core->subgroup_of;
    bool crosses = subgroup_of[lane_in(s->core, old)] != subgroup_of[lane_in(s->core, mark)];
    return flags | OTHER_LANES | UNORDERED_LANES |
           (crosses ? OTHER_SUBGROUPS : old & OTHER_SUBGROUPS);
}

ALWAYS_INLINE void leave_mark(const Screening *s, Track *track, u64 cell, u64 mark) {
    if (!is_harmless(s, track->marks[cell], mark))
        mark |= inherited_flags(s, track, cell, mark);
    track->marks[cell] = mark;
}

// A store of the same value as the last one may still race with one that the last one replaced.
ALWAYS_INLINE u64 replacement_flags(const Screening *s, u64 old, bool differs) {
    u64 flags = differs ? REPLACED | JUST_REPLACED : old & (REPLACED | JUST_REPLACED);
    return old >= s->epoch_start ? flags : old >= s->group_start ? flags & REPLACED : 0;
}

ALWAYS_INLINE void set_bits(u8 *bits, u64 start, u64 end) {
    u64 first = start / 8, last = (end - 1) / 8;
    u8 head = (u8)(0xFF << start % 8), tail = (u8)(0xFF >> (7 - (end - 1) % 8));
    if (first == last) {
        bits[first] |= head & tail;
        return;
    }
    bits[first] |= head;
    bits[last] |= tail;
    memset(bits + first + 1, 0xFF, last - first - 1);
}

// For global memory that nothing has written yet.
static void note_all_read(const Reach *reach) {
    u8 *bits = reach->region->allocation->read;
    u64 origin = reach->origin;
    if (reach->is_solid) {
        set_bits(bits, start_of_reach(reach), start_of_reach(reach) + reach->count * reach->size);
        return;
    }
    if (reach->shape) {
        const Span *spans = reach->shape->spans;
        for (u32 index = 0; index < reach->shape->span_count; index++)
            set_bits(bits, origin + spans[index].start, origin + spans[index].end);
        return;
    }
    for (u32 index = 0, count = reach->is_uniform ? 1 : reach->count; index < count; index++) {
        u64 start = origin + reach->offsets[index];
        set_bits(bits, start, start + reach->size);
    }
}

// Where a cell's value comes from: the input, an earlier work-group, or this one.
ALWAYS_INLINE void follow(const Screening *s, u64 *writers, u64 cell) {
    u64 writer = writers[cell];
    if (writer >= s->group_start) {
        writers[cell] = writer & ~(u64)UNREAD;
        s->region->shadow.unread_cells -= writer & UNREAD;
    } else if (s->is_global && writer) {
        add_patch(s->core, s->region, cell, writer);
    } else if (s->is_global) {
        set_bits(s->region->allocation->read, cell << s->shift, (cell + 1) << s->shift);
    }
}

void follow_read(Core *core, const Reach *reach) {
    Screening s = begin(core, reach, ATOMIC_UPDATE, 0);
    u64 *writers = made_track(&s, ALL_WRITES)->marks;
    for (u32 index = 0; index < reach->count; index++) {
        u64 first = (reach->origin + reach->offsets[index]) >> s.shift;
        for (u64 cell = first; cell < first + (reach->size >> s.shift); cell++)
            follow(&s, writers, cell);
    }
}

typedef struct {
    u64 *writers;
    const Track *checked;
    Track *own, *plain;
} ReadTracks;

ALWAYS_INLINE void screen_touch(const Screening *s, const ReadTracks *tracks, Touch touch) {
    u64 mark = s->mark | (u64)touch.lane << LANE_SHIFT;
    if (touch.count > 1)
        mark |= OTHER_LANES | UNORDERED_LANES | (touch.spans_subgroups ? OTHER_SUBGROUPS : 0);
    u64 cell = (s->reach->origin + touch.offset) >> s->shift;
    s->core->access_number++;
    for (u64 end = cell + (s->reach->size >> s->shift); cell < end; cell++) {
        if (tracks->writers) {
            follow(s, tracks->writers, cell);
            check(s, tracks->checked, (Use){cell, mark, touch.count, false});
        }
        leave_mark(s, tracks->own, cell, mark);
        if (tracks->plain)
            leave_mark(s, tracks->plain, cell, mark);
    }
}

// Most accesses give each lane a cell of its own, and meet only harmless marks. Then the cells can
// be screened all together, and side by side with vector instructions. Each of the two functions
// that do so gives false, having done nothing, for any other access.

ALWAYS_INLINE bool has_cell_for_each(const Screening *s, AccessKind kind) {
    const Shadow *shadow = &s->region->shadow;
    return kind <= WRITE && s->reach->size == 1ULL << s->shift && !shadow->has_atomics &&
           !shadow->tracks[COPY_READS].marks;
}

ALWAYS_INLINE bool read_together(const Screening *given, u64 *restrict writers,
                                 u64 *restrict readers, u32 count) {
    const Screening s = *given;
    const u32 *lanes = s.reach->lanes;
    u64 first = start_of_reach(s.reach) >> s.shift, troubles = 0, written = 0, unread = 0;
    writers += first;
    readers += first;
    for (u32 index = 0; index < count; index++) {
        u64 mark = s.mark | (u64)lanes[index] << LANE_SHIFT;
        troubles += !is_harmless(&s, writers[index], mark) + !is_harmless(&s, readers[index], mark);
        written += writers[index] >= s.group_start;
    }
    if (troubles || (written && written != count))
        return false;
    for (u32 index = 0; index < count; index++)
        readers[index] = s.mark | (u64)lanes[index] << LANE_SHIFT;
    for (u32 index = 0; written && index < count; index++) {
        unread += writers[index] & UNREAD;
        writers[index] &= ~(u64)UNREAD;
    }
    s.region->shadow.unread_cells -= unread;
    if (!written && s.is_global)
        note_all_read(s.reach);
    return true;
}

ALWAYS_INLINE bool write_together(const Screening *given, u64 *restrict writers,
                                  const u64 *restrict readers, u32 count, bool is_solid,
                                  const u8 *values) {
    const Screening s = *given;
    const u32 *lanes = s.reach->lanes, *offsets = s.reach->offsets;
    u64 origin = s.reach->origin, first = start_of_reach(s.reach) >> s.shift, troubles = 0,
        replaces = 0;
    for (u32 index = 0; index < count; index++) {
        u64 cell = is_solid ? first + index : (origin + offsets[index]) >> s.shift;
        u64 mark = s.mark | (u64)lanes[index] << LANE_SHIFT, old = writers[cell];
        troubles += !is_harmless(&s, old, mark) + (old >= s.group_start ? old & UNREAD : 0);
        replaces += old >= s.horizon;
        troubles += readers && !is_harmless(&s, readers[cell], mark);
    }
    if (troubles)
        return false;
    // If any of the values is new, all are taken to be.
    bool differs = !is_solid || (replaces && memcmp(s.region->data + (first << s.shift), values,
                                                    count * s.reach->size));
    for (u32 index = 0; index < count; index++) {
        u64 cell = is_solid ? first + index : (origin + offsets[index]) >> s.shift;
        u64 flags = replacement_flags(&s, writers[cell], differs) | UNREAD;
        writers[cell] = s.mark | (u64)lanes[index] << LANE_SHIFT | flags;
    }
    return true;
}

void screen_read(Core *core, const Reach *reach, AccessKind kind, u32 site) {
    Region *region = reach->region;
    Shadow *shadow = &region->shadow;
    if (!shadow->tracks[ALL_WRITES].marks && region->space != LOCAL) {
        note_all_read(reach);
        if (!region->allocation->is_stored_to)
            return;
    }
    Screening s = begin(core, reach, kind, site);
    ReadTracks tracks = {.writers = shadow->tracks[ALL_WRITES].marks,
                         .checked = &shadow->tracks[is_atomic(kind) ? PLAIN_WRITES : ALL_WRITES],
                         .own = made_track(&s, kind == ASYNC_READ ? COPY_READS : ALL_READS),
                         .plain = shadow->has_atomics && kind == READ ? made_track(&s, PLAIN_READS)
                                                                      : NULL};
    if (reach->is_solid && tracks.writers && has_cell_for_each(&s, kind) &&
        read_together(&s, tracks.writers, tracks.own->marks, reach->count))
        return;
    Touch shared = {0, reach->lanes[0], reach->count, core->now.subgroups > 1};
    const Touch *touches = reach->is_uniform ? &shared
                           : reach->shape    ? reach->shape->touches
                                             : NULL;
    u32 count = reach->is_uniform ? 1 : reach->shape ? reach->shape->touch_count : reach->count;
    for (u32 index = 0; index < count; index++)
        screen_touch(&s, &tracks,
                     touches ? touches[index]
                             : (Touch){reach->offsets[index], reach->lanes[index], 1, false});
}

ALWAYS_INLINE void note_extent(Shadow *shadow, const Reach *reach) {
    u32 lowest = reach->offsets[0], highest = reach->offsets[reach->count - 1];
    if (reach->shape) {
        lowest = 0;
        highest = reach->shape->span - (u32)reach->size;
    } else if (!reach->is_solid) {
        for (u32 index = 0; index < reach->count; index++) {
            lowest = reach->offsets[index] < lowest ? reach->offsets[index] : lowest;
            highest = reach->offsets[index] > highest ? reach->offsets[index] : highest;
        }
    }
    shadow->lowest_write = lesser(shadow->lowest_write, reach->origin + lowest);
    shadow->writes_end = greater(shadow->writes_end, reach->origin + highest + reach->size);
}

// Lane by lane, since each may meet the one before it.
static void write_in_turn(const Screening *s, AccessKind kind, const u8 *values) {
    const Reach *reach = s->reach;
    Shadow *shadow = &s->region->shadow;
    Track *all = &shadow->tracks[ALL_WRITES];
    Track *plain = shadow->has_atomics && !is_atomic(kind) ? made_track(s, PLAIN_WRITES) : NULL;
    const Track *writers = &shadow->tracks[is_atomic(kind) ? PLAIN_WRITES : ALL_WRITES];
    const Track *readers = &shadow->tracks[is_atomic(kind) ? PLAIN_READS : ALL_READS];
    for (u32 index = 0; index < reach->count; index++) {
        u64 offset = reach->origin + reach->offsets[index], size = reach->size;
        Use use = {offset >> s->shift, s->mark | (u64)reach->lanes[index] << LANE_SHIFT, 1, false};
        if (values) {
            u8 *held = s->region->data + offset;
            const u8 *value = values + index * size;
            use.is_unchanged = size == 4 ? !memcmp(held, value, 4) : !memcmp(held, value, size);
            copy_bytes(held, value, size);
        }
        s->core->access_number++;
        for (; use.cell < (offset + size) >> s->shift; use.cell++) {
            check(s, readers, use);
            check(s, &shadow->tracks[COPY_READS], use);
            check(s, writers, use);
            u64 old = all->marks[use.cell];
            if (old & UNREAD && old >= s->group_start) {
                count_unread(s->core, s->region, old);
                shadow->unread_cells--;
            }
            bool is_repeat =
                use.is_unchanged && old && ROWS(s->core->sites, Site)[site_in(old)].kind == WRITE;
            u64 flags = replacement_flags(s, old, !is_repeat) | (kind == WRITE ? UNREAD : 0);
            leave_mark(s, all, use.cell, use.mark | flags);
            if (plain)
                leave_mark(s, plain, use.cell, use.mark);
        }
    }
}

void screen_write(Core *core, const Reach *reach, AccessKind kind, u32 site, const u8 *values) {
    Screening s = begin(core, reach, kind, site);
    Shadow *shadow = &s.region->shadow;
    u64 *writers = made_track(&s, ALL_WRITES)->marks, *readers = shadow->tracks[ALL_READS].marks;
    u32 count = reach->count;
    note_extent(shadow, reach);
    shadow->unread_cells += kind == WRITE ? count * (reach->size >> s.shift) : 0;
    bool is_done = false;
    if (has_cell_for_each(&s, kind)) {
        if (count == 1)
            is_done = write_together(&s, writers, readers, 1, true, values);
        else if (reach->is_solid)
            is_done = write_together(&s, writers, readers, count, true, values);
        else if (reach->shape && reach->shape->touch_count == count)
            is_done = write_together(&s, writers, readers, count, false, values);
    }
    if (!is_done)
        write_in_turn(&s, kind, values);
    else if (count == 1)
        copy_bytes(s.region->data + start_of_reach(reach), values, reach->size);
    else
        scatter(core, reach, s.region->data, values);
}
