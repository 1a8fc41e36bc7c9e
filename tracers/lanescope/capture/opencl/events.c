/* The events that the program holds: their ids, host waits, and what it may learn of them. */
#include "layer.h"

struct event {
    ls_id id;
    unsigned references; /* the program's */
    unsigned callbacks;  /* still to return: they may ask about it after its last release */
    bool uncollected;    /* so the tracer holds a reference too */
    bool profiling_hidden;
    bool seen_complete; /* by a poll of the program's */
    cl_event kernel;    /* answers for this one, which is really the last copy after it */
};

static struct ls_map events;

static struct event find_event(cl_event handle) {
    pthread_mutex_lock(&state_lock);
    const struct event *found = ls_map_get(&events, LS_KEY(handle));
    struct event event = found ? *found : (struct event){0};
    pthread_mutex_unlock(&state_lock);
    return event;
}

void event_given(cl_event handle, ls_id id, const struct queue *queue, cl_event kernel) {
    struct event *event = malloc(sizeof *event);
    if (event)
        *event = (struct event){.id = id,
                                .references = 1,
                                .uncollected = queue,
                                .profiling_hidden = queue && queue->profiling_hidden,
                                .kernel = kernel};
    free(remember(&events, handle, event));
}

void event_collected(cl_event handle, ls_id id) {
    pthread_mutex_lock(&state_lock);
    struct event *event = ls_map_get(&events, LS_KEY(handle));
    if (event && event->id == id)
        event->uncollected = false;
    pthread_mutex_unlock(&state_lock);
}

void log_waits(enum ls_relation relation, ls_id subject, cl_uint count, const cl_event *handles) {
    struct ls_links links = {.relation = relation, .subject = subject};
    for (cl_uint i = 0; handles && i < count; i++)
        ls_links_add(&links, find_event(handles[i]).id);
    ls_links_end(&links);
}

/* Adds to the event's counts, and forgets it when both are 0. */
static void count_holders(cl_event handle, int references, int callbacks) {
    pthread_mutex_lock(&state_lock);
    struct event *event = ls_map_get(&events, LS_KEY(handle));
    if (event) {
        event->references += references;
        event->callbacks += callbacks;
    }
    bool last = event && !event->references && !event->callbacks;
    if (last)
        ls_map_take(&events, LS_KEY(handle));
    pthread_mutex_unlock(&state_lock);
    if (last) {
        if (event->kernel)
            next.clReleaseEvent(event->kernel);
        free(event);
    }
}

static cl_int retain_event(cl_event handle) {
    count_holders(handle, 1, 0);
    return next.clRetainEvent(handle);
}

static cl_int release_event(cl_event handle) {
    count_holders(handle, -1, 0);
    return next.clReleaseEvent(handle);
}

/* Once the program knows that a command has ended, so must the log. */
static void log_if_uncollected(cl_event handle) {
    struct event event = find_event(handle);
    if (event.uncollected)
        log_stamps(event.id, event.kernel ? event.kernel : handle, CL_COMPLETE, ls_now());
}

/* A poll or callback that finds an event complete orders the host's next steps, as a wait does. */
static void log_found_complete(ls_id name, ls_id event) {
    struct ls_call call = ls_call_begin(name, LS_CALL_WAIT);
    ls_log_link(LS_CALL_WAITS, call.id, event);
    ls_call_end(&call, CL_SUCCESS);
}

static void polled_complete(cl_event handle) {
    pthread_mutex_lock(&state_lock);
    struct event *event = ls_map_get(&events, LS_KEY(handle));
    ls_id news = event && !event->seen_complete ? event->id : 0;
    if (news)
        event->seen_complete = true;
    pthread_mutex_unlock(&state_lock);
    if (news) {
        log_found_complete(LS_NAME("clGetEventInfo"), news);
        log_if_uncollected(handle);
    }
}

struct callback {
    void (*function)(cl_event, cl_int, void *);
    void *data;
    ls_id event;
};

