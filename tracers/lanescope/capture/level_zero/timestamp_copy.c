/* Saves stamps that would be wiped before the host could read them, by having the device copy them.
 *
 * Nothing here waits for an event: the host might reset it first, and the program would hang.
 * Order comes from barriers alone.
 *
 * For each copy Intel's driver allocates 64 KiB, which it frees only when the list is reset or
 * destroyed. So an immediate list gets few, and relay.c then takes over. */
#include "tracer.h"

bool injected(ze_result_t result) {
    if (result)
        ls_problem("injected-call-refused");
    return !result;
}

static bool copy_stamps(ze_command_list_handle_t list, struct event *event,
                        struct staging_buffer *staging) {
    return injected(ze.zeCommandListAppendQueryKernelTimestamps(
        list, 1, &event->handle, staging->bytes, NULL, NULL, 0, NULL));
}

bool append_barrier(ze_command_list_handle_t list, const struct event *signal) {
    return injected(ze.zeCommandListAppendBarrier(list, signal ? signal->handle : NULL, 0, NULL));
}

bool append_copy(ze_command_list_handle_t list, void *to, const void *from, size_t size) {
    return injected(ze.zeCommandListAppendMemoryCopy(list, to, from, size, NULL, 0, NULL));
}

/* Copying stamps takes a kernel, which a copy engine cannot run. */
static struct op *timestamp_copy_new(struct list *list, struct event *event) {
    if (list->mutable || list_in_graph(list) || !device_computes(list->device, list->ordinal) ||
        (list->queue && list->stamp_copies == MOST_IMMEDIATE_COPIES))
        return NULL;
    struct op *op = op_new(OP_COPY_STAMPS);
    if (op && (op->timer = list_event_new(list, EVENT_HOST_MARKER)) &&
        (op->staging = staging_buffer_new(list->context, STAMP_BYTES))) {
        op->subject = event_keep(event);
        list->stamp_copies++;
        NOTE_INJECTED("copy an event's timestamps");
        return op;
    }
    op_drop(op);
    return NULL;
}

bool timestamp_copy_in_list(struct call *call, struct event *event) {
    struct op *op = timestamp_copy_new(call->list, event);
    if (!op)
        return false;
    pthread_mutex_unlock(&tracer_lock); /* an append to an immediate list may block */
    bool added = copy_stamps(call->list->handle, event, op->staging) &&
                 append_barrier(call->list->handle, op->timer);
    pthread_mutex_lock(&tracer_lock);
    if (added)
        op_place(call, op);
    op_drop(op);
    return added;
}

/* A list of ours that runs between two executions of one of the program's. */
struct collector {
    struct call *call;
    ze_command_list_handle_t list;
    struct event *done;
    bool refused;
};

static bool collector_open(struct collector *collector) {
    struct queue *queue = collector->call->queue;
    ze_command_list_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
                                   .commandQueueGroupOrdinal = queue->ordinal};
    if (!collector->done && !collector->refused)
        collector->refused =
            !(collector->done = injected_event_new(queue->context, EVENT_HOST_MARKER)) ||
            !injected(ze.zeCommandListCreate(queue->context->handle, queue->device->handle, &desc,
                                             &collector->list)) ||
            !append_barrier(collector->list, NULL);
    return !collector->refused;
}

/* A staging buffer with a copy of what the pending is to deliver, or NULL. */
static struct staging_buffer *copy_of(struct collector *collector, const struct pending *earlier) {
    const struct queue *queue = earlier->queue;
    const struct staging_buffer *old = earlier->staging;
    size_t size = old ? old->size : STAMP_BYTES;
    bool reserves = old && earlier->captured;
    if (old ? reserves && !ls_capture_reserve(size)
            : !device_computes(queue->device, queue->ordinal))
        return NULL;
    struct staging_buffer *staging = staging_buffer_new(queue->context, size);
    if (staging)
        staging->reserved = reserves;
    else if (reserves)
        ls_capture_release(size);
    if (staging && (old ? append_copy(collector->list, staging->bytes, old->bytes, old->size)
                        : copy_stamps(collector->list, earlier->event, staging)))
        return staging;
    staging_buffer_drop(staging);
    return NULL;
}

/* Moves what an earlier execution left in an event to where the next cannot overwrite it. */
static void collect(struct collector *collector, struct event *event) {
    struct pending *earlier = event ? event->pending : NULL;
    if (!earlier || pending_poll(earlier))
        return;
    if (earlier->queue != collector->call->queue || !collector_open(collector)) {
        pending_flush(earlier);
        return;
    }
    struct staging_buffer *staging = earlier->command ? copy_of(collector, earlier) : NULL;
    pending_move(earlier, pending_add(collector->call, earlier->queue, collector->done), staging);
    collector->done->pending = NULL; /* it serves them all */
    staging_buffer_drop(staging);
}

static void reset_injected_event(struct collector *collector, struct event *event) {
    if (event && event->owner && event->needs_reset)
        injected(ze.zeCommandListAppendEventReset(collector->list, event->handle));
}

/* Needed only when a list is executed again before its last execution has ended. */
ze_command_list_handle_t timestamp_copy_before_rerun(struct call *call, struct list *list) {
    struct collector collector = {.call = call};
    for (size_t i = 0; i < list->count; i++) {
        struct op *op = list->ops[i];
        collect(&collector, op->timer);
        collect(&collector, op->signal);
        collect(&collector, capture_event(op));
    }
    struct pending *gate = NULL;
    if (collector.list && !collector.refused) {
        append_barrier(collector.list, NULL);
        for (size_t i = 0; i < list->count; i++) {
            reset_injected_event(&collector, list->ops[i]->timer);
            reset_injected_event(&collector, capture_inputs_event(list->ops[i]));
            reset_injected_event(&collector, capture_event(list->ops[i]));
        }
        if (append_barrier(collector.list, collector.done) &&
            injected(ze.zeCommandListClose(collector.list)))
            gate = pending_add(call, call->queue, collector.done);
    }
    if (gate) {
        pending_make_gate(gate);
        gate->own_list = collector.list;
        NOTE_INJECTED("save the timestamps of a list that runs again");
    } else if (collector.list) {
        ze.zeCommandListDestroy(collector.list);
    }
    event_drop(collector.done);
    return gate ? collector.list : NULL;
}
