/* The log that every tracer writes: one file per process, in $LANESCOPE_LOG_DIR.
 *
 * The file is a row of 64-byte cells in a shared mapping, so whatever was appended survives
 * SIGKILL, and numpy reads it without a loop. A cell's first word is its tag and is stored last;
 * 0 marks the end. Frequent records are one cell each. Rare ones are metadata (metadata.h).
 *
 * Every function may be called from any thread, keeps errno, and never fails the program: once
 * the disk is full, records are counted and dropped. reader/log.py mirrors these layouts.
 */
#ifndef LANESCOPE_LOG_H
#define LANESCOPE_LOG_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Names anything in one log: a call, command, event, queue, buffer... Never reused; 0 is none. */
typedef uint32_t ls_id;

enum ls_tag {
    LS_TAG_TEXT = 1,
    LS_TAG_CALL,
    LS_TAG_COMMAND,
    LS_TAG_SHAPE,
    LS_TAG_OFFSET,
    LS_TAG_USES,
    LS_TAG_LINKS,
    LS_TAG_STAMPS,
    LS_TAG_CLOCK,
    LS_TAG_ARGUMENTS,
};

enum ls_call_kind {
    LS_CALL_OTHER,
    LS_CALL_ENQUEUE, /* hands commands to a queue */
    LS_CALL_FLUSH,
    LS_CALL_FINISH, /* waits for all of `queue`, or of every queue if that is 0 */
    LS_CALL_WAIT,   /* waits for the events linked with LS_CALL_WAITS */
    LS_CALL_BUILD,  /* `object` is the program */
    LS_CALL_ALLOCATE,
    LS_CALL_FREE,   /* `object` is the buffer, as for LS_CALL_ALLOCATE */
    LS_CALL_APPEND, /* adds to a list that is submitted later */
    LS_CALL_RANGE,  /* a stretch that the program named */
};

/* A call that may never return is logged before it starts too, with end_ns 0. When it is
 * logged again, that cell is brought up to date if it is still at hand. Otherwise the last wins. */
struct ls_call {
    uint32_t tag;
    ls_id id, name, queue, object;
    uint32_t thread, kind;
    int32_t status; /* the API's result; 0 is success */
    uint64_t start_ns, end_ns;
    uint32_t blocking; /* an enqueue that returned only when its commands had finished */
    ls_id stack;
    uint32_t unused[2];
};

enum ls_command_kind {
    LS_KERNEL,
    LS_WRITE, /* host to device */
    LS_READ,  /* device to host */
    LS_COPY,
    LS_FILL,
    LS_MAP,
    LS_UNMAP,
    LS_MARKER,  /* waits and signals, but holds nothing back */
    LS_BARRIER, /* later commands of its queue wait for it */
    LS_MIGRATE,
    LS_USER_EVENT, /* the host signals `event` in `call`; it has no queue and no stamps */
    LS_OTHER,
};

enum ls_command_flag {
    LS_BLOCKING = 1 << 0,
    LS_EVENT_INJECTED = 1 << 1, /* the signal event is the tracer's, not the program's */
    LS_HOST_SCOPE = 1 << 2,     /* the signal event flushes caches for the host */
    LS_INDIRECT = 1 << 3,       /* may reach memory that is not among its uses */
    LS_UNTIMED = 1 << 4,        /* stamps are not to be expected */
    LS_IN_ORDER = 1 << 5,       /* chained to its list's last command, whatever the queue says */
    LS_UPDATED = 1 << 6,        /* its list was changed since, so its arguments may be others */
};

/* One execution. `call` is the call that submitted it. */
struct ls_command {
    uint32_t tag;
    ls_id id, call, queue;
    ls_id name;   /* from ls_name */
    ls_id kernel; /* a "kernel" record, or 0 */
    ls_id event;  /* what it signals; a reused handle needs a new id at each use */
    ls_id like;   /* an earlier launch whose shape, arguments and uses stand for its own, or 0 */
    uint16_t kind, flags;
    ls_id list; /* the command list that it came from, or 0 */
    uint64_t bytes;
    uint64_t host_address; /* of a read or a write, or 0 */
    uint64_t appended_ns;  /* when it was added to its list, for its first execution; or 0 */
};

