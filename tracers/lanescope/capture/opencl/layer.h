/* An OpenCL loader layer that logs what a program asks of its devices, and when they did it.
 *
 * It adds profiling to queues and an event to commands, and hides both. Unless kernels are
 * captured, it adds no command, wait or flush. `state_lock` is never held across a call into the
 * driver, which may call the program back.
 */
#ifndef LANESCOPE_OPENCL_LAYER_H
#define LANESCOPE_OPENCL_LAYER_H

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "arguments.h"
#include "blob.h"
#include "capturing.h"
#include "host_data.h"
#include "map.h"
#include "snapshots.h"
#include "uploads.h"

/* The parameters that end every enqueue, and how a wrapper passes them on. */
#define EVENT_PARAMETERS cl_uint wait_count, const cl_event *waits, cl_event *event
#define EVENTS(e) (e).wait_count, (e).waits, (e).event

/* layer.c */

extern cl_icd_dispatch next; /* the calls of the next layer, or of the driver */
extern pthread_mutex_t state_lock;

/* Look-ups under state_lock. */
void *find(const struct ls_map *map, const void *handle);
/* Returns what the handle stood for before: drivers reuse them. */
void *remember(struct ls_map *map, const void *handle, void *value);
/* For threads that may describe one thing at once. Returns the value of whichever came first. */
void *remember_first(struct ls_map *map, const void *handle, void *value);

/* How many loaders have taken on the layer. */
unsigned loader_count(void);

/* loaders.c */

/* Makes every loader in the process take on the layer. Cheap if no library has been loaded. */
void wake_loaders(void);

/* devices.c */

struct device {
    ls_id id;
    cl_device_id handle;
    cl_platform_id platform;
    bool has_argument_info, thread_safe, intel_gpu, is_cpu;
};

/* Logs the device when it is first met. NULL only when out of memory. */
const struct device *find_device(cl_device_id handle);
void hook_devices(cl_icd_dispatch *table);

/* queues.c */

typedef cl_command_queue (*create_queue_fn)(cl_context, cl_device_id, const cl_queue_properties *,
                                            cl_int *);

struct queue {
    ls_id id;
    cl_command_queue handle;
    cl_context context;
    const struct device *device;
    bool in_order, timed, profiling_hidden;
    create_queue_fn create; /* with `properties`, what the program called; NULL for the old call */
    cl_queue_properties *properties;
    /* event_collection.c's */
    struct pending *first, *last;
    struct queue *next_busy;
    bool busy;
};

struct queue *find_queue(cl_command_queue handle);
cl_command_queue create_queue(create_queue_fn create, cl_context context, cl_device_id device,
                              const cl_queue_properties *properties, cl_int *status);
void hook_queues(cl_icd_dispatch *table);

/* events.c */

/* `kernel` is the event that the program believes `handle` to be, or NULL; see capture.c. */
void event_given(cl_event handle, ls_id id, const struct queue *queue, cl_event kernel);
void event_collected(cl_event handle, ls_id id);
void log_waits(enum ls_relation relation, ls_id subject, cl_uint count, const cl_event *events);
void hook_events(cl_icd_dispatch *table);

/* memory.c */

enum memory_kind { MEMORY_BUFFER, MEMORY_IMAGE, MEMORY_SVM, MEMORY_USM };

/* A memory object or allocation, as a range of a logged buffer. `buffer` is 0 if unknown. An image
 * over a buffer has that buffer's kind and handle. */
struct memory {
    ls_id buffer;
    enum memory_kind kind;
    uint8_t access;        /* what kernels may do */
    uint64_t offset, size; /* a sub-buffer's place in its parent */
    void *handle;          /* the cl_mem, or the allocation's first byte */
    bool host_visible;     /* the host can write it unseen */
    struct ls_image image;
};

/* The host's data that an object is made with. The pitches are an image's. */
struct contents {
    const void *start;
    size_t row_pitch, slice_pitch;
};

