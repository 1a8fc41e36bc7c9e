/* Events, their pools, and fences.
 *
 * As in Intel's driver, a question about a pending counter-based event with timestamps does not
 * return until the event is signalled, or five seconds have passed. */
#include "driver.h"

struct _ze_event_pool_handle_t {
    ze_context_handle_t context;
    uint32_t flags, count;
    bool counter_based;
};

enum { POOL_TIMESTAMPS = ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | POOL_FLAG_MAPPED_TIMESTAMP };

Signal *signal_new(bool signalled) {
    Signal *signal;
    NEW(signal)->signalled = signalled;
    return signal_keep(signal);
}

Signal *signal_keep(Signal *signal) {
    signal->references++;
    return signal;
}

void signal_drop(Signal *signal) {
    if (signal && !--signal->references)
        free(signal);
}

static ze_result_t signal_clear(Signal *signal) {
    pthread_mutex_lock(&lock);
    signal->signalled = false;
    signal->stamps = (ze_kernel_timestamp_result_t){0};
    pthread_mutex_unlock(&lock);
    return OK;
}

ze_result_t zeEventPoolCreate(ze_context_handle_t context, const ze_event_pool_desc_t *desc,
                              uint32_t, ze_device_handle_t *, ze_event_pool_handle_t *out) {
    if (!desc->count)
        return FAILED(INVALID_SIZE);
    if ((desc->flags & POOL_TIMESTAMPS) == POOL_TIMESTAMPS)
        return misuse("asked for both kinds of timestamp in one pool");
    if (desc->flags & POOL_TIMESTAMPS && switches.no_timestamp_pools)
        return FAILED(OUT_OF_DEVICE_MEMORY);
    *NEW(*out) = (struct _ze_event_pool_handle_t){
        context, desc->flags, desc->count, find_chained(desc->pNext, STYPE_COUNTER_BASED_POOL)};
    log_line("\"op\": \"pool\", \"flags\": %u, \"count\": %u", desc->flags, desc->count);
    return OK;
}

ze_result_t zeEventPoolDestroy(ze_event_pool_handle_t pool) {
    log_line("\"op\": \"pool-destroyed\"");
    free(pool);
    return OK;
}

ze_result_t pool_context(ze_event_pool_handle_t pool, ze_context_handle_t *context) {
    *context = pool->context;
    return OK;
}

ze_result_t pool_flags(ze_event_pool_handle_t pool, uint32_t *flags) {
    *flags = pool->flags;
    return OK;
}

ze_result_t zeEventCreate(ze_event_pool_handle_t pool, const ze_event_desc_t *desc, Event **out) {
    if (desc->index >= pool->count)
        return misuse("made an event beyond the end of its pool");
    *NEW(*out) = (Event){pool,
                         signal_new(pool->counter_based),
                         desc->signal,
                         desc->wait,
                         .timestamps = pool->flags & POOL_TIMESTAMPS,
                         .counter_based = pool->counter_based};
    return OK;
}

ze_result_t counter_event_create(ze_context_handle_t, ze_device_handle_t,
                                 const CounterEventDesc *desc, Event **out) {
    bool timestamps = desc->flags & (COUNTER_FLAG_TIMESTAMP | COUNTER_FLAG_MAPPED_TIMESTAMP);
    if (timestamps && desc->flags & COUNTER_FLAG_IPC)
        return misuse("asked for timestamps on a shared counter-based event");
    if (timestamps && switches.no_timestamp_pools)
        return FAILED(OUT_OF_DEVICE_MEMORY);
    *NEW(*out) = (Event){NULL,       signal_new(true), desc->signal,
                         desc->wait, timestamps,       .counter_based = true};
    return OK;
}

ze_result_t zeEventDestroy(Event *event) {
    signal_drop(event->signal);
    free(event);
    return OK;
}

ze_result_t event_pool(Event *event, ze_event_pool_handle_t *pool) {
    *pool = event->pool;
    return OK;
}

ze_result_t event_signal_scope(Event *event, uint32_t *scope) {
    *scope = event->signal_scope;
    return OK;
}

ze_result_t event_wait_scope(Event *event, uint32_t *scope) {
    *scope = event->wait_scope;
    return OK;
}

ze_result_t zeEventHostSignal(Event *event) {
    if (event->counter_based)
        return misuse("signalled a counter-based event from the host");
    pthread_mutex_lock(&lock);
    signal_set(event->signal);
    pthread_mutex_unlock(&lock);
    return OK;
}

ze_result_t zeEventHostReset(Event *event) {
    if (event->counter_based)
        return misuse("reset a counter-based event");
    event->converted = false;
    return signal_clear(event->signal);
}

static bool may_block(const Event *event) {
    return event->timestamps && (event->counter_based || event->converted);
}

static void log_question(const char *op, const char *call) {
    char thread[16] = "";
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    log_line("\"op\": \"%s\", \"name\": \"%s\", \"thread\": \"%s\"", op, call, thread);
}

static ze_result_t ask(Event *event, uint64_t timeout_ns, bool blocks, const char *call) {
    ze_result_t result = signal_wait(&event->signal, timeout_ns);
    if (result != ZE_RESULT_NOT_READY || !blocks)
        return result;
    log_question("blocked", call);
    return signal_wait(&event->signal, 5000000000);
}

ze_result_t zeEventHostSynchronize(Event *event, uint64_t timeout_ns) {
    return event ? ask(event, timeout_ns, may_block(event), __func__) : FAILED(INVALID_NULL_HANDLE);
}

ze_result_t zeEventQueryStatus(Event *event) {
    return event ? ask(event, 0, may_block(event) && event->of_kernel, __func__)
                 : FAILED(INVALID_NULL_HANDLE);
}

ze_result_t zeEventQueryKernelTimestamp(Event *event, ze_kernel_timestamp_result_t *out) {
    if (!event->timestamps)
        return misuse("asked for the stamps of an event that has none");
    if (may_block(event)) {
        log_question("asked", __func__);
        ask(event, 0, true, __func__);
    }
    pthread_mutex_lock(&lock);
    bool ready = event->signal->signalled && !switches.no_stamps;
    if (ready)
        *out = event->signal->stamps;
    pthread_mutex_unlock(&lock);
    return ready ? OK : ZE_RESULT_NOT_READY;
}

ze_result_t zeEventQueryTimestampsExp(Event *event, ze_device_handle_t, uint32_t *count,
                                      ze_kernel_timestamp_result_t *out) {
    bool wanted = *count && out;
    *count = 1;
    return wanted ? zeEventQueryKernelTimestamp(event, out) : OK;
}

ze_result_t zeFenceCreate(Queue *, const ze_fence_desc_t *desc, Fence **out) {
    NEW(*out)->signal = signal_new(desc->flags & ZE_FENCE_FLAG_SIGNALED);
    return OK;
}

ze_result_t zeFenceDestroy(Fence *fence) {
    signal_drop(fence->signal);
    free(fence);
    return OK;
}

ze_result_t zeFenceHostSynchronize(Fence *fence, uint64_t timeout_ns) {
    return signal_wait(&fence->signal, timeout_ns);
}

ze_result_t zeFenceQueryStatus(Fence *fence) {
    return signal_wait(&fence->signal, 0);
}

ze_result_t zeFenceReset(Fence *fence) {
    return signal_clear(fence->signal);
}
