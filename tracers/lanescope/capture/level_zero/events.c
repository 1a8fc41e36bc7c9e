/* The program's events. A launch has one signal event, so to time it on a list that is not in order
 * the program's own must carry stamps: we ask for them when its pool is made, and hide that we did.
 * Counter-based events belong to in-order lists, where relay.c does without. */
#include "tracer.h"

enum {
    POOL_TIMESTAMPS = ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | POOL_FLAG_MAPPED_TIMESTAMP,
    COUNTER_TIMESTAMPS = COUNTER_FLAG_TIMESTAMP | COUNTER_FLAG_MAPPED_TIMESTAMP,
    POOL_SORTS = 16, /* of flags */
};

struct program_pool {
    uint32_t own_flags, events;
    bool timestamps, counter_based;
};

static struct ls_map events, pools;

/* An event that we did not see made, as from another process, is followed but not timed. */
struct event *event_of(ze_event_handle_t handle) {
    struct event *event = ls_map_get(&events, LS_KEY(handle));
    if (event || !handle || !NEW(event))
        return event;
    *event =
        (struct event){.handle = handle, .references = 1, .id = ls_new_id(), .read_in_place = true};
    ls_map_put(&events, LS_KEY(handle), event);
    return event;
}

struct event *event_keep(struct event *event) {
    if (event)
        event->references++;
    return event;
}

void event_drop(struct event *event) {
    if (!event || --event->references)
        return;
    relay_forget(event);
    if (event->owner)
        injected_event_recycle(event);
    else
        free(event);
}

void event_renew(struct event *event) {
    relay_forget(event);
    event->id = ls_new_id();
    event->signalled = event->awaited = event->seen_by_host = event->reset_follows = false;
}

ls_id event_signal(struct event *event) {
    if (event->signalled)
        event_renew(event);
    ls_id id = event->id;
    event->signalled = true;
    if (event->reset_follows)
        event_renew(event);
    return id;
}

/* One list may wait for an event and reset it, before another that signals it is submitted. */
bool event_awaits_signal(const struct event *event) {
    return event->awaited && !event->signalled;
}

static bool try_pool(struct call *call) {
    ze_event_pool_desc_t desc = call->changed_pool;
    desc.count = 1;
    ze_event_pool_handle_t pool;
    return !ze.zeEventPoolCreate(ARG(call, 0, ze_context_handle_t), &desc, ARG(call, 2, uint32_t),
                                 ARG(call, 3, ze_device_handle_t *), &pool) &&
           !ze.zeEventPoolDestroy(pool);
}

/* A callback cannot undo a failure that our flags caused, so each sort is tried out once first. */
static bool accepted(struct call *call) {
    struct context *context = context_of(ARG(call, 0, ze_context_handle_t));
    uint32_t sort = call->own_flags % POOL_SORTS;
    if (!context)
        return false;
    if (!(context->tried_flags >> sort & 1))
        context->accepted_flags |= (uint32_t)try_pool(call) << sort;
    context->tried_flags |= 1u << sort;
    return context->accepted_flags >> sort & 1;
}

void pool_creating(struct call *call) {
    const ze_event_pool_desc_t *desc = ARG(call, 1, ze_event_pool_desc_t *);
    if (!desc)
        return;
    ze_event_pool_desc_t *changed = &call->changed_pool;
    call->own_flags = desc->flags;
    *changed = *desc;
    changed->flags |= ZE_EVENT_POOL_FLAG_HOST_VISIBLE;
    if (!(desc->flags & POOL_TIMESTAMPS))
        changed->flags |= ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
    /* Another process would not know that a shared pool has changed. */
    if (changed->flags != desc->flags && !(desc->flags & ZE_EVENT_POOL_FLAG_IPC) &&
        !find_chained(desc->pNext, STYPE_COUNTER_BASED_POOL) && accepted(call)) {
        ARG(call, 1, ze_event_pool_desc_t *) = changed;
        NOTE_INJECTED("switch on timestamps in an event pool");
    }
}

static void forget(struct event *event) {
    if (!event)
        return;
    pending_flush(event->pending);
    event->timestamps = false;
    event_drop(event);
}

