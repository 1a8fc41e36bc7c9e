/* Collects the stamps of commands that have ended, without ever waiting for one.
 *
 * That is done when a wait of the program's returns, so that the log holds whatever the program
 * knows to have ended; every so many enqueues, so that events do not pile up; and by a thread
 * that polls while the program does neither, so that a killed program loses little. Polling
 * beside a busy program would fight it for the driver's locks.
 */
#include "layer.h"

#include "thread.h"

enum {
    POLL_MS = 10,
    /* For a thread that may be stuck behind a driver's lock that the caller has. */
    PATIENCE_MS = 10000,
    EXIT_PATIENCE_MS = 1000,
    ENQUEUES_PER_COLLECTION = 128,
    IDLE_POLLS = 20, /* before the thread sleeps until it is woken */
    /* An out-of-order queue is searched this far past unfinished commands, except now and then. */
    LOOK_AHEAD = 32,
    COLLECTIONS_PER_FULL_SEARCH = 20,
};

struct pending {
    struct pending *next;
    ls_id command;
    cl_int status; /* once it has ended */
    bool given;    /* the program was given an event for it */
    cl_event event, last_copy;
    struct capture *snapshots;
};

struct list {
    struct pending *first, *last;
};

/* One collection at a time. Taken before state_lock. */
static pthread_mutex_t collection_lock = PTHREAD_MUTEX_INITIALIZER;

/* Under state_lock, as are each queue's pending commands. */
static struct queue *busy_queues;
static pthread_cond_t wake = PTHREAD_COND_INITIALIZER;
static pthread_t poller;
static bool registered, poller_started, poller_asleep, stopped;
static unsigned enqueues_since_collection, collections;

static bool read_stamp(cl_event event, cl_profiling_info name, uint64_t *stamp) {
    return next.clGetEventProfilingInfo(event, name, sizeof *stamp, stamp, NULL) == CL_SUCCESS;
}

void log_stamps(ls_id command, cl_event event, cl_int execution_status, uint64_t seen_ns) {
    struct ls_stamps stamps = {.command = command, .seen_ns = seen_ns};
    if (execution_status < 0) {
        stamps.flags = LS_FAILED;
    } else {
        if (read_stamp(event, CL_PROFILING_COMMAND_QUEUED, &stamps.queued))
            stamps.flags |= LS_HAS_QUEUED;
        if (read_stamp(event, CL_PROFILING_COMMAND_SUBMIT, &stamps.submitted))
            stamps.flags |= LS_HAS_SUBMITTED;
        if (read_stamp(event, CL_PROFILING_COMMAND_START, &stamps.started) &&
            read_stamp(event, CL_PROFILING_COMMAND_END, &stamps.ended))
            stamps.flags |= LS_HAS_RUN;
    }
    ls_log_stamps(&stamps);
    ls_upload_ended(command);
}

static void push(struct list *list, struct pending *pending) {
    pending->next = NULL;
    *(list->last ? &list->last->next : &list->first) = pending;
    list->last = pending;
}

static cl_event final_event(const struct pending *pending) {
    return pending->last_copy ? pending->last_copy : pending->event;
}

static bool has_ended(struct pending *pending) {
    if (next.clGetEventInfo(final_event(pending), CL_EVENT_COMMAND_EXECUTION_STATUS,
                            sizeof pending->status, &pending->status, NULL) != CL_SUCCESS)
        pending->status = CL_INVALID_EVENT;
    return pending->status <= CL_COMPLETE;
}

/* The stamps go first, since storing snapshots can take long. */
static void log_all(const struct pending *first) {
    uint64_t seen_ns = first ? ls_now() : 0;
    for (const struct pending *each = first; each; each = each->next)
        log_stamps(each->command, each->event, each->status, seen_ns);
    for (const struct pending *each = first; each; each = each->next)
        if (each->snapshots)
            store_snapshots(each->snapshots, each->status == CL_COMPLETE);
}

/* The queue's commands are taken off it meanwhile, so that enqueues go on unhindered. */
static void collect_from_queue(struct queue *queue, bool search_all, struct list *ended) {
    pthread_mutex_lock(&state_lock);
    struct list rest = {queue->first, queue->last}, unfinished = {0};
    queue->first = queue->last = NULL;
    pthread_mutex_unlock(&state_lock);

    /* Threads that share an in-order queue may have listed their commands out of its order. */
    size_t misses =
        queue->in_order ? (search_all ? LOOK_AHEAD : 1) : (search_all ? SIZE_MAX : LOOK_AHEAD);
    while (rest.first && misses) {
        struct pending *pending = rest.first;
        rest.first = pending->next;
        bool over = has_ended(pending);
        push(over ? ended : &unfinished, pending);
        misses -= !over;
    }
    if (rest.first) {
        unfinished.last->next = rest.first;
        unfinished.last = rest.last;
    }

    pthread_mutex_lock(&state_lock);
    if (unfinished.first) {
        unfinished.last->next = queue->first;
        queue->first = unfinished.first;
        if (!queue->last)
            queue->last = unfinished.last;
    }
    pthread_mutex_unlock(&state_lock);
}

static void forget_idle_queues(void) {
    pthread_mutex_lock(&state_lock);
    for (struct queue **link = &busy_queues; *link;) {
        struct queue *queue = *link;
        queue->busy = queue->first != NULL;
        if (queue->busy)
            link = &queue->next_busy;
        else
            *link = queue->next_busy;
    }
    pthread_mutex_unlock(&state_lock);
}

