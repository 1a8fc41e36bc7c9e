/* Scenarios that need only specification 1.4. */
#include "scenario.h"

/* Upload, fill, three kernels, a copy and a download, on memory that the host cannot see. */
static void pipeline(int) {
    int numbers[ITEMS], doubled[ITEMS], total = -1, zero = 0;
    for (int i = 0; i < ITEMS; i++)
        numbers[i] = i;
    int *in = new_device_memory(BYTES), *out = new_device_memory(BYTES);
    int *spare = new_device_memory(BYTES), *sum = new_device_memory(sizeof total);
    Kernel twice = new_kernel(module, "twice", 32), reduce = new_kernel(module, "sum", 32);
    SET_ARGUMENT(twice, 0, in);
    SET_ARGUMENT(twice, 1, out);
    SET_ARGUMENT(reduce, 0, out);
    SET_ARGUMENT(reduce, 1, sum);
    CHECK(zeKernelSetArgumentValue(reduce, 2, 32 * sizeof(int), NULL));

    Queue queue = new_queue(on_engine(0, 0));
    List list = new_list(0, 0);
    CHECK(zeCommandListAppendMemoryCopy(list, in, numbers, BYTES, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryFill(list, sum, &zero, sizeof zero, sizeof zero, NULL, 0, NULL));
    barrier(list);
    launch(list, bound("add", in, 1), NULL, NULL);
    barrier(list);
    launch(list, twice, NULL, NULL);
    barrier(list);
    launch(list, reduce, NULL, NULL);
    CHECK(zeCommandListAppendMemoryCopy(list, spare, out, BYTES, NULL, 0, NULL));
    barrier(list);
    CHECK(zeCommandListAppendMemoryCopy(list, doubled, spare, BYTES, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryCopy(list, &total, sum, sizeof total, NULL, 0, NULL));
    CHECK(zeCommandListClose(list));

    ze_fence_handle_t fence;
    CHECK(zeFenceCreate(queue, &(ze_fence_desc_t){.stype = ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
    CHECK(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));
    CHECK(zeFenceHostSynchronize(fence, FOREVER));
    EXPECT(doubled[9] == 20 && total == ITEMS * (ITEMS + 1));
    kernels_run = 3;

    CHECK(zeFenceDestroy(fence));
    CHECK(zeCommandListDestroy(list));
    CHECK(zeCommandQueueDestroy(queue));
    CHECK(zeMemFree(context, spare));
    CHECK(zeContextDestroy(context));
}

/* A structure by value, a vector, two dimensions, a global offset, and a rectangle. */
static void shapes(int) {
    struct {
        char sign;
        long base;
        short steps[3];
    } ramp = {-1, 100, {0, 0, 3}};
    float weights[4] = {0, 0, 0, 49};
    int *out = zeros(), *corner = zeros();
    Kernel kernel = new_kernel(module, "ramp", 1);
    SET_ARGUMENT(kernel, 0, out);
    SET_ARGUMENT(kernel, 1, ramp);
    SET_ARGUMENT(kernel, 2, weights);
    CHECK(zeKernelSetGroupSize(kernel, 4, 2, 1));
    CHECK(zeKernelSetGlobalOffsetExp(kernel, 0, 2, 0));
    List list = new_immediate(on_engine(0, 0), 0);
    CHECK(
        zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){2, 3, 1}, NULL, 0, NULL));
    barrier(list);
    ze_copy_region_t from = {8, 3, 0, 16, 2, 1}, to = {0, 0, 0, 16, 2, 1};
    CHECK(zeCommandListAppendMemoryCopyRegion(list, corner, &to, 16, 0, out, &from, 32, 0, NULL, 0,
                                              NULL));
    drain(list);
    EXPECT(out[15] == 0 && out[63] == -121 + 49 && corner[4] == -106 + 28);
    kernels_run = 1;
}

/* One closed list, with a wait after each execution. */
static void repeat(int times) {
    int *data = zeros();
    Queue queue = new_queue(on_engine(0, 0));
    List list = new_list(0, 0);
    Event done = host_event();
    launch(list, bound("add", data, 1), NULL, NULL);
    barrier(list);
    launch(list, bound("add", data, 10), done, NULL);
    CHECK(zeCommandListClose(list));
    for (int i = 0; i < times; i++) {
        execute(queue, list);
        CHECK(zeEventHostSynchronize(done, FOREVER));
        CHECK(zeEventHostReset(done));
        finish(queue);
    }
    expect_all(data, 11 * times);
    kernels_run = 2 * times;
}

/* One closed list, executed again and again while none of its executions has ended. It resets its
 * own event, and is also given twice to one call. */
static void pile_up(int times) {
    int *data = zeros();
    Queue queue = new_queue(on_engine(0, 0));
    List list = new_list(0, 0);
    Event first = new_event(new_pool(0, 1, NULL), 0, ZE_EVENT_SCOPE_FLAG_DEVICE);
    launch(list, bound("add", data, 1), first, NULL);
    launch(list, bound("add", data, 10), NULL, first);
    barrier(list);
    CHECK(zeCommandListAppendEventReset(list, first));
    CHECK(zeCommandListClose(list));
    Event gate = hold(queue);
    for (int i = 2; i < times; i++)
        execute(queue, list);
    CHECK(zeCommandQueueExecuteCommandLists(queue, 2, (List[]){list, list}, NULL));
    CHECK(zeEventHostSignal(gate));
    finish(queue);
    expect_all(data, 11 * times);
    kernels_run = 2 * times;
}

/* The list resets its event first; and another is signalled again without any reset. */
static void reset_first(int times) {
    int *data = zeros();
    Queue queue = new_queue(on_engine(0, 0));
    List list = new_list(0, 0);
    Event tidy = host_event();
    CHECK(zeCommandListAppendEventReset(list, tidy));
    launch(list, bound("add", data, 1), tidy, NULL);
    launch(list, bound("add", data, 10), host_event(), tidy);
    barrier(list);
    CHECK(zeCommandListClose(list));
    for (int i = 0; i < times; i++) {
        execute(queue, list);
        if (i % 3 == 0)
            finish(queue);
    }
    finish(queue);
    expect_all(data, 11 * times);
    kernels_run = 2 * times;
}

/* An immediate list reuses one event, which it resets itself, while it is held back. */
static void immediate(int times) {
    int *data = zeros();
    List list = new_immediate(on_engine(0, 0), 0);
    Event gate = host_event(), step = host_event();
    Kernel kernel = bound("add", data, 0);
    CHECK(zeCommandListAppendWaitOnEvents(list, 1, &gate));
    for (int i = 1; i <= times; i++) {
        SET_ARGUMENT(kernel, 1, i);
        launch(list, kernel, step, NULL);
        CHECK(zeCommandListAppendWaitOnEvents(list, 1, &step));
        CHECK(zeCommandListAppendEventReset(list, step));
    }
    CHECK(zeEventHostSignal(gate));
    drain(list);
    expect_all(data, times * (times + 1) / 2);
    kernels_run = times;
}

/* The host waits only for the fence of a later, unrelated list, and then of an empty one. */
static void later_fence(int) {
    int *data = zeros();
    Queue queue = new_queue(on_engine(0, 0));
    ze_fence_handle_t fence;
    CHECK(zeFenceCreate(queue, &(ze_fence_desc_t){.stype = ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
    for (int round = 0; round < 3; round++) {
        List work = new_list(0, 0), other = new_list(0, 0);
        launch(work, bound("add", data, 1), NULL, NULL);
        if (round != 1)
            launch(other, bound("add", zeros(), 1), NULL, NULL);
        CHECK(zeCommandListClose(work));
        CHECK(zeCommandListClose(other));
        execute(queue, work);
        CHECK(zeCommandQueueExecuteCommandLists(queue, 1, &other, fence));
        CHECK(zeFenceHostSynchronize(fence, FOREVER));
        CHECK(zeFenceReset(fence));
    }
    expect_all(data, 3);
    kernels_run = 5;
}

static void synchronous(int times) {
    int *data = zeros();
    ze_command_queue_desc_t desc = on_engine(0, 0);
    desc.mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS;
    List list = new_immediate(desc, 0);
    for (int i = 1; i <= times; i++) {
        launch(list, bound("add", data, 1), NULL, NULL);
        expect_all(data, i);
    }
    kernels_run = times;
}

/* The list that waits for an event, and resets it, is submitted before the one that signals it. */
static void wait_first(int) {
    if (!second_engine().index)
        exit(UNSUPPORTED); /* on one engine, the signal would be stuck behind the wait */
    int *in = zeros(), *out = zeros();
    Queue consumer = new_queue(on_engine(0, 0)), producer = new_queue(second_engine());
    List consume = new_list(0, 0), produce = new_list(0, 0);
    Event ready = host_event();
    Kernel twice = new_kernel(module, "twice", 32);
    SET_ARGUMENT(twice, 0, in);
    SET_ARGUMENT(twice, 1, out);
    launch(consume, twice, NULL, ready);
    CHECK(zeCommandListAppendEventReset(consume, ready));
    launch(produce, bound("add", in, 4), ready, NULL);
    CHECK(zeCommandListClose(consume));
    CHECK(zeCommandListClose(produce));
    execute(consumer, consume);
    execute(producer, produce);
    finish(consumer);
    finish(producer);
    expect_all(out, 8);
    kernels_run = 2;
}

static void indirect(int) {
    int *data = zeros();
    ze_group_count_t *groups = new_shared(2 * sizeof *groups);
    uint32_t *count = new_shared(sizeof *count);
    groups[0] = groups[1] = TWO_GROUPS;
    *count = 1;
    Kernel kernels[] = {bound("add", data, 1), bound("add", data, 100)};
    Queue queue = new_queue(on_engine(0, 0));
    List list = new_list(0, 0);
    CHECK(zeCommandListAppendLaunchKernelIndirect(list, kernels[0], groups, NULL, 0, NULL));
    barrier(list);
    CHECK(zeCommandListAppendLaunchMultipleKernelsIndirect(list, 1, kernels, count, groups, NULL, 0,
                                                           NULL));
    CHECK(zeCommandListClose(list));
    execute(queue, list);
    finish(queue);
    expect_all(data, 2);
    kernels_run = 2;
}

static void cooperative(int) {
    int *data = zeros();
    List list = new_immediate(on_engine(0, 0), 0);
    CHECK(zeCommandListAppendLaunchCooperativeKernel(list, bound("add", data, 7),
                                                     &(ze_group_count_t){1, 1, 1}, NULL, 0, NULL));
    drain(list);
    EXPECT(data[31] == 7 && data[32] == 0);
    kernels_run = 1;
}

/* The program times its own kernel, in all three ways. */
static void own_timing(int) {
    ze_device_properties_t about = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
    CHECK(zeDeviceGetProperties(device, &about));
    uint64_t *clock = new_shared(2 * sizeof *clock);
    ze_kernel_timestamp_result_t asked, *copied = new_shared(sizeof *copied);
    uint32_t flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
    Event timed = new_event(new_pool(flags, 1, NULL), 0, ZE_EVENT_SCOPE_FLAG_HOST);
    List list = new_immediate(on_engine(0, 0), 0);
    CHECK(zeCommandListAppendWriteGlobalTimestamp(list, &clock[0], NULL, 0, NULL));
    launch(list, bound("slow", zeros(), 20000), timed, NULL);
    CHECK(zeCommandListAppendWriteGlobalTimestamp(list, &clock[1], host_event(), 1, &timed));
    CHECK(zeCommandListAppendQueryKernelTimestamps(list, 1, &timed, copied, NULL, NULL, 1, &timed));
    drain(list);
    if (!getenv("SCENARIO_EXPECT_NOTHING"))
        CHECK(zeEventQueryKernelTimestamp(timed, &asked));
    uint64_t mask = UINT64_MAX >> (64 - about.kernelTimestampValidBits);
    uint64_t ticks = (copied->global.kernelEnd - copied->global.kernelStart) & mask;
    EXPECT(asked.global.kernelEnd == copied->global.kernelEnd);
    EXPECT(ticks > 0 && ticks <= ((clock[1] - clock[0]) & mask));
    fprintf(stderr, "own ticks: %lu\n", ticks);
    kernels_run = 1;
}

/* Uploads go through the device's last group of engines, which may only copy. */
static void copy_engine(int) {
    uint32_t groups = 0;
    CHECK(zeDeviceGetCommandQueueGroupProperties(device, &groups, NULL));
    int *staged = zeros(), *data = zeros();
    staged[5] = 40;
    List copier = new_immediate(on_engine(groups - 1, 0), 0);
    List computer = new_immediate(on_engine(0, 0), 0);
    Event copied = host_event();
    CHECK(zeCommandListAppendMemoryCopy(copier, data, staged, BYTES, NULL, 0, NULL));
    barrier(copier);
    CHECK(zeCommandListAppendSignalEvent(copier, copied));
    launch(computer, bound("add", data, 2), NULL, copied);
    drain(computer);
    EXPECT(data[5] == 42);
    kernels_run = 1;
}

static void native(int) {
    reload_native();
    synchronous(1);
}

/* A kernel writes the first half of an allocation, and another list then fills the second. */
static void halves(int) {
    int *data = memset(new_shared(2 * BYTES), 0, 2 * BYTES);
    List lists[] = {new_immediate(on_engine(0, 0), 0), new_immediate(second_engine(), 0)};
    launch(lists[0], bound("add", data, 1), NULL, NULL);
    drain(lists[0]);
    CHECK(
        zeCommandListAppendMemoryFill(lists[1], data + ITEMS, &(char){7}, 1, BYTES, NULL, 0, NULL));
    drain(lists[1]);
    expect_all(data, 1);
    kernels_run = 1;
}

/* An amount of 0 is given as no value at all. */
static void no_value(int) {
    int *data = zeros();
    Kernel kernel = bound("add", data, 9);
    CHECK(zeKernelSetArgumentValue(kernel, 1, sizeof(int), NULL));
    List list = new_immediate(on_engine(0, 0), 0);
    launch(list, kernel, NULL, NULL);
    drain(list);
    expect_all(data, 0);
    kernels_run = 1;
}

/* Two processes, of which the second finds the first's binary in a cache. */
static void save_native(int) {
    static uint8_t binary[1 << 20];
    size_t size;
    CHECK(zeModuleGetNativeBinary(module, &size, NULL));
    CHECK(zeModuleGetNativeBinary(module, &size, binary));
    FILE *cache = fopen("cache.bin", "wb");
    EXPECT(cache && fwrite(binary, 1, size, cache) == size && !fclose(cache));
}

static void load_native(int) {
    static uint8_t binary[1 << 20];
    ze_module_desc_t desc = {ZE_STRUCTURE_TYPE_MODULE_DESC,
                             NULL,
                             ZE_MODULE_FORMAT_NATIVE,
                             read_file("cache.bin", binary, sizeof binary),
                             binary,
                             NULL,
                             NULL};
    CHECK(zeModuleCreate(context, device, &desc, &module, NULL));
    no_value(0);
    pipeline(0);
}

/* The module's specialisation constant 3 is what `add` adds. */
static void specialised(int value) {
    module = load_module(module_path,
                         &(ze_module_constants_t){1, (uint32_t[]){3}, (const void *[]){&value}});
    int *data = zeros();
    List list = new_immediate(on_engine(0, 0), 0);
    launch(list, bound("add", data, 0), NULL, NULL);
    drain(list);
    expect_all(data, value);
    kernels_run = 1;
}

static void virtual_memory(int) {
    ze_physical_mem_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC};
    ze_physical_mem_handle_t physical;
    void *start;
    int result[ITEMS], one = 1;
    CHECK(zeVirtualMemQueryPageSize(context, device, BYTES, &desc.size));
    CHECK(zeVirtualMemReserve(context, NULL, desc.size, &start));
    CHECK(zePhysicalMemCreate(context, device, &desc, &physical));
    CHECK(zeVirtualMemMap(context, start, desc.size, physical, 0,
                          ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE));
    int *inside = (int *)start + ITEMS;
    List list = new_immediate(on_engine(0, 0), 0);
    CHECK(zeCommandListAppendMemoryFill(list, inside, &one, sizeof one, BYTES, NULL, 0, NULL));
    barrier(list);
    launch(list, bound("add", inside, 2), NULL, NULL);
    barrier(list);
    CHECK(zeCommandListAppendMemoryCopy(list, result, inside, BYTES, NULL, 0, NULL));
    drain(list);
    expect_all(result, 3);
    kernels_run = 1;
}

int main(int count, char **words) {
    static const struct scenario all[] = {
        {"pipeline", pipeline},
        {"shapes", shapes},
        {"repeat", repeat},
        {"pile-up", pile_up},
        {"reset-first", reset_first},
        {"immediate", immediate},
        {"later-fence", later_fence},
        {"synchronous", synchronous},
        {"wait-first", wait_first},
        {"indirect", indirect},
        {"cooperative", cooperative},
        {"own-timing", own_timing},
        {"copy-engine", copy_engine},
        {"no-value", no_value},
        {"save-native", save_native},
        {"load-native", load_native},
        {"halves", halves},
        {"native", native},
        {"specialised", specialised},
        {"virtual-memory", virtual_memory},
        {0},
    };
    return run_scenario(all, count, words);
}
