/* The Level Zero tracer: callbacks of the loader's tracing layer, which write the shared log.
 *
 * hooks.c lists the steps that run before and after each call. objects.h has what they keep, and
 * explains its terms. One lock guards it all: steps run with it held, the program's calls without.
 */
#ifndef LANESCOPE_TRACER_H
#define LANESCOPE_TRACER_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "blob.h"
#include "capturing.h"
#include "host_data.h"
#include "objects.h"
#include "snapshots.h"
#include "uploads.h"

#define NEW(pointer) ((pointer) = calloc(1, sizeof *(pointer)))
/* We are preloaded, so this cheapest model is open to us. */
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

/* The calls that we make ourselves, found in the program's own loader. */
#define LOADER_CALLS(X)                        \
    X(zeDriverGetProperties)                   \
    X(zeDriverGetExtensionFunctionAddress)     \
    X(zeDriverGetApiVersion)                   \
    X(zeDriverGetExtensionProperties)          \
    X(zeDeviceGetModuleProperties)             \
    X(zeModuleBuildLogGetString)               \
    X(zeModuleBuildLogDestroy)                 \
    X(zeModuleGetGlobalPointer)                \
    X(zeCommandListAppendWriteGlobalTimestamp) \
    X(zeDeviceGet)                             \
    X(zeDeviceGetSubDevices)                   \
    X(zeDeviceGetProperties)                   \
    X(zeDeviceGetComputeProperties)            \
    X(zeDeviceGetCommandQueueGroupProperties)  \
    X(zeMemGetAddressRange)                    \
    X(zeDeviceGetGlobalTimestamps)             \
    X(zeKernelGetProperties)                   \
    X(zeEventPoolCreate)                       \
    X(zeEventPoolDestroy)                      \
    X(zeEventCreate)                           \
    X(zeEventDestroy)                          \
    X(zeEventHostReset)                        \
    X(zeEventHostSynchronize)                  \
    X(zeEventQueryStatus)                      \
    X(zeEventQueryKernelTimestamp)             \
    X(zeMemAllocHost)                          \
    X(zeMemFree)                               \
    X(zeCommandListCreate)                     \
    X(zeCommandListClose)                      \
    X(zeCommandListDestroy)                    \
    X(zeCommandListAppendBarrier)              \
    X(zeCommandListAppendMemoryCopy)           \
    X(zeCommandListAppendImageCopyToMemory)    \
    X(zeCommandListAppendEventReset)           \
    X(zeCommandListAppendQueryKernelTimestamps)

extern struct loader {
#define DECLARE(name) __typeof__(name) *name;
    LOADER_CALLS(DECLARE)
#undef DECLARE
} ze;

extern pthread_mutex_t tracer_lock;
/* How many traced calls this thread is inside. Only the outermost is the program's. */
extern PER_THREAD int call_depth;

/* Of a transfer: in memory, or in an image, which the tracer may not know. */
struct end {
    const char *address;
    const struct image *image;
    uint64_t offset; /* in the image */
    struct ls_box box;
};

/* One of the program's calls, from before it to after it. */
struct call {
    struct hook *hook;
    void **arguments; /* a pointer to each, through which it can be changed */
    ze_result_t result;
    struct ls_call log;
    struct list *list;
    struct queue *queue;
    struct op *op;
    struct kernel *kernel;
    struct module *module;
    struct event *event;
    struct event *decoy; /* which is never signalled, and is asked in place of `event` */
    ze_fence_handle_t fence;
    ze_module_build_log_handle_t build_log;   /* our own, if the program wants none */
    ze_module_build_log_handle_t earlier_log; /* what the program's variable held */
    struct end ends[2];                       /* of a transfer: one for each of its op's uses */
    struct ls_host_reads reads;               /* those that a wait may show to have ended */
    struct pending *first, *last;             /* those that it added */
    bool blocks;                              /* a wait, not a poll */
    bool relays;                              /* its op's marker or relay is still to be appended */
    bool holds_back;                          /* that relay is on a list that is not in order */
    uint64_t horizon;
    ls_id signals; /* the fence that its commands signal, or what it waits for */
    void *scratch; /* freed afterwards */
    ze_event_pool_desc_t changed_pool;
    uint32_t own_flags; /* of that pool, as the program gave them */
};

#define ARG(call, index, type) (*(type *)(call)->arguments[index])
#define KEY(call, index) LS_KEY(ARG(call, index, void *))
/* The handle that a call has made, which it returns through an argument. */
#define MADE(call, index) (*ARG(call, index, void **))

typedef void Step(struct call *call);