/* Outside collection_lock: a release can run the program's destructor callbacks. */
static void release_all(struct pending *pending) {
    while (pending) {
        struct pending *following = pending->next;
        if (pending->given)
            event_collected(final_event(pending), pending->command);
        if (pending->snapshots)
            free_snapshots(pending->snapshots);
        next.clReleaseEvent(pending->event);
        if (pending->last_copy)
            next.clReleaseEvent(pending->last_copy);
        free(pending);
        pending = following;
    }
}

enum occasion { ON_CALL, ON_POLL, AT_END };

/* Releases collection_lock, which the caller has taken. */
static void collect_from_queues(enum occasion occasion, const struct queue *finished) {
    pthread_mutex_lock(&state_lock);
    enqueues_since_collection = 0;
    collections++;
    bool search_all = occasion == AT_END ||
                      (occasion == ON_POLL && collections % COLLECTIONS_PER_FULL_SEARCH == 0);
    struct queue *queue = busy_queues; /* others only add to the front */
    pthread_mutex_unlock(&state_lock);
    struct list ended = {0};
    for (; queue; queue = queue->next_busy)
        if (occasion != ON_POLL || queue->device->thread_safe)
            collect_from_queue(queue, search_all || queue == finished, &ended);
    log_all(ended.first);
    forget_idle_queues();
    pthread_mutex_unlock(&collection_lock);
    release_all(ended.first);
}

void collect_events(const struct queue *finished) {
    if (ls_lock_within(&collection_lock, PATIENCE_MS))
        collect_from_queues(ON_CALL, finished);
}

static void *poll_queues(void *unused) {
    pthread_mutex_lock(&state_lock);
    for (unsigned idle = 0; !stopped;) {
        unsigned collections_before = collections;
        idle = busy_queues ? 0 : idle + 1;
        poller_asleep = idle > IDLE_POLLS;
        struct timespec deadline = ls_deadline(POLL_MS);
        if (poller_asleep)
            pthread_cond_wait(&wake, &state_lock);
        else
            pthread_cond_timedwait(&wake, &state_lock, &deadline);
        bool due = !stopped && busy_queues && collections == collections_before;
        pthread_mutex_unlock(&state_lock);
        ls_log_prepare();
        if (due && pthread_mutex_trylock(&collection_lock) == 0)
            collect_from_queues(ON_POLL, NULL);
        pthread_mutex_lock(&state_lock);
    }
    pthread_mutex_unlock(&state_lock);
    return unused;
}

void stop_collecting_events(void) {
    pthread_mutex_lock(&state_lock);
    bool was_stopped = stopped, join = poller_started && !pthread_equal(poller, pthread_self());
    stopped = true;
    pthread_cond_signal(&wake);
    pthread_mutex_unlock(&state_lock);
    if (was_stopped)
        return;
    struct timespec deadline = ls_deadline(PATIENCE_MS);
    if (join)
        pthread_timedjoin_np(poller, NULL, &deadline);
    if (ls_lock_within(&collection_lock, PATIENCE_MS))
        collect_from_queues(AT_END, NULL);
}

/* exit() may be called from a signal handler that interrupted the lock's holder. */
static void stop_at_exit(void) {
    if (ls_lock_within(&state_lock, EXIT_PATIENCE_MS)) {
        pthread_mutex_unlock(&state_lock);
        stop_collecting_events();
    }
}

static void before_fork(void) {
    pthread_mutex_lock(&state_lock);
}

static void after_fork_in_parent(void) {
    pthread_mutex_unlock(&state_lock);
}

/* The parent's commands are not the child's to collect. */
static void after_fork_in_child(void) {
    for (; busy_queues; busy_queues = busy_queues->next_busy) {
        busy_queues->first = busy_queues->last = NULL;
        busy_queues->busy = false;
    }
    poller_started = poller_asleep = false;
    collection_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pthread_mutex_unlock(&state_lock);
}

void handle_forks(void) {
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void collect_event_later(const struct enqueue *e, cl_event event, cl_event last_copy) {
    struct queue *queue = e->queue;
    struct pending *pending = malloc(sizeof *pending);
    if (!pending) { /* The device may still be writing to the snapshots, so they must stay. */
        next.clReleaseEvent(event);
        if (last_copy)
            next.clReleaseEvent(last_copy);
        return;
    }
    *pending = (struct pending){NULL,  e->command.id, CL_QUEUED,   e->program_event,
                                event, last_copy,     e->snapshots};
    pthread_mutex_lock(&state_lock);
    *(queue->last ? &queue->last->next : &queue->first) = pending;
    queue->last = pending;
    if (!queue->busy) {
        queue->busy = true;
        queue->next_busy = busy_queues;
        busy_queues = queue;
    }
    if (!poller_started && !stopped && queue->device->thread_safe)
        poller_started = ls_thread_start(&poller, poll_queues);
    if (poller_asleep) {
        poller_asleep = false;
        pthread_cond_signal(&wake);
    }
    bool first = !registered, due = ++enqueues_since_collection >= ENQUEUES_PER_COLLECTION;
    registered = true;
    pthread_mutex_unlock(&state_lock);
    if (due && pthread_mutex_trylock(&collection_lock) == 0)
        collect_from_queues(ON_CALL, NULL);
    /* Registered this late, it runs before the driver's own teardown; clDeinitLayer does not.
     * The layer is linked so that it is never unloaded, which makes atexit safe. */
    if (first)
        atexit(stop_at_exit);
}
