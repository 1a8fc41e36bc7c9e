/* The program's calls that append to a list or execute one: each makes ops, or submits them. */
#include "tracer.h"

static struct op *command_new(struct call *call, enum ls_command_kind kind, uint32_t flags,
                              ze_event_handle_t signal, uint32_t count, ze_event_handle_t *waits) {
    struct op *op = op_new(OP_COMMAND);
    if (!op)
        return NULL;
    op->command = (struct ls_command){.name = call->log.name, .kind = kind, .flags = flags};
    op->command.appended_ns = call->queue ? 0 : call->log.start_ns;
    op->append_call = call->queue ? 0 : call->log.id;
    op->signal = event_keep(event_of(signal));
    if (op->signal && op->signal->host_scope)
        op->command.flags |= LS_HOST_SCOPE;
    if (count && waits && (op->waits = calloc(count, sizeof *op->waits)))
        for (; op->wait_count < count; op->wait_count++)
            op->waits[op->wait_count] = event_keep(event_of(waits[op->wait_count]));
    return op;
}

static struct op *marker_new(struct call *call, ze_event_handle_t signal) {
    return command_new(call, LS_MARKER, LS_UNTIMED, signal, 0, NULL);
}

static struct op *wait_new(struct call *call, uint32_t count, ze_event_handle_t *waits) {
    return count ? command_new(call, LS_BARRIER, LS_UNTIMED, NULL, count, waits) : NULL;
}

static void begin_submission(struct call *call, struct queue *queue) {
    call_begin(call, queue ? LS_CALL_ENQUEUE : LS_CALL_APPEND);
    if (!(call->queue = queue))
        return;
    queue->seen_idle = false;
    call->log.queue = queue->id;
    call->log.blocking = queue->synchronous;
    if (queue->synchronous)
        ls_log_call(&call->log);
}

static void end_submission(struct call *call) {
    plain_after(call);
    if (!call->queue)
        return;
    pending_arm(call);
    if (call->result) /* The program may free what a refused read was to fill. */
        ls_forget_host_reads();
    if (call->queue->synchronous) {
        ls_keep_host_reads(ls_take_host_reads(), 1, &(uint64_t){call->queue->id});
        queue_collect_events(call->queue, call->result ? 0 : pending_horizon());
    }
}

static bool begin_on_list(struct call *call) {
    call->list = list_of(ARG(call, 0, ze_command_list_handle_t));
    begin_submission(call, call->list ? call->list->queue : NULL);
    if (!call->list && ARG(call, 0, void *))
        ls_problem("unknown-list");
    return call->list;
}

/* Makes the op the call's, unless it is only going into a graph. */
static bool take(struct call *call, struct op *op) {
    call->op = op;
    if (op && list_joins_graph(call->list, op)) {
        call->log.kind = LS_CALL_APPEND;
        call->queue = NULL;
        call->op = NULL;
        op_drop(op);
    }
    return call->op;
}

/* Saves the stamps that the call is about to wipe from one of the program's events. */
static void protect(struct call *call, struct event *event) {
    if (!event->timestamps)
        return;
    if (call->queue &&
        (event->pending ? pending_poll(event->pending) : !event_awaits_signal(event)))
        return;
    if (call->queue && event->pending && call->list->stamp_copies >= COPIES_BEFORE_RELAYS)
        event->pending->queue->wiped_often = true;
    timestamp_copy_in_list(call, event);
}

/* An op on an immediate list is submitted before the driver's call, by the `appending` steps. One
 * on a regular list is stored after it, by `appended`, and only if the driver took it. */
void appending(struct call *call) {
    if (!begin_on_list(call))
        return;
    struct op *op =
        command_new(call, LS_OTHER, 0, SIGNAL_OF(call), WAIT_COUNT_OF(call), WAITS_OF(call));
    if (!take(call, op))
        return;
    call->hook->describe(call);
    capture_before(call);
    relay_choose(call, &SIGNAL_OF(call));
    if (call->queue)
        op_place(call, call->op);
}

void appending_signal(struct call *call) {
    if (!begin_on_list(call) || !take(call, marker_new(call, ARG(call, 1, ze_event_handle_t))))
        return;
    relay_choose(call, NULL);
    if (call->queue)
        op_place(call, call->op);
}

void appending_wait(struct call *call) {
    if (!begin_on_list(call) ||
        !take(call, wait_new(call, ARG(call, 1, uint32_t), ARG(call, 2, ze_event_handle_t *))))
        return;
    relay_choose(call, NULL);
    if (call->queue)
        op_place(call, call->op);
}

void appending_reset(struct call *call) {
    struct event *event = event_of(ARG(call, 1, ze_event_handle_t));
    if (!begin_on_list(call) || !event || event->counter_based || !take(call, op_new(OP_RESET)))
        return;
    call->op->subject = event_keep(event);
    protect(call, event);
    if (call->queue)
        op_place(call, call->op);
}

/* The program's counter-based event is never asked: the list copies its stamps. */
static void store(struct call *call, struct op *op) {
    op_place(call, op);
    if (op->timer && op->timer->counter_based && !timestamp_copy_in_list(call, op->timer)) {
        event_drop(op->timer);
        op->timer = NULL;
        op->command.flags |= LS_UNTIMED;
    }
}

void appended(struct call *call) {
    if (call->op && !call->result)
        capture_after(call);
    relay_append(call);
    if (call->op && !call->result && !call->queue)
        store(call, call->op);
    end_submission(call);
    op_drop(call->op);
}

/* Submits the lists in arguments 1 and 2, and puts a list of ours before each that needs one. */
static void submit_lists(struct call *call) {
    uint32_t count = ARG(call, 1, uint32_t), total = 0;
    ze_command_list_handle_t *given = ARG(call, 2, ze_command_list_handle_t *);
    ze_command_list_handle_t *all = call->scratch =
        given ? calloc(2 * (size_t)count, sizeof *all) : NULL;
    for (uint32_t i = 0; all && i < count; i++) {
        struct list *list = list_of(given[i]);
        if (list && (all[total] = timestamp_copy_before_rerun(call, list)))
            total++;
        all[total++] = given[i];
        for (size_t k = 0; list && k < list->count; k++)
            op_submit(call, list->ops[k], list);
    }
    if (total > count) {
        ARG(call, 1, uint32_t) = total;
        ARG(call, 2, ze_command_list_handle_t *) = all;
    }
}

void executing(struct call *call) {
    begin_submission(call, queue_of(ARG(call, 0, ze_command_queue_handle_t)));
    if (!call->queue)
        return;
    call->fence = ARG(call, 3, ze_fence_handle_t);
    call->signals = fence_submitted(call->fence);
    ls_id earlier = call->queue->last_command;
    submit_lists(call);
    ls_host_reads_precede(call->queue->id, call->signals);
    if (earlier && earlier == call->queue->last_command) /* the lists were empty */
        ls_log_link(LS_COMMAND_SIGNALS, earlier, call->signals);
}

void executing_on_list(struct call *call) {
    if (!begin_on_list(call) || !call->queue || list_in_graph(call->list))
        return;
    struct op *wait = wait_new(call, WAIT_COUNT_OF(call), WAITS_OF(call));
    if ((call->op = SIGNAL_OF(call) ? marker_new(call, SIGNAL_OF(call)) : NULL))
        relay_choose(call, &SIGNAL_OF(call));
    op_submit(call, wait, call->list);
    submit_lists(call);
    op_submit(call, call->op, call->list);
    op_drop(wait);
}

void executed(struct call *call) {
    relay_append(call);
    end_submission(call);
    op_drop(call->op);
    if (!call->result)
        fence_armed(call->fence);
}
