/* Scenarios that need calls from after specification 1.4. */
#include "scenario.h"

static List in_order(ze_command_queue_desc_t desc) {
    return new_immediate(desc, QUEUE_FLAG_IN_ORDER);
}

static void wait_for(List list) {
    CHECK(NEWER("zeCommandListHostSynchronize", List, uint64_t)(list, FOREVER));
}

static Event counter_event(uint32_t flags) {
    CounterEventDesc desc = {STYPE_COUNTER_BASED_EVENT, NULL,
                             1 | 2 | COUNTER_FLAG_HOST_VISIBLE | flags, ZE_EVENT_SCOPE_FLAG_HOST,
                             0};
    Event event;
    CHECK(NEWER("zeEventCounterBasedCreate", void *, void *, void *, Event *)(context, device,
                                                                              &desc, &event));
    return event;
}

static Event pooled_counter_event(void) {
    struct {
        Chained head;
        uint32_t flags;
    } counting = {{STYPE_COUNTER_BASED_POOL, NULL}, 1};
    return new_event(new_pool(ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1, &counting), 0, 0);
}

/* A tracer's change to a pool must not show, where the loader can ask. */
static void expect_own_pool_flags(void) {
    ze_result_t (*flags_of)(void *, uint32_t *) = dlsym(RTLD_DEFAULT, "zeEventPoolGetFlags");
    uint32_t flags;
    if (flags_of && !flags_of(new_pool(0, 1, NULL), &flags))
        EXPECT(flags == 0);
}

/* No event and no barrier: only the lists' flags order these. */
static void in_order_lists(int times) {
    int *data = zeros();
    Kernel kernel = bound("add", data, 1);
    List direct = in_order(on_engine(0, 0)), closed = new_list(0, LIST_FLAG_IN_ORDER);
    for (int i = 0; i < times; i++) {
        launch(direct, kernel, NULL, NULL);
        launch(closed, kernel, NULL, NULL);
    }
    wait_for(direct);
    CHECK(zeCommandListClose(closed));
    Queue queue = new_queue(on_engine(0, 0));
    execute(queue, closed);
    finish(queue);
    expect_all(data, 2 * times);
    kernels_run = 2 * times;
}

/* Events are reused, on their own list and on another, and destroyed, all while still pending. */
static void counters(int times) {
    expect_own_pool_flags();
    int *data = zeros();
    Kernel kernel = bound("add", data, 1);
    List lists[] = {in_order(on_engine(0, 0)), in_order(second_engine())};
    Event gate = host_event(), shared = counter_event(0), pooled = pooled_counter_event();
    CHECK(zeCommandListAppendWaitOnEvents(lists[0], 1, &gate));
    for (int i = 0; i < times; i++) {
        Event passing = counter_event(0);
        launch(lists[i % 2], kernel, passing, shared);
        CHECK(zeEventDestroy(passing));
        launch(lists[i % 2], kernel, pooled, NULL);
        launch(lists[i % 2], kernel, pooled, NULL);
        launch(lists[i % 2], kernel, shared, NULL);
    }
    CHECK(zeEventHostSignal(gate));
    CHECK(zeEventHostSynchronize(shared, FOREVER));
    expect_all(data, 4 * times);
    wait_for(lists[0]);
    wait_for(lists[1]);
    kernels_run = 4 * times;
}

/* A closed list signals one counter-based event twice, and piles up. */
static void counters_in_list(int times) {
    int *data = zeros();
    Kernel kernel = bound("add", data, 1);
    Queue queue = new_queue(on_engine(0, 0));
    List list = new_list(0, LIST_FLAG_IN_ORDER);
    Event event = counter_event(0), gate = hold(queue);
    launch(list, kernel, event, NULL);
    launch(list, kernel, event, NULL);
    CHECK(zeCommandListClose(list));
    for (int i = 0; i < times; i++)
        execute(queue, list);
    CHECK(zeEventHostSignal(gate));
    finish(queue);
    expect_all(data, 2 * times);
    kernels_run = 2 * times;
}

