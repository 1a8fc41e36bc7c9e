/* Our own events and host memory in the program's contexts. Both are reused, so their number
 * follows the work in flight and not the length of the run. */
#include "tracer.h"

enum { POOL_EVENTS = 256, SLAB_ROOMS = 128 };

struct pool {
    struct pool *older;
    ze_event_pool_handle_t handle;
    uint32_t count;
    ze_event_handle_t events[POOL_EVENTS];
};

/* One allocation, cut into rooms for stamps. */
struct slab {
    struct slab *older;
    char *bytes;
    uint32_t count;
};

static struct ls_map contexts;
static struct context *destroyed; /* lists that the program never destroys still point to these */

struct context *context_of(ze_context_handle_t handle) {
    struct context *context = ls_map_get(&contexts, LS_KEY(handle));
    if (context || !handle || !NEW(context))
        return context;
    context->handle = handle;
    ls_map_put(&contexts, LS_KEY(handle), context);
    return context;
}

static struct pool *pool_with_room(struct context *context) {
    struct pool *pool = context->pools;
    if (pool && pool->count < POOL_EVENTS)
        return pool;
    ze_event_pool_desc_t desc = {
        .stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
        .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP,
        .count = POOL_EVENTS,
    };
    if (!NEW(pool) || ze.zeEventPoolCreate(context->handle, &desc, 0, NULL, &pool->handle)) {
        free(pool);
        return NULL;
    }
    pool->older = context->pools;
    return context->pools = pool;
}

static struct event *probe_create(struct context *context, bool host_scope) {
    struct pool *pool = pool_with_room(context);
    struct event *probe = NULL;
    ze_event_desc_t desc = {
        .stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
        .index = pool ? pool->count : 0,
        .signal = host_scope ? ZE_EVENT_SCOPE_FLAG_HOST : 0,
    };
    if (!pool || !NEW(probe) || ze.zeEventCreate(pool->handle, &desc, &probe->handle)) {
        free(probe);
        context->no_probes = true;
        ls_problem(
            "The driver would not give the tracer more events, so some commands have no times");
        return NULL;
    }
    pool->events[pool->count++] = probe->handle;
    probe->owner = context;
    probe->timestamps = true;
    probe->host_scope = host_scope;
    return probe;
}

/* Host scope flushes caches, which may keep kernels from overlapping. So a probe has it only when
 * we must read memory that the device wrote. */
struct event *probe_new(struct context *context, bool host_scope) {
    struct event *probe = context->idle_probes[host_scope];
    if (probe)
        context->idle_probes[host_scope] = probe->next_idle;
    else if (!context->no_probes)
        probe = probe_create(context, host_scope);
    return event_keep(probe);
}

void probe_reset(struct event *probe) {
    if (probe->needs_reset && !probe->owner->destroyed)
        ze.zeEventHostReset(probe->handle);
    probe->needs_reset = false;
}

void probe_recycle(struct event *probe) {
    struct context *context = probe->owner;
    if (context->destroyed) {
        free(probe);
        return;
    }
    probe_reset(probe);
    probe->next_idle = context->idle_probes[probe->host_scope];
    context->idle_probes[probe->host_scope] = probe;
}

static char *host_memory(struct context *context, size_t size) {
    ze_host_mem_alloc_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    void *bytes;
    return context->destroyed || ze.zeMemAllocHost(context->handle, &desc, size, 64, &bytes)
               ? NULL
               : bytes;
}

static char *from_slab(struct context *context) {
    struct slab *slab = context->slabs;
    if (!slab || slab->count == SLAB_ROOMS) {
        if (!NEW(slab) || !(slab->bytes = host_memory(context, SLAB_ROOMS * STAMP_BYTES))) {
            free(slab);
            return NULL;
        }
        slab->older = context->slabs;
        context->slabs = slab;
    }
    return slab->bytes + STAMP_BYTES * slab->count++;
}

/* Small rooms are cut from slabs, and reused. Each larger one is an allocation of its own. */
struct room *room_new(struct context *context, size_t size) {
    bool small = size <= STAMP_BYTES;
    struct room *room = small ? context->idle_rooms : NULL;
    if (room)
        context->idle_rooms = room->next_idle;
    else if (NEW(room))
        room->bytes = small ? from_slab(context) : host_memory(context, size);
    if (!room || !room->bytes) {
        free(room);
        return NULL;
    }
    if (small)
        memset(room->bytes, 0, STAMP_BYTES);
    room->context = context;
    room->size = size;
    return room_keep(room);
}

struct room *room_keep(struct room *room) {
    if (room)
        room->references++;
    return room;
}

void room_drop(struct room *room) {
    if (!room || --room->references)
        return;
    struct context *context = room->context;
    if (room->reserved)
        ls_capture_release(room->size);
    room->reserved = false;
    if (!context->destroyed && room->size <= STAMP_BYTES) {
        room->next_idle = context->idle_rooms;
        context->idle_rooms = room;
        return;
    }
    if (!context->destroyed)
        ze.zeMemFree(context->handle, room->bytes);
    free(room);
}

static void destroy_events(struct context *context) {
    for (int scope = 0; scope < 2; scope++)
        for (struct event *probe; (probe = context->idle_probes[scope]); free(probe))
            context->idle_probes[scope] = probe->next_idle;
    for (struct pool *pool; (pool = context->pools); free(pool)) {
        context->pools = pool->older;
        while (pool->count)
            ze.zeEventDestroy(pool->events[--pool->count]);
        ze.zeEventPoolDestroy(pool->handle);
    }
}

void context_destroying(struct call *call) {
    struct context *context = ls_map_take(&contexts, KEY(call, 0));
    buffers_forget(ARG(call, 0, ze_context_handle_t));
    if (!context)
        return;
    harvest_for_the_last_time(context);
    destroy_events(context);
    for (struct room *room; (room = context->idle_rooms); free(room))
        context->idle_rooms = room->next_idle;
    for (struct slab *slab; (slab = context->slabs); free(slab)) {
        context->slabs = slab->older;
        ze.zeMemFree(context->handle, slab->bytes);
    }
    context->destroyed = context->no_probes = true;
    context->older = destroyed;
    destroyed = context;
}
