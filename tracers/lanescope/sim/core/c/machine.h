// The state of a run, which all the core's files share. A lane is numbered within its work-group.
#pragma once

#include "core.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define NONE (-1)
#define ALWAYS_INLINE static inline __attribute__((always_inline))

// Operations run on a block of lanes at a time, whatever the width of a subgroup.
enum { BLOCK = 32 };
#define FULL_BLOCK UINT32_MAX

// As in lanescope.trace.lanes.
typedef enum {
    READ,
    WRITE,
    ATOMIC_READ,
    ATOMIC_WRITE,
    ATOMIC_UPDATE,
    ASYNC_READ,
    ASYNC_WRITE
} AccessKind;
enum { LOCAL_FENCE = 1, GLOBAL_FENCE = 2, IMAGE_FENCE = 4, FENCES = 8 };
enum { SUBGROUP_SCOPE = 1, GROUP_SCOPE = 2 };

// What an atomic update, a reduction or a scan makes of two values.
typedef enum {
    EXCHANGE,
    EXCHANGE_IF_EQUAL,
    EXCHANGE_IF_EQUAL_FLOAT,
    ADD,
    SUBTRACT,
    MULTIPLY,
    MIN,
    MAX,
    MIN_SIGNED,
    MAX_SIGNED,
    AND,
    OR,
    XOR,
    COUNT_UP, // round and round, between 0 and the operand
    COUNT_DOWN,
    ADD_FLOAT,
    MULTIPLY_FLOAT,
    MIN_FLOAT,
    MAX_FLOAT,
    CHANGES
} Change;

typedef enum {
    GLOBAL_ID,
    LOCAL_ID,
    GROUP_ID,
    GROUP_SIZE,
    LOCAL_INDEX,
    GLOBAL_SIZE,
    GLOBAL_OFFSET,
    ENQUEUED_SIZE,
    GROUP_COUNT,
    DIMENSIONS,
    SUBGROUP_SIZE,
    WIDTH,
    SUBGROUP_COUNT,
    SUBGROUP_ID,
    SUBGROUP_LANE,
    BUILT_INS
} BuiltIn;

// Why there is a fault. ../faults.py has the kind and the evidence of each.
typedef enum {
    OUTSIDE_MEMORY,
    STRAY_POINTER,
    OUTSIDE_ARRAY,
    MISALIGNED,
    FORBIDDEN,
    UNWRITTEN,
    UNASSIGNED,
    PART_OF_GROUP,
    PART_OF_SUBGROUP,
    ARGUMENTS_DIFFER,
    ENDLESS_WAIT,
    UNKNOWN_EVENT,
    NOT_WAITED_FOR,
    OUTSIDE_IMAGE,
    UNDEFINED_TEXEL,
    UNMET, // an assertion, or a warp function's mask that lacks its caller
    ABSENT_LANES,
    CAUSES
} Cause;

// A value that the lanes share is a scalar, and costs the same for a work-group of any size.
typedef struct {
    u64 value;
    void *lanes; // of 32 or 64 bits each, with room for 64
    u64 varies;
} Register;

typedef struct {
    u8 *rows;
    u64 count, room;
} Table;

// The running lanes.
typedef struct {
    u32 *masks;  // for each block
    u32 *blocks; // those whose mask is not 0
    u32 block_count, count, first;
    u32 subgroups, idle; // that have any of them, and the other work-items of those
    u32 step_work;
    bool is_dense;   // they are `first` and those that follow it, with no gap
    bool is_noted;   // `note_divergence` has seen them
    const u32 *list; // NULL until `running_lanes` is asked
    i64 logged_as;   // a row of the lane sets, or NONE
} Lanes;

// Lanes that are not running, by the segment at which they wait.
typedef struct {
    u32 *masks;    // for each segment and block
    u32 *segments; // those with any lane, falling
    u32 count;
} Parking;

typedef struct {
    Parking lanes, held;  // those that yielded, and the others of their subgroups
    u8 *trips, *is_aside; // by subgroup
    u32 polled_at, rounds_held;
    bool has_gone_round; // in this work-group
    u64 stores;          // the core's, when they last woke
    Table states;        // a digest of each since then
} Spinners;

// What barriers have ordered in one address space: all accesses with a mark below these.
typedef struct {
    u64 for_group;
    u64 *for_subgroup;
} Order;

typedef struct Region Region;
typedef struct Memo Memo;

// Where an operation last made an access at an address that its lanes shared.
typedef struct {
    Region *region; // NULL if it has made none that may go by streams.c
    u32 site;
} Stream;

// Room for one access by all the lanes, or for one async copy.
typedef struct {
    Table pointers, offsets, rows, lanes, guilty, sorted, values, defined, part, old, copy, split;
    Table ones, hashed;
} Scratch;

