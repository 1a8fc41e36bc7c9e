/* Level Zero programs for the queue findings, with their repaired twins.
 * `lists MODULE.spv FORM` runs one.
 */
#define _DEFAULT_SOURCE
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "level_zero.h"

enum { N = 4, ROUNDS = 8000000, PAUSE_US = 400000, IN_ORDER_LIST = 1 << 3 };

typedef ze_command_list_handle_t List;
typedef ze_event_handle_t Event;

static const char *path;
static ze_kernel_handle_t kernel;
static ze_command_queue_handle_t queue[2];
static List list[2];
static Event event;
static void *input, *out[N];

static void churn(List on, void *to, void *from) {
    uint32_t rounds = ROUNDS;
    SET_ARGUMENT(kernel, 0, to);
    SET_ARGUMENT(kernel, 1, from);
    SET_ARGUMENT(kernel, 2, rounds);
    CHECK(zeCommandListAppendLaunchKernel(on, kernel, &(ze_group_count_t){2, 1, 1}, NULL, 0, NULL));
}

static void barrier(List on) {
    CHECK(zeCommandListAppendBarrier(on, NULL, 0, NULL));
}

static void fill(List on) {
    CHECK(zeCommandListAppendMemoryFill(on, input, &(int){0}, 4, 64, NULL, 0, NULL));
}

#define EACH for (int i = 0; i < N; i++)

static void two_indexes(void) {
    EACH churn(list[i % 2], out[i], input);
}
static void one_index(void) {
    queue[1] = new_queue(on_engine(0, 0)), two_indexes();
}
static void one_list(void) {
    EACH churn(list[0], out[i], input);
}
static void in_order_list(void) {
    list[0] = new_list(0, IN_ORDER_LIST), one_list();
}
static void late(void) {
    two_indexes(), usleep(PAUSE_US);
}

static void synchronous(void) {
    ze_command_queue_desc_t desc = on_engine(0, 0);
    desc.mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS;
    List immediate;
    CHECK(zeCommandListCreateImmediate(context, device, &desc, &immediate));
    EACH churn(immediate, out[i], input);
}

static void pipeline(void) {
    EACH churn(list[0], out[i], i ? out[i - 1] : input), barrier(list[0]);
}

static void missing_barrier(void) {
    fill(list[0]), churn(list[0], out[0], input);
}

static void with_barrier(void) {
    fill(list[0]);
    barrier(list[0]);
    churn(list[0], out[0], input);
}

/* The list that waits is executed before the one that signals. */
static void waits_first(void) {
    CHECK(zeCommandListAppendWaitOnEvents(list[0], 1, &event));
    churn(list[0], out[0], input);
    fill(list[1]);
    barrier(list[1]);
    CHECK(zeCommandListAppendSignalEvent(list[1], event));
}

static void upload(bool waits) {
    static int host;
    ze_command_queue_desc_t desc = on_engine(0, 0);
    List immediate;
    CHECK(zeCommandListCreateImmediate(context, device, &desc, &immediate));
    CHECK(zeCommandListAppendMemoryCopy(immediate, input, &host, sizeof host, event, 0, NULL));
    if (waits)
        CHECK(zeEventHostSynchronize(event, FOREVER));
    host++;
    CHECK(zeEventHostSynchronize(event, FOREVER));
}
static void changed_source(void) {
    upload(false);
}
static void awaited_upload(void) {
    upload(true);
}

#define FORM(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(void);
} FORMS[] = {
    FORM(two_indexes),  FORM(one_index),   FORM(one_list),       FORM(in_order_list),
    FORM(late),         FORM(synchronous), FORM(pipeline),       FORM(missing_barrier),
    FORM(with_barrier), FORM(waits_first), FORM(changed_source), FORM(awaited_upload),
};

static void run(void (*form)(void)) {
    open_device();
    ze_command_queue_group_properties_t group = {
        .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
    CHECK(zeDeviceGetCommandQueueGroupProperties(device, &(uint32_t){1}, &group));
    kernel = new_kernel(load_module(path, NULL), "churn", 1);
    event = new_event(new_pool(ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1, NULL), 0,
                      ZE_EVENT_SCOPE_FLAG_DEVICE);
    input = new_device_memory(64);
    EACH out[i] = new_device_memory(64);
    for (uint32_t i = 0; i < 2; i++)
        queue[i] = new_queue(on_engine(0, i % group.numQueues)), list[i] = new_list(0, 0);
    form();
    for (int i = 0; i < 2; i++) {
        CHECK(zeCommandListClose(list[i]));
        CHECK(zeCommandQueueExecuteCommandLists(queue[i], 1, &list[i], NULL));
    }
    for (int i = 0; i < 2; i++)
        CHECK(zeCommandQueueSynchronize(queue[i], FOREVER));
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc > 2 && i < sizeof FORMS / sizeof *FORMS; i++)
        if (!strcmp(argv[2], FORMS[i].name))
            return path = argv[1], run(FORMS[i].run), 0;
    return 2;
}
