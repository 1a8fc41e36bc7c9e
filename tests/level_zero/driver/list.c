/* Command lists, graphs, and everything but kernels that can be appended to them. */
#include "driver.h"

static void op_free(Op *op) {
    if (op->kernel)
        zeKernelDestroy(op->kernel);
    free(op->events);
    free(op->owned);
    free(op);
}

void op_drop(Op *op) {
    if (op && !--op->references)
        op_free(op);
}

/* Intel's driver allocates 64 KiB for each copy of timestamps, and frees it only with the list's
 * commands. The log has each new peak of their number. */
static atomic_int kept_count;

static void keep_allocation(List *list) {
    static int most;
    void **newest = malloc(64 << 10);
    *newest = (void *)list->kept;
    list->kept = newest;
    pthread_mutex_lock(&lock);
    int count = ++kept_count;
    if (count > most)
        log_line("\"op\": \"kept\", \"count\": %d", most = count);
    pthread_mutex_unlock(&lock);
}

static void free_allocations(List *list) {
    for (void **newest; (newest = list->kept); kept_count--) {
        list->kept = (void **)*newest;
        free((void *)newest);
    }
}

/* Runs or stores an op, and takes a reference to it. */
static void add(List *list, Op *op) {
    op->references++;
    if (list->graph)
        list = list->graph;
    if (list->queue) {
        queue_submit(list->queue, op, NULL);
        return;
    }
    if (list->count == list->capacity)
        list->ops = reallocarray(list->ops, list->capacity = 2 * list->count + 8, sizeof op);
    list->ops[list->count++] = op;
}

static ze_result_t check(const List *list, const Op *op) {
    if (!list)
        return FAILED(INVALID_NULL_HANDLE);
    if (list->closed)
        return misuse("appended to a closed list");
    if (list->ordinal == COPY_ORDINAL && (op->kind == OP_KERNEL || op->kind == OP_QUERY))
        return misuse("gave a copy engine work for a compute engine");
    if (op->signal && op->signal->counter_based && !list->in_order)
        return misuse("signalled a counter-based event from a list that is not in order");
    for (uint32_t i = 0; i < op->event_count; i++)
        if (!op->events[i])
            return FAILED(INVALID_NULL_HANDLE);
    return OK;
}

/* Intel's driver makes a small copy from the device on the CPU, after waiting for the list. To host
 * USM it does so only if the list has no barrier, and an in-order list skips one without events. */
static void wait_if_host_copies(List *list, const Op *op) {
    if (!list->queue || list->graph)
        return;
    if (op->kind == OP_BARRIER || op->kind == OP_WAIT)
        list->has_barrier |= !list->in_order || op->signal || op->wait_count;
    if (op->kind == OP_COPY && op->width <= 4096 && !list->has_barrier && !op->wait_count &&
        memory_type(op->from) == ZE_MEMORY_TYPE_DEVICE &&
        memory_type(op->to) == ZE_MEMORY_TYPE_HOST) {
        log_line("\"op\": \"copied-by-host\"");
        zeCommandQueueSynchronize(list->queue, 5000000000);
    }
}

/* On entry, the op's events are only those that it queries or resets, and are the caller's. */
ze_result_t list_append(List *list, Op wanted, SIGNAL_AND_WAITS) {
    Op *op = malloc(sizeof *op);
    *op = wanted;
    op->references = 1;
    op->signal = signal;
    op->wait_count = wait_count;
    op->event_count += wait_count;
    op->events = calloc((size_t)op->event_count + 1, sizeof(Event *));
    for (uint32_t i = 0; waits && i < wait_count; i++)
        op->events[i] = waits[i];
    for (uint32_t i = 0; i < wanted.event_count; i++)
        op->events[wait_count + i] = wanted.events[i];

    ze_result_t result = check(list, op);
    if (result) {
        op_free(op);
        return result;
    }
    wait_if_host_copies(list, op);
    if (signal) {
        signal->converted = list->in_order && list->queue && !list->graph;
        signal->of_kernel = op->kind == OP_KERNEL;
    }
    if (op->kind == OP_RESET)
        op->events[0]->converted = false;
    if (op->kind == OP_QUERY)
        keep_allocation(list);
    add(list, op);
    op_drop(op);
    return list->queue && list->queue->synchronous ? list_synchronize(list, UINT64_MAX) : OK;
}

