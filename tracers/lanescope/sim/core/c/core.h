// The core's interface, which ../layout.py mirrors. It runs work-groups one after another.
//
// Nothing here calls back, and nothing is shared between two cores: `core_run` returns whenever it
// needs its caller, and goes on from there when it is called again.
#pragma once

#include <stdint.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t i32;
typedef int64_t i64;
typedef float f32;
typedef double f64;

// The opcodes that are not pure functions of `a`, `b` and `c`, and the fields that each uses. A
// list is `count` operands from `first`.
#define STATEFUL_OPS(X)                                                                            \
    X(keep)           /* target = a, of `size`; `option` if nothing reads `a` later */             \
    X(built_in)       /* target = built-in `option`, on axis `size` */                             \
    X(check_index)    /* target = a, if b < c; `option` as for keep */                             \
    X(resolve)        /* target = the real address a, whose access chain began at b */             \
    X(check_texel)    /* a; the list is its place, and `option` says that it is out of bounds */   \
    X(check_assigned) /* a; `option` if no value rests on it */                                    \
    X(load)           /* the list = `size` bytes at a; `option` is an AccessKind */                \
    X(store)          /* the reverse */                                                            \
    X(update)         /* the list = what was at a, which change `option` combines with b (if c) */ \
    X(copy)           /* c bytes from b to a */                                                    \
    X(async_copy)     /* target = an event; the list is target, source, count, stride, event */    \
    X(wait_events)    /* a events at b */                                                          \
    X(subgroup_barrier) /* fence `option`, memory scope `size` */                                  \
    X(warp_barrier)     /* likewise, among the lanes in a */                                       \
    X(meet)      /* at a warp function with the mask a; `option` if at a work-group barrier */     \
    X(reduce)    /* target = a's of `size` by change `option`; identity b; c if work-group */      \
    X(scan)      /* likewise; `first` if a lane's own is left out */                               \
    X(read_lane) /* target = a, of `size`, from position b; c if work-group */                     \
    X(ballot)    /* target = the bits a of the subgroup */                                         \
    X(call)      /* the list is `option` inputs, then outputs */

typedef struct {
    u32 opcode, code, target, a, b, c, first, count, size, alignment, option;
} Op;

typedef struct {
    u32 reg, bytes, is_needed;
} Operand;

typedef enum { JUMP, BRANCH, SWITCH, POLL, BARRIER, COLLECTIVE, FINISH, EXITS } Exit;

typedef struct {
    u32 first_op, op_count, code, length, exit, selector, first_way, way_count, fence, scope;
} Segment;

typedef struct {
    u32 segment, case_register;
} Way;

// The constants' registers come first, then those that are kept between segments, then the rest.
typedef struct {
    const Op *ops;
    const Operand *operands;
    const Segment *segments;
    const Way *ways;
    const u64 *constants;
    const u8 *live;         // for each segment, a bit for each kept register that is live before it
    const u32 *like_stores; // by row of the code: rows that store alike have one number
    u64 op_count, operand_count, segment_count, way_count, constant_count, live_bytes;
    u64 kept_count, register_count, code_count;
} Program;

typedef enum { GLOBAL, CONSTANT, LOCAL, PRIVATE, SPACES } Space;
typedef enum { READS = 1, WRITES = 2 } Rights;

typedef struct {
    u8 *data;    // changed in place; for local or private memory, its initial bytes or NULL
    u8 *defined; // whether each byte was ever written; NULL if all were
    u8 *read;    // a bit for each byte that is read before it is written, if the core screens
    u64 size, number, space, rights;
    u64 address;      // on a real device, or 0
    u64 is_stored_to; // 0 if no store can reach it, so that its readers need no shadow
    u64 fences;       // any of which orders it
} Allocation;

typedef struct {
    u64 allocation, start, end, reads;
} Watch;

typedef struct {
    const Allocation *allocations;
    const u64 *groups;
    const u64 *lanes_off; // rising
    const Watch *watches;
    i64 *visits;  // for a checkpoint, or NULL: by segment and lane, the steps before its last run
    u8 *exchange; // what a call takes and gives: a row of 8 bytes a lane for each operand
    u8 *varies;   // for each of those rows, 0 if it holds just one value that the lanes share
    u64 allocation_count, group_count, lanes_off_count, watch_count, exchange_rows;
    u64 global_size[3], local_size[3], offset[3], dimensions;
    u64 width, independent_lanes, sector_bytes, banks, bank_bytes;
    u64 max_steps, group_work, wide_step_work, max_issued, max_patches, max_log_bytes;
    u64 halts, screens, watches_only, logs_barriers;
    u64 first_logged; // runs are logged from the one that has this step; 0 for none
    u64 last_step;    // it pauses for good before the first run that lies wholly after this one
    u64 checkpoint;   // or before the run that has this step; 0 for none
} Launch;

