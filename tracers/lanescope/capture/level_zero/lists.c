/* The lives of queues and command lists. An immediate list is both. */
#include "tracer.h"

static struct ls_map queues, lists, open_graphs;

struct list *list_of(ze_command_list_handle_t handle) {
    return ls_map_get(&lists, LS_KEY(handle));
}

struct queue *queue_of(ze_command_queue_handle_t handle) {
    return ls_map_get(&queues, LS_KEY(handle));
}

static bool offloads_copies(const ze_command_queue_desc_t *desc) {
    const CopyOffloadDesc *hint = find_chained(desc->pNext, STYPE_INTEL_COPY_OFFLOAD);
    return desc->flags & QUEUE_FLAG_COPY_OFFLOAD || (hint && hint->enabled);
}

/* For both calls that take a context, a device and a queue's descriptor. */
static struct queue *queue_new(struct call *call, bool immediate) {
    const ze_command_queue_desc_t *desc = ARG(call, 2, ze_command_queue_desc_t *);
    struct context *context = context_of(ARG(call, 0, ze_context_handle_t));
    struct device *device = device_of(ARG(call, 1, ze_device_handle_t));
    struct queue *queue;
    if (!context || !device || !NEW(queue))
        return NULL;
    *queue = (struct queue){
        .id = ls_new_id(),
        .context = context,
        .device = device,
        .ordinal = desc->ordinal,
        .synchronous = desc->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS,
    };
    struct ls_metadata record = ls_metadata_begin("queue", call->log.queue = queue->id);
    ls_metadata_int(&record, "device", device->id);
    ls_metadata_int(&record, "in_order", immediate && desc->flags & QUEUE_FLAG_IN_ORDER);
    ls_metadata_int(&record, "ordinal", desc->ordinal);
    ls_metadata_int(&record, "index", desc->index);
    ls_metadata_int(&record, "immediate", immediate);
    ls_metadata_int(&record, "synchronous", queue->synchronous);
    ls_metadata_int(&record, "offloads_copies", offloads_copies(desc));
    ls_metadata_end(&record);
    device_read_clock(device);
    poller_start();
    return queue;
}

void queue_created(struct call *call) {
    struct queue *queue = call->result ? NULL : queue_new(call, false);
    if (queue) {
        queue_release(ls_map_take(&queues, LS_KEY(MADE(call, 3))));
        ls_map_put(&queues, LS_KEY(MADE(call, 3)), queue);
    }
    plain_after(call);
}

void queue_destroying(struct call *call) {
    queue_release(ls_map_take(&queues, KEY(call, 0)));
    plain_before(call);
}

static void list_clear(struct list *list) {
    while (list->count)
        op_drop(list->ops[--list->count]);
    list->stamp_copies = 0;
    list->relayed = 0;
    list->updated = false;
}

static void list_free(struct list *list) {
    if (!list)
        return;
    list_clear(list);
    queue_release(list->queue);
    free(list->ops);
    free(list);
}

static struct list *list_new(ze_command_list_handle_t handle, const struct list *like) {
    struct list *list;
    list_free(ls_map_take(&lists, LS_KEY(handle)));
    if (!like->context || !like->device || !NEW(list))
        return NULL;
    *list = (struct list){
        .handle = handle,
        .id = ls_new_id(),
        .context = like->context,
        .device = like->device,
        .queue = like->queue,
        .ordinal = like->ordinal,
        .in_order = like->in_order,
    };
    ls_map_put(&lists, LS_KEY(handle), list);
    return list;
}

void list_created(struct call *call) {
    const ze_command_list_desc_t *desc = ARG(call, 2, ze_command_list_desc_t *);
    if (!call->result)
        list_new(MADE(call, 3), &(struct list){
                                    .context = context_of(ARG(call, 0, ze_context_handle_t)),
                                    .device = device_of(ARG(call, 1, ze_device_handle_t)),
                                    .ordinal = desc->commandQueueGroupOrdinal,
                                    .in_order = desc->flags & LIST_FLAG_IN_ORDER,
                                });
    plain_after(call);
}

void immediate_list_created(struct call *call) {
    struct queue *queue = call->result ? NULL : queue_new(call, true);
    if (queue) {
        bool in_order = ARG(call, 2, ze_command_queue_desc_t *)->flags & QUEUE_FLAG_IN_ORDER;
        if (!list_new(MADE(call, 3), &(struct list){.context = queue->context,
                                                    .device = queue->device,
                                                    .queue = queue,
                                                    .ordinal = queue->ordinal,
                                                    .in_order = in_order}))
            free(queue);
    }
    plain_after(call);
}

/* A clone signals the same events as its original, ours included. */
void list_cloned(struct call *call) {
    const struct list *original = call->result ? NULL : list_of(ARG(call, 0, void *));
    struct list *clone = original ? list_new(MADE(call, 1), original) : NULL;
    for (size_t i = 0; clone && i < original->count; i++)
        list_store(clone, original->ops[i]);
    plain_after(call);
}

/* An injected event for one of the list's commands. */
struct event *list_event_new(const struct list *list, enum event_use use) {
    struct event *event = injected_event_new(list->context, use);
    if (event)
        event->reruns = !list->queue;
    return event;
}

void list_store(struct list *list, struct op *op) {
    if (list->count == list->capacity) {
        struct op **larger = realloc(list->ops, (2 * list->count + 8) * sizeof op);
        if (!larger) {
            ls_problem("tracer-out-of-memory");
            return;
        }
        list->ops = larger;
        list->capacity = 2 * list->count + 8;
    }
    op->references++;
    list->ops[list->count++] = op;
}

void list_resetting(struct call *call) {
    struct list *list = list_of(ARG(call, 0, ze_command_list_handle_t));
    if (list)
        list_clear(list);
    plain_before(call);
}

void list_destroying(struct call *call) {
    list_free(ls_map_take(&lists, KEY(call, 0)));
    plain_before(call);
}

/* The program has just asked for the id of its next command, so we must add none before it. */
void list_made_mutable(struct call *call) {
    struct list *list = list_of(ARG(call, 0, ze_command_list_handle_t));
    if (list)
        list->mutable = true;
}

void list_updated(struct call *call) {
    struct list *list = list_of(ARG(call, 0, ze_command_list_handle_t));
    if (!list || list->updated)
        return;
    list->updated = true;
    ls_problem("list-changed");
}

/* While a graph is being built, appends to an immediate list are kept, not run. */
bool list_in_graph(const struct list *list) {
    return list->graph && ls_map_get(&open_graphs, list->graph);
}

/* A list joins a graph by waiting for an event that was signalled in it. */
bool list_joins_graph(struct list *list, const struct op *op) {
    for (uint32_t i = 0; open_graphs.count && i < op->wait_count; i++)
        if (op->waits[i] && op->waits[i]->graph && ls_map_get(&open_graphs, op->waits[i]->graph))
            list->graph = op->waits[i]->graph;
    if (op->signal)
        op->signal->graph = list->graph;
    return list_in_graph(list);
}

void graph_begun(struct call *call) {
    struct list *list = list_of(ARG(call, 0, ze_command_list_handle_t));
    if (list && !call->result)
        ls_map_put(&open_graphs, list->graph = ls_new_id(), list);
}

void graph_ended(struct call *call) {
    struct list *list = list_of(ARG(call, 0, ze_command_list_handle_t));
    if (list && list->graph && !call->result)
        ls_map_take(&open_graphs, list->graph);
}