// The first warp function that named a lane in its absence.
typedef struct {
    const Op *op;
    i64 step;
    u32 mask, callers; // the bits of those that named it
} Missed;

#define TABLE_FIELD(name, Row) Table name;

// There is one for a whole run, so its fields lie by subject.
struct Core { // NOLINT(clang-analyzer-optin.performance.Padding)
    Program program;
    Launch launch;
    State state;
    Status final; // DONE until the run has stopped for good
    jmp_buf escape;
    Table owned; // all that `allocate` gave

    u32 lanes_per_group, subgroups_per_group, blocks_per_group;
    u32 *every_lane, *zero_offsets; // 0, 1, 2... and 0, 0, 0...
    u32 *subgroup_of;               // each lane
    u64 whole_subgroup;             // its mask
    u64 next_lane_off;

    // The work-group. `group` is its row, and NULL between two.
    Group *group;
    u64 group_id[3], group_size[3], work, steps_counted, issued_before;
    u64 *local_ids[3];
    u32 *present, present_count; // its work-items, less those that are switched off
    u8 *present_in, *diverged;   // by subgroup
    u32 unfinished, waiting_count;
    bool has_parted;
    Missed *missed;  // by lane
    u32 *has_missed; // by subgroup: the lanes for which that holds

    // The run: row `n` of the code is running as step `base + n`.
    Lanes now;
    bool is_alone;              // no other lane can need a register
    const Segment *segment;     // of the last run that took a step
    const Segment *resumes_at;  // for the running lanes, once the caller has had its turn
    const Op *next_op, *end_op; // `next_op` is NULL between two segments
    u64 base, run_end, stepless;
    u64 unchecked_until; // a run that ends before this step meets no limit on steps, nor is logged
    Counters *by_segment;
    Register *registers;
    u8 *kept_bytes; // of each kept register's lanes
    u32 *lane_list, *way_masks;
    Parking ready, waiting, released;
    Spinners spinners;

    Region *regions;
    Region **by_number;
    Region **placed; // those that have a real address, by rising address
    u64 numbers, placed_count, largest_region;
    Stream *streams; // by operation
    Memo **memos;    // by operation
    u64 stores;      // grows whenever any memory may have changed
    Scratch scratch;

    u64 clock, tick, access_number; // for the shadow's marks
    Order orders[FENCES];           // by the set of fences of which any orders an allocation
    u64 copies_started;
    u64 first_pending; // of the async copies: all before it have been waited for, or never will be
    u32 *first_site;   // by code: a row plus 1
    u32 *fault_rows;   // by code and kind: a row plus 1
    bool has_diverged; // at any barrier so far
    bool is_logging;
    u64 log_bytes;
    i64 *recent_sets;

    TABLES(TABLE_FIELD)
};

// core.c. These leave the run, with its status, if they cannot do their work.
_Noreturn void stop(Core *core, Status status);
void *allocate(Core *core, u64 count, u64 size); // zeroed, and kept until the core is destroyed
void release(Core *core, void *memory);
void grow(Core *core, Table *table, u64 bytes);

#define ROWS(table, Row) ((Row *)(table).rows)

// Makes room for `count` more rows, and gives the first. Earlier rows may move.
static inline void *append(Core *core, Table *table, u64 count, u64 row_bytes) {
    u64 used = table->count * row_bytes;
    if (used + count * row_bytes > table->room)
        grow(core, table, used + count * row_bytes);
    table->count += count;
    return table->rows + used;
}
#define APPEND(core, table, Row) ((Row *)append(core, &(core)->table, 1, sizeof(Row)))

static inline void *reserve(Core *core, Table *scratch, u64 bytes) {
    if (bytes >= scratch->room)
        grow(core, scratch, bytes + 1);
    return scratch->rows;
}

static inline u64 lesser(u64 a, u64 b) {
    return a < b ? a : b;
}

static inline u64 greater(u64 a, u64 b) {
    return a > b ? a : b;
}

static inline i64 step_of(const Core *core, const Op *op) {
    return (i64)(core->base + op->code);
}

// A lane's number in the dispatch.
static inline i64 lane_number(const Core *core, u32 lane) {
    return core->group->group * core->lanes_per_group + lane;
}

static inline bool is_live(const Program *program, u32 segment, u32 kept) {
    return program->live[segment * ((program->kept_count + 7) / 8) + kept / 8] >> kept % 8 & 1;
}

// lanes.c
extern const u32 lane_bits[BLOCK];
u64 subgroup_mask(const Core *core, const u32 *masks, u32 subgroup);
u32 list_lanes(const Core *core, const u32 *masks, u32 *lanes);
const u32 *list_running_lanes(Core *core);
u32 count_lanes(const Core *core, const u32 *masks);
void make_parking(Core *core, Parking *parking);
void park(Core *core, Parking *parking, u32 segment, const u32 *masks);
u32 unpark(Core *core, Parking *parking, u32 *masks); // from the earliest segment, which it gives
void describe_running_lanes(Core *core);
void note_divergence(Core *core);
void count_steps(Core *core);

