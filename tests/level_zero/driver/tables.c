/* What the loader asks of a driver: tables of functions, each in the specification's order. */
#include "driver.h"

/* A function's place in its table, and the minor version that added it: an older loader's table
 * ends sooner. Places left empty make the loader answer "unsupported". */
typedef struct {
    uint32_t place, since;
    void *function;
} Slot;

/* For hints and queries that have nothing to do where all memory is the host's. */
static ze_result_t nothing_to_do(void) {
    return OK;
}

static ze_result_t unsupported(void) {
    return FAILED(UNSUPPORTED_FEATURE);
}

static ze_result_t fill_table(ze_api_version_t version, void **table, const Slot *slots,
                              size_t count) {
    /* From 1.17 on, a driver's handles must carry dispatch tables. Ours do not. */
    api_version = version < ZE_MAKE_VERSION(1, 16) ? version : ZE_MAKE_VERSION(1, 16);
    for (size_t i = 0; i < count; i++)
        if (ZE_MINOR_VERSION(version) >= slots[i].since)
            table[slots[i].place] = slots[i].function;
    return OK;
}

#define EXPORT __attribute__((visibility("default")))
#define TABLE(name, ...)                                                                    \
    EXPORT ze_result_t zeGet##name##ProcAddrTable(ze_api_version_t version, void **table) { \
        static const Slot slots[] = {__VA_ARGS__};                                          \
        return fill_table(version, table, slots, LENGTH(slots));                            \
    }
#define EMPTY(api, name)                                                          \
    EXPORT ze_result_t api##Get##name##ProcAddrTable(ze_api_version_t, void **) { \
        return OK;                                                                \
    }

TABLE(Global, {0, 0, zeInit}, {1, 10, init_drivers})
TABLE(Driver, {0, 0, zeDriverGet}, {1, 0, zeDriverGetApiVersion}, {2, 0, zeDriverGetProperties},
      {3, 0, zeDriverGetIpcProperties}, {4, 0, zeDriverGetExtensionProperties},
      {5, 0, zeDriverGetExtensionFunctionAddress}, {6, 6, last_error}, {8, 14, default_context})
TABLE(Device, {0, 0, zeDeviceGet}, {1, 0, zeDeviceGetSubDevices}, {2, 0, zeDeviceGetProperties},
      {3, 0, zeDeviceGetComputeProperties}, {4, 0, zeDeviceGetModuleProperties},
      {5, 0, zeDeviceGetCommandQueueGroupProperties}, {6, 0, zeDeviceGetMemoryProperties},
      {7, 0, zeDeviceGetMemoryAccessProperties}, {8, 0, zeDeviceGetCacheProperties},
      {9, 0, zeDeviceGetImageProperties}, {10, 0, zeDeviceGetExternalMemoryProperties},
      {11, 0, zeDeviceGetP2PProperties}, {12, 0, zeDeviceCanAccessPeer}, {13, 0, nothing_to_do},
      {14, 1, zeDeviceGetGlobalTimestamps}, {17, 3, zeDevicePciGetPropertiesExt},
      {18, 7, root_device}, {22, 14, device_synchronize})
TABLE(Context, {0, 0, zeContextCreate}, {1, 0, zeContextDestroy}, {2, 0, nothing_to_do},
      {3, 0, nothing_to_do}, {4, 0, nothing_to_do}, {5, 0, nothing_to_do},
      {8, 1, zeContextCreateEx})
TABLE(CommandQueue, {0, 0, zeCommandQueueCreate}, {1, 0, zeCommandQueueDestroy},
      {2, 0, zeCommandQueueExecuteCommandLists}, {3, 0, zeCommandQueueSynchronize},
      {4, 9, queue_ordinal}, {5, 9, queue_index})
