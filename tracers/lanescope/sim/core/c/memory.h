// Memory, and one access to it. reach.c follows its pointers, transfers.c and atomics.c move its
// bytes, traffic.c counts its cost, shadow.c screens it, and log.c records it.
#pragma once

#include "machine.h"

// As in ../../interpreter/regions.py and memory.py.
#define NUMBER_SHIFT 48
#define OFFSET_BIAS (1ULL << (NUMBER_SHIFT - 1))
#define REPORTED (0xFFFFULL << NUMBER_SHIFT)

// For each cell, a mark of the last access of some kinds.
typedef struct {
    u64 *marks;   // NULL until there is such an access
    u64 *earlier; // the mark of an earlier work-group that this one displaced
} Track;

// An atomic is compared with the plain tracks, which exist once there has been an atomic.
enum { ALL_WRITES, ALL_READS, PLAIN_WRITES, PLAIN_READS, COPY_READS, TRACKS };

typedef struct {
    Track tracks[TRACKS];
    u64 *patched_for; // the last work-group that got a patch of each cell, plus 1
    u32 shift;        // a cell has `1 << shift` bytes, and shrinks so that accesses cover it whole
    bool is_used, has_atomics;
    u64 unread_cells;
    u64 lowest_write, writes_end;
} Shadow;

// What all lanes hold in one word of private memory.
typedef enum { PARTLY_WRITTEN, WRITTEN, WRITTEN_ALIKE } WordState;

// Private memory is interleaved: a word of each lane, then each lane's next word.
struct Region {
    u8 *data, *defined;
    u8 *word_states; // of private memory
    const Allocation *allocation;
    u64 base, size;
    u32 row, space, rights, fences;
    Shadow shadow;
};

// What an instruction asks for.
typedef struct {
    const Op *op;
    u64 size;
    u32 alignment;
    Rights rights;
    const Operand *parts; // that say which of the bytes anything uses; NULL: all
    u32 count;
    const u32 *lanes;
    const u64 *pointers;
    u32 next_number; // of the regions that `next_reach` has yet to look at
} Access;

// The lanes that read one address.
typedef struct {
    u32 offset, lane, count;
    bool spans_subgroups;
} Touch;

typedef struct {
    u32 start, end;
} Span;

typedef struct {
    u64 requests, sectors, fewest_sectors, scattered_sectors, conflicts;
} Cost;

enum { PHASES = 32, SITE_BITS = 18, MAX_SITES = 1 << SITE_BITS };

// The addresses that an operation last used, from the lowest of them. A loop mostly moves a shape
// whole, and then one test proves its bounds, and its cost is known.
typedef struct {
    u32 first_lane, count; // of dense lanes; a count of 0 means that there is no shape
    u32 *offsets;
    u32 span, bits;
    bool is_solid;
    u32 touch_count, span_count; // 0 until the shape comes a second time
    Touch *touches;
    Span *spans;
    u32 known_costs;    // a bit for each entry of the next two
    u32 phases[PHASES]; // where in a sector, or in a bank's word, the shape started
    Cost costs[PHASES];
} Shape;

struct Memo {
    Region *region;
    Shape shape;
};

// The lanes of an access that are within one region. Each is at `origin` plus its offset.
typedef struct {
    Region *region;
    const Op *op;
    u64 size;
    u32 count, origin;
    u32 bits; // all the addresses, and the size, or'd together
    const u32 *lanes, *offsets;
    const u32 *rows; // which of the access's lanes they are; NULL if all
    bool is_solid;   // each lane's bytes follow the last one's
    bool is_uniform; // they are the running lanes, and their offsets are all 0
    Shape *shape;    // if it has one that has come before
} Reach;

// Of the first lane's bytes.
static inline u64 start_of_reach(const Reach *reach) {
    return reach->origin + reach->offsets[0];
}

static inline u32 row_of(const Reach *reach, u32 index) {
    return reach->rows ? reach->rows[index] : index;
}

