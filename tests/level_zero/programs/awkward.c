/* Scenarios that try a tracer's trust: threads, children, bad ends, long runs, failing calls. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "scenario.h"

extern char **environ;
static char **command_line;

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static void *work(void *times) {
    int *data = zeros();
    Kernel kernel = bound("add", data, 1);
    List list = new_immediate(second_engine(), 0);
    Event done = host_event();
    for (int i = 0; i < *(int *)times; i += 2) {
        launch(list, kernel, NULL, NULL);
        barrier(list);
        launch(list, kernel, done, NULL);
        CHECK(zeEventHostSynchronize(done, FOREVER));
        CHECK(zeEventHostReset(done));
        kernels_run += 2;
    }
    expect_all(data, *(int *)times);
    CHECK(zeCommandListDestroy(list));
    return NULL;
}

static void worker(int times) {
    work(&times);
}

/* Eight threads, a child that runs the same work, and a fork that only exits. */
static void crowd(int times) {
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        pthread_create(&threads[i], NULL, work, &times);
    pid_t child;
    int status;
    command_line[2] = "worker";
    EXPECT(!posix_spawn(&child, command_line[0], NULL, NULL, command_line, environ));
    EXPECT(waitpid(child, &status, 0) == child && !status);
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
    if (!(child = fork()))
        _exit(0);
    EXPECT(waitpid(child, &status, 0) == child && !status);
}

/* Two kernels end, though the host never waits for them; two can never start. Then a signal, or
 * with 0 a plain return. */
static void end_abruptly(int signal_number, uint32_t flags) {
    volatile int *data = zeros();
    Kernel kernel = bound("add", (int *)data, 1);
    List list = new_immediate(on_engine(0, 0), flags);
    Event never = host_event();
    for (int i = 0; i < 4; i++) {
        launch(list, kernel, NULL, i < 2 ? NULL : never);
        barrier(list);
    }
    while (data[ITEMS - 1] < 2)
        usleep(1000);
    usleep(400000);
    if (signal_number) {
        signal(signal_number, SIG_DFL); /* the driver's compiler installs handlers */
        raise(signal_number);
    }
}

static void abrupt(int signal_number) {
    end_abruptly(signal_number, 0);
}

static void abrupt_in_order(int signal_number) {
    end_abruptly(signal_number, QUEUE_FLAG_IN_ORDER);
}

/* Launches on an immediate list, or executions of a list of one launch; `batch` between waits. */
static void tiny(int times, int batch, int executes, uint32_t flags) {
    Kernel kernel = bound("add", zeros(), 1);
    Queue queue = new_queue(on_engine(0, 0));
    List closed = new_list(0, 0), direct = new_immediate(on_engine(0, 0), flags);
    Event done = host_event();
    launch(closed, kernel, NULL, NULL);
    CHECK(zeCommandListClose(closed));
    execute(queue, closed); /* lets the driver compile it */
    finish(queue);

    uint64_t start_ns = now_ns();
    for (int i = 1; i <= times; i++) {
        int waits = i % batch == 0 || i == times;
        if (executes)
            execute(queue, closed);
        else
            launch(direct, kernel, NULL, NULL);
        if (waits && executes) {
            finish(queue);
        } else if (waits) {
            CHECK(zeCommandListAppendBarrier(direct, done, 0, NULL));
            CHECK(zeEventHostSynchronize(done, FOREVER));
            CHECK(zeEventHostReset(done));
        }
    }
    uint64_t loop_ns = now_ns() - start_ns;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    fprintf(stderr, "loop ns: %lu, peak KiB: %ld\n", loop_ns, usage.ru_maxrss);
    kernels_run = times + 1;
}

static void tiny_appends(int times) {
    tiny(times, times, 0, 0);
}

static void tiny_batches(int times) {
    tiny(times, 100, 0, 0);
}

static void tiny_in_order(int times) {
    tiny(times, 100, 0, QUEUE_FLAG_IN_ORDER);
}

static void tiny_executions(int times) {
    tiny(times, 1, 1, 0);
}

static void tiny_pile_up(int times) {
    tiny(times, times, 1, 0);
}

/* Kernels and fills, back to back, for some milliseconds. */
static void steady(int milliseconds) {
    int *data = zeros();
    Kernel kernel = bound("slow", data, 100000);
    Queue queue = new_queue(on_engine(0, 0));
    List list = new_list(0, 0);
    for (int i = 0; i < 4; i++) {
        launch(list, kernel, NULL, NULL);
        barrier(list);
    }
    CHECK(zeCommandListAppendMemoryFill(list, data, &(int){0}, sizeof(int), BYTES, NULL, 0, NULL));
    CHECK(zeCommandListClose(list));
    for (uint64_t end_ns = now_ns() + milliseconds * 1000000ull;
         !kernels_run || now_ns() < end_ns;) {
        execute(queue, list);
        finish(queue);
        kernels_run += 4;
    }
}

