/* Chooses the event that times a command, so that no question about it can block.
 *
 * Intel's driver spins for up to five seconds when it is asked about a pending counter-based event
 * that has timestamps, and any event that an in-order immediate list signals may become
 * counter-based. Such events are also reused and destroyed while pending, which wipes their stamps.
 * So on those lists a command becomes three, which adds no order that the list does not have:
 *
 *   the command   signals a timer of ours, which is asked once, by the poller, after it has run;
 *   a barrier     signals a marker, which has no timestamps, and can be asked at any time;
 *   the relay     a barrier that signals the program's event.
 *
 * If the program reads its event's stamps, the timer stands in for it. If the event has timestamps
 * only because we added them, the marker guards it from the program's polls.
 *
 * A relay also times a regular in-order list's commands whose events have no timestamps, holds the
 * program's event back behind a capture, and spares a list that is not in order more copies of
 * timestamps than it can afford. */
#include "tracer.h"

enum { RELAY_PATIENCE_NS = 1000000000 };

static bool converts_events(const struct list *list) {
    return list->in_order && list->queue;
}

static bool needs_relay(const struct list *list, const struct event *signal, bool timed) {
    if (list->mutable || signal->read_in_place)
        return false;
    if (converts_events(list))
        return timed || signal->timestamps_added;
    if (list->in_order)
        return timed && !signal->timestamps;
    return timed && list->queue && list->queue->wiped_often && !signal->counter_based;
}

/* Unless the program's next command waits for the last one anyway, a relay has changed the run. */
static void check_order(struct list *list, const struct op *next) {
    bool waits = next->command.kind == LS_BARRIER && !next->wait_count;
    for (uint32_t i = 0; i < next->wait_count; i++)
        waits |= next->waits[i] && next->waits[i]->id == list->relayed;
    if (list->relayed && !waits)
        ls_problem("order-added");
    list->relayed = 0;
}

/* The program's own event, if it keeps it and it can be asked; or else an injected one. */
static void choose_timer(struct op *op, const struct list *list, ze_event_handle_t *signal) {
    if (!*signal && (op->marker || !converts_events(list)) &&
        (op->timer = list_event_new(list, EVENT_TIMER))) {
        *signal = op->timer->handle;
        op->command.flags |= op->signal ? 0 : LS_EVENT_INJECTED;
    } else if (*signal && op->signal && op->signal->timestamps && !converts_events(list)) {
        op->timer = event_keep(op->signal);
    } else {
        op->command.flags |= LS_UNTIMED;
        if (*signal)
            ls_problem("event-without-timestamps");
    }
}

/* `signal` is the call's argument, or NULL if the call does nothing but signal or wait. */
void relay_choose(struct call *call, ze_event_handle_t *signal) {
    struct op *op = call->op;
    struct list *list = call->list;
    bool timed = signal && !(op->command.flags & LS_UNTIMED);
    check_order(list, op);
    bool wanted = op->signal && (!signal || *signal) && needs_relay(list, op->signal, timed);
    op->relayed |= wanted;
    if (converts_events(list) && (op->relayed || (timed && !*signal)))
        op->marker = list_event_new(list, EVENT_MARKER);
    if ((wanted || op->marker) && !list->relays) {
        list->relays = true;
        NOTE_INJECTED("follow a list's commands with barriers that signal events");
    }
    if (!signal && op->marker) { /* the program's own call is the relay */
        pthread_mutex_unlock(&tracer_lock);
        op->relayed = append_barrier(list->handle, op->marker);
        pthread_mutex_lock(&tracer_lock);
    }
    if (signal && op->relayed)
        *signal = NULL;
    call->relays = signal && (op->relayed || op->marker);
    call->holds_back = wanted && !list->in_order;
    if (timed)
        choose_timer(op, list, signal);
}

void relay_submitted(const struct op *op) {
    struct event *event = op->signal;
    if (!event || !event->signalled) /* a reset follows it */
        return;
    event->guard = event_keep(op->marker);
    if (event->timestamps && !event->timestamps_added)
        event->stand_in = event_keep(op->timer);
}

void relay_append(struct call *call) {
    const struct op *op = call->op;
    bool marked = !call->result;
    if (call->relays && !call->result) {
        pthread_mutex_unlock(&tracer_lock); /* an append to an immediate list may block */
        marked = !op->marker || append_barrier(call->list->handle, op->marker);
        if (op->relayed && op->signal)
            append_barrier(call->list->handle, op->signal);
        pthread_mutex_lock(&tracer_lock);
    }
    if (call->holds_back && !call->result && op->signal)
        call->list->relayed = op->signal->id;
    if (op && op->signal && !marked)
        relay_forget(op->signal);
}

void relay_forget(struct event *event) {
    event_drop(event->guard);
    event_drop(event->stand_in);
    event->guard = event->stand_in = NULL;
}

/* The marker takes the program's timeout. While it is pending so is the event, and the driver is
 * asked about a decoy. After it, the relay is next on the list, and is waited for. */
void relay_guard_poll(struct call *call, uint64_t timeout) {
    const struct event *event = call->event;
    if (!event || !event->guard || !event->timestamps_added || event->seen_by_host ||
        timeout == UINT64_MAX)
        return;
    struct event *guard = event_keep(event->guard);
    pthread_mutex_unlock(&tracer_lock);
    ze_result_t result = timeout ? ze.zeEventHostSynchronize(guard->handle, timeout)
                                 : ze.zeEventQueryStatus(guard->handle);
    if (!result)
        ze.zeEventHostSynchronize(event->handle, RELAY_PATIENCE_NS);
    pthread_mutex_lock(&tracer_lock);
    if (result == ZE_RESULT_NOT_READY &&
        (call->decoy = injected_event_new(guard->owner, EVENT_MARKER))) {
        ARG(call, 0, ze_event_handle_t) = call->decoy->handle;
        if (timeout)
            ARG(call, 1, uint64_t) = 0;
    }
    event_drop(guard);
}

/* The program has read a relay's stamps, so the command has run. It gets the command's. */
void stamps_queried(struct call *call) {
    const struct event *event = call->event;
    struct event *timer = event && !call->result ? event_keep(event->stand_in) : NULL;
    if (timer && !timer->has_last) {
        pending_finish(event->guard ? event->guard->pending : timer->pending);
        poller_catch_up();
    }
    if (timer && timer->has_last)
        *ARG(call, 1, ze_kernel_timestamp_result_t *) = timer->last;
    event_drop(timer);
    event_waited(call);
}

void stamp_packets_querying(struct call *call) {
    const struct event *event = event_of(ARG(call, 0, ze_event_handle_t));
    if (event && event->stand_in)
        ARG(call, 0, ze_event_handle_t) = event->stand_in->handle;
}

/* The program has the device copy stamps. A regular list may do so for an event's later uses. */
void relay_redirect_copy(struct call *call) {
    uint32_t count = ARG(call, 1, uint32_t);
    const ze_event_handle_t *given = ARG(call, 2, ze_event_handle_t *);
    ze_event_handle_t *handles = call->scratch = given ? calloc(count, sizeof *handles) : NULL;
    for (uint32_t i = 0; handles && i < count; i++) {
        struct event *event = event_of(handles[i] = given[i]);
        struct op *hold = event && event->stand_in ? op_new(OP_HOLD) : NULL;
        if (hold) {
            hold->subject = event_keep(event->stand_in);
            handles[i] = hold->subject->handle;
            list_store(call->list, hold);
            op_drop(hold);
        } else if (event && !call->queue) {
            event->read_in_place = true;
        }
    }
    if (handles)
        ARG(call, 2, ze_event_handle_t *) = handles;
}
