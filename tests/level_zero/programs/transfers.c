/* Copies between every sort of memory, each of its own width, waited for in three ways. */
#include "scenario.h"

static void copies(List list, char *plain) {
    char *on_device = new_device_memory(1024), *shared = memset(new_shared(1024), 0, 1024);
    ze_copy_region_t from = {4, 1, 0, 20, 3, 0}, to = {8, 2, 0, 20, 3, 0};
    CHECK(zeCommandListAppendMemoryFill(list, on_device, "\1", 1, 1024, NULL, 0, NULL));
    barrier(list);
    CHECK(zeCommandListAppendMemoryCopy(list, on_device, plain, 201, NULL, 0, NULL));
    barrier(list);
    CHECK(zeCommandListAppendMemoryCopy(list, shared, on_device, 102, NULL, 0, NULL));
    barrier(list);
    CHECK(zeCommandListAppendMemoryCopyRegion(list, shared + 512, &to, 48, 0, on_device, &from, 32,
                                              0, NULL, 0, NULL));
    barrier(list);
    CHECK(zeCommandListAppendMemoryCopy(list, plain + 512, on_device, 104, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryCopy(list, plain + 768, on_device + 500, 50, NULL, 0, NULL));
    barrier(list);
    launch(list, bound("add", zeros(), 1), NULL, NULL);
    kernels_run++;
}

static void transfers(int way) {
    static char plain[1024];
    for (int i = 0; i < 256; i++)
        plain[i] = (char)(2 + i % 100);
    List list = way ? new_list(0, 0) : new_immediate(on_engine(0, 0), 0);
    copies(list, plain);
    if (!way) {
        drain(list);
        return;
    }
    Queue queue = new_queue(on_engine(0, 0));
    ze_fence_handle_t fence;
    CHECK(zeFenceCreate(queue, &(ze_fence_desc_t){.stype = ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
    CHECK(zeCommandListClose(list));
    CHECK(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));
    if (way == 1)
        finish(queue);
    while (zeFenceQueryStatus(fence) == ZE_RESULT_NOT_READY)
        usleep(100);
}

int main(int count, char **words) {
    return run_scenario((struct scenario[]){{"transfers", transfers}, {0}}, count, words);
}
