/* Our own events and host memory in the program's contexts. Both are reused, so their number
 * follows the work in flight and not the length of the run. */
#include "tracer.h"

enum { POOL_EVENTS = 256, SLAB_BUFFERS = 128 };

struct pool {
    struct pool *older;
    ze_event_pool_handle_t handle;
    uint32_t count;
    ze_event_handle_t events[POOL_EVENTS];
};

/* One allocation, cut into staging buffers for stamps. */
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

static struct pool *pool_with_space(struct context *context, bool timestamps) {
    struct pool *pool = context->pools[timestamps];
    if (pool && pool->count < POOL_EVENTS)
        return pool;
    ze_event_pool_desc_t desc = {
        .stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
        .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE |
                 (timestamps ? ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP : 0),
        .count = POOL_EVENTS,
    };
    if (!NEW(pool) || ze.zeEventPoolCreate(context->handle, &desc, 0, NULL, &pool->handle)) {
        free(pool);
        return NULL;
    }
    pool->older = context->pools[timestamps];
    return context->pools[timestamps] = pool;
}

static struct event *injected_event_create(struct context *context, enum event_use use) {
    struct pool *pool = pool_with_space(context, use == EVENT_TIMER);
    struct event *event = NULL;
    ze_event_desc_t desc = {
        .stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
        .index = pool ? pool->count : 0,
        .signal = use == EVENT_HOST_MARKER ? ZE_EVENT_SCOPE_FLAG_HOST : 0,
    };
    if (!pool || !NEW(event) || ze.zeEventCreate(pool->handle, &desc, &event->handle)) {
        free(event);
        context->no_more_events = true;
        ls_problem("out-of-events");
        return NULL;
    }
    pool->events[pool->count++] = event->handle;
    event->owner = context;
    event->use = use;
    return event;
}

/* Host scope flushes caches, which may keep kernels from overlapping. So an injected event has it
 * only when we must read memory that the device wrote. */
struct event *injected_event_new(struct context *context, enum event_use use) {
    struct event *event = context->idle_events[use];
    if (event)
        context->idle_events[use] = event->next;
    else if (!context->no_more_events)
        event = injected_event_create(context, use);
    return event_keep(event);
}

void injected_event_reset(struct event *event) {
    if (event->needs_reset && !event->owner->destroyed)
        ze.zeEventHostReset(event->handle);
    event->needs_reset = false;
}

void injected_event_recycle(struct event *event) {
    struct context *context = event->owner;
    if (context->destroyed) {
        free(event);
        return;
    }
    injected_event_reset(event);
    event->reruns = event->has_last = false;
    event->next = context->idle_events[event->use];
    context->idle_events[event->use] = event;
}

char *host_memory(struct context *context, size_t size) {
    ze_host_mem_alloc_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    void *bytes;
    return context->destroyed || ze.zeMemAllocHost(context->handle, &desc, size, 64, &bytes)
               ? NULL
               : bytes;
}

static char *from_slab(struct context *context) {
    struct slab *slab = context->slabs;
    if (!slab || slab->count == SLAB_BUFFERS) {
        if (!NEW(slab) ||
            !(slab->bytes = host_memory(context, (size_t)SLAB_BUFFERS * STAMP_BYTES))) {
            free(slab);
            return NULL;
        }
        slab->older = context->slabs;
        context->slabs = slab;
    }
    return slab->bytes + (size_t)STAMP_BYTES * slab->count++;
}

/* Small staging buffers are cut from slabs, and reused. Each larger one is an allocation of its
 * own. */
struct staging_buffer *staging_buffer_new(struct context *context, size_t size) {
    bool small = size <= STAMP_BYTES;
    struct staging_buffer *staging = small ? context->idle_staging : NULL;
    if (staging)
        context->idle_staging = staging->next_idle;
    else if (NEW(staging))
        staging->bytes = small ? from_slab(context) : host_memory(context, size);
    if (!staging || !staging->bytes) {
        free(staging);
        return NULL;
    }
    if (small)
        memset(staging->bytes, 0, STAMP_BYTES);
    staging->context = context;
    staging->size = size;
    return staging_buffer_keep(staging);
}

struct staging_buffer *staging_buffer_keep(struct staging_buffer *staging) {
    if (staging)
        staging->references++;
    return staging;
}

void staging_buffer_drop(struct staging_buffer *staging) {
    if (!staging || --staging->references)
        return;
    struct context *context = staging->context;
    if (staging->reserved)
        ls_capture_release(staging->size);
    staging->reserved = false;
    if (!context->destroyed && staging->size <= STAMP_BYTES) {
        staging->next_idle = context->idle_staging;
        context->idle_staging = staging;
        return;
    }
    if (!context->destroyed)
        ze.zeMemFree(context->handle, staging->bytes);
    free(staging);
}

static void destroy_pools(struct pool **newest) {
    for (struct pool *pool; (pool = *newest); free(pool)) {
        *newest = pool->older;
        while (pool->count)
            ze.zeEventDestroy(pool->events[--pool->count]);
        ze.zeEventPoolDestroy(pool->handle);
    }
}

static void destroy_events(struct context *context) {
    for (int use = 0; use < EVENT_USES; use++)
        for (struct event *event; (event = context->idle_events[use]); free(event))
            context->idle_events[use] = event->next;
    destroy_pools(&context->pools[false]);
    destroy_pools(&context->pools[true]);
}

void context_destroying(struct call *call) {
    struct context *context = ls_map_take(&contexts, KEY(call, 0));
    if (!context)
        return;
    collect_final_events(context);
    buffers_forget(context);
    destroy_events(context);
    for (struct staging_buffer *staging; (staging = context->idle_staging); free(staging))
        context->idle_staging = staging->next_idle;
    for (struct slab *slab; (slab = context->slabs); free(slab)) {
        context->slabs = slab->older;
        ze.zeMemFree(context->handle, slab->bytes);
    }
    context->destroyed = context->no_more_events = true;
    context->older = destroyed;
    destroyed = context;
}
