/* Scenarios that need calls from after specification 1.4. */
#include "scenario.h"

static List in_order(ze_command_queue_desc_t desc) {
    return new_immediate(desc, QUEUE_FLAG_IN_ORDER);
}

static void wait_for(List list) {
    CHECK(NEWER("zeCommandListHostSynchronize", List, uint64_t)(list, FOREVER));
}

static Event counter_event(void) {
    CounterEventDesc desc = {STYPE_COUNTER_BASED_EVENT, NULL, 1 | 2 | COUNTER_FLAG_HOST_VISIBLE,
                             ZE_EVENT_SCOPE_FLAG_HOST, 0};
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
    Event gate = host_event(), shared = counter_event(), pooled = pooled_counter_event();
    CHECK(zeCommandListAppendWaitOnEvents(lists[0], 1, &gate));
    for (int i = 0; i < times; i++) {
        Event passing = counter_event();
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
    Event event = counter_event(), gate = hold(queue);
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
        {"launches", launches},
        {"nested", nested},
        {"graph", graph},
        {0},
    };
    return run_scenario(all, count, words);
}
