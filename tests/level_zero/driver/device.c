/* The driver, its one device, and contexts. The device describes itself as a small GPU. */
#include "driver.h"

struct _ze_driver_handle_t {
    int unused;
};
struct _ze_device_handle_t {
    int unused;
};
struct _ze_context_handle_t {
    int unused;
};

static struct _ze_driver_handle_t the_driver;
static struct _ze_device_handle_t the_device;
static struct _ze_context_handle_t the_default_context;
static bool ready;
ze_api_version_t api_version;

/* Sets a properties structure, and keeps the caller's type and chain. */
#define DESCRIBE(out, ...) \
    (*(out) = (__typeof__(*(out))){.stype = (out)->stype, .pNext = (out)->pNext, __VA_ARGS__})

/* The API's way of listing: sets the count, and says how many entries to write. */
static uint32_t listed(uint32_t *count, const void *entries, uint32_t total) {
    if (!*count || !entries) {
        *count = total;
        return 0;
    }
    return *count = *count < total ? *count : total;
}

static void start(void) {
    ready = switches_read() && pocl_open();
}

ze_result_t zeInit(ze_init_flags_t flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (flags && !(flags & ZE_INIT_FLAG_GPU_ONLY))
        return FAILED(UNINITIALIZED);
    pthread_once(&once, start);
    return ready ? OK : FAILED(UNINITIALIZED);
}

ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers, const void *desc) {
    const struct {
        Chained head;
        uint32_t flags;
    } *wanted = desc;
    ze_result_t result = zeInit(wanted->flags);
    return result ? result : zeDriverGet(count, drivers);
}

ze_result_t zeDriverGet(uint32_t *count, ze_driver_handle_t *drivers) {
    if (!ready)
        return FAILED(UNINITIALIZED);
    if (listed(count, drivers, 1))
        *drivers = &the_driver;
    return OK;
}

ze_result_t zeDriverGetApiVersion(ze_driver_handle_t, ze_api_version_t *version) {
    *version = api_version;
    return OK;
}

ze_result_t zeDriverGetProperties(ze_driver_handle_t, ze_driver_properties_t *out) {
    /* SYCL chooses its newest launch call from version 1.14.36035 on. */
    DESCRIBE(out, .uuid = {"lanescope-test"}, .driverVersion = 1 << 24 | 14 << 16 | 36100);
    return OK;
}

ze_result_t zeDriverGetIpcProperties(ze_driver_handle_t, ze_driver_ipc_properties_t *out) {
    DESCRIBE(out, .flags = 0);
    return OK;
}

ze_result_t zeDriverGetExtensionProperties(ze_driver_handle_t, uint32_t *count,
                                           ze_driver_extension_properties_t *out) {
    static const ze_driver_extension_properties_t all[] = {
        {"ZE_experimental_module_program", ZE_MAKE_VERSION(1, 0)},
        {"ZE_experimental_global_offset", ZE_MAKE_VERSION(1, 0)},
        {"ZE_experimental_event_pool_counter_based", ZE_MAKE_VERSION(1, 0)},
        {"ZE_experimental_immediate_command_list_append", ZE_MAKE_VERSION(1, 0)},
        {"ZE_experimental_command_list_clone", ZE_MAKE_VERSION(1, 0)},
    };
    for (uint32_t i = listed(count, out, LENGTH(all)); i--;)
        out[i] = all[i];
    return OK;
}

ze_result_t last_error(ze_driver_handle_t, const char **text) {
    *text = "";
    return OK;
}

ze_context_handle_t default_context(ze_driver_handle_t) {
    return &the_default_context;
}

ze_result_t zeDeviceGet(ze_driver_handle_t, uint32_t *count, ze_device_handle_t *devices) {
    if (listed(count, devices, 1))
        *devices = &the_device;
    return OK;
}

ze_result_t list_device(List *, ze_device_handle_t *device) {
    *device = &the_device;
    return OK;
}

ze_result_t zeDeviceGetSubDevices(ze_device_handle_t, uint32_t *count, ze_device_handle_t *) {
    *count = 0;
    return OK;
}

ze_result_t root_device(ze_device_handle_t, ze_device_handle_t *root) {
    *root = NULL;
    return OK;
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t, ze_device_properties_t *out) {
    bool in_hertz = out->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    DESCRIBE(out, .type = ZE_DEVICE_TYPE_GPU, .vendorId = 0x8086,
             .flags = ZE_DEVICE_PROPERTY_FLAG_INTEGRATED, .coreClockRate = 1000,
             .maxMemAllocSize = 1ull << 32, .maxHardwareContexts = 1024, .numThreadsPerEU = 7,
             .physicalEUSimdWidth = 8, .numEUsPerSubslice = 16, .numSubslicesPerSlice = 6,
             .numSlices = 1, .timestampValidBits = switches.global_bits,
             .timerResolution = in_hertz ? switches.hertz : 1000000000 / switches.hertz,
             .kernelTimestampValidBits = switches.kernel_bits, .uuid = {"lanescope-test"},
             .name = "Lanescope test driver (PoCL)");
    return OK;
}