TABLE(CommandList, {0, 0, zeCommandListCreate}, {1, 0, zeCommandListCreateImmediate},
      {2, 0, zeCommandListDestroy}, {3, 0, zeCommandListClose}, {4, 0, zeCommandListReset},
      {5, 0, zeCommandListAppendWriteGlobalTimestamp}, {6, 0, zeCommandListAppendBarrier},
      {7, 0, zeCommandListAppendMemoryRangesBarrier}, {8, 0, zeCommandListAppendMemoryCopy},
      {9, 0, zeCommandListAppendMemoryFill}, {10, 0, zeCommandListAppendMemoryCopyRegion},
      {11, 0, zeCommandListAppendMemoryCopyFromContext}, {12, 0, zeCommandListAppendImageCopy},
      {13, 0, zeCommandListAppendImageCopyRegion}, {14, 0, zeCommandListAppendImageCopyToMemory},
      {15, 0, zeCommandListAppendImageCopyFromMemory}, {16, 0, nothing_to_do},
      {17, 0, nothing_to_do}, {18, 0, zeCommandListAppendSignalEvent},
      {19, 0, zeCommandListAppendWaitOnEvents}, {20, 0, zeCommandListAppendEventReset},
      {21, 0, zeCommandListAppendQueryKernelTimestamps}, {22, 0, zeCommandListAppendLaunchKernel},
      {23, 0, zeCommandListAppendLaunchKernel}, {24, 0, zeCommandListAppendLaunchKernelIndirect},
      {25, 0, zeCommandListAppendLaunchMultipleKernelsIndirect},
      {26, 3, zeCommandListAppendImageCopyToMemoryExt},
      {27, 3, zeCommandListAppendImageCopyFromMemoryExt}, {28, 6, list_synchronize},
      {29, 9, list_device}, {30, 9, list_context}, {31, 9, list_ordinal}, {32, 9, list_index},
      {33, 9, list_is_immediate}, {36, 14, launch_with_parameters}, {37, 14, launch_with_arguments},
      {38, 16, copy_with}, {39, 16, fill_with}, {40, 16, append_lists_with}, {45, 17, graph_begin},
      {48, 17, graph_end}, {50, 17, graph_append}, {51, 17, append_host_function})
TABLE(CommandListExp, {0, 9, list_clone}, {1, 9, append_lists})
TABLE(Graph, {3, 17, graph_instantiate}, {6, 17, zeCommandListDestroy})
TABLE(ExecutableGraph, {1, 17, zeCommandListDestroy})
TABLE(EventPool, {0, 0, zeEventPoolCreate}, {1, 0, zeEventPoolDestroy}, {6, 9, pool_context},
      {7, 9, pool_flags})
TABLE(Event, {0, 0, zeEventCreate}, {1, 0, zeEventDestroy}, {2, 0, zeEventHostSignal},
      {3, 0, zeEventHostSynchronize}, {4, 0, zeEventQueryStatus}, {5, 0, zeEventHostReset},
      {6, 0, zeEventQueryKernelTimestamp}, {8, 9, event_pool}, {9, 9, event_signal_scope},
      {10, 9, event_wait_scope}, {11, 15, counter_event_create})
TABLE(EventExp, {0, 2, zeEventQueryTimestampsExp})
TABLE(Fence, {0, 0, zeFenceCreate}, {1, 0, zeFenceDestroy}, {2, 0, zeFenceHostSynchronize},
      {3, 0, zeFenceQueryStatus}, {4, 0, zeFenceReset})
TABLE(Module, {0, 0, zeModuleCreate}, {1, 0, nothing_to_do}, {2, 0, zeModuleDynamicLink},
      {3, 0, zeModuleGetNativeBinary}, {4, 0, zeModuleGetGlobalPointer},
      {5, 0, zeModuleGetKernelNames}, {6, 0, zeModuleGetProperties}, {7, 0, unsupported})
TABLE(ModuleBuildLog, {0, 0, zeModuleBuildLogDestroy}, {1, 0, zeModuleBuildLogGetString})
TABLE(Kernel, {0, 0, zeKernelCreate}, {1, 0, zeKernelDestroy}, {2, 0, nothing_to_do},
      {3, 0, zeKernelSetGroupSize}, {4, 0, zeKernelSuggestGroupSize},
      {5, 0, zeKernelSuggestMaxCooperativeGroupCount}, {6, 0, zeKernelSetArgumentValue},
      {7, 0, zeKernelSetIndirectAccess}, {8, 0, zeKernelGetIndirectAccess},
      {9, 0, zeKernelGetSourceAttributes}, {10, 0, zeKernelGetProperties}, {11, 0, zeKernelGetName})
TABLE(KernelExp, {0, 1, zeKernelSetGlobalOffsetExp}, {1, 2, nothing_to_do})
TABLE(Mem, {0, 0, zeMemAllocShared}, {1, 0, zeMemAllocDevice}, {2, 0, zeMemAllocHost},
      {3, 0, zeMemFree}, {4, 0, zeMemGetAllocProperties}, {5, 0, zeMemGetAddressRange},
      {9, 3, zeMemFreeExt})
