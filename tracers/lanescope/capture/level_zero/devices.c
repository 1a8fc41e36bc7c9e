/* What a device says about itself, its engines and its timer. */
#include <stdio.h>

#include "tracer.h"

enum { MOST = 32, CLOCK_INTERVAL_NS = 20000000 };

static struct ls_map devices, known_drivers;

static bool holds(ze_device_handle_t parent, ze_device_handle_t wanted) {
    ze_device_handle_t parts[MOST];
    uint32_t count = MOST;
    if (parent == wanted)
        return true;
    if (ze.zeDeviceGetSubDevices(parent, &count, parts))
        return false;
    for (uint32_t i = 0; i < count && i < MOST; i++)
        if (holds(parts[i], wanted))
            return true;
    return false;
}

static ze_driver_handle_t driver_of(ze_device_handle_t wanted) {
    ze_device_handle_t roots[MOST];
    for (size_t i = 0; i < known_drivers.capacity; i++) {
        ze_driver_handle_t driver = known_drivers.slots[i].value;
        uint32_t count = MOST;
        if (!driver || ze.zeDeviceGet(driver, &count, roots))
            continue;
        for (uint32_t k = 0; k < count && k < MOST; k++)
            if (holds(roots[k], wanted))
                return driver;
    }
    return NULL;
}

static void describe_version(struct ls_metadata *record, ze_driver_handle_t driver,
                             ze_device_handle_t device) {
    ze_api_version_t api;
    ze_device_module_properties_t modules = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
    if (ze.zeDriverGetApiVersion(driver, &api) || ze.zeDeviceGetModuleProperties(device, &modules))
        return;
    char version[64];
    snprintf(version, sizeof version, "Level Zero %u.%u, SPIR-V %u.%u", ZE_MAJOR_VERSION(api),
             ZE_MINOR_VERSION(api), ZE_MAJOR_VERSION(modules.spirvVersionSupported),
             ZE_MINOR_VERSION(modules.spirvVersionSupported));
    ls_metadata_text(record, "version", version);
}

static void describe_extensions(struct ls_metadata *record, ze_driver_handle_t driver) {
    uint32_t count = 0;
    ze.zeDriverGetExtensionProperties(driver, &count, NULL);
    ze_driver_extension_properties_t *all = calloc((size_t)count + 1, sizeof *all);
    char *names = calloc((size_t)count + 1, sizeof all->name + 1), *end = names;
    if (all && names && !ze.zeDriverGetExtensionProperties(driver, &count, all))
        for (uint32_t i = 0; i < count; i++)
            end += sprintf(end, "%.*s ", (int)sizeof all->name, all[i].name);
    ls_metadata_text(record, "extensions", names);
    free(names);
    free(all);
}

