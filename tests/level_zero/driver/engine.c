/* Queues, and the engines that run them.
 *
 * An engine is a thread that runs one command at a time: the oldest that is ready at the head of
 * one of its queues. So queues on one ordinal and index never overlap, and those on two may. A
 * queue that offloads its copies lends them to the first copy engine. */
#include <errno.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "driver.h"

/* One submission of an op, or of a fence. It holds the signals that its events had then. */
struct Job {
    Job *next;
    uint64_t number;
    Op *op;
    Signal *signal;
    bool exclusive, host_scope, counter_based;
    Signal *events[];
};

typedef struct {
    pthread_cond_t wake;
    bool started, blocked;
} Engine;

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static Engine engines[ORDINALS][MOST_ENGINES];
static Queue *queues;
static uint64_t submitted, unfinished;
static uint32_t running;
static bool exclusive_running, device_lost, exiting;

static void wake_blocked_engines(void) {
    for (int ordinal = 0; ordinal < ORDINALS; ordinal++)
        for (uint32_t i = 0; i < switches.engines[ordinal]; i++)
            if (engines[ordinal][i].blocked)
                pthread_cond_signal(&engines[ordinal][i].wake);
}

void signal_set(Signal *signal) {
    signal->signalled = true;
    if (signal->host_waiters)
        pthread_cond_broadcast(&progress);
    wake_blocked_engines();
}

/* Waits, with the lock held, until something is true. */
static ze_result_t wait_until(bool (*done)(const void *), const void *what, uint64_t timeout_ns) {
    bool endless = timeout_ns > INT64_MAX / 2;
    struct timespec limit = {0};
    if (timeout_ns && !endless) {
        clock_gettime(CLOCK_REALTIME, &limit);
        int64_t ns = limit.tv_nsec + (int64_t)timeout_ns;
        limit = (struct timespec){limit.tv_sec + ns / 1000000000, ns % 1000000000};
    }
    while (!done(what) && !device_lost) {
        if (endless)
            pthread_cond_wait(&progress, &lock);
        else if (!timeout_ns || pthread_cond_timedwait(&progress, &lock, &limit) == ETIMEDOUT)
            return ZE_RESULT_NOT_READY;
    }
    return device_lost && (timeout_ns || !done(what)) ? FAILED(DEVICE_LOST) : OK;
}

static ze_result_t lock_and_wait(bool (*done)(const void *), const void *what,
                                 uint64_t timeout_ns) {
    pthread_mutex_lock(&lock);
    ze_result_t result = wait_until(done, what, timeout_ns);
    pthread_mutex_unlock(&lock);
    return result;
}

static bool is_signalled(const void *signal) {
    return ((const Signal *)signal)->signalled;
}
static bool is_empty(const void *queue) {
    return !((const Queue *)queue)->first;
}
static bool is_zero(const void *count) {
    return !*(const uint64_t *)count;
}
static bool engines_rest(const void *) {
    return !running;
}

ze_result_t signal_wait(Signal *const *holder, uint64_t timeout_ns) {
    pthread_mutex_lock(&lock);
    Signal *signal = signal_keep(*holder);
    signal->host_waiters++;
    ze_result_t result = wait_until(is_signalled, signal, timeout_ns);
    signal->host_waiters--;
    pthread_mutex_unlock(&lock);
    signal_drop(signal);
    return result;
}

static bool is_ready(const Job *job) {
    if (exclusive_running || (job->exclusive && running))
        return false;
    for (uint32_t i = 0; job->op && i < job->op->wait_count; i++)
        if (!job->events[i]->signalled)
            return false;
    return true;
}

/* The engine that is to run the queue's first job. */
static Engine *engine_of(const Queue *queue) {
    const Op *op = queue->first->op;
    return queue->offloads_copies && op && op->kind == OP_COPY
               ? &engines[COPY_ORDINAL][0]
               : &engines[queue->ordinal][queue->index];
}

static Queue *next_queue(Engine *engine) {
    Queue *best = NULL;
    engine->blocked = false;
    for (Queue *queue = queues; queue; queue = queue->next) {
        if (!queue->first || engine_of(queue) != engine)
            continue;
        if (!is_ready(queue->first))
            engine->blocked = true;
        else if (!best || queue->first->number < best->first->number)
            best = queue;
    }
    return best;
}

static void copy_box(const Op *op) {
    static _Atomic int64_t faults_left = 1;
    bool is_faulty = (int64_t)op->width == switches.short_copy && faults_left-- > 0;
    size_t width = op->width - is_faulty;
    for (size_t slice = 0; slice < op->slices; slice++)
        for (size_t row = 0; row < op->rows; row++)
            memmove(op->to + row * op->to_pitch[0] + slice * op->to_pitch[1],
                    op->from + row * op->from_pitch[0] + slice * op->from_pitch[1], width);
}