/* Events that the program did not destroy go with their pool. */
static void forget_pool(ze_event_pool_handle_t handle) {
    struct program_pool *pool = ls_map_take(&pools, LS_KEY(handle));
    /* Taking an event out of the map may move another into its slot. */
    for (size_t i = 0; pool && pool->events && i < events.capacity; i++)
        for (struct event *event; (event = events.slots[i].value) && event->pool == pool;) {
            pool->events--;
            forget(ls_map_take(&events, LS_KEY(event->handle)));
        }
    free(pool);
}

void pool_destroying(struct call *call) {
    forget_pool(ARG(call, 0, ze_event_pool_handle_t));
}

void pool_created(struct call *call) {
    const ze_event_pool_desc_t *desc = ARG(call, 1, ze_event_pool_desc_t *);
    struct program_pool *pool;
    if (call->result || !NEW(pool))
        return;
    pool->own_flags = call->own_flags;
    pool->counter_based = find_chained(desc->pNext, STYPE_COUNTER_BASED_POOL);
    /* Those of a counter-based event are read by the device alone. */
    pool->timestamps = desc->flags & POOL_TIMESTAMPS &&
                       (desc->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE || pool->counter_based);
    forget_pool(MADE(call, 4)); /* one that went with its context */
    ls_map_put(&pools, LS_KEY(MADE(call, 4)), pool);
}

void pool_flags_read(struct call *call) {
    const struct program_pool *pool = ls_map_get(&pools, KEY(call, 0));
    if (pool && !call->result)
        *ARG(call, 1, uint32_t *) = pool->own_flags;
}

static void forget_handle(ze_event_handle_t handle) {
    struct event *event = ls_map_take(&events, LS_KEY(handle));
    if (event && event->pool)
        event->pool->events--;
    forget(event);
}

void event_destroying(struct call *call) {
    forget_handle(ARG(call, 0, ze_event_handle_t));
}

static struct event *remember(ze_event_handle_t handle, uint32_t signal_scope) {
    forget_handle(handle);
    struct event *event = event_of(handle);
    if (event)
        event->host_scope = signal_scope & ZE_EVENT_SCOPE_FLAG_HOST;
    return event;
}

void event_created(struct call *call) {
    if (call->result)
        return;
    struct program_pool *pool = ls_map_get(&pools, KEY(call, 0));
    struct event *event = remember(MADE(call, 2), ARG(call, 1, ze_event_desc_t *)->signal);
    if (event && pool) {
        event->pool = pool;
        event->timestamps = pool->timestamps;
        event->counter_based = event->signalled = pool->counter_based;
        event->timestamps_added = pool->timestamps && !(pool->own_flags & POOL_TIMESTAMPS);
        event->read_in_place =
            pool->own_flags & POOL_FLAG_MAPPED_TIMESTAMP ||
            (pool->own_flags & POOL_TIMESTAMPS && pool->own_flags & ZE_EVENT_POOL_FLAG_IPC);
        pool->events++;
    }
}

void counter_event_created(struct call *call) {
    const CounterEventDesc *desc = ARG(call, 2, CounterEventDesc *);
    struct event *event = call->result ? NULL : remember(MADE(call, 3), desc->signal);
    if (!event)
        return;
    event->counter_based = event->signalled = true;
    event->timestamps = desc->flags & COUNTER_TIMESTAMPS;
    event->read_in_place = desc->flags & COUNTER_FLAG_MAPPED_TIMESTAMP;
}

void event_resetting(struct call *call) {
    struct event *event = event_of(ARG(call, 0, ze_event_handle_t));
    if (!event || event->counter_based)
        return;
    pending_flush(event->pending);
    event->has_last = false;
    /* Whoever waits for an event that was never signalled goes on waiting. */
    if (event->signalled)
        event_renew(event);
}

void event_signalling(struct call *call) {
    struct event *event = event_of(ARG(call, 0, ze_event_handle_t));
    plain_before(call);
    if (event && !event->counter_based)
        ls_log_command(&(struct ls_command){.id = ls_new_id(),
                                            .call = call->log.id,
                                            .name = call->log.name,
                                            .event = event_signal(event),
                                            .kind = LS_USER_EVENT});
}