struct memory find_object(cl_mem handle);
cl_mem object_created(struct ls_call *call, cl_mem handle, struct contents contents, cl_int status,
                      cl_int *status_out);
void hook_memory(cl_icd_dispatch *table);

/* images.c */

struct enqueue;

/* `over` is what it was made from, if anything. */
struct ls_image describe_image(cl_mem handle, cl_mem_object_type type, const struct memory *over);
void log_image(cl_mem handle, cl_mem_object_type type, const struct memory *memory);
void log_fill_colour(const struct enqueue *e, cl_mem handle, const void *colour);
/* Its value, as images.h has it; 0 if the handle is no sampler's. */
uint32_t find_sampler(const void *handle);
void hook_samplers(cl_icd_dispatch *table);

/* allocations.c: SVM and USM */

typedef cl_int (*free_fn)(cl_context, void *);
struct allocation;

/* Also gives how far into the allocation the pointer is. */
struct memory find_pointer(const void *pointer, uint64_t *offset);
void pointer_allocated(struct ls_call *call, cl_context context, void *pointer, size_t size,
                       enum memory_kind kind, bool host_visible, cl_int status);
/* Logs the call. While the allocation is held, freeing it is put off. */
cl_int free_pointer(free_fn function, ls_id name, cl_context context, void *pointer);
/* Adds all of the context's allocations, each held until it is let go. */
void hold_allocations(cl_context context, struct ls_snapshots *all);
void let_go(struct allocation *allocation);
void hook_allocations(cl_icd_dispatch *table);

/* programs.c, includes.c */

ls_id find_program(cl_program handle);
/* A hash of its code and its options. */
uint64_t code_of_program(cl_program handle);
const char *name_in_source(cl_program handle, const char *kernel_name);
cl_program program_from_il(cl_program handle, const void *il, size_t size);
void log_includes(ls_id program, const char *source, const char *options);
void hook_programs(cl_icd_dispatch *table);

/* kernels.c */

struct argument {
    enum { ARGUMENT_UNSET, ARGUMENT_VALUE, ARGUMENT_LOCAL, ARGUMENT_MEMORY, ARGUMENT_POINTER } kind;
    bool is_sampler; /* a value that stands for one */
    struct memory memory;
    uint64_t offset; /* into `memory` */
    size_t size, capacity;
    void *value;
};

struct kernel {
    ls_id name, program;
    uint64_t code; /* from code_of_program */
    char *text;
    bool indirect;
    struct argument listed[2]; /* the SVM and the USM pointers of its exec info, as values */
    const struct kernel_on_device *described; /* launches.c's */
    cl_uint argument_count;
    struct argument arguments[];
};

struct kernel *find_kernel(cl_kernel handle);
void pointer_argument_set(cl_kernel handle, cl_uint index, const void *pointer);
void hook_kernels(cl_icd_dispatch *table);

/* launches.c */

void hook_launches(cl_icd_dispatch *table);

/* enqueue.c */

/* One enqueue call: begin, add uses, submit, call the driver with EVENTS(e), end. */
struct enqueue {
    struct ls_call call;
    struct ls_command command;
    struct queue *queue; /* NULL if the handle is invalid */
    cl_uint wait_count;
    const cl_event *waits;
    cl_event *event; /* the program's or `own` */
    cl_event *program_event, own;
    const void *source;         /* of an upload whose bytes lie side by side */
    struct ls_host_end host;    /* of a read or a write; its `start` is NULL if it has none */
    struct ls_host_reads reads; /* those that a blocking call may show to have ended */
    /* capture.c's */
    struct capture *planned, *snapshots; /* a transfer's until it is submitted; then any */
    cl_event last_copy;
};

void enqueue_begin(struct enqueue *e, ls_id name, enum ls_command_kind kind, cl_command_queue queue,
                   bool blocking, EVENT_PARAMETERS);
void enqueue_submit(struct enqueue *e);
cl_int enqueue_end(struct enqueue *e, cl_int status);
void hook_ordering(cl_icd_dispatch *table);