TABLE(Image, {1, 0, zeImageCreate}, {2, 0, zeImageDestroy})
TABLE(ImageExp, {1, 2, zeImageViewCreateExp})
TABLE(Sampler, {0, 0, zeSamplerCreate}, {1, 0, zeSamplerDestroy})
TABLE(PhysicalMem, {0, 0, zePhysicalMemCreate}, {1, 0, zePhysicalMemDestroy})
TABLE(VirtualMem, {0, 0, zeVirtualMemReserve}, {1, 0, zeVirtualMemFree},
      {2, 0, zeVirtualMemQueryPageSize}, {3, 0, zeVirtualMemMap}, {4, 0, zeVirtualMemUnmap})

/* Older loaders refuse a driver that lacks any of these. */
EMPTY(ze, DeviceExp)
EMPTY(ze, FabricEdgeExp)
EMPTY(ze, FabricVertexExp)
EMPTY(zet, Device)
EMPTY(zet, Context)
EMPTY(zet, CommandList)
EMPTY(zet, Module)
EMPTY(zet, Kernel)
EMPTY(zet, MetricGroup)
EMPTY(zet, MetricGroupExp)
EMPTY(zet, Metric)
EMPTY(zet, MetricStreamer)
EMPTY(zet, MetricQueryPool)
EMPTY(zet, MetricQuery)
EMPTY(zet, TracerExp)
EMPTY(zet, Debug)
EMPTY(zes, Driver)
EMPTY(zes, Device)
EMPTY(zes, Scheduler)
EMPTY(zes, PerformanceFactor)
EMPTY(zes, Power)
EMPTY(zes, Frequency)
EMPTY(zes, Engine)
EMPTY(zes, Standby)
EMPTY(zes, Firmware)
EMPTY(zes, Memory)
EMPTY(zes, FabricPort)
EMPTY(zes, Temperature)
EMPTY(zes, Psu)
EMPTY(zes, Fan)
EMPTY(zes, Led)
EMPTY(zes, Ras)
EMPTY(zes, Diagnostics)

/* The newer calls are also given out by name, which is how a program on an old loader gets them. */
ze_result_t zeDriverGetExtensionFunctionAddress(ze_driver_handle_t, const char *name, void **out) {
    static const struct {
        const char *name;
        void *function;
    } all[] = {
        {"zexCounterBasedEventCreate2", counter_event_create},
        {"zeEventCounterBasedCreate", counter_event_create},
        {"zexKernelGetArgumentSize", argument_size},
        {"zeDeviceSynchronize", device_synchronize},
        {"zeCommandListHostSynchronize", list_synchronize},
        {"zeCommandListCreateCloneExp", list_clone},
        {"zeCommandListImmediateAppendCommandListsExp", append_lists},
        {"zeCommandListImmediateAppendCommandListsWithParameters", append_lists_with},
        {"zeCommandListAppendLaunchKernelWithParameters", launch_with_parameters},
        {"zeCommandListAppendLaunchKernelWithArguments", launch_with_arguments},
        {"zeCommandListAppendMemoryCopyWithParameters", copy_with},
        {"zeCommandListAppendMemoryFillWithParameters", fill_with},
        {"zexCommandListAppendMemoryCopyWithParameters", intel_copy_with},
        {"zexCommandListAppendMemoryFillWithParameters", fill_with},
        {"zexCommandListAppendWaitOnMemory", wait_on_memory},
        {"zexCommandListAppendWriteToMemory", write_to_memory},
        {"zeCommandListAppendHostFunction", append_host_function},
        {"zeCommandListBeginGraphCaptureExt", graph_begin},
        {"zeCommandListEndGraphCaptureExt", graph_end},
        {"zeGraphInstantiateExt", graph_instantiate},
        {"zeCommandListAppendGraphExt", graph_append},
        {"zeGraphDestroyExt", zeCommandListDestroy},
        {"zeExecutableGraphDestroyExt", zeCommandListDestroy},
    };
    *out = NULL;
    for (size_t i = 0; i < LENGTH(all); i++)
        if (!strcmp(name, all[i].name))
            *out = all[i].function;
    return *out ? OK : FAILED(INVALID_ARGUMENT);
}
