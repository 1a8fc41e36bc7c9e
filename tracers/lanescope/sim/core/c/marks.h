// A shadow cell's mark says who last used it: from the top, the clock plus the lane, the site, and
// flags. The clock advances at each barrier and work-group, by more than any lane, so comparing a
// mark with a time tells whether a barrier has come between. No mark is 0.
#pragma once

#include "memory.h"

enum {
    UNREAD = 1,          // a plain store that nobody has read
    OTHER_LANES = 2,     // of this work-group have had this cell's mark too
    UNORDERED_LANES = 4, // and no barrier lay between them
    OTHER_SUBGROUPS = 8, // and they were not all of one subgroup
    EARLIER_GROUP = 16,  // the track's `earlier` has a mark
    COPIED = 32,         // by an async copy
    REPLACED = 64,       // a write of this work-group's that had another value
    JUST_REPLACED = 128, // and no barrier lay between them
    SITE_SHIFT = 8,
    LANE_SHIFT = SITE_SHIFT + SITE_BITS,
};

// As `Relation` in lanescope.trace.summary.
typedef enum { NOTHING_BETWEEN, GROUPS_APART, BARRIER_BETWEEN, UNRELATED } Relation;

static inline u32 site_in(u64 mark) {
    return (u32)(mark >> SITE_SHIFT) & (MAX_SITES - 1);
}

static inline u32 lane_in(const Core *core, u64 mark) {
    return (u32)((mark & (core->tick - 1)) >> LANE_SHIFT);
}

// marks.c
const Group *group_of(const Core *core, u64 mark);
u64 *cells_for(Core *core, const Region *region);
void fit_cells(Core *core, Region *region, u32 bits);
void add_plain_tracks(Core *core, Region *region);
void add_witness(Core *core, const Reach *reach, u32 site, u64 other, Relation relation,
                 bool is_unchanged, u64 offset, u32 count);
void add_patch(Core *core, Region *region, u64 cell, u64 writer);
void count_unread(Core *core, const Region *region, u64 mark);
