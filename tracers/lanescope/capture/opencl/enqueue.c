/* What all enqueues share, and the commands that only order others. */
#include "layer.h"

void enqueue_begin(struct enqueue *e, ls_id name, enum ls_command_kind kind, cl_command_queue queue,
                   bool blocking, EVENT_PARAMETERS) {
    *e = (struct enqueue){.call = ls_call_new(name, LS_CALL_ENQUEUE),
                          .queue = find_queue(queue),
                          .wait_count = wait_count,
                          .waits = waits,
                          .event = event,
                          .program_event = event};
    e->call.blocking = blocking;
    e->command =
        (struct ls_command){.id = ls_new_id(), .call = e->call.id, .name = name, .kind = kind};
    e->command.event = e->command.id;
    e->command.flags = blocking ? LS_BLOCKING : 0;
    if (!e->queue)
        return;
    e->call.queue = e->command.queue = e->queue->id;
    if (!e->queue->timed) {
        e->command.flags |= LS_UNTIMED;
    } else if (!event) {
        e->event = &e->own;
        e->command.flags |= LS_EVENT_INJECTED;
    }
}

/* Logged before the driver sees it: the command may crash the process before the call returns. */
void enqueue_submit(struct enqueue *e) {
    if (e->planned)
        capture_planned(e);
    if (e->call.blocking) {
        e->reads = ls_take_host_reads();
        ls_check_uploads(&e->call);
    } else if (e->source) {
        ls_upload_submitted(e->command.id, e->source, e->command.bytes);
    }
    e->call.start_ns = ls_now();
    ls_log_submission(&e->call, &e->command);
    log_waits(LS_COMMAND_WAITS, e->command.id, e->wait_count, e->waits);
    if (e->snapshots) {
        capture_before(e);
        e->call.start_ns = ls_now();
    }
}

/* In an in-order queue, the end of a command shows that of the reads before it. */
static void keep_host_data(struct enqueue *e, bool accepted) {
    uint64_t queue = accepted ? LS_KEY(e->queue->handle) : 0;
    uint64_t event = accepted && e->program_event ? LS_KEY(*e->program_event) : 0;
    bool follows_all = accepted && e->queue->in_order;
    ls_keep_host_reads(e->reads, follows_all, &queue);
    if (follows_all)
        ls_host_reads_precede(queue, event);
    if (!accepted || !e->host.start || !e->host.buffer)
        return;
    e->host.command = e->command.id;
    e->host.queue = queue;
    e->host.event = event;
    if (e->call.blocking || e->command.kind == LS_WRITE)
        ls_keep_host_end(&e->host);
    else
        ls_host_read_submitted(&e->host);
}

cl_int enqueue_end(struct enqueue *e, cl_int status) {
    ls_call_end(&e->call, status);
    if (e->snapshots)
        capture_after(e, status);
    cl_event event = status == CL_SUCCESS && e->queue && e->event ? *e->event : NULL;
    if (event && e->program_event) {
        /* With copies after the command, the program is given the last one's event, so that
         * nothing that it does next can overtake them. */
        *e->program_event = e->last_copy ? e->last_copy : event;
        next.clRetainEvent(event);
        if (e->last_copy)
            next.clRetainEvent(e->last_copy);
        event_given(*e->program_event, e->command.id, e->queue, e->last_copy ? event : NULL);
    }
    if (event)
        collect_event_later(e, event, e->last_copy);
    if (e->call.blocking)
        collect_events(NULL);
    keep_host_data(e, status == CL_SUCCESS && e->queue);
    return status;
}

static cl_int marker_with_wait_list(cl_command_queue queue, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueMarkerWithWaitList", LS_MARKER, false);
    return SUBMIT(e, next.clEnqueueMarkerWithWaitList(queue, EVENTS(e)));
}

static cl_int barrier_with_wait_list(cl_command_queue queue, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueBarrierWithWaitList", LS_BARRIER, false);
    return SUBMIT(e, next.clEnqueueBarrierWithWaitList(queue, EVENTS(e)));
}

static cl_int marker(cl_command_queue queue, cl_event *event) {
    struct enqueue e;
    enqueue_begin(&e, LS_NAME("clEnqueueMarker"), LS_MARKER, queue, false, 0, NULL, event);
    e.event = event; /* leaving it out is an error, which the program must still get */
    return SUBMIT(e, next.clEnqueueMarker(queue, event));
}

static void begin_eventless(struct enqueue *e, ls_id name, cl_command_queue queue,
                            cl_uint wait_count, const cl_event *waits) {
    enqueue_begin(e, name, LS_BARRIER, queue, false, wait_count, waits, NULL);
    e->event = NULL;
    e->command.flags = LS_UNTIMED;
}

static cl_int barrier(cl_command_queue queue) {
    struct enqueue e;
    begin_eventless(&e, LS_NAME("clEnqueueBarrier"), queue, 0, NULL);
    return SUBMIT(e, next.clEnqueueBarrier(queue));
}

static cl_int wait_for_events(cl_command_queue queue, cl_uint wait_count, const cl_event *waits) {
    struct enqueue e;
    begin_eventless(&e, LS_NAME("clEnqueueWaitForEvents"), queue, wait_count, waits);
    return SUBMIT(e, next.clEnqueueWaitForEvents(queue, wait_count, waits));
}

void hook_ordering(cl_icd_dispatch *table) {
    table->clEnqueueMarkerWithWaitList = marker_with_wait_list;
    table->clEnqueueBarrierWithWaitList = barrier_with_wait_list;
    table->clEnqueueMarker = marker;
    table->clEnqueueBarrier = barrier;
    table->clEnqueueWaitForEvents = wait_for_events;
}