ze_result_t zeCommandListCreate(ze_context_handle_t context, ze_device_handle_t,
                                const ze_command_list_desc_t *desc, List **out) {
    uint32_t ordinal = desc->commandQueueGroupOrdinal;
    if (ordinal >= ORDINALS || !switches.engines[ordinal])
        return misuse("no such ordinal");
    *NEW(*out) = (List){context, .ordinal = ordinal, .in_order = desc->flags & LIST_FLAG_IN_ORDER};
    return OK;
}

ze_result_t zeCommandListCreateImmediate(ze_context_handle_t context, ze_device_handle_t device,
                                         const ze_command_queue_desc_t *desc, List **out) {
    Queue *queue;
    ze_result_t result = zeCommandQueueCreate(context, device, desc, &queue);
    if (!result)
        *NEW(*out) = (List){context, queue, .ordinal = desc->ordinal,
                            .in_order = desc->flags & QUEUE_FLAG_IN_ORDER};
    return result;
}

ze_result_t list_clone(List *list, List **out) {
    *NEW(*out) = (List){list->context, .ordinal = list->ordinal, .in_order = list->in_order};
    for (size_t i = 0; i < list->count; i++)
        add(*out, list->ops[i]);
    return zeCommandListClose(*out);
}

ze_result_t zeCommandListReset(List *list) {
    while (list->count)
        op_drop(list->ops[--list->count]);
    free_allocations(list);
    list->closed = false;
    return OK;
}

ze_result_t zeCommandListClose(List *list) {
    list->closed = !list->queue;
    return OK;
}

ze_result_t zeCommandListDestroy(List *list) {
    if (list->queue)
        zeCommandQueueDestroy(list->queue);
    zeCommandListReset(list);
    free(list->ops);
    free(list);
    return OK;
}

ze_result_t list_synchronize(List *list, uint64_t timeout_ns) {
    if (!list->queue)
        return misuse("waited for a list that is not immediate");
    list->has_barrier = false;
    return zeCommandQueueSynchronize(list->queue, timeout_ns);
}

ze_result_t list_context(List *list, ze_context_handle_t *context) {
    *context = list->context;
    return OK;
}

ze_result_t list_ordinal(List *list, uint32_t *ordinal) {
    *ordinal = list->ordinal;
    return OK;
}

ze_result_t list_index(List *list, uint32_t *index) {
    return list->queue ? queue_index(list->queue, index) : FAILED(INVALID_ARGUMENT);
}

ze_result_t list_is_immediate(List *list, ze_bool_t *immediate) {
    *immediate = list->queue != NULL;
    return OK;
}

static ze_result_t check_runnable(uint32_t count, List **lists, uint32_t ordinal) {
    if (!lists)
        return FAILED(INVALID_NULL_POINTER);
    for (uint32_t i = 0; i < count; i++) {
        if (!lists[i]->closed)
            return misuse("executed a list that is immediate or not closed");
        if (lists[i]->ordinal != ordinal)
            return misuse("executed a list on another ordinal");
    }
    return count ? OK : FAILED(INVALID_SIZE);
}

ze_result_t zeCommandQueueExecuteCommandLists(Queue *queue, uint32_t count, List **lists,
                                              Fence *fence) {
    ze_result_t result = check_runnable(count, lists, queue->ordinal);
    if (result)
        return result;
    for (uint32_t i = 0; i < count; i++)
        for (size_t k = 0; k < lists[i]->count; k++)
            add(&(List){.queue = queue}, lists[i]->ops[k]);
    if (fence)
        queue_submit(queue, NULL, fence);
    return queue->synchronous ? zeCommandQueueSynchronize(queue, UINT64_MAX) : OK;
}