static void describe_driver(struct ls_metadata *record, struct device *device) {
    ze_driver_handle_t driver = driver_of(device->handle);
    ze_driver_properties_t about = {.stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
    if (!driver || ze.zeDriverGetProperties(driver, &about))
        return;
    char version[32];
    snprintf(version, sizeof version, "%u.%u.%u", about.driverVersion >> 24,
             about.driverVersion >> 16 & 0xff, about.driverVersion & 0xffff);
    ls_metadata_text(record, "driver", version);
    describe_version(record, driver, device->handle);
    describe_extensions(record, driver);
    void *function = NULL;
    if (!ze.zeDriverGetExtensionFunctionAddress(driver, "zexKernelGetArgumentSize", &function))
        device->argument_size = function;
}

static void describe_hardware(struct ls_metadata *record, ze_device_handle_t handle) {
    ze_device_properties_t about = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
    if (ze.zeDeviceGetProperties(handle, &about))
        return;
    about.name[sizeof about.name - 1] = '\0';
    ls_metadata_text(record, "name", about.name);
    ls_metadata_text(record, "vendor", about.vendorId == 0x8086 ? "Intel" : NULL);
    ls_metadata_int(record, "is_cpu", about.type == ZE_DEVICE_TYPE_CPU);
    ls_metadata_bytes(record, "identity", &about.uuid, sizeof about.uuid);
    ls_metadata_int(record, "units", (int64_t)about.numSlices * about.numSubslicesPerSlice);
    ls_metadata_int(record, "timer_bits", about.timestampValidBits ?: 64);
    ls_metadata_int(record, "stamp_bits", about.kernelTimestampValidBits ?: 64);
    /* A driver from before specification 1.2 answers in nanoseconds a tick. */
    int64_t resolution = (int64_t)about.timerResolution;
    if (resolution > 0)
        ls_metadata_int(record, "ticks_per_second",
                        resolution < 100000 ? 1000000000 / resolution : resolution);
}

static void describe_limits(struct ls_metadata *record, ze_device_handle_t handle) {
    ze_device_compute_properties_t compute = {.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    if (ze.zeDeviceGetComputeProperties(handle, &compute))
        return;
    uint32_t widest = 0;
    for (uint32_t i = 0; i < compute.numSubGroupSizes && i < ZE_SUBGROUPSIZE_COUNT; i++)
        widest = compute.subGroupSizes[i] > widest ? compute.subGroupSizes[i] : widest;
    ls_metadata_int(record, "subgroup_size", widest);
    ls_metadata_int(record, "max_group_size", compute.maxTotalGroupSize);
    ls_metadata_int(record, "local_bytes", compute.maxSharedLocalMemory);
}

static void describe_engines(struct device *device) {
    ze_command_queue_group_properties_t groups[MOST] = {0};
    uint32_t count = MOST;
    for (uint32_t i = 0; i < count; i++)
        groups[i].stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES;
    if (ze.zeDeviceGetCommandQueueGroupProperties(device->handle, &count, groups))
        return;
    for (uint32_t i = 0; i < count && i < MOST; i++) {
        bool computes = groups[i].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
        device->compute_ordinals |= (uint32_t)computes << i;
        struct ls_metadata record = ls_metadata_begin("engine", device->id);
        ls_metadata_int(&record, "ordinal", i);
        ls_metadata_int(&record, "count", groups[i].numQueues);
        ls_metadata_int(&record, "compute", computes);
        ls_metadata_end(&record);
    }
}

struct device *device_of(ze_device_handle_t handle) {
    struct device *device = ls_map_get(&devices, LS_KEY(handle));
    if (device || !handle || !NEW(device))
        return device;
    *device = (struct device){.handle = handle, .id = ls_new_id()};
    ls_map_put(&devices, LS_KEY(handle), device);
    struct ls_metadata record = ls_metadata_begin("device", device->id);
    ls_metadata_text(&record, "platform", "Level Zero");
    describe_hardware(&record, handle);
    describe_limits(&record, handle);
    describe_driver(&record, device);
    ls_metadata_end(&record);
    describe_engines(device);
    return device;
}

/* Drivers are learnt from the program's own look-ups: asking the loader for them would upset a
 * program that started with zeInitDrivers. */
void devices_listed(struct call *call) {
    if (!call->result)
        ls_map_put(&known_drivers, KEY(call, 0), ARG(call, 0, void *));
}

bool device_computes(const struct device *device, uint32_t ordinal) {
    return ordinal < MOST && device->compute_ordinals >> ordinal & 1;
}

/* The driver's host time is not on a clock that the specification names, so we take our own. */
void device_read_clock(struct device *device) {
    uint64_t before_ns = ls_now(), host, ticks;
    if (device->no_clock || before_ns - device->clock_read_ns < CLOCK_INTERVAL_NS)
        return;
    device->no_clock = ze.zeDeviceGetGlobalTimestamps(device->handle, &host, &ticks);
    device->clock_read_ns = ls_now();
    if (!device->no_clock)
        ls_log_clock(device->id, before_ns, device->clock_read_ns, ticks);
}
