// A work-group's async copies, as in ../../interpreter/async_copies.py. The bytes move at once.
#include "memory.h"
#include "operations.h"

enum { MOST_EVENTS = 1024 }; // a longer list can only be a wild count
enum { TARGET, SOURCE, COUNT, STRIDE, EVENT, OPERANDS };

// All the work-items must have given the same. `differs` has a flag for each running lane.
static void report_differences(Core *core, const Op *op, const u8 *differs) {
    const u32 *lanes = running_lanes(core);
    u32 *guilty = room_for_guilty(core, core->now.count), count = 0;
    for (u32 index = 0; index < core->now.count; index++)
        if (differs[index])
            guilty[count++] = lanes[index];
    Fault fault = fault_at(core, op, ARGUMENTS_DIFFER);
    fault.first = op->opcode == OP_wait_events;
    report_fault(core, fault, guilty, count);
}

static u8 *no_differences(Core *core) {
    return memset(reserve(core, &core->scratch.split, core->now.count), 0, core->now.count);
}

// Gives the first lane's value.
static u64 agreed(Core *core, u32 reg, u8 *differs) {
    const u32 *lanes = running_lanes(core);
    const Register *given = &core->registers[reg];
    u64 first = value_in(given, 8, lanes[0]);
    for (u32 index = 0; given->varies && index < core->now.count; index++)
        differs[index] |= value_in(given, 8, lanes[index]) != first;
    return first;
}

// They are recorded under the work-group's first lane. With `option`, the source has the stride.
static void move_elements(Core *core, const Op *op, const u64 *given) {
    // One element past the largest region is enough to show that a count is too large.
    u64 count = lesser(given[COUNT], lesser(core->largest_region / op->size + 1, UINT32_MAX));
    if (!count)
        return;
    u64 *targets = reserve(core, &core->scratch.copy, count * (2 * sizeof(u64) + sizeof(u32)));
    u64 *sources = targets + count;
    u32 *lanes = (u32 *)(sources + count);
    for (u64 index = 0; index < count; index++) {
        u64 packed = index * op->size, spread = packed * given[STRIDE];
        targets[index] = given[TARGET] + (op->option ? packed : spread);
        sources[index] = given[SOURCE] + (op->option ? spread : packed);
        lanes[index] = core->now.first;
    }
    Access source = {op, op->size, 1, READS, NULL, (u32)count, lanes, sources, 0};
    Access target = {op, op->size, 1, WRITES, NULL, (u32)count, lanes, targets, 0};
    copy_between(core, source, target, ASYNC_READ, ASYNC_WRITE);
}

void run_async_copy(Core *core, const Op *op) {
    u64 given[OPERANDS];
    u8 *differs = no_differences(core);
    for (u32 index = 0; index < OPERANDS; index++)
        given[index] = agreed(core, core->program.operands[op->first + index].reg, differs);
    report_differences(core, op, differs);
    u64 event = given[EVENT] ? given[EVENT] : core->copies_started + 1;
    core->copies_started++;
    advance_clock(core); // Its accesses are known by their marks.
    *APPEND(core, async_copies, AsyncCopy) =
        (AsyncCopy){step_of(core, op), core->group->group, NONE, op->code, event, core->clock};
    move_elements(core, op, given);
    advance_clock(core);
    share(&core->registers[op->target], event);
}

bool is_copy_pending(const Core *core, u64 mark) {
    const AsyncCopy *copies = ROWS(core->async_copies, AsyncCopy);
    for (u64 row = core->first_pending; row < core->async_copies.count; row++)
        if (copies[row].waited_step == NONE && (!mark || mark - copies[row].mark < core->tick))
            return true;
    return false;
}

static u64 read_events(Core *core, const Op *op, u64 *events) {
    u8 *differs = no_differences(core);
    u64 count = lesser(agreed(core, op->a, differs), MOST_EVENTS);
    report_differences(core, op, differs);
    differs = no_differences(core);
    u32 running = core->now.count;
    u64 *pointers = reserve(core, &core->scratch.copy, running * sizeof(u64));
    pack(core, &core->registers[op->b], sizeof(u64), (u8 *)pointers, sizeof(u64));
    for (u64 row = 0; row < count; row++) {
        Access access = {op,      sizeof(u64),         1,        READS, NULL,
                         running, running_lanes(core), pointers, 0};
        const u64 *loaded = (const u64 *)load_packed(core, &access, READ);
        events[row] = loaded[0];
        for (u32 index = 0; index < running; index++) {
            differs[index] |= loaded[index] != loaded[0];
            pointers[index] += sizeof(u64);
        }
    }
    report_differences(core, op, differs);
    return count;
}

static bool has_pending(const Core *core, u64 event) {
    const AsyncCopy *copies = ROWS(core->async_copies, AsyncCopy);
    for (u64 row = core->first_pending; row < core->async_copies.count; row++)
        if (copies[row].waited_step == NONE && copies[row].event == event)
            return true;
    return false;
}

// Unless they are to be logged, copies are forgotten once none is pending.
static void skip_finished_copies(Core *core) {
    const AsyncCopy *copies = ROWS(core->async_copies, AsyncCopy);
    while (core->first_pending < core->async_copies.count &&
           copies[core->first_pending].waited_step != NONE)
        core->first_pending++;
    bool is_logged = core->is_logging && core->launch.logs_barriers;
    if (!is_logged && core->first_pending == core->async_copies.count)
        core->first_pending = core->async_copies.count = 0;
}

void run_wait_events(Core *core, const Op *op) {
    u64 events[MOST_EVENTS], count = read_events(core, op, events);
    bool is_unknown = false;
    for (u64 index = 0; index < count; index++)
        is_unknown |= !has_pending(core, events[index]);
    // Work-items that have parted wait one after another, and only the first finds the event.
    if (is_unknown && !core->has_diverged)
        report_fault(core, fault_at(core, op, UNKNOWN_EVENT), &core->now.first, 1);
    AsyncCopy *copies = ROWS(core->async_copies, AsyncCopy);
    for (u64 row = core->first_pending; row < core->async_copies.count; row++)
        for (u64 index = 0; index < count; index++)
            if (copies[row].waited_step == NONE && copies[row].event == events[index])
                copies[row].waited_step = step_of(core, op);
    skip_finished_copies(core);
}

void retire_copies(Core *core) {
    const AsyncCopy *copies = ROWS(core->async_copies, AsyncCopy);
    for (; core->first_pending < core->async_copies.count; core->first_pending++)
        if (copies[core->first_pending].waited_step == NONE) {
            Fault fault = {.cause = NOT_WAITED_FOR,
                           .code = copies[core->first_pending].code,
                           .step = (i64)core->state.steps,
                           .allocation = NONE};
            report_fault(core, fault, core->every_lane, 1);
        }
    skip_finished_copies(core);
}
