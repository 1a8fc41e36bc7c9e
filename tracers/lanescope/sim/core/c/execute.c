// The interpreter's loop: it takes lanes, runs a segment for them, and sends them on their ways.
#include "memory.h"
#include "operations.h"

// Roughly in operations on one block. It is a few hundredths of a second.
enum { EFFORT_BETWEEN_PAUSES = 1 << 22 };

#define SCALAR_CASE(name, R, A, B, C, expression)             \
    case OP_##name: {                                         \
        if (first->varies | second->varies | third->varies) { \
            run_on_lanes(core, op);                           \
            break;                                            \
        }                                                     \
        __attribute__((unused)) A a = as_##A(first->value);   \
        __attribute__((unused)) B b = as_##B(second->value);  \
        __attribute__((unused)) C c = as_##C(third->value);   \
        share(target, from_##R(expression));                  \
        break;                                                \
    }

// Gives false if the caller must carry out an operation before it can go on.
ALWAYS_INLINE bool run_ops(Core *core, const Op *op, const Op *end) {
    Register *registers = core->registers;
    for (; op < end; op++) {
        Register *target = &registers[op->target];
        const Register *first = &registers[op->a], *second = &registers[op->b];
        const Register *third = &registers[op->c];
        switch (op->opcode) {
            PURE_OPS(SCALAR_CASE)
        case OP_keep:
            if (core->is_alone && !first->varies)
                share(target, first->value);
            else
                run_keep(core, op);
            break;
        case OP_check_index:
            if (!(first->varies | second->varies) && second->value < third->value)
                share(target, first->value);
            else
                run_check_index(core, op);
            break;
        case OP_check_texel:
            run_check_texel(core, op);
            break;
        case OP_check_assigned:
            run_check_assigned(core, op);
            break;
        case OP_resolve:
            run_resolve(core, op);
            break;
        case OP_built_in:
            run_built_in(core, op);
            break;
        case OP_load:
            if (first->varies || !load_from_stream(core, op, first->value))
                run_load(core, op);
            break;
        case OP_store:
            if (first->varies || !store_to_stream(core, op, first->value))
                run_store(core, op);
            break;
        case OP_update:
            run_update(core, op);
            break;
        case OP_copy:
            run_copy(core, op);
            break;
        case OP_async_copy:
            run_async_copy(core, op);
            break;
        case OP_wait_events:
            run_wait_events(core, op);
            break;
        case OP_subgroup_barrier:
            run_subgroup_barrier(core, op);
            break;
        case OP_warp_barrier:
            run_warp_barrier(core, op);
            break;
        case OP_meet:
            run_meet(core, op);
            break;
        case OP_reduce:
        case OP_scan:
            run_reduction(core, op);
            break;
        case OP_read_lane:
            run_read_lane(core, op);
            break;
        case OP_ballot:
            run_ballot(core, op);
            break;
        default:
            begin_call(core, op);
            core->next_op = op + 1;
            core->end_op = end;
            return false;
        }
    }
    return true;
}

static void note_visit(Core *core, const Segment *segment) {
    const u32 *lanes = running_lanes(core);
    i64 *visits = core->launch.visits + (segment - core->program.segments) * core->lanes_per_group;
    for (u32 index = 0; index < core->now.count; index++)
        visits[lanes[index]] = (i64)core->state.steps;
}

// All that may stop a run before it starts, or have it logged.
static void check_limits(Core *core, const Segment *segment) {
    const Launch *launch = &core->launch;
    u64 steps = core->state.steps, end = steps + segment->length;
    if (steps >= launch->last_step || (launch->checkpoint && end >= launch->checkpoint))
        stop(core, REACHED);
    if (steps >= launch->max_steps)
        stop(core, OUT_OF_STEPS);
    if (core->work >= launch->group_work || core->issued_before >= launch->max_issued)
        stop(core, OUT_OF_WORK);
    if (core->log_bytes + core->state.printed_bytes > launch->max_log_bytes)
        stop(core, OUT_OF_LOG);
    if (launch->first_logged && end >= launch->first_logged)
        log_run(core, segment);
    if (launch->visits)
        note_visit(core, segment);
    u64 next = lesser(launch->max_steps, launch->last_step);
    next = launch->first_logged ? lesser(next, launch->first_logged) : next;
    core->unchecked_until = launch->visits ? 0 : next;
}

