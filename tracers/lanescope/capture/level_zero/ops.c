/* Ops, and what each submission of one logs and leaves pending.
 *
 * Commands are logged before the driver sees them: the call may block or crash, and another thread
 * may wait for their events, and reset them, before it returns. */
#include "tracer.h"

struct op *op_new(enum op_role role) {
    struct op *op = malloc(sizeof *op); /* calloc would miss the thread's cache */
    if (op)
        *op = (struct op){.references = 1, .role = role};
    return op;
}

void op_drop(struct op *op) {
    if (!op || --op->references)
        return;
    for (uint32_t i = 0; i < op->wait_count; i++)
        event_drop(op->waits[i]);
    event_drop(op->signal);
    event_drop(op->timer);
    event_drop(op->marker);
    event_drop(op->subject);
    staging_buffer_drop(op->staging);
    capture_free(op->capture);
    free(op->waits);
    free(op->uses);
    free(op->given);
    free(op->transfer);
    free(op);
}

static void log_waits(const struct op *op, ls_id command) {
    struct ls_links links = {.relation = LS_COMMAND_WAITS, .subject = command};
    for (uint32_t i = 0; i < op->wait_count; i++) {
        if (op->waits[i]) {
            op->waits[i]->awaited = true;
            ls_links_add(&links, op->waits[i]->id);
        }
    }
    ls_links_end(&links);
}

static void log_transfer(const struct call *call, const struct op *op,
                         const struct ls_command *command) {
    struct ls_host_end host = op->transfer->host;
    ls_log_box(command->id, LS_READS, op->transfer->from);
    ls_log_box(command->id, LS_WRITES, op->transfer->to);
    if (!host.start)
        return;
    host.command = command->id;
    host.queue = call->queue->id;
    host.event = command->event;
    if (op->command.kind == LS_WRITE)
        ls_keep_host_end(&host);
    else
        ls_host_read_submitted(&host);
}

static ls_id log_command(struct call *call, struct op *op, const struct list *from) {
    struct ls_command command = op->command;
    command.id = ls_new_id();
    command.call = call->log.id;
    command.queue = call->queue->id;
    command.list = from->queue ? 0 : from->id;
    command.flags |= (from->in_order && !from->queue ? LS_IN_ORDER : 0) |
                     (call->queue->synchronous ? LS_BLOCKING : 0) |
                     (from->updated ? LS_INDIRECT | LS_UPDATED : 0);
    op->command.appended_ns = 0; /* it counts for the first execution alone */
    log_waits(op, command.id);
    command.event = op->signal ? event_signal(op->signal) : 0;
    ls_log_command(&command);
    if (op->source && !call->queue->synchronous)
        ls_upload_submitted(command.id, op->source, command.bytes);
    if (op->shape.dimensions) {
        op->shape.command = command.id;
        ls_log_shape(&op->shape, op->offset);
        ls_log_given(command.id, op->given, op->given_count);
    }
    ls_log_uses(command.id, op->uses, op->use_count);
    if (op->transfer)
        log_transfer(call, op, &command);
    ls_log_link(LS_COMMAND_APPENDED, command.id, op->append_call);
    ls_log_link(LS_COMMAND_SIGNALS, command.id, call->signals);
    if (from->queue && (from->in_order || op->follows_all))
        ls_host_reads_precede(call->queue->id, command.event);
    return call->queue->last_command = command.id;
}

static void submit_command(struct call *call, struct op *op, const struct list *from) {
    if (op->signal)
        pending_flush(op->signal->pending);
    struct pending *carrier = op->timer && op->timer->reset_follows ? op->timer->carrier : NULL;
    ls_id id = log_command(call, op, from);
    struct pending *pending = carrier;
    if (carrier)
        op->timer->carrier = NULL;
    else if (op->marker || op->timer)
        pending = pending_add(call, call->queue, op->marker ?: op->timer);
    if (pending && op->timer)
        pending->command = id;
    if (pending && op->timer && op->marker) {
        pending->timer = event_keep(op->timer);
        op->timer->needs_reset = true;
    }
    if (op->relayed && from->queue)
        relay_submitted(op);
    if (op->capture)
        capture_submit(call, op, id, from->queue);
}

static void submit_reset(struct event *event) {
    pending_flush(event->pending);
    if (event_awaits_signal(event))
        event->reset_follows = true;
    else
        event_renew(event);
}

static void submit_stamp_copy(struct call *call, struct op *op) {
    struct pending *copy = pending_add(call, call->queue, op->timer);
    struct event *event = op->subject;
    if (!copy)
        return;
    pending_make_gate(copy);
    if (event->pending) {
        pending_move(event->pending, copy, op->staging);
    } else if (event_awaits_signal(event) && !event->carrier) {
        copy->staging = staging_buffer_keep(op->staging);
        copy->origin = event_keep(event);
        event->copies++;
        event->carrier = copy;
    }
}

void op_submit(struct call *call, struct op *op, const struct list *from) {
    if (!op)
        return;
    if (op->role == OP_COMMAND)
        submit_command(call, op, from);
    else if (op->role == OP_RESET)
        submit_reset(op->subject);
    else if (op->role == OP_COPY_STAMPS)
        submit_stamp_copy(call, op);
}

void op_place(struct call *call, struct op *op) {
    if (call->queue)
        op_submit(call, op, call->list);
    else
        list_store(call->list, op);
}
