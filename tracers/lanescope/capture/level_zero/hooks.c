/* Which calls we watch, and what runs before and after each.
 *
 * The layer hands a callback a structure of pointers to the call's arguments. We read it as an
 * array, so one table serves calls that are newer than our headers too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "tracer.h"

/* CALL(name, arguments, before, after) and APPEND(name, arguments, describe). */
#define APPEND(name, count, describe) \
    HOOK(CommandListAppend##name, count, appending, appended, describe)
#define CALL(name, count, before, after) HOOK(name, count, before, after, NULL)
#define HOOKS                                                                                  \
    CALL(DriverGetExtensionFunctionAddress, 3, NULL, extension_found)                          \
    CALL(DeviceGet, 3, NULL, devices_listed)                                                   \
    CALL(DeviceSynchronize, 1, device_waiting, device_waited)                                  \
    CALL(ContextDestroy, 1, context_destroying, NULL)                                          \
    CALL(CommandQueueCreate, 4, plain_before, queue_created)                                   \
    CALL(CommandQueueDestroy, 1, queue_destroying, plain_after)                                \
    CALL(CommandQueueExecuteCommandLists, 4, executing, executed)                              \
    CALL(CommandQueueSynchronize, 2, queue_waiting, queue_waited)                              \
    CALL(CommandListCreate, 4, plain_before, list_created)                                     \
    CALL(CommandListCreateImmediate, 4, plain_before, immediate_list_created)                  \
    CALL(CommandListCreateCloneExp, 2, plain_before, list_cloned)                              \
    CALL(CommandListClose, 1, plain_before, plain_after)                                       \
    CALL(CommandListReset, 1, list_resetting, plain_after)                                     \
    CALL(CommandListDestroy, 1, list_destroying, plain_after)                                  \
    CALL(CommandListHostSynchronize, 2, list_waiting, queue_waited)                            \
    CALL(CommandListImmediateAppendCommandListsExp, 6, executing_on_list, executed)            \
    CALL(CommandListImmediateAppendCommandListsWithParameters, 7, executing_on_list, executed) \
    CALL(CommandListGetNextCommandIdExp, 3, list_made_mutable, NULL)                           \
    CALL(CommandListGetNextCommandIdWithKernelsExp, 5, list_made_mutable, NULL)                \
    CALL(CommandListUpdateMutableCommandsExp, 2, list_updated, NULL)                           \
    CALL(CommandListUpdateMutableCommandKernelsExp, 4, list_updated, NULL)                     \
    CALL(CommandListUpdateMutableCommandSignalEventExp, 3, list_updated, NULL)                 \
    CALL(CommandListUpdateMutableCommandWaitEventsExp, 4, list_updated, NULL)                  \
    CALL(CommandListBeginGraphCaptureExt, 2, NULL, graph_begun)                                \
    CALL(CommandListBeginCaptureIntoGraphExt, 3, NULL, graph_begun)                            \
    CALL(CommandListEndGraphCaptureExt, 3, NULL, graph_ended)                                  \
    CALL(CommandListAppendSignalEvent, 2, appending_signal, appended)                          \
    CALL(CommandListAppendWaitOnEvents, 3, appending_wait, appended)                           \
    CALL(CommandListAppendEventReset, 2, appending_reset, appended)                            \
    APPEND(LaunchKernel, 6, describe_launch)                                                   \
    APPEND(LaunchCooperativeKernel, 6, describe_launch)                                        \
    APPEND(LaunchKernelWithParameters, 7, describe_launch)                                     \
    APPEND(LaunchKernelWithArguments, 9, describe_launch_with_arguments)                       \
    APPEND(LaunchKernelIndirect, 6, describe_indirect_launch)                                  \
    APPEND(LaunchMultipleKernelsIndirect, 8, describe_launches)                                \
    APPEND(MemoryCopy, 7, describe_copy)                                                       \
    APPEND(MemoryCopyWithParameters, 8, describe_copy)                                         \
    APPEND(MemoryCopyFromContext, 8, describe_copy_from_context)                               \
    APPEND(MemoryCopyRegion, 12, describe_box_copy)                                            \
    APPEND(MemoryFill, 8, describe_fill)                                                       \
    APPEND(MemoryFillWithParameters, 9, describe_fill)                                         \
    APPEND(ImageCopy, 6, describe_image_copy)                                                  \
    APPEND(ImageCopyRegion, 8, describe_region_copy)                                           \
    APPEND(ImageCopyToMemory, 7, describe_image_read)                                          \
    APPEND(ImageCopyToMemoryExt, 9, describe_image_read)                                       \
    APPEND(ImageCopyFromMemory, 7, describe_image_write)                                       \
    APPEND(ImageCopyFromMemoryExt, 9, describe_image_write)                                    \
    APPEND(Barrier, 4, describe_barrier)                                                       \
    APPEND(MemoryRangesBarrier, 7, describe_barrier)                                           \
    APPEND(WriteGlobalTimestamp, 5, describe_timestamp)                                        \
    APPEND(QueryKernelTimestamps, 8, describe_stamp_query)                                     \
    APPEND(HostFunction, 7, describe_other)                                                    \
    APPEND(SignalExternalSemaphoreExt, 7, describe_other)                                      \
    APPEND(WaitExternalSemaphoreExt, 7, describe_other)                                        \
    APPEND(GraphExt, 6, describe_graph)                                                        \
    CALL(EventPoolCreate, 5, pool_creating, pool_created)                                      \
    CALL(EventPoolDestroy, 1, pool_destroying, NULL)                                           \
    CALL(EventPoolGetFlags, 2, NULL, pool_flags_read)                                          \
    CALL(EventCreate, 3, NULL, event_created)                                                  \
    CALL(EventCounterBasedCreate, 4, NULL, counter_event_created)                              \
    CALL(EventDestroy, 1, event_destroying, NULL)                                              \
    CALL(EventHostReset, 1, event_resetting, NULL)                                             \
    CALL(EventHostSignal, 1, event_signalling, plain_after)                                    \
    CALL(EventHostSynchronize, 2, event_waiting, event_waited)                                 \
    CALL(EventQueryStatus, 1, event_polling, event_waited)                                     \
    CALL(EventQueryKernelTimestamp, 2, event_polling, stamps_queried)                          \
    CALL(EventQueryTimestampsExp, 4, stamp_packets_querying, NULL)                             \
    CALL(FenceCreate, 3, NULL, fence_created)                                                  \
    CALL(FenceDestroy, 1, fence_destroying, NULL)                                              \
    CALL(FenceReset, 1, fence_resetting, NULL)                                                 \
    CALL(FenceHostSynchronize, 2, fence_waiting, fence_waited)                                 \
    CALL(FenceQueryStatus, 1, fence_polling, fence_waited)                                     \
    CALL(MemAllocShared, 7, allocating, shared_allocated)                                      \
    CALL(MemAllocDevice, 6, allocating, device_allocated)                                      \
    CALL(MemAllocHost, 5, allocating, host_allocated)                                          \
    CALL(MemOpenIpcHandle, 5, allocating, memory_opened)                                       \
    CALL(VirtualMemMap, 6, allocating, memory_mapped)                                          \
    CALL(MemFree, 2, freeing, plain_after)                                                     \
    CALL(MemCloseIpcHandle, 2, freeing, plain_after)                                           \
    CALL(VirtualMemUnmap, 3, freeing, plain_after)                                             \
    CALL(MemFreeExt, 3, freeing_with_policy, plain_after)                                      \
    CALL(ImageCreate, 4, allocating, image_created)                                            \
    CALL(ImageViewCreateExp, 5, plain_before, image_viewed)                                    \
    CALL(ImageViewCreateExt, 5, plain_before, image_viewed)                                    \
    CALL(ImageDestroy, 1, image_destroying, plain_after)                                       \
    CALL(SamplerCreate, 4, NULL, sampler_created)                                              \
    CALL(SamplerDestroy, 1, sampler_destroying, NULL)                                          \
    CALL(ModuleCreate, 5, module_creating, module_created)                                     \
    CALL(ModuleDynamicLink, 3, modules_linking, modules_linked)                                \
    CALL(ModuleGetNativeBinary, 3, NULL, binary_given)                                         \
    CALL(ModuleGetGlobalPointer, 4, NULL, variable_found)                                      \
    CALL(ModuleDestroy, 1, module_destroying, NULL)                                            \
    CALL(KernelCreate, 3, plain_before, kernel_created)                                        \
    CALL(KernelDestroy, 1, kernel_destroying, NULL)                                            \
    CALL(KernelSetArgumentValue, 4, NULL, argument_set)                                        \
    CALL(KernelSetGroupSize, 4, NULL, group_size_set)                                          \
    CALL(KernelSetGlobalOffsetExp, 4, NULL, offset_set)                                        \
    CALL(KernelSetIndirectAccess, 2, NULL, indirect_access_set)

typedef void Callback(void *arguments, ze_result_t result, void *user, void **instance);

pthread_mutex_t tracer_lock = PTHREAD_MUTEX_INITIALIZER;
PER_THREAD int call_depth;
static PER_THREAD struct call current;

static void run_step(Step *step) {
    if (!step)
        return;
    int saved_errno = errno;
    pthread_mutex_lock(&tracer_lock);
    step(&current);
    pthread_mutex_unlock(&tracer_lock);
    errno = saved_errno;
}

void hook_enter(struct hook *hook, void **arguments) {
    if (call_depth++)
        return;
    current = (struct call){.hook = hook, .arguments = arguments};
    run_step(hook->before);
}

void hook_leave(ze_result_t result) {
    if (call_depth == 1) {
        current.result = result;
        run_step(current.hook->after);
        free(current.scratch);
    }
    call_depth--;
}

static void leave(void *arguments, ze_result_t result, void *user, void **instance) {
    (void)arguments, (void)user, (void)instance;
    hook_leave(result);
}

#define HOOK(name, count, before, after, describe)                                         \
    static struct hook name = {"ze" #name, count, before, after, describe, 0};             \
    static void enter##name(void *arguments, ze_result_t result, void *user, void **own) { \
        (void)result, (void)user, (void)own;                                               \
        hook_enter(&name, arguments);                                                      \
    }
HOOKS
#undef HOOK

#define HOOK(name, ...) {&name, enter##name},
static const struct {
    struct hook *hook;
    Callback *enter;
} all[] = {HOOKS{NULL, NULL}};
#undef HOOK

struct hook *hook_named(const char *name) {
    size_t i = 0;
    while (all[i].hook && strcmp(all[i].hook->name, name))
        i++;
    return all[i].hook;
}

/* An old layer lacks the newer calls, as its loader does. */
bool hooks_register(void *layer, void *tracer) {
    enum { PROLOGUE, EPILOGUE };
    bool any = false;
    for (size_t i = 0; all[i].hook; i++) {
        char name[128];
        snprintf(name, sizeof name, "zelTracer%sRegisterCallback", all[i].hook->name + 2);
        ze_result_t (*set)(void *, int, Callback *) = dlsym(layer, name);
        if (set && (set(tracer, PROLOGUE, all[i].enter) || set(tracer, EPILOGUE, leave)))
            return false;
        any |= set != NULL;
    }
    return any;
}

void call_begin(struct call *call, enum ls_call_kind kind) {
    if (!call->hook->name_id)
        call->hook->name_id = ls_name(call->hook->name);
    call->log = ls_call_begin(call->hook->name_id, kind);
}

void plain_before(struct call *call) {
    call_begin(call, LS_CALL_OTHER);
}

void plain_after(struct call *call) {
    ls_call_end(&call->log, (int32_t)call->result);
}

void note_injected(ls_id name) {
    struct ls_call note = ls_call_begin(name, LS_CALL_OTHER);
    ls_call_end(&note, 0);
}
