/* Four independent kernels of 512 work-items, on two Level Zero queues.
 *
 *   engines MODULE.spv FORM [ROUNDS]
 *
 *   one-index     both queues have ordinal 0 and index 0, and so share an engine
 *   two-indexes   each queue has an index of its own, where the device has two
 *   host-sync     two indexes, but the host waits after each submission
 *   host-scope    two indexes, and each kernel signals an event of host scope
 *   device-scope  the same, with device scope
 */
#include <string.h>

#include "level_zero.h"

enum { KERNELS = 4, QUEUES = 2, ITEMS = 512, GROUP = 256 };

static uint32_t compute_engines(void) {
    ze_command_queue_group_properties_t group = {
        .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
    CHECK(zeDeviceGetCommandQueueGroupProperties(device, &(uint32_t){1}, &group));
    return group.numQueues;
}

int main(int count, char **words) {
    const char *form = count > 2 ? words[2] : "";
    int one_index = !strcmp(form, "one-index"), waits = !strcmp(form, "host-sync");
    uint32_t scope = !strcmp(form, "host-scope")     ? ZE_EVENT_SCOPE_FLAG_HOST
                     : !strcmp(form, "device-scope") ? ZE_EVENT_SCOPE_FLAG_DEVICE
                                                     : 0;
    if (!one_index && !waits && !scope && strcmp(form, "two-indexes")) {
        fputs(
            "usage: engines MODULE.spv one-index|two-indexes|host-sync|host-scope|device-scope "
            "[ROUNDS]\n",
            stderr);
        return 2;
    }
    uint32_t rounds = count > 3 ? (uint32_t)atoi(words[3]) : 15000;

    open_device();
    ze_kernel_handle_t kernel = new_kernel(load_module(words[1], NULL), "churn", GROUP);
    ze_event_pool_handle_t pool = scope ? new_pool(0, KERNELS, NULL) : NULL;
    ze_command_queue_handle_t queues[QUEUES];
    for (uint32_t i = 0; i < QUEUES; i++)
        queues[i] = new_queue(on_engine(0, one_index ? 0 : i % compute_engines()));

    ze_command_list_handle_t lists[KERNELS];
    uint32_t *results[KERNELS];
    for (uint32_t i = 0; i < KERNELS; i++) {
        results[i] = new_shared(ITEMS * sizeof(uint32_t));
        SET_ARGUMENT(kernel, 0, results[i]);
        SET_ARGUMENT(kernel, 1, rounds);
        lists[i] = new_list(0, 0);
        CHECK(zeCommandListAppendLaunchKernel(lists[i], kernel,
                                              &(ze_group_count_t){ITEMS / GROUP, 1, 1},
                                              scope ? new_event(pool, i, scope) : NULL, 0, NULL));
        CHECK(zeCommandListClose(lists[i]));
    }

    for (uint32_t i = 0; i < KERNELS; i++) {
        CHECK(zeCommandQueueExecuteCommandLists(queues[i % QUEUES], 1, &lists[i], NULL));
        if (waits)
            CHECK(zeCommandQueueSynchronize(queues[i % QUEUES], FOREVER));
    }
    for (uint32_t i = 0; i < QUEUES; i++)
        CHECK(zeCommandQueueSynchronize(queues[i], FOREVER));
    for (uint32_t i = 0; i < KERNELS; i++)
        printf("%08x\n", results[i][ITEMS - 1]);
    return 0;
}