/* A busy loop, which must not flood the log. */
static void polling(int) {
    List list = new_immediate(on_engine(0, 0), 0);
    Event gate = host_event(), done = host_event();
    launch(list, bound("add", zeros(), 1), done, gate);
    for (int i = 0; i < 5000; i++)
        EXPECT(zeEventQueryStatus(done) == ZE_RESULT_NOT_READY);
    EXPECT(zeEventHostSynchronize(done, 1000000) == ZE_RESULT_NOT_READY);
    CHECK(zeEventHostSignal(gate));
    while (zeEventQueryStatus(done))
        continue;
    for (int i = 0; i < 5000; i++)
        CHECK(zeEventHostSynchronize(done, 0));
    kernels_run = 1;
}

/* A list that is held back resets its own events, after two launches that may overlap. */
static void reset_pairs(int times) {
    Kernel kernels[] = {bound("add", zeros(), 1), bound("add", zeros(), 1)};
    List list = new_immediate(on_engine(0, 0), 0);
    Event gate = host_event(), events[] = {host_event(), host_event()};
    CHECK(zeCommandListAppendWaitOnEvents(list, 1, &gate));
    for (; kernels_run < 2 * times; kernels_run += 2) {
        for (int i = 0; i < 2; i++)
            launch(list, kernels[i], events[i], NULL);
        barrier(list);
        for (int i = 0; i < 2; i++)
            CHECK(zeCommandListAppendEventReset(list, events[i]));
    }
    CHECK(zeEventHostSignal(gate));
    drain(list);
}

/* It asks about a kernel that the host lets start only after a while. */
static void *open_soon(void *gate) {
    usleep(300000);
    CHECK(zeEventHostSignal(gate));
    return NULL;
}

static void impatient(int way) {
    uint32_t flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
    Event gate = host_event(), done = new_event(new_pool(flags, 1, NULL), 0, 0);
    launch(new_immediate(on_engine(0, 0), QUEUE_FLAG_IN_ORDER), bound("add", zeros(), 1), done,
           gate);
    pthread_t opener;
    pthread_create(&opener, NULL, open_soon, gate);
    ze_kernel_timestamp_result_t stamps;
    CHECK(way == 0   ? zeEventQueryStatus(done)
          : way == 1 ? zeEventHostSynchronize(done, 0)
                     : zeEventQueryKernelTimestamp(done, &stamps));
    pthread_join(opener, NULL);
    kernels_run = 1;
}

/* Calls that the driver refuses, among ones that it accepts. */
static void refused(int) {
    ze_module_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                             .inputSize = 8,
                             .pInputModule = (const uint8_t *)"not SPIR-V"};
    ze_module_handle_t bad;
    ze_module_build_log_handle_t log;
    printf("build: %x\n", zeModuleCreate(context, device, &desc, &bad, &log));
    List list = new_immediate(on_engine(0, 0), 0), open = new_list(0, 0);
    printf("launch: %x\n", zeCommandListAppendLaunchKernel(list, new_kernel(module, "add", 1),
                                                           &TWO_GROUPS, NULL, 0, NULL));
    launch(open, bound("add", zeros(), 1), NULL, NULL);
    Queue queue = new_queue(on_engine(0, 0));
    printf("execute: %x\n", zeCommandQueueExecuteCommandLists(queue, 1, &open, NULL));
    CHECK(zeCommandListClose(open));
    execute(queue, open);
    finish(queue);
    kernels_run = 1;
}

/* Its event may be shared with another process, so the tracer must leave the pool alone. */
static void shareable(int) {
    uint32_t flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_IPC;
    Event done = new_event(new_pool(flags, 1, NULL), 0, ZE_EVENT_SCOPE_FLAG_HOST);
    launch(new_immediate(on_engine(0, 0), 0), bound("add", zeros(), 1), done, NULL);
    CHECK(zeEventHostSynchronize(done, FOREVER));
    kernels_run = 1;
}

/* Each queue and list lives for one kernel, so their handles are used again. */
static void short_lived(int times) {
    Kernel kernel = bound("add", zeros(), 1);
    for (; kernels_run < times; kernels_run++) {
        Queue queue = new_queue(on_engine(0, 0));
        List list = new_list(0, 0);
        launch(list, kernel, NULL, NULL);
        CHECK(zeCommandListClose(list));
        execute(queue, list);
        finish(queue);
        CHECK(zeCommandListDestroy(list));
        CHECK(zeCommandQueueDestroy(queue));
    }
}

static void no_launches(int) {
    Queue queue = new_queue(on_engine(0, 0));
    List list = new_list(0, 0);
    CHECK(zeCommandListClose(list));
    execute(queue, list);
    finish(queue);
}

int main(int count, char **words) {
    static const struct scenario all[] = {
        {"worker", worker},
        {"crowd", crowd},
        {"abrupt", abrupt},
        {"abrupt-in-order", abrupt_in_order},
        {"tiny-in-order", tiny_in_order},
        {"tiny-appends", tiny_appends},
        {"tiny-batches", tiny_batches},
        {"tiny-executions", tiny_executions},
        {"tiny-pile-up", tiny_pile_up},
        {"steady", steady},
        {"polling", polling},
        {"reset-pairs", reset_pairs},
        {"impatient", impatient},
        {"refused", refused},
        {"shareable", shareable},
        {"short-lived", short_lived},
        {"no-launches", no_launches},
        {0},
    };
    command_line = words;
    return run_scenario(all, count, words);
}