// Counts a run, and gives the end of its operations, which the budget may cut short.
ALWAYS_INLINE const Op *begin_run(Core *core, const Segment *segment, const Op *ops) {
    const Op *end = ops + segment->op_count;
    u64 steps = core->state.steps, length = segment->length;
    core->base = steps + 1 - segment->code;
    if (!length) {
        // A loop of segments that take no step would never meet a budget.
        if (++core->stepless > core->program.segment_count * core->lanes_per_group)
            stop(core, OUT_OF_WORK);
        return end;
    }
    core->stepless = 0;
    if (steps + length >= core->unchecked_until || core->work >= core->launch.group_work)
        check_limits(core, segment);

    const Lanes *now = &core->now;
    Counters *counters = &core->by_segment[segment - core->program.segments];
    if (!counters->runs++)
        counters->first_step = (i64)steps + 1;
    counters->issued += now->subgroups;
    counters->lanes += now->count;
    counters->idle += now->idle;
    if (now->idle && !now->is_noted)
        note_divergence(core);
    core->work += length * now->step_work;

    core->segment = segment;
    core->state.steps = core->run_end = steps + length;
    if (core->run_end > core->launch.max_steps)
        while (end > ops && (u64)step_of(core, end - 1) > core->launch.max_steps)
            end--;
    return end;
}

// The usual ways on, for lanes that have nobody to wait for.
ALWAYS_INLINE const Segment *end_run(Core *core, const Segment *segment) {
    if (core->run_end > core->launch.max_steps) {
        core->state.steps = core->launch.max_steps;
        stop(core, OUT_OF_STEPS);
    }
    const Register *selector = &core->registers[segment->selector];
    if (segment->exit <= BRANCH && core->is_alone && !selector->varies) {
        u32 way = segment->first_way + (segment->exit == BRANCH && !selector->value);
        return &core->program.segments[core->program.ways[way].segment];
    }
    return leave(core, segment);
}

// Gives DONE at the end of the work-group.
static Status run_group(Core *core, i64 *effort) {
    const Segment *segment = core->resumes_at;
    const Op *op = core->next_op, *end = core->end_op;
    core->next_op = NULL;
    core->unchecked_until = 0;
    if (op)
        end_call(core, op - 1);
    for (i64 left = *effort;; op = NULL) {
        if (!op) {
            if (left <= 0 || (!segment && !(segment = take_lanes(core)))) {
                core->resumes_at = segment;
                *effort = left;
                return left <= 0 ? PAUSED : DONE;
            }
            op = core->program.ops + segment->first_op;
            end = begin_run(core, segment, op);
            left -= (i64)(segment->op_count + 1) * core->now.block_count;
        }
        if (!run_ops(core, op, end)) {
            core->resumes_at = segment;
            return CALLING;
        }
        segment = end_run(core, segment);
    }
}

static Status run_groups(Core *core, u64 groups) {
    i64 effort = EFFORT_BETWEEN_PAUSES;
    for (;;) {
        if (!core->group) {
            if (core->state.groups_started >= lesser(groups, core->launch.group_count))
                return DONE;
            start_group(core);
            effort -= core->lanes_per_group;
        }
        Status status = run_group(core, &effort);
        if (status != DONE)
            return status;
        end_group(core);
    }
}

Status core_run(Core *core, u64 groups) {
    if (core->final != DONE)
        return core->final;
    if (!setjmp(core->escape))
        return run_groups(core, groups);
    if (core->group)
        count_steps(core);
    return core->final;
}
