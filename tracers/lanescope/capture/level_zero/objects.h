/* What the Level Zero tracer keeps of the program's objects, and its own.
 *
 *   op              what one append asked for. A regular list keeps its ops, and submits them each
 *                   time that it is executed. Each submission is a command in the log.
 *   pending         a submission whose stamps, or captured buffers, are still to be read.
 *   injected event  an event of ours: a timer, which carries a command's stamps, or a marker,
 *                   which has none, and shows that what is before it in its list has run.
 *   relay           a barrier that signals the program's event in place of its command; relay.c.
 *   staging buffer  host memory into which the device copies stamps or buffers for us.
 *   gate            a pending that resets events. Those of later ones are stale until it has run.
 *   horizon         a pending's number. After a wait, all on the queue below it have run.
 */
#ifndef LANESCOPE_OBJECTS_H
#define LANESCOPE_OBJECTS_H

#include "arguments.h"
#include "host_data.h"
#include "images.h"
#include "log.h"
#include "map.h"
#include "newer.h"
#include "signature.h"

enum { STAMP_BYTES = sizeof(ze_kernel_timestamp_result_t) };

enum event_use {
    EVENT_TIMER,
    EVENT_MARKER,
    EVENT_HOST_MARKER, /* it flushes caches, for memory that we are to read */
    EVENT_USES,
};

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
    struct pool *pools[2]; /* without and with timestamps */
    struct event *idle_events[EVENT_USES];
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
    bool timestamps, counter_based, host_scope;
    bool timestamps_added; /* by us, to its pool */
    bool read_in_place;    /* its stamps may be read in a way for which no timer can stand in */
    struct event *stand_in, *guard; /* the timer and the marker of a relay, in its present use */
    bool signalled, awaited, seen_by_host; /* in its present use, in the order of submission */
    bool reset_follows;      /* a reset was submitted before the signal that it comes after */
    struct pending *pending; /* what waits for its stamps */
    struct pending *carrier; /* the copy of stamps that goes with `reset_follows` */
    int copies;              /* earlier stamps are on their way to us: it may still show them */
    bool has_last;
    ze_kernel_timestamp_result_t last; /* stamps already used, which it may still show */
    ls_id graph;                       /* the graph in which it was last signalled */

    struct context *owner; /* set for injected events alone */
    enum event_use use;
    struct event *next; /* among the idle, or among the timers that the poller is to read */
    bool needs_reset;
    bool reruns;      /* it is in a regular list, and so is reset after each reading */
    ls_id command;    /* what a timer that the poller is to read has timed, */
    uint64_t seen_ns; /* and when that was known to have run */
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
    bool seen_idle;   /* by the host, since its last submission */
    int gates;        /* among its pendings */
    bool wiped_often; /* its events' stamps have needed too many copies */
    ls_id last_command;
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
    bool relays;   /* it has had a relay */
    ls_id relayed; /* the event of its last command, if a relay has held back what follows */
    uint32_t stamp_copies; /* appended since it was last reset */
    struct op **ops;       /* a regular list's; an immediate list has only OP_HOLD */
    size_t count, capacity;
};

struct part {
    ls_id id;
    const Interface *interface;  /* of SPIR-V */
    const struct module *origin; /* of a binary that this process got from a module */
};

struct module {
    ze_module_handle_t handle;
    ze_context_handle_t context;
    struct device *device;
    ls_id id;      /* of its program in the log */
    uint64_t code; /* a hash of its parts, with their options and constants */
    bool searched; /* for its variables */
    size_t part_count;
    struct part parts[];
};

struct argument {
    size_t size;
    void *value; /* NULL for local memory, a null pointer, or one that was never set */
};

struct kernel {
    ls_id id, name, program;
    uint64_t code; /* its module's */
    char *text;
    uint32_t count, group[3], offset[3];
    const Parameter *parameters; /* NULL where the module is not SPIR-V */
    struct argument *arguments;
    struct device *device;
    uint32_t indirect; /* the kinds of allocation that it may reach unnamed */
    bool unread;       /* it was given arguments whose sizes nothing tells */
};

struct buffer {
    ls_id id;
    struct context *context;
    void *start;
    ze_memory_type_t type;
    ze_device_handle_t device;
    bool allocated;            /* by zeMemAlloc*, and so is ours to free late */
    ze_module_handle_t module; /* of a program-scope variable, */
    ls_id program;             /* and its program */
    int holders;               /* captures that copy it unknown to the program */
    bool freed, free_later;
};

/* A range of a logged buffer. */
struct image {
    void *handle;
    ls_id buffer;
    uint64_t offset, size;
    struct ls_image texels;
    bool is_view; /* of another image, or of USM */
};

enum op_role {
    OP_COMMAND,
    OP_RESET,       /* the device resets `subject` */
    OP_COPY_STAMPS, /* ours: the device copies the stamps of `subject` into `staging` */
    OP_HOLD,        /* keeps `subject`, a stand-in whose stamps the list copies, from reuse */
};

/* What a copy's uses do not say. Only under capture, or where an end has gaps. */
struct transfer {
    struct ls_box from, to;
    struct ls_host_end host; /* its `start` is NULL if both ends are buffers */
};

struct op {
    int references;
    enum op_role role;
    struct ls_command command; /* without the ids of one execution */
    ls_id append_call;         /* or 0, on an immediate list */
    struct ls_shape shape;
    uint64_t offset[3];
    const void *source;   /* of an upload whose bytes lie side by side */
    struct event *signal; /* the program's */
    struct event *timer;  /* `signal`, an injected event, or NULL */
    struct event *marker; /* follows it where its timer or `signal` may block whoever asks */
    bool relayed;
    bool follows_all; /* a barrier with no events to wait for */
    struct event *subject, **waits;
    uint32_t wait_count, use_count;
    struct ls_use *uses;
    struct ls_given *given; /* a launch's arguments, and then their values */
    uint32_t given_count;
    struct staging_buffer *staging;
    struct capture *capture;
    struct transfer *transfer;
};

struct pending {
    struct pending *next, *next_of_call;
    struct queue *queue;
    struct event *event;               /* it is ready when this is signalled */
    ls_id command;                     /* 0 if it only keeps an injected event in order */
    struct staging_buffer *staging;    /* holds the stamps or buffers, in place of `event` */
    struct event *timer;               /* or this does, which only the poller may ask */
    struct event *origin;              /* the program's event whose stamps are in `staging` */
    struct op *captured;               /* the op whose buffers are in `staging` */
    ze_command_list_handle_t own_list; /* to destroy once it has run */
    uint64_t number;                   /* 0 until the call that submits it has returned */
    bool gate;
    bool inputs_stored; /* of `captured`, whose kernel was seen to be running */
    bool lost;          /* its stamps or buffers could not be saved */
    bool done;
};

#endif