/* For a wrapper whose parameters are `queue` and EVENT_PARAMETERS: declares `e`, and begins. */
#define BEGIN(e, function, kind, blocking) \
    struct enqueue e;                      \
    enqueue_begin(&e, LS_NAME(function), kind, queue, blocking, wait_count, waits, event)
/* Submits, makes the driver's call, and ends with its status. */
#define SUBMIT(e, call) (enqueue_submit(&e), enqueue_end(&e, call))

/* uses.c: what a command touches outside a kernel's arguments. All but the first set its size. */

/* `offset` counts from the start of `memory`. */
void use_memory(struct enqueue *e, struct memory memory, uint8_t access, uint64_t offset,
                uint64_t size, bool sparse);
void use_buffer(struct enqueue *e, cl_mem buffer, uint8_t access, size_t offset, size_t size);
void use_rectangle(struct enqueue *e, cl_mem buffer, uint8_t access, const size_t *origin,
                   const size_t *region, size_t row_pitch, size_t slice_pitch);
/* The end of a read or a write that lies in plain host memory. */
void use_host(struct enqueue *e, const void *host, struct ls_box box);
void use_host_rectangle(struct enqueue *e, const void *host, const size_t *origin,
                        const size_t *region, size_t row_pitch, size_t slice_pitch);
/* `offset` counts from the start of `memory`. */
void use_box(struct enqueue *e, struct memory memory, uint8_t access, uint64_t offset,
             struct ls_box box);
/* Where a region lies in an image. False if that is not known. */
bool find_region(struct memory image, const size_t *origin, const size_t *region, uint64_t *offset,
                 struct ls_box *box);
void use_image(struct enqueue *e, cl_mem image, uint8_t access, const size_t *origin,
               const size_t *region);
/* The host's end of a read or a write of an image. */
void use_host_region(struct enqueue *e, const void *host, cl_mem image, const size_t *region,
                     size_t row_pitch, size_t slice_pitch);
/* With an access of 0, only their sizes count. */
void use_objects(struct enqueue *e, cl_uint count, const cl_mem *objects, uint8_t access);
void use_pointer(struct enqueue *e, const void *pointer, uint8_t access, size_t size);
/* Also tells a write and a read from a copy. */
void use_pointer_copy(struct enqueue *e, void *to, const void *from, size_t size);

/* transfers.c, mappings.c */

void hook_transfers(cl_icd_dispatch *table);
void hook_mappings(cl_icd_dispatch *table);

/* extensions.c */

cl_int copy_usm(const struct queue *owner, cl_command_queue queue, void *to, const void *from,
                size_t size, EVENT_PARAMETERS);
void hook_extensions(cl_icd_dispatch *table);

/* capture.c */

void capture_kernel(struct enqueue *e, const struct kernel *kernel);
void capture_transfer(struct enqueue *e, struct memory memory, uint64_t offset, uint64_t size,
                      bool is_upload);
void capture_planned(struct enqueue *e);
void capture_pattern(const struct enqueue *e, const void *pattern, size_t size);
/* Enqueues the copies that go before the command, and those that go after it. */
void capture_before(struct enqueue *e);
void capture_after(struct enqueue *e, cl_int status);
/* For copies that have ended, or have failed. The second may call the program back. */
void store_snapshots(struct capture *capture, bool completed);
void free_snapshots(struct capture *capture);

/* event_collection.c */

/* Takes over the enqueue's snapshots, and a reference to each event. `last_copy` may be NULL. */
void collect_event_later(const struct enqueue *e, cl_event event, cl_event last_copy);
/* Logs the commands that have ended. Everything on `finished`, if given, is known to have. */
void collect_events(const struct queue *finished);
void log_stamps(ls_id command, cl_event event, cl_int execution_status, uint64_t seen_ns);
void handle_forks(void);
void stop_collecting_events(void);

#endif