static inline const u32 *running_lanes(Core *core) {
    return core->now.list ? core->now.list : list_running_lanes(core);
}

static inline u32 *parked_at(const Core *core, const Parking *parking, u32 segment) {
    return parking->masks + (size_t)segment * core->blocks_per_group;
}

static inline bool has_lane(const u32 *masks, u32 lane) {
    return masks[lane / BLOCK] >> lane % BLOCK & 1;
}

// groups.c
void make_groups(Core *core);
void start_group(Core *core);
void end_group(Core *core);
void run_built_in(Core *core, const Op *op);

// schedule.c
const Segment *take_lanes(Core *core);                    // NULL once the work-group has finished
const Segment *leave(Core *core, const Segment *segment); // NULL unless the lanes go straight on
void run_subgroup_barrier(Core *core, const Op *op);
void run_warp_barrier(Core *core, const Op *op);

// warp_masks.c
void run_meet(Core *core, const Op *op);

// spinning.c
void make_spinners(Core *core);
void reset_spinners(Core *core);
void go_round(Core *core, const Segment *segment, u32 start);
bool hold_aside(Core *core, u32 segment);
void wake_spinners(Core *core);

// operations.c
void run_on_lanes(Core *core, const Op *op);

// registers.c
void make_registers(Core *core);
void run_keep(Core *core, const Op *op);
void move_register(Core *core, Register *target, Register *source, u32 bytes, bool may_take);
void blend_lanes(const Core *core, void *target, const Register *source, u32 bytes);
void spread_over_lanes(const Core *core, void *target, u64 value, u32 bytes);
void pack(Core *core, const Register *source, u32 bytes, u8 *rows, u64 stride);
void unpack(Core *core, Register *target, u32 bytes, const u8 *rows, u64 stride);
void begin_call(Core *core, const Op *op);
void end_call(Core *core, const Op *op);

static inline u64 value_in(const Register *reg, u32 bytes, u32 lane) {
    if (!reg->varies)
        return reg->value;
    return bytes == 8 ? ((const u64 *)reg->lanes)[lane] : ((const u32 *)reg->lanes)[lane];
}

// Copies words in every block that has a running lane.
static inline void copy_blocks(const Core *core, u32 *to, const u32 *from) {
    const u32 *blocks = core->now.blocks;
    for (u32 place = 0, count = core->now.block_count; place < count; place++) {
        size_t start = (size_t)blocks[place] * BLOCK;
        for (int part = 0; part < BLOCK; part += 16) // which the compiler keeps to vector moves
            memcpy(to + start + part, from + start + part, 16 * sizeof *to);
    }
}

static inline void share(Register *reg, u64 value) {
    reg->value = value;
    reg->varies = false;
}

// With a constant size, `memcpy` is one instruction.
ALWAYS_INLINE void copy_bytes(void *to, const void *from, u64 size) {
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 1)
        memcpy(to, from, 1);
    else if (size == 8)
        memcpy(to, from, 8);
    else if (size == 2)
        memcpy(to, from, 2);
    else
        memcpy(to, from, size);
}

// A number of 1, 2, 4 or 8 bytes.
ALWAYS_INLINE u64 number_at(const u8 *from, u64 size) {
    if (size == 4) {
        u32 word;
        memcpy(&word, from, 4);
        return word;
    }
    if (size != 8)
        return size == 1 ? *from : (u64)from[1] << 8 | *from;
    u64 number;
    memcpy(&number, from, 8);
    return number;
}

// across_lanes.c
u64 combine(Change change, u32 bytes, u64 a, u64 b);
bool are_equal(Change change, u32 bytes, u64 a, u64 b);
void run_reduction(Core *core, const Op *op);
void run_read_lane(Core *core, const Op *op);
void run_ballot(Core *core, const Op *op);

// faults.c
enum { FAULT_KINDS = 9 };
// Of the fault, it fills in the count and the lanes, which must not fall. It does not halt.
void note_fault(Core *core, Fault fault, const u32 *lanes, u64 count);
void report_fault(Core *core, Fault fault, const u32 *lanes, u64 count);
void halt_if_due(Core *core);
Fault fault_at(const Core *core, const Op *op, Cause cause);
u32 *room_for_guilty(Core *core, u64 count);
void run_check_index(Core *core, const Op *op);
void run_check_assigned(Core *core, const Op *op);
void run_check_texel(Core *core, const Op *op);

// log.c
void log_run(Core *core, const Segment *segment);
void log_barrier(Core *core, i64 step, u32 code, i64 subgroup, u32 fence, u32 scope, i64 lanes);