static void fill(const Op *op) {
    size_t done = op->pattern_size < op->width ? op->pattern_size : op->width;
    memcpy(op->to, op->owned, done);
    for (; done < op->width; done *= 2)
        memcpy(op->to + done, op->to, done < op->width - done ? done : op->width - done);
}

/* The part of an op that needs no lock. */
static bool perform(const Op *op, uint32_t engine, int64_t *start_ns) {
    if (op->kind == OP_KERNEL && !(op->indirect_count && *op->indirect_count <= op->position))
        return pocl_run(op->kernel, op->indirect_groups ? op->indirect_groups : &op->groups, engine,
                        start_ns);
    if (op->kind == OP_COPY)
        copy_box(op);
    if (op->kind == OP_FILL)
        fill(op);
    if (op->kind == OP_TIMESTAMP)
        *(uint64_t *)op->to = timer_at(*start_ns, switches.global_bits);
    if (op->kind == OP_HOST_FUNCTION)
        op->function(op->to);
    if (op->kind == OP_WRITE_TO_MEMORY)
        atomic_store((_Atomic uint64_t *)op->to, op->value);
    while (op->kind == OP_WAIT_ON_MEMORY && *(_Atomic uint32_t *)op->from != op->value)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    return true;
}

static void reset_or_query(const Job *job) {
    const Op *op = job->op;
    for (uint32_t i = op->wait_count; i < op->event_count; i++) {
        Signal *signal = job->events[i];
        if (op->kind == OP_QUERY) {
            size_t offset = ((size_t *)op->owned)[i - op->wait_count];
            memcpy(op->to + offset, &signal->stamps, sizeof signal->stamps);
        } else {
            signal->signalled = false;
            signal->stamps = (ze_kernel_timestamp_result_t){0};
        }
    }
}

static void stamp_and_log(const Job *job, const Queue *queue, int64_t start_ns, int64_t end_ns) {
    static const char *const KINDS[] = {
        "kernel", "copy",  "fill",      "barrier",       "wait",           "signal",
        "reset",  "query", "timestamp", "host-function", "wait-on-memory", "write-to-memory"};
    bool lent = engine_of(queue) != &engines[queue->ordinal][queue->index];
    const Op *op = job->op;
    int64_t early_ns = switches.early_stamps && op->kind == OP_KERNEL ? 5000000000 : 0;
    int64_t long_ns = switches.long_fills && op->kind == OP_FILL ? 600000000000 : 0;
    uint64_t start = timer_at(start_ns - early_ns, switches.kernel_bits);
    uint64_t end = timer_at(end_ns - early_ns + long_ns, switches.kernel_bits);
    if (job->signal && job->signal->signalled && !job->counter_based)
        /* As on hardware, nothing fails; but whoever reads the event cannot tell the runs apart. */
        log_line("\"op\": \"signalled-twice\"");
    if (job->signal)
        job->signal->stamps = (ze_kernel_timestamp_result_t){{start, end}, {start, end}};
    log_line(
        "\"op\": \"%s\", \"name\": \"%s\", \"queue\": %u, \"ordinal\": %u, \"index\": %u, "
        "\"start_ns\": %ld, \"end_ns\": %ld, \"start_ticks\": %lu, \"end_ticks\": %lu, "
        "\"waits\": %u, \"signals\": %s, \"host_scope\": %s",
        KINDS[op->kind], op->kernel ? op->kernel->entry->signature->name : "", queue->number,
        lent ? COPY_ORDINAL : queue->ordinal, lent ? 0 : queue->index, start_ns, end_ns, start, end,
        op->wait_count, job->signal ? "true" : "false", job->host_scope ? "true" : "false");
}

static void run_job(Job *job, const Queue *queue) {
    running++;
    exclusive_running = job->exclusive;
    pthread_mutex_unlock(&lock);
    int64_t start_ns = host_now();
    timer_at(start_ns, 64); /* starts the timer, if nothing has yet */
    bool good = perform(job->op, queue->index, &start_ns);
    int64_t end_ns = host_now();
    pthread_mutex_lock(&lock);
    running--;
    exclusive_running = false;
    device_lost |= !good;
    reset_or_query(job);
    stamp_and_log(job, queue, start_ns, end_ns);
}

static __thread bool is_engine;
static struct sigaction earlier_action;

/* A kernel's stray access loses the device, as on a GPU, and not the process. */
static void on_fault(int number) {
    if (!is_engine) {
        sigaction(number, &earlier_action, NULL);
        raise(number);
        return;
    }
    pthread_mutex_lock(&lock);
    device_lost = true;
    running--;
    pthread_cond_broadcast(&progress);
    pthread_mutex_unlock(&lock);
    for (;;)
        pause();
}

