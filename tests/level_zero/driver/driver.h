/* A Level Zero driver for tests: one thread per engine, which runs SPIR-V on PoCL.
 *
 * Handles point to the structures below. Calls of specification 1.4 keep the API's names, so the
 * compiler checks them against its header; only the loader's table functions are exported. */
#ifndef TEST_DRIVER_H
#define TEST_DRIVER_H

#define ZE_APIEXPORT
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "newer.h"
#include "signature.h"

#define OK ZE_RESULT_SUCCESS
#define FAILED(why) ZE_RESULT_ERROR_##why
#define NEW(pointer) ((pointer) = calloc(1, sizeof *(pointer)))
#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define SIGNAL_AND_WAITS ze_event_handle_t signal, uint32_t wait_count, ze_event_handle_t *waits

enum { GARBAGE = 0xCD }; /* what new memory holds */
enum { COMPUTE_ORDINAL, COPY_ORDINAL, ORDINALS };
enum { MOST_ENGINES = 16, MOST_GROUP_SIZE = 1024, LOCAL_BYTES = 65536, SUBGROUP_SIZE = 16 };

typedef struct _ze_module_handle_t Module;
typedef struct _ze_kernel_handle_t Kernel;
typedef struct _ze_event_handle_t Event;
typedef struct _ze_fence_handle_t Fence;
typedef struct _ze_command_list_handle_t List;
typedef struct _ze_command_queue_handle_t Queue;

/* switches.c: what the environment asks for, the device's timer, and the log. */

typedef struct {
    uint32_t engines[ORDINALS], kernel_bits, global_bits;
    uint64_t hertz;
    int64_t wrap_ms, drift_ppm, short_copy;
    bool host_scope_serialises;
    bool stuck_timer, early_stamps, long_fills, no_stamps, no_clock_pairs, no_timestamp_pools;
} Switches;

extern Switches switches;
bool switches_read(void);
int64_t host_now(void);
uint64_t timer_at(int64_t host_ns, uint32_t bits);
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Logs a breach of the API's rules, and returns the error for it. */
ze_result_t misuse(const char *what);

/* device.c */

extern ze_api_version_t api_version;

/* module.c and kernel.c */

typedef struct {
    size_t size;
    void *value; /* NULL for local memory */
    bool set;
} Argument;

/* One of the SPIR-V modules that a module is linked from. */
typedef struct {
    uint32_t *words;
    size_t size;
} Part;

/* One of a module's kernels, with PoCL's object for each engine that has run it. */
typedef struct {
    const Signature *signature;
    void *program, *on_engine[MOST_ENGINES];
} Entry;

struct _ze_kernel_handle_t {
    Entry *entry;
    Argument *arguments;
    uint32_t group_size[3], offset[3], required_size[3], local_bytes, indirect;
};

Entry *module_entry(Module *module, const char *name);
/* A copy with the arguments as they are now, or NULL if one of them is not set. */
Kernel *kernel_snapshot(const Kernel *kernel);

/* pocl.c */

bool pocl_open(void);
void *pocl_build(const Part *parts, uint32_t count, char **log);
/* False if there is no such variable, or this PoCL cannot tell where it is. */
bool pocl_variable(void *program, const char *name, size_t *size, void **address);
/* Of a cl_image_format and a cl_image_desc. It uses the texels in place. */
void *pocl_image(const void *format, const void *shape, void *texels);
void pocl_release_image(void *image);
void *pocl_sampler(bool normalised, uint32_t addressing, uint32_t filter);
void pocl_release_sampler(void *sampler);
bool pocl_describe(Kernel *kernel);
bool pocl_run(const Kernel *kernel, const ze_group_count_t *groups, uint32_t engine,
              int64_t *start_ns);

/* memory.c */

ze_memory_type_t memory_type(const void *address);

/* event.c. A counter-based event gets a new Signal each time that it is submitted. */

typedef struct {
    atomic_int references;
    int host_waiters;
    bool signalled;
    ze_kernel_timestamp_result_t stamps;
} Signal;

struct _ze_event_handle_t {
    ze_event_pool_handle_t pool;
    Signal *signal;
    uint32_t signal_scope, wait_scope;
    bool timestamps, counter_based;
    atomic_bool converted; /* a pool's event that an in-order immediate list signals */
    atomic_bool of_kernel;
};

struct _ze_fence_handle_t {
    Signal *signal;
};

Signal *signal_new(bool signalled);
Signal *signal_keep(Signal *signal);
void signal_drop(Signal *signal);

/* list.c */

typedef enum {
    OP_KERNEL,
    OP_COPY,
    OP_FILL,
    OP_BARRIER,
    OP_WAIT,
    OP_SIGNAL,
    OP_RESET,
    OP_QUERY,
    OP_TIMESTAMP,
    OP_HOST_FUNCTION,
    OP_WAIT_ON_MEMORY,
    OP_WRITE_TO_MEMORY,
} OpKind;