ze_result_t append_lists(List *list, uint32_t count, List **lists, SIGNAL_AND_WAITS) {
    if (!list->queue)
        return misuse("appended lists to a list that is not immediate");
    ze_result_t result = check_runnable(count, lists, list->ordinal);
    if (!result && wait_count)
        result = zeCommandListAppendWaitOnEvents(list, wait_count, waits);
    if (result)
        return result;
    for (uint32_t i = 0; i < count; i++)
        for (size_t k = 0; k < lists[i]->count; k++)
            add(list, lists[i]->ops[k]);
    if (signal)
        return zeCommandListAppendSignalEvent(list, signal);
    return list->queue->synchronous ? list_synchronize(list, UINT64_MAX) : OK;
}

ze_result_t append_lists_with(List *list, uint32_t count, List **lists, const void *,
                              SIGNAL_AND_WAITS) {
    return append_lists(list, count, lists, signal, wait_count, waits);
}

/* A graph is a regular list, and holds what was appended to one immediate list. */
ze_result_t graph_begin(List *list, const void *) {
    if (!list->queue || list->graph)
        return misuse("began a graph on the wrong list");
    NEW(list->graph)->ordinal = list->ordinal;
    return OK;
}

ze_result_t graph_end(List *list, const void *, List **graph) {
    if (!list->graph)
        return misuse("ended a graph that was not begun");
    *graph = list->graph;
    list->graph = NULL;
    return OK;
}

ze_result_t graph_instantiate(List *graph, const void *, List **executable) {
    return list_clone(graph, executable);
}

