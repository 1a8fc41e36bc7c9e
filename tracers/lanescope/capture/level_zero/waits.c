/* The host's waits. A poll is logged only when it first succeeds: a busy loop adds one record. */
#include "tracer.h"

struct fence {
    ze_command_queue_handle_t queue;
    ls_id id;
    uint64_t horizon;
    bool signalled, seen_by_host;
};

static struct ls_map fences;

/* A wait may never return, so it is logged before it starts too. */
static void begin_wait(struct call *call, enum ls_call_kind kind, uint64_t timeout, ls_id event) {
    call_begin(call, timeout ? kind : LS_CALL_OTHER); /* Most polls need no stack. */
    call->log.kind = kind;
    call->log.queue = call->queue ? call->queue->id : 0;
    call->horizon = pending_horizon();
    call->signals = event;
    call->blocks = timeout;
    call->reads = ls_take_host_reads();
    if (call->blocks) {
        ls_check_uploads(&call->log);
        ls_log_call(&call->log);
    }
}

static void end_wait(struct call *call, bool *seen) {
    bool news = !call->result && !*seen;
    uint64_t awaited[] = {call->log.queue, call->signals};
    if (call->result == ZE_RESULT_NOT_READY || (!call->result && *seen))
        ls_return_host_reads(call->reads);
    else
        ls_keep_host_reads(call->reads, news ? 2 : 0, awaited);
    if (call->result) /* it timed out, and so orders nothing */
        call->log.kind = LS_CALL_OTHER;
    if (call->result && call->result != ZE_RESULT_NOT_READY) /* the program may end over it */
        device_collect_events(NULL, 0);
    if (call->blocks || news) {
        if (!call->result)
            ls_log_link(LS_CALL_WAITS, call->log.id, call->signals);
        plain_after(call);
    }
    *seen |= news;
}

void queue_waiting(struct call *call) {
    call->queue = queue_of(ARG(call, 0, ze_command_queue_handle_t));
    begin_wait(call, call->queue ? LS_CALL_FINISH : LS_CALL_OTHER, ARG(call, 1, uint64_t), 0);
}

void list_waiting(struct call *call) {
    const struct list *list = list_of(ARG(call, 0, ze_command_list_handle_t));
    call->queue = list ? list->queue : NULL;
    begin_wait(call, call->queue ? LS_CALL_FINISH : LS_CALL_OTHER, ARG(call, 1, uint64_t), 0);
}

void queue_waited(struct call *call) {
    end_wait(call, call->queue ? &call->queue->seen_idle : &(bool){false});
    if (call->queue && !call->result)
        queue_collect_events(call->queue, call->horizon);
}

void device_waiting(struct call *call) {
    begin_wait(call, LS_CALL_FINISH, UINT64_MAX, 0);
}

void device_waited(struct call *call) {
    ls_keep_host_reads(call->reads, 0, NULL);
    plain_after(call);
    device_collect_events(device_of(ARG(call, 0, ze_device_handle_t)),
                          call->result ? 0 : call->horizon);
}

static void wait_for_event(struct call *call, uint64_t timeout) {
    call->event = event_keep(event_of(ARG(call, 0, ze_event_handle_t)));
    begin_wait(call, LS_CALL_WAIT, timeout, call->event ? call->event->id : 0);
    relay_guard_poll(call, timeout);
}

void event_waiting(struct call *call) {
    wait_for_event(call, ARG(call, 1, uint64_t));
}

void event_polling(struct call *call) {
    wait_for_event(call, 0);
}

void event_waited(struct call *call) {
    struct event *event = call->event;
    bool same_use = event && event->id == call->signals, seen = same_use && event->seen_by_host;
    end_wait(call, same_use ? &event->seen_by_host : &(bool){false});
    if (event && !call->result && !seen) {
        device_collect_events(NULL, 0);
        if (event->pending)
            pending_poll(event->pending);
    }
    event_drop(event);
    event_drop(call->decoy);
}

void fence_created(struct call *call) {
    struct fence *fence;
    if (call->result || !NEW(fence))
        return;
    fence->signalled = ARG(call, 1, ze_fence_desc_t *)->flags & 1; /* made signalled */
    fence->queue = ARG(call, 0, ze_command_queue_handle_t);
    free(ls_map_take(&fences, LS_KEY(MADE(call, 2))));
    ls_map_put(&fences, LS_KEY(MADE(call, 2)), fence);
}

void fence_destroying(struct call *call) {
    free(ls_map_take(&fences, KEY(call, 0)));
}

ls_id fence_submitted(ze_fence_handle_t handle) {
    struct fence *fence = ls_map_get(&fences, LS_KEY(handle));
    if (!fence)
        return 0;
    fence->horizon = 0;
    fence->seen_by_host = false;
    return fence->id = ls_new_id();
}

/* A fence that the program forgot to reset proves nothing about the commands that it goes with. */
void fence_armed(ze_fence_handle_t handle) {
    struct fence *fence = ls_map_get(&fences, LS_KEY(handle));
    if (!fence)
        return;
    fence->horizon = fence->signalled ? 0 : pending_horizon();
    fence->signalled = true;
}

void fence_resetting(struct call *call) {
    struct fence *fence = ls_map_get(&fences, KEY(call, 0));
    if (fence)
        fence->signalled = false;
}

static void wait_for_fence(struct call *call, uint64_t timeout) {
    const struct fence *fence = ls_map_get(&fences, KEY(call, 0));
    begin_wait(call, LS_CALL_WAIT, timeout, fence ? fence->id : 0);
    call->horizon = fence ? fence->horizon : 0;
}

void fence_waiting(struct call *call) {
    wait_for_fence(call, ARG(call, 1, uint64_t));
}

void fence_polling(struct call *call) {
    wait_for_fence(call, 0);
}

void fence_waited(struct call *call) {
    struct fence *fence = ls_map_get(&fences, KEY(call, 0));
    end_wait(call, fence ? &fence->seen_by_host : &(bool){false});
    struct queue *queue = fence && !call->result ? queue_of(fence->queue) : NULL;
    if (queue)
        queue_collect_events(queue, call->horizon);
}