/* A kernel's geometry, in work-items. Zeros mean unknown. */
struct ls_shape {
    uint32_t tag;
    ls_id command;
    uint64_t global[3];
    uint32_t group[3];
    uint32_t dimensions;
    uint64_t local_bytes; /* of the arguments; the kernel's own are in its metadata */
    uint64_t empty;       /* it has no work-items, so that its zeros are known */
};

enum ls_access { LS_READS = 1, LS_WRITES = 2 };

/* For a kernel, `access` is what the API allows; the reader narrows it from the stored code. */
struct ls_use {
    ls_id buffer;
    int16_t argument; /* -1 outside a kernel's arguments */
    uint8_t access;
    uint8_t sparse; /* only some of the range is touched, as by a rectangle */
    uint64_t offset, size;
};

enum ls_relation {
    LS_COMMAND_WAITS = 1, /* a command waits for events */
    LS_CALL_WAITS,        /* a host call waits for events */
    LS_COMMAND_SIGNALS,   /* a fence follows a command, and all before it on its queue */
    LS_COMMAND_APPENDED,  /* a call added a command to the list that it was executed from */
};

enum { LS_LINKS_PER_CELL = 13 };

/* Relates one subject to any number of events: set the first two fields, add, and end. */
struct ls_links {
    enum ls_relation relation;
    ls_id subject;
    ls_id events[LS_LINKS_PER_CELL];
    uint32_t count;
};

enum ls_stamp_flag {
    LS_HAS_QUEUED = 1 << 0,
    LS_HAS_SUBMITTED = 1 << 1,
    LS_HAS_RUN = 1 << 2, /* `started` and `ended` */
    LS_FAILED = 1 << 3,  /* the command ended with an error */
};

/* Raw ticks of the device's timer. The reader unwraps, scales, aligns and checks them. */
struct ls_stamps {
    uint32_t tag;
    ls_id command;
    uint64_t queued, submitted, started, ended;
    uint64_t seen_ns; /* a host time at which the command was known to have ended */
    uint32_t flags;
    uint32_t unused[3];
};

/* Guards all the state in this folder. It is held across fork, so a child finds it free. */
extern pthread_mutex_t ls_lock;

/* Opens nothing yet. False if this process is not being recorded. `api` must stay valid. */
bool ls_log_start(const char *api);
const char *ls_log_dir(void);

uint64_t ls_now(void); /* CLOCK_MONOTONIC_RAW, in ns */
ls_id ls_new_id(void);

/* Gets the file's next pages ready, which is the costliest part of logging. For a thread of the
 * tracer's own to call now and then, so that the program's threads need not do it. */
void ls_log_prepare(void);

/* They fill id, name, kind, thread and stack, and the second start_ns too, but do not log the call.
 * One of LS_CALL_OTHER gets a stack only as it ends, if it has failed or become another kind. */
struct ls_call ls_call_new(ls_id name, enum ls_call_kind kind);
struct ls_call ls_call_begin(ls_id name, enum ls_call_kind kind);
/* Sets status and end_ns, and logs the call. */
void ls_call_end(struct ls_call *call, int32_t status);

/* Any 64 bytes, of which the first four are left for the tag. */
void ls_log_cell(enum ls_tag tag, const void *cell);
void ls_log_call(const struct ls_call *call);
void ls_log_command(const struct ls_command *command);
/* Both of those, for the price of one. */
void ls_log_submission(const struct ls_call *call, const struct ls_command *command);
void ls_log_shape(const struct ls_shape *shape, const uint64_t global_offset[3]);
void ls_log_uses(ls_id command, const struct ls_use *uses, size_t count);
/* These two leave out an event of 0. */
void ls_log_link(enum ls_relation relation, ls_id subject, ls_id event);
void ls_links_add(struct ls_links *links, ls_id event);
void ls_links_end(struct ls_links *links);
void ls_log_stamps(const struct ls_stamps *stamps);
/* The device's timer read `ticks` at some moment between two host times. */
void ls_log_clock(ls_id device, uint64_t before_ns, uint64_t after_ns, uint64_t ticks);
/* Whole lines of JSON; metadata.h writes them. */
void ls_log_text(const char *text, size_t size);

/* Whether a file may grow to `size` without SIGXFSZ ending the program. */
bool ls_file_size_allowed(uint64_t size);

#endif
