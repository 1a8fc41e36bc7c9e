// Atomic updates. The lanes of one step take their turns by rising lane.
#include "memory.h"

// Some of an update's lanes: those that stored, or those whose comparison failed.
typedef struct {
    Reach reach;
    u32 *lanes, *offsets;
    u8 *before, *after;
} Turns;

// Takes its arrays from `room`, which has three of 64 bits for each lane.
static Turns no_turns(const Reach *whole, u64 *room) {
    u64 count = whole->count;
    Turns turns = {*whole, (u32 *)room, (u32 *)room + count, (u8 *)(room + count),
                   (u8 *)(room + 2 * count)};
    turns.reach.count = 0;
    turns.reach.is_solid = false;
    turns.reach.lanes = turns.lanes;
    turns.reach.offsets = turns.offsets;
    return turns;
}

static void take_turn(Core *core, const Reach *whole, u32 index, Turns *stored, Turns *failed,
                      u8 *result) {
    const Op *op = whole->op;
    u32 lane = whole->lanes[index], size = op->size;
    Region *region = whole->region;
    Reach own = {.region = region,
                 .size = size,
                 .count = 1,
                 .lanes = &whole->lanes[index],
                 .offsets = &whole->offsets[index]};
    if (region->space == PRIVATE)
        gather(core, &own, region->data, result);
    else
        copy_bytes(result, region->data + *own.offsets, size);
    u64 old = number_at(result, size);
    u64 new = combine(op->option, size, old, value_in(&core->registers[op->b], size, lane));
    bool compares = op->option == EXCHANGE_IF_EQUAL || op->option == EXCHANGE_IF_EQUAL_FLOAT;
    bool stores = !compares ||
                  are_equal(op->option, size, old, value_in(&core->registers[op->c], size, lane));
    if (stores && region->space == PRIVATE)
        scatter(core, &own, region->data, (const u8 *)&new);
    else if (stores)
        copy_bytes(region->data + *own.offsets, &new, size);
    core->stores += stores && new != old;

    Turns *turns = stores ? stored : failed;
    u64 row = turns->reach.count++;
    turns->lanes[row] = lane;
    turns->offsets[row] = *own.offsets;
    copy_bytes(turns->before + row * size, &old, size);
    copy_bytes(turns->after + row * size, &new, size);
}

static void update(Core *core, const Reach *reach, u8 *results) {
    bool is_shared = reach->region->space != PRIVATE, screens = is_shared && core->launch.screens;
    u64 count = reach->count, *room = reserve(core, &core->scratch.split, 6 * count * sizeof(u64));
    Turns stored = no_turns(reach, room), failed = no_turns(reach, room + 3 * count);
    if (screens)
        follow_read(core, reach);
    for (u32 index = 0; index < count; index++)
        take_turn(core, reach, index, &stored, &failed,
                  results + row_of(reach, index) * reach->size);
    define(core, reach, NULL);
    if (stored.reach.count && screens)
        screen_write(core, &stored.reach, ATOMIC_UPDATE,
                     count_access(core, &stored.reach, ATOMIC_UPDATE), NULL);
    if (stored.reach.count && is_shared && core->is_logging)
        log_access(core, &stored.reach, ATOMIC_UPDATE, stored.after, stored.before);
    if (failed.reach.count)
        note_read(core, &failed.reach, ATOMIC_READ, failed.before);
}

void run_update(Core *core, const Op *op) {
    Access access = access_by_running_lanes(core, op, READS | WRITES);
    u64 bytes = access.count * access.size;
    u8 *results = memset(reserve(core, &core->scratch.values, bytes), 0, bytes);
    for (Reach reach; next_reach(core, &access, &reach);) {
        check_defined(core, &access, &reach);
        update(core, &reach, results);
    }
    halt_if_due(core);
    unpack(core, &core->registers[access.parts->reg], op->size, results, op->size);
}