struct hook {
    const char *name;
    int count; /* of arguments */
    Step *before, *after;
    Step *describe; /* of an append: fills in `call->op` */
    ls_id name_id;
};

/* hooks.c */
bool hooks_register(void *layer, void *tracer);
void hook_enter(struct hook *hook, void **arguments);
void hook_leave(ze_result_t result);
struct hook *hook_named(const char *name);
void call_begin(struct call *call, enum ls_call_kind kind);
Step plain_before, plain_after;

/* Shows, as a host call, something that we add to the program's work. */
#define NOTE_INJECTED(text) note_injected(LS_NAME("lanescope: " text))
void note_injected(ls_id name);

/* extensions.c */
Step extension_found;

/* devices.c */
struct device *device_of(ze_device_handle_t handle);
void device_read_clock(struct device *device);
bool device_computes(const struct device *device, uint32_t ordinal);
Step devices_listed;

/* context.c. Each `new` returns NULL if the driver refuses. */
struct context *context_of(ze_context_handle_t handle);
struct event *injected_event_new(struct context *context, enum event_use use);
void injected_event_reset(struct event *event);
void injected_event_recycle(struct event *event);
char *host_memory(struct context *context, size_t size);
struct staging_buffer *staging_buffer_new(struct context *context, size_t size);
struct staging_buffer *staging_buffer_keep(struct staging_buffer *staging);
void staging_buffer_drop(struct staging_buffer *staging);
Step context_destroying;

/* events.c */
struct event *event_of(ze_event_handle_t handle);
struct event *event_keep(struct event *event);
void event_drop(struct event *event);
void event_renew(struct event *event);
/* The id under which a signal of the event is logged now. */
ls_id event_signal(struct event *event);
bool event_awaits_signal(const struct event *event);
Step pool_creating, pool_created, pool_destroying, pool_flags_read;
Step event_created, counter_event_created, event_destroying, event_resetting, event_signalling;

/* memory.c */
const struct ls_range *buffer_at(const void *address);
void use_add(struct op *op, struct ls_use use);
void buffer_use(struct op *op, const void *address, struct ls_use use);
void buffers_forget(const struct context *context);
/* Adds each allocation that a kernel may reach. A copy's `own.handle` is its buffer. */
void buffers_offer(struct ls_snapshots *all, const struct list *list, const struct kernel *kernel);
/* While a buffer is held, the program's freeing of it is put off. */
void buffer_hold(struct buffer *buffer);
void buffer_let_go(struct buffer *buffer);
void variable_add(const struct module *module, const char *name);
void variables_forget(ze_module_handle_t module);
Step allocating, shared_allocated, device_allocated, host_allocated, memory_mapped, memory_opened;
Step freeing, freeing_with_policy;

/* images.c */
const struct image *image_of(const void *handle);
/* Its value, as images.h has it; 0 if the handle is no sampler's. */
uint32_t sampler_of(const void *handle);
/* Of the rows that hold some of its bytes. */
struct ls_copy image_copy(const struct image *image, uint64_t offset, uint64_t size);
bool append_image_copy(ze_command_list_handle_t list, void *to, const struct ls_copy *copy);
Step image_created, image_viewed, image_destroying, sampler_created, sampler_destroying;

/* modules.c */
struct module *module_of(ze_module_handle_t handle);
const Signature *module_signature(const struct module *module, const char *name);
void module_find_variables(struct module *module);
Step module_creating, module_created, module_destroying, modules_linking, modules_linked;
Step binary_given, variable_found;

/* kernels.c */
struct kernel *kernel_of(ze_kernel_handle_t handle);
void kernel_take_arguments(struct kernel *kernel, ze_kernel_handle_t handle, void **values);
/* The image that an argument is, or NULL. */
const struct image *kernel_image(const struct kernel *kernel, uint32_t index);
void kernel_describe(struct op *op, const struct kernel *kernel, const ze_group_count_t *groups);
Step kernel_created, kernel_destroying;
Step argument_set, group_size_set, offset_set, indirect_access_set;

/* appends.c: the `describe` steps. */
Step describe_launch, describe_launch_with_arguments, describe_indirect_launch, describe_launches;
Step describe_copy, describe_copy_from_context, describe_box_copy, describe_fill;
Step describe_image_copy, describe_region_copy, describe_image_read, describe_image_write;
Step describe_barrier, describe_timestamp, describe_graph, describe_other;
Step describe_stamp_query, describe_memory_wait, describe_memory_write;