static inline bool writes(AccessKind kind) {
    return kind != READ && kind != ATOMIC_READ && kind != ASYNC_READ;
}

static inline Region *region_of(const Core *core, u64 pointer) {
    u64 number = pointer >> NUMBER_SHIFT;
    return number < core->numbers ? core->by_number[number] : NULL;
}

// The region, if it allows an access there, and there is nothing to report.
static inline Region *plainly_within(const Core *core, const Op *op, u64 pointer, Rights rights) {
    Region *region = region_of(core, pointer);
    if (!region || (region->rights & rights) != rights || op->size > region->size)
        return NULL;
    u64 offset = pointer - region->base;
    return offset <= region->size - op->size && !(offset & (op->alignment - 1)) ? region : NULL;
}

// From one word of a lane's private memory to its next.
static inline u64 private_stride(const Core *core) {
    return (u64)core->blocks_per_group * BLOCK * sizeof(u32);
}

// regions.c
void make_regions(Core *core);
void reset_regions(Core *core);
// `array` is the region's data or its defined bytes, and `packed` has `size` bytes for each lane.
void gather(const Core *core, const Reach *reach, const u8 *array, u8 *packed);
void scatter(const Core *core, const Reach *reach, u8 *array, const u8 *packed);
bool is_all_defined(const Reach *reach);
void define(Core *core, const Reach *reach, const u8 *defined); // NULL: all

// addresses.c
void place_regions(Core *core);
void run_resolve(Core *core, const Op *op);

// private.c. These two do nothing, and give false, unless the access is of whole words.
bool load_private_words(Core *core, const Op *op, const Region *region, u64 offset);
bool store_private_words(Core *core, const Op *op, Region *region, u64 offset);

// reach.c
Access access_by_running_lanes(Core *core, const Op *op, Rights rights);
bool next_reach(Core *core, Access *access, Reach *reach); // reports the lanes that it leaves out
void check_defined(Core *core, const Access *access, const Reach *reach);

// shapes.c
bool reach_by_shape(Core *core, const Op *op, Reach *reach);
void remember_shape(Core *core, const Reach *reach);

// streams.c. The last two do nothing, and give false, for any access that is not of their kind.
void remember_stream(Core *core, const Reach *reach, u32 site);
bool load_from_stream(Core *core, const Op *op, u64 pointer);
bool store_to_stream(Core *core, const Op *op, u64 pointer);

// transfers.c
void note_read(Core *core, const Reach *reach, AccessKind kind, const u8 *values);
void run_load(Core *core, const Op *op);
void run_store(Core *core, const Op *op);
void run_copy(Core *core, const Op *op);
const u8 *load_packed(Core *core, Access *access, AccessKind kind);
void copy_between(Core *core, Access source, Access target, AccessKind read, AccessKind write);

// atomics.c
void run_update(Core *core, const Op *op);

// async_copies.c
void run_async_copy(Core *core, const Op *op);
void run_wait_events(Core *core, const Op *op);
void retire_copies(Core *core);
bool is_copy_pending(const Core *core, u64 mark); // that of a copy's access, or 0 for any

// traffic.c
u32 count_access(Core *core, const Reach *reach, AccessKind kind); // gives its site

// marks.c
void make_shadow(Core *core);
void advance_clock(Core *core);
void order_accesses(Core *core, i64 subgroup, u32 fence, u32 scope);
void count_unread_at_death(Core *core, Region *region);
void list_writers(Core *core, const Region *region);

// shadow.c
void screen_read(Core *core, const Reach *reach, AccessKind kind, u32 site);
// Call it before the bytes are stored. It stores `values`, unless that is NULL.
void screen_write(Core *core, const Reach *reach, AccessKind kind, u32 site, const u8 *values);
void follow_read(Core *core, const Reach *reach); // for an update, before it changes anything

// log.c. `returned` is what an update read.
void log_access(Core *core, const Reach *reach, AccessKind kind, const u8 *values,
                const u8 *returned);