ze_result_t graph_append(List *list, List *graph, const void *, SIGNAL_AND_WAITS) {
    return append_lists(list, 1, &graph, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendMemoryCopy(List *list, void *to, const void *from, size_t size,
                                          SIGNAL_AND_WAITS) {
    if (!to || !from)
        return FAILED(INVALID_NULL_POINTER);
    Op op = {.kind = OP_COPY, .to = to, .from = from, .width = size, .rows = 1, .slices = 1};
    return list_append(list, op, signal, wait_count, waits);
}

ze_result_t copy_with(List *list, void *to, const void *from, size_t size, const void *,
                      SIGNAL_AND_WAITS) {
    return zeCommandListAppendMemoryCopy(list, to, from, size, signal, wait_count, waits);
}

ze_result_t intel_copy_with(List *list, void *to, const void *from, size_t size, const void *,
                            uint32_t wait_count, Event **waits, Event *signal) {
    return zeCommandListAppendMemoryCopy(list, to, from, size, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendMemoryCopyFromContext(List *list, void *to, ze_context_handle_t,
                                                     const void *from, size_t size,
                                                     SIGNAL_AND_WAITS) {
    return zeCommandListAppendMemoryCopy(list, to, from, size, signal, wait_count, waits);
}

static size_t corner(const ze_copy_region_t *box, size_t pitch, size_t slice_pitch) {
    return box->originX + box->originY * pitch + box->originZ * slice_pitch;
}

ze_result_t zeCommandListAppendMemoryCopyRegion(List *list, void *to,
                                                const ze_copy_region_t *to_box, uint32_t to_pitch,
                                                uint32_t to_slice, const void *from,
                                                const ze_copy_region_t *from_box,
                                                uint32_t from_pitch, uint32_t from_slice,
                                                SIGNAL_AND_WAITS) {
    Op op = {
        .kind = OP_COPY,
        .to = (char *)to + corner(to_box, to_pitch, to_slice),
        .from = (const char *)from + corner(from_box, from_pitch, from_slice),
        .width = to_box->width,
        .rows = to_box->height,
        .slices = to_box->depth ? to_box->depth : 1,
        .to_pitch = {to_pitch, to_slice},
        .from_pitch = {from_pitch, from_slice},
    };
    return list_append(list, op, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendMemoryFill(List *list, void *to, const void *pattern,
                                          size_t pattern_size, size_t size, SIGNAL_AND_WAITS) {
    if (!to || !pattern)
        return FAILED(INVALID_NULL_POINTER);
    if (!pattern_size)
        return FAILED(INVALID_SIZE);
    Op op = {.kind = OP_FILL, .to = to, .width = size, .pattern_size = pattern_size};
    op.owned = memcpy(malloc(pattern_size), pattern, pattern_size);
    return list_append(list, op, signal, wait_count, waits);
}

ze_result_t fill_with(List *list, void *to, const void *pattern, size_t pattern_size, size_t size,
                      const void *, SIGNAL_AND_WAITS) {
    return zeCommandListAppendMemoryFill(list, to, pattern, pattern_size, size, signal, wait_count,
                                         waits);
}

ze_result_t zeCommandListAppendBarrier(List *list, SIGNAL_AND_WAITS) {
    return list_append(list, (Op){.kind = OP_BARRIER}, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendMemoryRangesBarrier(List *list, uint32_t, const size_t *,
                                                   const void **, SIGNAL_AND_WAITS) {
    return zeCommandListAppendBarrier(list, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendSignalEvent(List *list, Event *event) {
    if (!event)
        return FAILED(INVALID_NULL_HANDLE);
    return list_append(list, (Op){.kind = OP_SIGNAL}, event, 0, NULL);
}

ze_result_t zeCommandListAppendWaitOnEvents(List *list, uint32_t count, Event **events) {
    return list_append(list, (Op){.kind = OP_WAIT}, NULL, count, events);
}

ze_result_t zeCommandListAppendEventReset(List *list, Event *event) {
    if (event && event->counter_based)
        return misuse("reset a counter-based event");
    Op op = {.kind = OP_RESET, .events = &event, .event_count = 1};
    return list_append(list, op, NULL, 0, NULL);
}

ze_result_t zeCommandListAppendQueryKernelTimestamps(List *list, uint32_t count, Event **events,
                                                     void *to, const size_t *given,
                                                     SIGNAL_AND_WAITS) {
    for (uint32_t i = 0; i < count; i++)
        if (!events[i]->timestamps)
            return misuse("asked for the stamps of an event that has none");
    size_t *offsets = count ? calloc(count, sizeof *offsets) : NULL;
    for (uint32_t i = 0; i < count; i++)
        offsets[i] = given ? given[i] : i * sizeof(ze_kernel_timestamp_result_t);
    Op op = {.kind = OP_QUERY, .events = events, .event_count = count, .to = to, .owned = offsets};
    return list_append(list, op, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendWriteGlobalTimestamp(List *list, uint64_t *to, SIGNAL_AND_WAITS) {
    return list_append(list, (Op){.kind = OP_TIMESTAMP, .to = (char *)to}, signal, wait_count,
                       waits);
}

/* It waits for equality, whatever the descriptor says. */
ze_result_t wait_on_memory(List *list, const void *, void *address, uint32_t value, Event *signal) {
    Op op = {.kind = OP_WAIT_ON_MEMORY, .from = address, .value = value};
    return list_append(list, op, signal, 0, NULL);
}

ze_result_t write_to_memory(List *list, const void *, void *address, uint64_t value) {
    Op op = {.kind = OP_WRITE_TO_MEMORY, .to = address, .value = value};
    return list_append(list, op, NULL, 0, NULL);
}

ze_result_t append_host_function(List *list, HostFunction function, void *data, const void *,
                                 SIGNAL_AND_WAITS) {
    Op op = {.kind = OP_HOST_FUNCTION, .function = function, .to = data};
    return list_append(list, op, signal, wait_count, waits);
}