static void call_back(cl_event handle, cl_int status, void *data) {
    struct callback callback = *(struct callback *)data;
    free(data);
    log_found_complete(LS_NAME("event callback"), callback.event);
    callback.function(handle, status, callback.data);
    /* If the callback released the event, a driver may have given its handle to another. */
    if (find_event(handle).id == callback.event)
        count_holders(handle, 0, -1);
}

static cl_int set_callback(cl_event handle, cl_int when, void (*function)(cl_event, cl_int, void *),
                           void *data) {
    ls_forget_host_reads();
    ls_id event = find_event(handle).id;
    struct callback *callback =
        event && function && when == CL_COMPLETE ? malloc(sizeof *callback) : NULL;
    if (!callback)
        return next.clSetEventCallback(handle, when, function, data);
    *callback = (struct callback){function, data, event};
    count_holders(handle, 0, 1);
    cl_int status = next.clSetEventCallback(handle, when, call_back, callback);
    if (status != CL_SUCCESS) {
        count_holders(handle, 0, -1);
        free(callback);
    }
    return status;
}

static cl_int get_event_info(cl_event handle, cl_event_info name, size_t capacity, void *out,
                             size_t *size_out) {
    struct event event = find_event(handle);
    if (name == CL_EVENT_COMMAND_EXECUTION_STATUS)
        ls_forget_host_reads();
    cl_event asked = event.kernel && name == CL_EVENT_COMMAND_TYPE ? event.kernel : handle;
    cl_int status = next.clGetEventInfo(asked, name, capacity, out, size_out);
    if (status != CL_SUCCESS || !out)
        return status;
    if (name == CL_EVENT_REFERENCE_COUNT && event.uncollected && *(cl_uint *)out > event.references)
        --*(cl_uint *)out;
    if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && *(cl_int *)out == CL_COMPLETE)
        polled_complete(handle);
    return status;
}

static cl_int get_profiling_info(cl_event handle, cl_profiling_info name, size_t capacity,
                                 void *out, size_t *size_out) {
    struct event event = find_event(handle);
    ls_forget_host_reads();
    if (event.profiling_hidden)
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return next.clGetEventProfilingInfo(event.kernel ? event.kernel : handle, name, capacity, out,
                                        size_out);
}

static cl_int wait_for_events(cl_uint count, const cl_event *handles) {
    struct ls_call call = ls_call_begin(LS_NAME("clWaitForEvents"), LS_CALL_WAIT);
    ls_check_uploads(&call);
    ls_log_call(&call);
    log_waits(LS_CALL_WAITS, call.id, count, handles);
    struct ls_host_reads reads = ls_take_host_reads();
    cl_int status = next.clWaitForEvents(count, handles);
    ls_call_end(&call, status);
    ls_keep_host_reads(reads, status == CL_SUCCESS ? count : 0, (const uint64_t *)handles);
    collect_events(NULL);
    for (cl_uint i = 0; status == CL_SUCCESS && i < count; i++)
        log_if_uncollected(handles[i]);
    return status;
}

static cl_event create_user_event(cl_context context, cl_int *status) {
    cl_event handle = next.clCreateUserEvent(context, status);
    if (handle)
        event_given(handle, ls_new_id(), NULL, NULL);
    return handle;
}

static cl_int set_user_event_status(cl_event handle, cl_int execution_status) {
    struct ls_call call = ls_call_begin(LS_NAME("clSetUserEventStatus"), LS_CALL_OTHER);
    ls_log_command(&(struct ls_command){.id = ls_new_id(),
                                        .call = call.id,
                                        .name = call.name,
                                        .event = find_event(handle).id,
                                        .kind = LS_USER_EVENT,
                                        .flags = LS_UNTIMED});
    ls_log_call(&call);
    cl_int status = next.clSetUserEventStatus(handle, execution_status);
    ls_call_end(&call, status);
    return status;
}

void hook_events(cl_icd_dispatch *table) {
    table->clRetainEvent = retain_event;
    table->clReleaseEvent = release_event;
    table->clGetEventInfo = get_event_info;
    table->clGetEventProfilingInfo = get_profiling_info;
    table->clSetEventCallback = set_callback;
    table->clWaitForEvents = wait_for_events;
    table->clCreateUserEvent = create_user_event;
    table->clSetUserEventStatus = set_user_event_status;
}
