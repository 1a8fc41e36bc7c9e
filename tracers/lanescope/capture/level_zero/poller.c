/* A thread that reads stamps, so that a killed program loses little, and a last look at exit.
 *
 * It alone asks the timers that may block (relay.c), and it lets go of the lock to do so. */
#include "thread.h"
#include "tracer.h"

enum {
    POLL_MS = 5,
    IDLE_POLLS = 200, /* before the thread sleeps until it is woken */
    PATIENCE_MS = 2000,
};

static pthread_cond_t work = PTHREAD_COND_INITIALIZER, caught_up = PTHREAD_COND_INITIALIZER;
static bool polling, asleep, exiting, reading;
static PER_THREAD bool is_poller;
static struct event *first_unread, *last_unread;
static uint64_t timers_given, timers_read;

void poller_read(struct event *timer, ls_id command) {
    timer->command = command;
    timer->seen_ns = ls_now();
    timer->next = NULL;
    if (!is_poller) { /* the program may be about to end without a word */
        stamps_log(command, NULL, timer->seen_ns);
        if (!first_unread)
            pthread_cond_signal(&work);
    }
    *(first_unread ? &last_unread->next : &first_unread) = timer;
    last_unread = event_keep(timer);
    timers_given++;
}

static void finish_timer(struct event *timer) {
    stamps_log(timer->command, timer->has_last ? &timer->last : NULL, timer->seen_ns);
    event_drop(timer);
    timers_read++;
}

static void read_timers(void) {
    for (struct event *timer; (timer = first_unread);) {
        first_unread = timer->next;
        ze_kernel_timestamp_result_t stamps = {0};
        reading = true;
        pthread_mutex_unlock(&tracer_lock);
        bool stamped = !ze.zeEventQueryKernelTimestamp(timer->handle, &stamps);
        pthread_mutex_lock(&tracer_lock);
        reading = false;
        timer->last = stamps;
        timer->has_last = stamped;
        finish_timer(timer);
        pthread_cond_broadcast(&caught_up);
    }
}

/* A driver that has no stamps for a timer takes seconds to say so. The rest are then given up. */
void poller_catch_up(void) {
    for (uint64_t wanted = timers_given; timers_read < wanted;) {
        struct timespec deadline = ls_deadline(PATIENCE_MS);
        if (polling && !pthread_cond_timedwait(&caught_up, &tracer_lock, &deadline))
            continue;
        for (struct event *timer; (timer = first_unread); finish_timer(timer))
            first_unread = timer->next;
        if (!reading)
            return;
    }
}

static void *poll_queues(void *unused) {
    call_depth = 1; /* so that our calls are not taken for the program's */
    is_poller = true;
    pthread_mutex_lock(&tracer_lock);
    for (int idle = 0; !exiting;) {
        device_collect_events(NULL, 0);
        read_timers();
        idle = pending_any() ? 0 : idle + 1;
        asleep = idle > IDLE_POLLS;
        struct timespec deadline = ls_deadline(POLL_MS);
        if (asleep)
            pthread_cond_wait(&work, &tracer_lock);
        else
            pthread_cond_timedwait(&work, &tracer_lock, &deadline);
        asleep = false;
    }
    polling = false;
    pthread_mutex_unlock(&tracer_lock);
    return unused;
}

/* This runs before the driver is torn down, because it was registered after the driver started.
 * A signal handler may have called exit while its own thread held the lock. */
static void stop_at_exit(void) {
    if (!ls_lock_within(&tracer_lock, PATIENCE_MS))
        return;
    if (!call_depth++) /* else the driver's own locks may be held */
        collect_final_events(NULL);
    call_depth--;
    exiting = true;
    pthread_mutex_unlock(&tracer_lock);
}

/* A driver forks from inside a traced call, but never from inside one of ours. */
static void before_fork(void) {
    pthread_mutex_lock(&tracer_lock);
}

static void after_fork_in_parent(void) {
    pthread_mutex_unlock(&tracer_lock);
}

static void after_fork_in_child(void) {
    pending_disown_all();
    polling = asleep = reading = false;
    first_unread = NULL;
    timers_read = timers_given;
    work = caught_up = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pthread_mutex_unlock(&tracer_lock);
}

void poller_wake(void) {
    if (asleep)
        pthread_cond_signal(&work);
}

void poller_start(void) {
    static bool registered;
    if (!registered) {
        atexit(stop_at_exit);
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
        registered = true;
    }
    pthread_t thread;
    if (!polling && (polling = ls_thread_start(&thread, poll_queues)))
        pthread_detach(thread);
}