ze_result_t zeDeviceGetComputeProperties(ze_device_handle_t, ze_device_compute_properties_t *out) {
    DESCRIBE(out, .maxTotalGroupSize = MOST_GROUP_SIZE, .maxGroupSizeX = MOST_GROUP_SIZE,
             .maxGroupSizeY = MOST_GROUP_SIZE, .maxGroupSizeZ = MOST_GROUP_SIZE,
             .maxGroupCountX = UINT32_MAX, .maxGroupCountY = UINT32_MAX,
             .maxGroupCountZ = UINT32_MAX, .maxSharedLocalMemory = LOCAL_BYTES,
             .numSubGroupSizes = 1, .subGroupSizes = {SUBGROUP_SIZE});
    return OK;
}

ze_result_t zeDeviceGetModuleProperties(ze_device_handle_t, ze_device_module_properties_t *out) {
    uint32_t floats = ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN |
                      ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST | ZE_DEVICE_FP_FLAG_FMA;
    DESCRIBE(out, .spirvVersionSupported = ZE_MAKE_VERSION(1, 4),
             .flags = ZE_DEVICE_MODULE_FLAG_FP64 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS,
             .fp32flags = floats, .fp64flags = floats, .maxArgumentsSize = 1024,
             .printfBufferSize = 1 << 20);
    return OK;
}

ze_result_t zeDeviceGetCommandQueueGroupProperties(ze_device_handle_t, uint32_t *count,
                                                   ze_command_queue_group_properties_t *out) {
    const uint32_t flags[] = {ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE |
                                  ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY |
                                  ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS,
                              ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY};
    for (uint32_t i = listed(count, out, switches.engines[COPY_ORDINAL] ? 2 : 1); i--;)
        DESCRIBE(&out[i], .flags = flags[i], .maxMemoryFillPatternSize = 128,
                 .numQueues = switches.engines[i]);
    return OK;
}

ze_result_t zeDeviceGetMemoryProperties(ze_device_handle_t, uint32_t *count,
                                        ze_device_memory_properties_t *out) {
    if (listed(count, out, 1))
        DESCRIBE(out, .maxClockRate = 1000, .maxBusWidth = 64, .totalSize = 1ull << 32,
                 .name = "host memory");
    return OK;
}

ze_result_t zeDeviceGetMemoryAccessProperties(ze_device_handle_t,
                                              ze_device_memory_access_properties_t *out) {
    uint32_t access = ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    DESCRIBE(out, .hostAllocCapabilities = access, .deviceAllocCapabilities = access,
             .sharedSingleDeviceAllocCapabilities = access);
    return OK;
}

ze_result_t zeDeviceGetCacheProperties(ze_device_handle_t, uint32_t *count,
                                       ze_device_cache_properties_t *out) {
    if (listed(count, out, 1))
        DESCRIBE(out, .cacheSize = 1 << 20);
    return OK;
}

ze_result_t zeDeviceGetImageProperties(ze_device_handle_t, ze_device_image_properties_t *out) {
    DESCRIBE(out, .maxImageDims1D = 8192, .maxImageDims2D = 8192, .maxImageDims3D = 2048,
             .maxImageArraySlices = 2048, .maxSamplers = 16, .maxReadImageArgs = 128,
             .maxWriteImageArgs = 128);
    return OK;
}

ze_result_t zeDeviceGetExternalMemoryProperties(ze_device_handle_t,
                                                ze_device_external_memory_properties_t *out) {
    DESCRIBE(out, .memoryAllocationImportTypes = 0);
    return OK;
}

ze_result_t zeDeviceGetP2PProperties(ze_device_handle_t, ze_device_handle_t,
                                     ze_device_p2p_properties_t *out) {
    DESCRIBE(out, .flags = ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS);
    return OK;
}

ze_result_t zeDevicePciGetPropertiesExt(ze_device_handle_t, ze_pci_ext_properties_t *out) {
    DESCRIBE(out, .maxSpeed = {-1, -1, -1});
    return OK;
}

ze_result_t zeDeviceCanAccessPeer(ze_device_handle_t, ze_device_handle_t, ze_bool_t *can) {
    *can = true;
    return OK;
}

ze_result_t zeDeviceGetGlobalTimestamps(ze_device_handle_t, uint64_t *host, uint64_t *device) {
    if (switches.no_clock_pairs)
        return FAILED(UNSUPPORTED_FEATURE);
    *host = host_now();
    *device = timer_at((int64_t)*host, switches.global_bits);
    return OK;
}

ze_result_t zeContextCreate(ze_driver_handle_t, const ze_context_desc_t *,
                            ze_context_handle_t *context) {
    NEW(*context);
    return OK;
}

ze_result_t zeContextCreateEx(ze_driver_handle_t driver, const ze_context_desc_t *desc, uint32_t,
                              ze_device_handle_t *, ze_context_handle_t *context) {
    return zeContextCreate(driver, desc, context);
}

ze_result_t zeContextDestroy(ze_context_handle_t context) {
    if (context != &the_default_context)
        free(context);
    return OK;
}
