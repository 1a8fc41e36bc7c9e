/* A thread that reads stamps, so that a killed program loses little, and a last look at exit. */
#include "thread.h"
#include "tracer.h"

enum {
    POLL_NS = 5000000,
    IDLE_POLLS = 200, /* before the thread sleeps until it is woken */
    EXIT_PATIENCE_MS = 2000,
};

static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static bool polling, asleep, exiting;

static void *poll_queues(void *unused) {
    call_depth = 1; /* so that our calls are not taken for the program's */
    pthread_mutex_lock(&tracer_lock);
    for (int idle = 0; !exiting;) {
        device_collect_events(NULL, 0);
        idle = pending_any() ? 0 : idle + 1;
        asleep = idle > IDLE_POLLS;
        if (asleep)
            pthread_cond_wait(&work, &tracer_lock);
        asleep = false;
        pthread_mutex_unlock(&tracer_lock);
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
        pthread_mutex_lock(&tracer_lock);
    }
    pthread_mutex_unlock(&tracer_lock);
    return unused;
}

/* This runs before the driver is torn down, because it was registered after the driver started.
 * A signal handler may have called exit while its own thread held the lock. */
static void stop_at_exit(void) {
    if (!ls_lock_within(&tracer_lock, EXIT_PATIENCE_MS))
        return;
    exiting = true;
    if (!call_depth++) /* else the driver's own locks may be held */
        collect_final_events(NULL);
    call_depth--;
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
    polling = asleep = false;
    work = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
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