static void *run_engine(void *own) {
    Engine *engine = own;
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
    is_engine = true;
    pthread_mutex_lock(&lock);
    for (;;) {
        Queue *queue = next_queue(engine);
        if (!queue) {
            pthread_cond_wait(&engine->wake, &lock);
            continue;
        }
        Job *job = queue->first;
        if (job->op)
            run_job(job, queue);
        if (job->signal)
            signal_set(job->signal);
        if (switches.host_scope_serialises)
            wake_blocked_engines();
        queue->first = job->next;
        unfinished--;
        if (queue->first && engine_of(queue) != engine)
            pthread_cond_signal(&engine_of(queue)->wake);
        if (!queue->first || exiting)
            pthread_cond_broadcast(&progress);
        for (uint32_t i = 0; job->op && i < job->op->event_count; i++)
            signal_drop(job->events[i]);
        signal_drop(job->signal);
        op_drop(job->op);
        free(job);
    }
    return NULL;
}

/* Takes over the caller's reference to the op. */
void queue_submit(Queue *queue, Op *op, Fence *fence) {
    uint32_t count = op ? op->event_count : 0;
    Job *job = calloc(1, sizeof *job + count * sizeof(Signal *));
    job->op = op;
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < count; i++)
        job->events[i] = signal_keep(op->events[i]->signal);
    if (fence)
        job->signal = signal_keep(fence->signal);
    if (op && op->signal) {
        Event *event = op->signal;
        if (event->counter_based) {
            signal_drop(event->signal);
            event->signal = signal_new(false);
        }
        job->signal = signal_keep(event->signal);
        job->counter_based = event->counter_based;
        job->host_scope = event->signal_scope & ZE_EVENT_SCOPE_FLAG_HOST;
        job->exclusive = job->host_scope && op->kind == OP_KERNEL && switches.host_scope_serialises;
    }
    job->number = submitted++;
    unfinished++;
    *(queue->first ? &queue->last->next : &queue->first) = job;
    queue->last = job;
    Engine *engine = engine_of(queue);
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&engine->wake);
}

/* PoCL's compiler crashes if the process is torn down under it, so give commands time to end. */
static void let_engines_rest(void) {
    pthread_mutex_lock(&lock);
    exiting = true;
    wait_until(engines_rest, NULL, 2000000000);
    pthread_mutex_unlock(&lock);
}

static void start_engine(Engine *engine) {
    if (engine->started)
        return;
    sigset_t all, own;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own);
    pthread_t thread;
    pthread_cond_init(&engine->wake, NULL);
    pthread_create(&thread, NULL, run_engine, engine);
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &own, NULL);
    engine->started = true;
}

ze_result_t zeCommandQueueCreate(ze_context_handle_t, ze_device_handle_t,
                                 const ze_command_queue_desc_t *desc, Queue **out) {
    static uint32_t count;
    if (desc->ordinal >= ORDINALS || desc->index >= switches.engines[desc->ordinal])
        return misuse("no such ordinal and index");
    bool offloads = desc->flags & QUEUE_FLAG_COPY_OFFLOAD && switches.engines[COPY_ORDINAL];
    pthread_mutex_lock(&lock);
    if (!count) {
        atexit(let_engines_rest);
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, &earlier_action);
    }
    start_engine(&engines[desc->ordinal][desc->index]);
    if (offloads)
        start_engine(&engines[COPY_ORDINAL][0]);
    *NEW(*out) = (Queue){queues,
                         .number = count++,
                         .ordinal = desc->ordinal,
                         .index = desc->index,
                         .synchronous = desc->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS,
                         .offloads_copies = offloads};
    queues = *out;
    pthread_mutex_unlock(&lock);
    return OK;
}

ze_result_t zeCommandQueueDestroy(Queue *queue) {
    pthread_mutex_lock(&lock);
    if (!exiting && !device_lost) {
        wait_until(is_empty, queue, UINT64_MAX);
        Queue **link = &queues;
        while (*link != queue)
            link = &(*link)->next;
        *link = queue->next;
        free(queue);
    }
    pthread_mutex_unlock(&lock);
    return OK;
}

ze_result_t zeCommandQueueSynchronize(Queue *queue, uint64_t timeout_ns) {
    return lock_and_wait(is_empty, queue, timeout_ns);
}

ze_result_t device_synchronize(ze_device_handle_t) {
    return lock_and_wait(is_zero, &unfinished, UINT64_MAX);
}

ze_result_t queue_ordinal(Queue *queue, uint32_t *ordinal) {
    *ordinal = queue->ordinal;
    return OK;
}

ze_result_t queue_index(Queue *queue, uint32_t *index) {
    *index = queue->index;
    return OK;
}
