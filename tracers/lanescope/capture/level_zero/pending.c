/* Reads the stamps of finished commands: when the program has waited, before it wipes an event, and
 * when poller.c asks. It never waits, and asks no event that could make it wait: see relay.c. */
#include "tracer.h"

/* Commands may end out of order, so a scan looks past this many that have not ended. */
enum { LOOK_AHEAD = 8 };

static struct queue *active;  /* those with pendings */
static struct pending *spare; /* freeing on our thread would contend for the program's heap */
static uint64_t last_number;

uint64_t pending_horizon(void) {
    return last_number + 1;
}

struct pending *pending_add(struct call *call, struct queue *queue, struct event *event) {
    pending_flush(event->pending);
    struct pending *pending = spare ?: malloc(sizeof *pending);
    if (!pending)
        return NULL;
    if (spare)
        spare = spare->next;
    *pending = (struct pending){.queue = queue, .event = event_keep(event)};
    event->pending = pending;
    event->needs_reset = true;
    *(queue->first ? &queue->last->next : &queue->first) = pending;
    queue->last = pending;
    if (!queue->active) {
        queue->active = true;
        queue->next_active = active;
        active = queue;
    }
    *(call->first ? &call->last->next_of_call : &call->first) = pending;
    return call->last = pending;
}

void pending_make_gate(struct pending *pending) {
    pending->gate = true;
    pending->queue->gates++;
}

/* It stays on its queue until the next scan, holding nothing. */
static void retire(struct pending *pending) {
    struct event *origin = pending->origin;
    if (pending->event->pending == pending)
        pending->event->pending = NULL;
    if (origin && origin->carrier == pending)
        origin->carrier = NULL;
    if (origin)
        origin->copies--;
    if (pending->own_list)
        ze.zeCommandListDestroy(pending->own_list);
    event_drop(origin);
    event_drop(pending->event);
    event_drop(pending->timer);
    staging_buffer_drop(pending->staging);
    op_drop(pending->captured);
    pending->queue->gates -= pending->gate;
    pending->done = true;
}

void pending_move(struct pending *from, struct pending *to, struct staging_buffer *staging) {
    if (to && from->command) {
        struct event *origin = from->origin;
        if (!origin && !from->event->owner)
            origin = from->event;
        to->command = from->command;
        to->staging = staging_buffer_keep(staging);
        to->lost = !staging;
        to->origin = event_keep(origin);
        if (origin)
            origin->copies++;
        to->captured = from->captured;
        from->captured = NULL;
    }
    retire(from);
}

/* Without stamps, it says only that the command has ended. */
void stamps_log(ls_id command, const ze_kernel_timestamp_result_t *stamps, uint64_t seen_ns) {
    ls_upload_ended(command);
    ls_log_stamps(&(struct ls_stamps){
        .command = command,
        .started = stamps ? stamps->global.kernelStart : 0,
        .ended = stamps ? stamps->global.kernelEnd : 0,
        .seen_ns = seen_ns,
        .flags = stamps ? LS_HAS_RUN : 0,
    });
}

static void deliver(struct pending *pending, const ze_kernel_timestamp_result_t *stamps) {
    if (pending->captured) {
        if (pending->command)
            capture_store(pending->captured, pending->command, pending->staging, true);
        if (capture_event(pending->captured)->pending == pending &&
            capture_inputs_event(pending->captured))
            injected_event_reset(capture_inputs_event(pending->captured));
    } else if (pending->timer) {
        poller_read(pending->timer, pending->command);
    } else if (pending->command) {
        stamps_log(pending->command, stamps, ls_now());
        struct event *source = pending->origin ?: pending->event;
        if (stamps && !source->reruns) {
            source->last = *stamps;
            source->has_last = true;
        }
    }
    if (pending->event->reruns && pending->event->pending == pending)
        injected_event_reset(pending->event);
    retire(pending);
}

static bool seen_before(const struct event *event, const ze_kernel_timestamp_result_t *stamps) {
    return event->has_last && !memcmp(&event->last.global, &stamps->global, sizeof stamps->global);
}

/* False if the device copied nothing, or an event that was not signalled: that holds 0 or 1. */
static bool take_stamps(struct staging_buffer *staging, ze_kernel_timestamp_result_t *result) {
    memcpy(result, staging->bytes, sizeof *result);
    memset(staging->bytes, 0, sizeof *result);
    return result->global.kernelStart > 1 || result->global.kernelEnd > 1;
}

/* A kernel that hangs or faults can be replayed from its inputs. Once a later execution has been
 * submitted, the op's staging buffer may hold another's. */
static void store_inputs(struct pending *pending) {
    const struct op *op = pending->captured;
    const struct event *copied = op ? capture_inputs_event(op) : NULL;
    if (!copied || pending->inputs_stored || pending->staging != op->staging ||
        ze.zeEventQueryStatus(copied->handle))
        return;
    capture_store(op, pending->command, pending->staging, false);
    pending->inputs_stored = true;
}