/* lists.c */
struct list *list_of(ze_command_list_handle_t handle);
struct queue *queue_of(ze_command_queue_handle_t handle);
bool list_in_graph(const struct list *list);
bool list_joins_graph(struct list *list, const struct op *op);
struct event *list_event_new(const struct list *list, enum event_use use);
void list_store(struct list *list, struct op *op);
Step queue_created, queue_destroying, list_created, immediate_list_created, list_cloned;
Step list_resetting, list_destroying, list_made_mutable, list_updated, graph_begun, graph_ended;

/* ops.c */
struct op *op_new(enum op_role role);
void op_drop(struct op *op);
/* Submits the op, which may be NULL, to the call's queue. */
void op_submit(struct call *call, struct op *op, const struct list *from);
/* Submits an op if the call's list is immediate, and else keeps it for each execution. */
void op_place(struct call *call, struct op *op);

/* submit.c */
Step appending, appended, appending_signal, appending_wait, appending_reset;
Step executing, executing_on_list, executed;

/* relay.c. The first three take the call's op, before and after the driver has it. */
void relay_choose(struct call *call, ze_event_handle_t *signal);
void relay_submitted(const struct op *op);
void relay_append(struct call *call);
void relay_forget(struct event *event);
void relay_guard_poll(struct call *call, uint64_t timeout);
void relay_redirect_copy(struct call *call);
Step stamps_queried, stamp_packets_querying;

/* timestamp_copy.c. Each copy on an immediate list costs memory for as long as the list lives. */
enum { COPIES_BEFORE_RELAYS = 16, MOST_IMMEDIATE_COPIES = 64 };
/* Whether a call of ours succeeded. The user is told if not. */
bool injected(ze_result_t result);
bool append_copy(ze_command_list_handle_t list, void *to, const void *from, size_t size);
bool append_barrier(ze_command_list_handle_t list, const struct event *signal);
bool timestamp_copy_in_list(struct call *call, struct event *event);
ze_command_list_handle_t timestamp_copy_before_rerun(struct call *call, struct list *list);

/* pending.c */
struct pending *pending_add(struct call *call, struct queue *queue, struct event *event);
/* Makes `to` deliver what `from` was to. */
void pending_move(struct pending *from, struct pending *to, struct staging_buffer *staging);
void pending_make_gate(struct pending *pending);
/* For a pending, or NULL, that is known to have run. */
void pending_finish(struct pending *pending);
bool pending_poll(struct pending *pending);
/* The last look at a pending, whose event is about to lose its stamps. */
void pending_flush(struct pending *pending);
/* Numbers the pendings that a call added, once it has returned. */
void pending_arm(struct call *call);
uint64_t pending_horizon(void);
/* Reads what is ready. Those armed before `horizon` are known to have run. */
void queue_collect_events(struct queue *queue, uint64_t horizon);
void stamps_log(ls_id command, const ze_kernel_timestamp_result_t *stamps, uint64_t seen_ns);
void queue_release(struct queue *queue);
void device_collect_events(const struct device *device, uint64_t horizon);
void collect_final_events(const struct context *context);
bool pending_any(void);
void pending_disown_all(void);

/* poller.c */
void poller_start(void);
void poller_wake(void);
/* Has the poller read a timer that is known to have run. */
void poller_read(struct event *timer, ls_id command);
/* Waits until it has read them all. The lock is let go meanwhile. */
void poller_catch_up(void);

/* waits.c */
ls_id fence_submitted(ze_fence_handle_t handle);
void fence_armed(ze_fence_handle_t handle);
Step queue_waiting, list_waiting, queue_waited, device_waiting, device_waited;
Step event_waiting, event_polling, event_waited;
Step fence_created, fence_destroying, fence_resetting, fence_waiting, fence_polling, fence_waited;

/* capture.c */
void capture_pattern(struct op *op, const void *pattern, size_t size);
void capture_before(struct call *call);
void capture_after(struct call *call);
/* `counted`: the launch's occurrence was counted, and chosen, when it was appended. */
void capture_submit(struct call *call, struct op *op, ls_id command, bool counted);
/* The markers after its copies of inputs, and after those of outputs; or NULL. */
struct event *capture_inputs_event(const struct op *op);
struct event *capture_event(const struct op *op);
/* Without `ended`, only the inputs. */
void capture_store(const struct op *op, ls_id command, const struct staging_buffer *staging,
                   bool ended);
void capture_free(struct capture *capture);

/* The last three arguments of nearly every append. */
#define SIGNAL_OF(call) ARG(call, (call)->hook->count - 3, ze_event_handle_t)
#define WAIT_COUNT_OF(call) ARG(call, (call)->hook->count - 2, uint32_t)
#define WAITS_OF(call) ARG(call, (call)->hook->count - 1, ze_event_handle_t *)

#endif