/* Events of each sort are polled while the host holds their list back, as behind a host task. */
static void polled(int times) {
    int *data = zeros();
    Kernel kernel = bound("add", data, 1);
    List list = in_order(on_engine(0, 0));
    Event gate = host_event(), events[] = {counter_event(0), pooled_counter_event(), host_event(),
                                           host_event(), host_event()};
    for (int round = 0; round < times; round++) {
        for (int i = 0; i < 3; i++)
            launch(list, kernel, events[i], gate);
        launch(list, kernel, NULL, NULL);
        CHECK(zeCommandListAppendBarrier(list, events[3], 0, NULL));
        CHECK(zeCommandListAppendSignalEvent(list, events[4]));
        for (int i = 0; i < 5; i++) {
            EXPECT(zeEventQueryStatus(events[i]) == ZE_RESULT_NOT_READY);
            EXPECT(zeEventHostSynchronize(events[i], 0) == ZE_RESULT_NOT_READY);
            EXPECT(zeEventHostSynchronize(events[i], 2000000) == ZE_RESULT_NOT_READY);
        }
        CHECK(zeEventHostSignal(gate));
        while (zeEventQueryStatus(events[2]) || zeEventHostSynchronize(events[4], 1000))
            continue;
        for (int i = 0; i < 5; i++)
            CHECK(zeEventHostSynchronize(events[i], 0));
        expect_all(data, kernels_run += 4);
        for (int i = 2; i < 5; i++)
            CHECK(zeEventHostReset(events[i]));
        CHECK(zeEventHostReset(gate));
    }
}

/* SYCL's loop with profiling: every launch signals one event, whose last stamps are read in each
 * way. Then a closed list with that event piles up. */
static void profiled(int times) {
    Kernel kernel = bound("slow", zeros(), 2000);
    List list = in_order(on_engine(0, 0)), closed = new_list(0, LIST_FLAG_IN_ORDER);
    Event gate = host_event(), event = counter_event(COUNTER_FLAG_TIMESTAMP);
    ze_kernel_timestamp_result_t asked, packet, *copied = new_shared(sizeof *copied);
    for (int i = 0; i < times; i++)
        launch(list, kernel, event, gate);
    CHECK(zeCommandListAppendQueryKernelTimestamps(list, 1, &event, copied, NULL, NULL, 1, &event));
    CHECK(zeEventHostSignal(gate));
    wait_for(list);
    CHECK(zeEventQueryKernelTimestamp(event, &asked));
    CHECK(zeEventQueryTimestampsExp(event, device, &(uint32_t){1}, &packet));
    EXPECT(asked.global.kernelEnd == copied->global.kernelEnd);
    EXPECT(asked.global.kernelStart == packet.global.kernelStart);
    fprintf(stderr, "own start: %lu, end: %lu\n", asked.global.kernelStart, asked.global.kernelEnd);

    Queue queue = new_queue(on_engine(0, 0));
    launch(closed, kernel, event, NULL);
    CHECK(zeCommandListClose(closed));
    gate = hold(queue);
    execute(queue, closed);
    execute(queue, closed);
    CHECK(zeEventHostSignal(gate));
    finish(queue);
    kernels_run = times + 2;
}

/* Two lists are ordered by a word in memory, with calls that only Intel's driver has. */
static void intel_calls(int) {
    int *in = zeros(), *out = zeros(), *copy = zeros(), three = 3;
    uint64_t *word = memset(new_shared(sizeof *word), 0, sizeof *word);
    uint32_t equal[] = {1, 0}, scope = 0;
    List producer = in_order(on_engine(0, 0)), consumer = in_order(second_engine());
    Event done = host_event();
    Kernel twice = new_kernel(module, "twice", 32);
    SET_ARGUMENT(twice, 0, in);
    SET_ARGUMENT(twice, 1, out);
    CHECK(NEWER("zexCommandListAppendMemoryFillWithParameters", List, void *, void *, size_t,
                size_t, void *,
                EVENTS)(producer, in, &three, sizeof three, BYTES, NULL, NULL, 0, NULL));
    CHECK(NEWER("zexCommandListAppendWriteToMemory", List, void *, void *,
                uint64_t)(producer, &scope, word, 7));
    CHECK(NEWER("zexCommandListAppendWaitOnMemory", List, void *, void *, uint32_t,
                Event)(consumer, equal, word, 7, NULL));
    launch(consumer, twice, NULL, NULL);
    CHECK(NEWER("zexCommandListAppendMemoryCopyWithParameters", List, void *, void *, size_t,
                void *, uint32_t, Event *, Event)(consumer, copy, out, BYTES, NULL, 0, NULL, done));
    CHECK(zeEventHostSynchronize(done, FOREVER));
    expect_all(copy, 6);
    kernels_run = 1;
}

