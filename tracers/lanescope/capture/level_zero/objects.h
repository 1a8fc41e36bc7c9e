/* What the Level Zero tracer keeps of the program's objects, and its own.
 *
 *   op              what one append asked for. A regular list keeps its ops, and submits them each
 *                   time that it is executed. Each submission is a command in the log.
 *   pending         a submission whose stamps, or captured buffers, are still to be read.
 *   injected event  an event of ours, which times a command that the program gave no event.
 *   staging buffer  host memory into which the device copies stamps or buffers for us.
 *   gate            a pending that resets events. Those of later ones are stale until it has run.
 *   horizon         a pending's number. After a wait, all on the queue below it have run.
 */
#ifndef LANESCOPE_OBJECTS_H
#define LANESCOPE_OBJECTS_H

#include "log.h"
#include "map.h"
#include "newer.h"
#include "signature.h"

enum { STAMP_BYTES = sizeof(ze_kernel_timestamp_result_t) };

struct device {
    ze_device_handle_t handle;
    ls_id id;
    uint32_t compute_ordinals; /* a bit for each */
    uint64_t clock_read_ns;
    bool no_clock;
    ze_result_t (*argument_size)(ze_kernel_handle_t, uint32_t, uint32_t *); /* Intel's, or NULL */
};

/* What we have made in one of the program's contexts. */
struct context {
    ze_context_handle_t handle;
    struct pool *pools;
    struct event *idle_events[2]; /* without and with host scope */
    struct slab *slabs;
    struct staging_buffer *idle_staging;
    uint32_t tried_flags, accepted_flags; /* a bit for each sort of event pool */
    bool destroyed, no_more_events;
    struct context *older;
};

struct event {
    ze_event_handle_t handle;
    int references;
    ls_id id; /* of its present use: it changes at each reset and reuse */
    struct program_pool *pool;
    uint32_t added_flags; /* by us, to a counter-based event */
    bool timestamps, counter_based, host_scope;
    bool signalled, awaited, seen_by_host; /* in its present use, in the order of submission */
    bool reset_follows;      /* a reset was submitted before the signal that it comes after */
    struct pending *pending; /* what waits for its stamps */
    struct pending *carrier; /* the copy of stamps that goes with `reset_follows` */
    int copies;              /* earlier stamps are on their way to us: it may still show them */
    bool has_last;
    ze_kernel_timestamp_data_t last; /* stamps already used, which it may still show */
    ls_id graph;                     /* the graph in which it was last signalled */

    struct context *owner; /* set for injected events alone */
    struct event *next_idle;
    bool needs_reset;
};

struct staging_buffer {
    struct context *context;
    char *bytes;
    size_t size;
    int references;
    bool reserved; /* it counts against the capture budget */
    struct staging_buffer *next_idle;
};

struct queue {
    ls_id id;
    struct context *context;
    struct device *device;
    uint32_t ordinal;
    bool synchronous, active, destroyed;
    bool seen_idle;         /* by the host, since its last submission */
    int gates;              /* among its pendings */
    struct list *immediate; /* the list whose queue this is */
    struct pending *first, *last;
    struct queue *next_active;
};

struct list {
    ze_command_list_handle_t handle;
    ls_id id, graph;
    struct context *context;
    struct device *device;
    struct queue *queue; /* an immediate list's own */
    uint32_t ordinal;
    bool in_order, mutable, updated;
    int users;       /* threads inside a call on it */
    struct op **ops; /* of a regular list */
    size_t count, capacity;
    struct ls_map timers; /* the program's events that time one of those ops */
};

/* One that is linked from several has a part for each. */
struct module {
    ls_id id;
    struct device *device;
    Signature *signatures;
    struct module *next_part;
};

struct argument {
    size_t size;
    void *value; /* NULL for local memory, a null pointer, or one that was never set */
};

struct kernel {
    ls_id id, name;
    char *text;
    uint32_t count, group[3], offset[3];
    Parameter *parameters; /* NULL where the module is not SPIR-V */
    struct argument *arguments;
    struct device *device;
    bool indirect;
};

struct buffer {
    ls_id id;
    ze_context_handle_t context;
    bool on_host;
};

enum op_role {
    OP_COMMAND,
    OP_RESET,       /* the device resets `subject` */
    OP_COPY_STAMPS, /* ours: the device copies the stamps of `subject` into `staging` */
};

struct op {
    int references;
    enum op_role role;
    struct ls_command command; /* without the ids of one execution */
    struct ls_shape shape;
    uint64_t offset[3];
    struct event *signal; /* the program's */
    struct event *timer;  /* `signal`, an injected event, or NULL */
    struct event *subject, **waits;
    uint32_t wait_count, use_count;
    struct ls_use *uses;
    struct staging_buffer *staging;
    struct capture *capture;
};

struct pending {
    struct pending *next, *next_of_call;
    struct queue *queue;
    struct event *event;               /* it is ready when this is signalled */
    ls_id command;                     /* 0 if it only keeps an injected event in order */
    struct staging_buffer *staging;    /* holds the stamps or buffers, in place of `event` */
    struct event *origin;              /* the program's event whose stamps are in `staging` */
    struct op *captured;               /* the op whose buffers are in `staging` */
    ze_command_list_handle_t own_list; /* to destroy once it has run */
    uint64_t number;                   /* 0 until the call that submits it has returned */
    bool gate;
    bool lost; /* its stamps or buffers could not be saved */
    bool done;
};

#endif