/* Unless it is known to have run, stamps are taken only if they cannot be an earlier use's. */
static bool read_pending(struct pending *pending, bool has_run) {
    struct event *event = pending->event;
    ze_kernel_timestamp_result_t result;
    /* The driver changes a marker while it is being appended. */
    if (!has_run && event->owner && !pending->number)
        return false;
    if (pending->staging || pending->timer || pending->lost || !pending->command) {
        if (!has_run && ze.zeEventQueryStatus(event->handle)) {
            store_inputs(pending);
            return false;
        }
        bool stamped =
            pending->staging && !pending->captured && take_stamps(pending->staging, &result);
        deliver(pending, stamped ? &result : NULL);
        return true;
    }
    if (!has_run && event->copies)
        return false;
    bool stamped = !ze.zeEventQueryKernelTimestamp(event->handle, &result);
    if (!has_run && (!stamped || seen_before(event, &result)))
        return false;
    deliver(pending, stamped ? &result : NULL);
    return true;
}

void pending_finish(struct pending *pending) {
    if (pending)
        read_pending(pending, true);
}

/* Reads the queue's pendings in order, up to a gate that has not run. True if any was read. */
static bool scan(struct queue *queue, uint64_t horizon, size_t look_ahead) {
    bool any = false;
    struct pending **link = &queue->first, *kept = NULL;
    for (struct pending *pending; (pending = *link);) {
        if (!pending->done)
            any |= read_pending(pending, pending->number && pending->number < horizon);
        if (pending->done && pending->number) { /* its call no longer points to it */
            *link = pending->next;
            pending->next = spare;
            spare = pending;
            continue;
        }
        if (!pending->done && (pending->gate || !look_ahead--))
            return any;
        kept = pending;
        link = &pending->next;
    }
    queue->last = kept;
    return any;
}

void queue_collect_events(struct queue *queue, uint64_t horizon) {
    if (scan(queue, horizon, LOOK_AHEAD))
        device_read_clock(queue->device);
}

/* Whether the pending is done now. Its queue is read first, since its event may be stale behind a
 * gate, and earlier stamps of that event may be waiting there. */
bool pending_poll(struct pending *pending) {
    struct event *event = event_keep(pending->event);
    struct queue *queue = pending->queue;
    scan(queue, 0, 0);
    bool done = event->pending != pending || (!queue->gates && read_pending(pending, false));
    event_drop(event);
    return done;
}

void pending_flush(struct pending *pending) {
    if (!pending || pending_poll(pending))
        return;
    struct event *event = pending->event;
    ze_kernel_timestamp_result_t result;
    bool signalled =
        !pending->queue->gates && pending->number && !ze.zeEventQueryStatus(event->handle);
    if (signalled && ze.zeEventQueryKernelTimestamp(event->handle, &result))
        deliver(pending, NULL);
    else if (signalled && !seen_before(event, &result))
        deliver(pending, &result);
    else
        retire(pending);
}

void pending_arm(struct call *call) {
    for (struct pending *pending = call->first; pending; pending = pending->next_of_call) {
        pending->number = ++last_number;
        /* What the driver refused will never run; but a copy of stamps that we added will. */
        if (call->result && !pending->done &&
            !(pending->gate && call->op && call->op->role == OP_RESET))
            retire(pending);
    }
    if (call->first)
        poller_wake();
}

/* A queue outlives its handle for as long as it has pendings. */
void queue_release(struct queue *queue) {
    if (!queue)
        return;
    queue_collect_events(queue, 0);
    queue->destroyed = true;
    if (!queue->active)
        free(queue);
}

/* NULL means every device. */
void device_collect_events(const struct device *device, uint64_t horizon) {
    for (struct queue **link = &active, *queue; (queue = *link);) {
        if (!device || queue->device == device)
            queue_collect_events(queue, horizon);
        if (queue->first) {
            link = &queue->next_active;
            continue;
        }
        *link = queue->next_active;
        queue->active = false;
        if (queue->destroyed)
            free(queue);
    }
}

/* NULL means every context. What has not ended by now keeps an unknown outcome. */
void collect_final_events(const struct context *context) {
    for (struct queue *queue = active; queue; queue = queue->next_active) {
        if (context && queue->context != context)
            continue;
        queue->device->clock_read_ns = 0;
        if (scan(queue, 0, SIZE_MAX) || context)
            device_read_clock(queue->device);
        for (struct pending *pending = queue->first; context && pending; pending = pending->next)
            if (!pending->done)
                retire(pending);
    }
    poller_catch_up();
}

bool pending_any(void) {
    return active;
}

/* For a forked child: the parent's commands are the parent's to report. */
void pending_disown_all(void) {
    for (; active; active = active->next_active) {
        for (struct pending *pending = active->first; pending; pending = pending->next)
            if (!pending->done)
                pending->event->pending = NULL;
        active->first = NULL;
        active->gates = 0;
        active->active = false;
    }
}