/* What was appended to a list. Copies are boxes: a plain copy has one row in one slice. */
typedef struct {
    atomic_int references;
    OpKind kind;
    Event *signal, **events; /* those waited for, then those queried or reset */
    uint32_t wait_count, event_count;
    char *to;
    const char *from;
    size_t width, rows, slices, to_pitch[2], from_pitch[2];
    void *owned; /* a fill's pattern or a query's offsets */
    size_t pattern_size;
    Kernel *kernel;
    ze_group_count_t groups;
    const ze_group_count_t *indirect_groups;
    const uint32_t *indirect_count; /* the launch is skipped unless this exceeds its position */
    uint32_t position;
    HostFunction function;
    uint64_t value; /* to write, or to wait for */
} Op;

struct _ze_command_list_handle_t {
    ze_context_handle_t context;
    Queue *queue; /* an immediate list's own */
    List *graph;  /* what is being captured, instead of run */
    Op **ops;
    size_t count, capacity;
    uint32_t ordinal;
    void **kept; /* a chain of allocations, one for each copy of timestamps */
    bool in_order, closed;
    bool has_barrier; /* since the host last waited for it */
};

void op_drop(Op *op);
ze_result_t list_append(List *list, Op op, SIGNAL_AND_WAITS);

/* engine.c. One lock guards all queues and signals. */

typedef struct Job Job;

struct _ze_command_queue_handle_t {
    Queue *next;
    Job *first, *last;
    uint32_t number, ordinal, index;
    bool synchronous, offloads_copies;
};

extern pthread_mutex_t lock;
void queue_submit(Queue *queue, Op *op, Fence *fence);
void signal_set(Signal *signal); /* with the lock held */
ze_result_t signal_wait(Signal *const *signal, uint64_t timeout_ns);

/* Calls after specification 1.4. */

ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers, const void *desc);
ze_result_t last_error(ze_driver_handle_t driver, const char **text);
ze_context_handle_t default_context(ze_driver_handle_t driver);
ze_result_t root_device(ze_device_handle_t device, ze_device_handle_t *root);
ze_result_t device_synchronize(ze_device_handle_t device);
ze_result_t queue_ordinal(Queue *queue, uint32_t *ordinal);
ze_result_t queue_index(Queue *queue, uint32_t *index);
ze_result_t list_synchronize(List *list, uint64_t timeout_ns);
ze_result_t list_device(List *list, ze_device_handle_t *device);
ze_result_t list_context(List *list, ze_context_handle_t *context);
ze_result_t list_ordinal(List *list, uint32_t *ordinal);
ze_result_t list_index(List *list, uint32_t *index);
ze_result_t list_is_immediate(List *list, ze_bool_t *immediate);
ze_result_t list_clone(List *list, List **clone);
ze_result_t append_lists(List *list, uint32_t count, List **lists, SIGNAL_AND_WAITS);
ze_result_t append_lists_with(List *list, uint32_t count, List **lists, const void *next,
                              SIGNAL_AND_WAITS);
ze_result_t launch_with_parameters(List *list, Kernel *kernel, const ze_group_count_t *groups,
                                   const void *next, SIGNAL_AND_WAITS);
ze_result_t launch_with_arguments(List *list, Kernel *kernel, ze_group_count_t groups,
                                  GroupSize size, void **arguments, const void *next,
                                  SIGNAL_AND_WAITS);
ze_result_t copy_with(List *list, void *to, const void *from, size_t size, const void *next,
                      SIGNAL_AND_WAITS);
ze_result_t fill_with(List *list, void *to, const void *pattern, size_t pattern_size, size_t size,
                      const void *next, SIGNAL_AND_WAITS);
ze_result_t append_host_function(List *list, HostFunction function, void *data, const void *next,
                                 SIGNAL_AND_WAITS);
ze_result_t intel_copy_with(List *list, void *to, const void *from, size_t size, const void *next,
                            uint32_t wait_count, Event **waits, Event *signal);
ze_result_t wait_on_memory(List *list, const void *desc, void *address, uint32_t value,
                           Event *signal);
ze_result_t write_to_memory(List *list, const void *desc, void *address, uint64_t value);
ze_result_t graph_begin(List *list, const void *next);
ze_result_t graph_end(List *list, const void *next, List **graph);
ze_result_t graph_instantiate(List *graph, const void *next, List **executable);
ze_result_t graph_append(List *list, List *graph, const void *next, SIGNAL_AND_WAITS);
ze_result_t counter_event_create(ze_context_handle_t context, ze_device_handle_t device,
                                 const CounterEventDesc *desc, Event **event);
ze_result_t event_pool(Event *event, ze_event_pool_handle_t *pool);
ze_result_t event_signal_scope(Event *event, uint32_t *scope);
ze_result_t event_wait_scope(Event *event, uint32_t *scope);
ze_result_t pool_context(ze_event_pool_handle_t pool, ze_context_handle_t *context);
ze_result_t pool_flags(ze_event_pool_handle_t pool, uint32_t *flags);
ze_result_t argument_size(Kernel *kernel, uint32_t index, uint32_t *size);

#endif