typedef enum {
    DONE,    // it has run as many work-groups as it was asked to
    PAUSED,  // for the caller to report progress, or to give up
    CALLING, // the caller must carry out `State.op`, through the exchange
    REACHED, // the last step, or the checkpoint
    HALTED,  // at a fault
    DEADLOCKED,
    OUT_OF_STEPS,
    OUT_OF_WORK,
    OUT_OF_LOG,
    OUT_OF_MEMORY,
    OUT_OF_MARKS, // there are more barriers or sites than a shadow cell can tell apart
} Status;

typedef struct {
    u64 steps, groups_started;
    u64 op, lane_count; // these three describe a call
    const u32 *lanes;
    u64 printed_bytes;  // for the caller to set: they count as logged
    u64 unpatched_from; // a row of the groups, plus 1; 0 if every patch was kept
} State;

// The rows of the tables. Those named as in lanescope.trace have the same columns.

typedef struct {
    i64 runs, issued, lanes, idle, first_step;
} Counters;

typedef struct {
    i64 group, steps, issued, lanes, accesses, diverged, has_fault, has_race;
    u64 first_mark;
} Group;

typedef struct {
    i64 code, allocation, kind, requests, accesses, size_bytes, sectors, fewest_sectors;
    i64 scattered_sectors, conflicts, first_step, wasteful_step, unread_bytes, unread_group;
    i64 next, first_witness; // rows plus 1: another site of this code, and one of its witnesses
} Site;

typedef struct {
    i64 site, other_site, relation, same_value, count, step, other_group, offset_bytes;
    i64 next, last_access;
} Witness;

typedef struct {
    u32 allocation, offset_bytes, size_bytes, group, site, several;
} Writer;

typedef struct {
    u64 value;
    u32 group, allocation, offset_bytes, size_bytes, writer, padding;
} Patch;

enum { LANES_KEPT = 8 };

typedef struct {
    i64 cause, code, op, step, count, allocation, offset, size, rights, first, second, lane_count;
    i64 lanes[LANES_KEPT];
} Fault;

typedef struct {
    i64 steps_before;
    i32 segment, lane_set;
} Run;

typedef struct {
    i64 first, count;
} LaneSetRow;

typedef struct {
    u64 subgroup, mask;
} MaskRow;

typedef struct {
    i64 step;
    i32 code, size_bytes, count;
    int16_t allocation, kind;
} Batch;

typedef struct {
    u32 lane, offset;
} AccessRow;

typedef struct {
    i64 step, code, group, subgroup, fence, memory_scope, lanes;
} BarrierRow;

typedef struct {
    i64 step, group, waited_step, code;
    u64 event, mark;
} AsyncCopy;

#define TABLES(X)            \
    X(counters, Counters)    \
    X(groups, Group)         \
    X(sites, Site)           \
    X(witnesses, Witness)    \
    X(writers, Writer)       \
    X(patches, Patch)        \
    X(faults, Fault)         \
    X(runs, Run)             \
    X(lane_sets, LaneSetRow) \
    X(masks, MaskRow)        \
    X(batches, Batch)        \
    X(accesses, AccessRow)   \
    X(values, u8)            \
    X(barriers, BarrierRow)  \
    X(async_copies, AsyncCopy)

typedef struct Core Core;

// The opcodes' names in the order of their numbers, with a space after each.
EXPORT const char *core_opcodes(void);

// What is wrong with them, or NULL. Nothing that passes can make the core leave its own memory.
EXPORT const char *core_validate(const Program *program, const Launch *launch);

// NULL if they are not valid, or memory is short. What they point to must outlive the core.
EXPORT Core *core_create(const Program *program, const Launch *launch);
EXPORT void core_destroy(Core *core);

// Runs towards the end of the first `groups` work-groups. Any status after CALLING is final.
EXPORT Status core_run(Core *core, u64 groups);
EXPORT const State *core_state(const Core *core);

// Makes the counters and the writers for what has run so far. Gives DONE, unless memory is short.
EXPORT Status core_sum_up(Core *core);

// Gives a table's size in bytes, and its rows, which are good until the core next runs.
EXPORT u64 core_table(const Core *core, const char *name, const void **rows);

// A register's value in each lane, and each lane's copy of local or private memory.
EXPORT void core_read_register(const Core *core, u32 reg, u32 bytes, u64 *values);
EXPORT void core_read_memory(const Core *core, u32 allocation, u8 *data, u8 *defined);