/* A list's copies may run on a copy engine, as those of SYCL's second adapter may. */
static void offloaded(int) {
    int *data = zeros(), *copy = zeros();
    List list = new_immediate(on_engine(0, 0), QUEUE_FLAG_IN_ORDER | QUEUE_FLAG_COPY_OFFLOAD);
    launch(list, bound("add", data, 4), NULL, NULL);
    CHECK(zeCommandListAppendMemoryCopy(list, copy, data, BYTES, NULL, 0, NULL));
    wait_for(list);
    expect_all(copy, 4);
    kernels_run = 1;
}

static void count_call(void *count) {
    ++*(int *)count;
}

static void launches(int) {
    int *data = zeros(), *total = zeros(), *copy = zeros(), three = 3, calls = 0;
    size_t local_bytes = 16 * sizeof(int);
    List list = in_order(on_engine(0, 0));
    CHECK(NEWER("zeCommandListAppendMemoryFillWithParameters", List, void *, void *, size_t, size_t,
                void *, EVENTS)(list, data, &three, sizeof three, BYTES, NULL, NULL, 0, NULL));
    CHECK(NEWER("zeCommandListAppendLaunchKernelWithParameters", List, Kernel, const void *, void *,
                EVENTS)(list, bound("add", data, 2), &TWO_GROUPS, NULL, NULL, 0, NULL));
    CHECK(NEWER("zeCommandListAppendLaunchKernelWithArguments", List, Kernel, ze_group_count_t,
                GroupSize, void **, void *, EVENTS)(
        list, new_kernel(module, "sum", 1), (ze_group_count_t){4, 1, 1}, (GroupSize){16, 1, 1},
        (void *[]){&data, &total, &local_bytes}, NULL, NULL, 0, NULL));
    CHECK(NEWER("zeCommandListAppendMemoryCopyWithParameters", List, void *, void *, size_t, void *,
                EVENTS)(list, copy, total, BYTES, NULL, NULL, 0, NULL));
    CHECK(NEWER("zeCommandListAppendHostFunction", List, HostFunction, void *, void *,
                EVENTS)(list, count_call, &calls, NULL, NULL, 0, NULL));
    CHECK(NEWER("zeDeviceSynchronize", void *)(device));
    EXPECT(*copy == 5 * ITEMS && calls == 1);
    kernels_run = 2;
}

/* An immediate list runs a closed list and its clone. */
static void nested(int) {
    int *data = zeros();
    List list = in_order(on_engine(0, 0)), closed = new_list(0, LIST_FLAG_IN_ORDER | 1 << 4), clone;
    Event gate = host_event(), done = host_event();
    launch(closed, bound("add", data, 1), NULL, NULL);
    CHECK(zeCommandListClose(closed));
    CHECK(NEWER("zeCommandListCreateCloneExp", List, List *)(closed, &clone));
    CHECK(NEWER("zeCommandListImmediateAppendCommandListsExp", List, uint32_t, List *,
                EVENTS)(list, 2, (List[]){closed, clone}, NULL, 1, &gate));
    CHECK(NEWER("zeCommandListImmediateAppendCommandListsWithParameters", List, uint32_t, List *,
                void *, EVENTS)(list, 1, &closed, NULL, done, 0, NULL));
    CHECK(zeEventHostSignal(gate));
    CHECK(zeEventHostSynchronize(done, FOREVER));
    expect_all(data, 3);
    kernels_run = 3;
}

/* The kernels inside a graph are not counted: each replay is one command. */
static void graph(int times) {
    int *data = zeros();
    void *built, *executable;
    List list = in_order(on_engine(0, 0));
    CHECK(NEWER("zeCommandListBeginGraphCaptureExt", List, void *)(list, NULL));
    launch(list, bound("add", data, 1), NULL, NULL);
    CHECK(NEWER("zeCommandListEndGraphCaptureExt", List, void *, void **)(list, NULL, &built));
    CHECK(NEWER("zeGraphInstantiateExt", void *, void *, void **)(built, NULL, &executable));
    for (int i = 0; i < times; i++)
        CHECK(NEWER("zeCommandListAppendGraphExt", List, void *, void *,
                    EVENTS)(list, executable, NULL, NULL, 0, NULL));
    launch(list, bound("add", data, 100), NULL, NULL);
    wait_for(list);
    expect_all(data, times + 100);
    kernels_run = 1;
}

int main(int count, char **words) {
    static const struct scenario all[] = {
        {"in-order", in_order_lists},
        {"counters", counters},
        {"counters-in-list", counters_in_list},
        {"polled", polled},
        {"profiled", profiled},
        {"intel-calls", intel_calls},
        {"offloaded", offloaded},
        {"launches", launches},
        {"nested", nested},
        {"graph", graph},
        {0},
    };
    return run_scenario(all, count, words);
}
