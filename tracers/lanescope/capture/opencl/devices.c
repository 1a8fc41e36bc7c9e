/* What a device says about itself. */
#include "layer.h"

#include <dlfcn.h>
#include <stdio.h>

enum {
    DEVICE_UUID_KHR = 0x106A,
    DEVICE_WARP_SIZE_NV = 0x4003,
    DEVICE_WAVEFRONT_WIDTH_AMD = 0x4043,
    DEVICE_EUS_PER_SUB_SLICE_INTEL = 0x4254,
    VENDOR_AMD = 0x1002,
    VENDOR_NVIDIA = 0x10de,
    VENDOR_INTEL = 0x8086,
};

/* An answer of the driver's; empty if it gives none. */
struct text {
    char letters[512];
};

static struct ls_map devices;

/* Any of the driver's integer types, on a little-endian host; 0 if it gives none. */
static int64_t device_number(cl_device_id device, cl_device_info name) {
    int64_t value = 0;
    size_t size = 0;
    if (next.clGetDeviceInfo(device, name, 0, NULL, &size) == CL_SUCCESS && size <= sizeof value)
        next.clGetDeviceInfo(device, name, size, &value, NULL);
    return value;
}

static struct text device_text(cl_device_id device, cl_device_info name) {
    struct text text = {""};
    next.clGetDeviceInfo(device, name, sizeof text.letters - 1, text.letters, NULL);
    return text;
}

static struct text platform_text(cl_platform_id platform, cl_platform_info name) {
    struct text text = {""};
    next.clGetPlatformInfo(platform, name, sizeof text.letters - 1, text.letters, NULL);
    return text;
}

/* The caller frees it. It is followed by a NUL, and is NULL if the driver gives no answer. */
static void *device_answer(cl_device_id device, cl_device_info name, size_t *size) {
    void *answer = next.clGetDeviceInfo(device, name, 0, NULL, size) ? NULL : calloc(*size + 1, 1);
    if (answer)
        next.clGetDeviceInfo(device, name, *size, answer, NULL);
    return answer;
}

static void add_features(struct ls_metadata *record, cl_device_id handle) {
    size_t size = 0, text_size;
    cl_name_version *features = device_answer(handle, CL_DEVICE_OPENCL_C_FEATURES, &size);
    char *text = NULL;
    FILE *stream = features ? open_memstream(&text, &text_size) : NULL;
    if (stream) {
        for (size_t i = 0; i < size / sizeof *features; i++)
            fprintf(stream, "%.*s ", (int)sizeof features->name, features[i].name);
        fclose(stream);
    }
    ls_metadata_text(record, "features", text);
    free(text);
    free(features);
}

/* What decides how its compiler takes a program's conditions, and where to find that compiler. */
static void add_language(struct ls_metadata *record, cl_device_id handle) {
    struct text version = device_text(handle, CL_DEVICE_VERSION);
    ls_metadata_text(record, "version", version.letters);
    char *extensions = device_answer(handle, CL_DEVICE_EXTENSIONS, &(size_t){0});
    ls_metadata_text(record, "extensions", extensions);
    free(extensions);
    if (strncmp(version.letters, "OpenCL 3", 8) >= 0)
        add_features(record, handle);
    Dl_info driver; /* Every handle begins with its driver's table. */
    if (dladdr((void *)(*(cl_icd_dispatch **)handle)->clGetDeviceInfo, &driver))
        ls_metadata_text(record, "library", driver.dli_fname);
}

static void log_device(const struct device *device) {
    cl_device_id handle = device->handle;
    struct ls_metadata record = ls_metadata_begin("device", device->id);
    ls_metadata_text(&record, "name", device_text(handle, CL_DEVICE_NAME).letters);
    ls_metadata_text(&record, "vendor", device_text(handle, CL_DEVICE_VENDOR).letters);
    ls_metadata_text(&record, "driver", device_text(handle, CL_DRIVER_VERSION).letters);
    ls_metadata_text(&record, "platform",
                     platform_text(device->platform, CL_PLATFORM_NAME).letters);
    ls_metadata_int(&record, "is_cpu", device->is_cpu);
    ls_metadata_int(&record, "units", device_number(handle, CL_DEVICE_MAX_COMPUTE_UNITS));
    ls_metadata_int(&record, "max_group_size",
                    device_number(handle, CL_DEVICE_MAX_WORK_GROUP_SIZE));
    ls_metadata_int(&record, "local_bytes", device_number(handle, CL_DEVICE_LOCAL_MEM_SIZE));
    int64_t vendor = device_number(handle, CL_DEVICE_VENDOR_ID);
    if (vendor == VENDOR_AMD)
        ls_metadata_int(&record, "subgroup_size",
                        device_number(handle, DEVICE_WAVEFRONT_WIDTH_AMD));
    if (vendor == VENDOR_INTEL)
        ls_metadata_int(&record, "units_per_core",
                        device_number(handle, DEVICE_EUS_PER_SUB_SLICE_INTEL));
    if (vendor == VENDOR_NVIDIA)
        ls_metadata_int(&record, "subgroup_size", device_number(handle, DEVICE_WARP_SIZE_NV));
    add_language(&record, handle);
    char uuid[16];
    if (next.clGetDeviceInfo(handle, DEVICE_UUID_KHR, sizeof uuid, uuid, NULL) == CL_SUCCESS)
        ls_metadata_bytes(&record, "identity", uuid, sizeof uuid);
    ls_metadata_end(&record);
}

static struct device *describe_device(cl_device_id handle) {
    struct device *device = calloc(1, sizeof *device);
    if (!device)
        return NULL;
    device->id = ls_new_id();
    device->handle = handle;
    next.clGetDeviceInfo(handle, CL_DEVICE_PLATFORM, sizeof(void *), &device->platform, NULL);
    struct text name = platform_text(device->platform, CL_PLATFORM_NAME);
    struct text version = platform_text(device->platform, CL_PLATFORM_VERSION);
    device->has_argument_info = strncmp(version.letters, "OpenCL 1.2", 10) >= 0;
    /* Oclgrind takes no locks, and runs commands only inside the program's own waits. */
    device->thread_safe = !strstr(name.letters, "Oclgrind");
    device->is_cpu = device_number(handle, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
    device->intel_gpu = device_number(handle, CL_DEVICE_VENDOR_ID) == VENDOR_INTEL &&
                        device_number(handle, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
    return device;
}

const struct device *find_device(cl_device_id handle) {
    struct device *device = find(&devices, handle);
    struct device *made = device ? NULL : describe_device(handle);
    if (!made)
        return device;
    device = remember_first(&devices, handle, made);
    if (device == made)
        log_device(made);
    else
        free(made);
    return device;
}

/* A new sub-device may have the handle of one that was released. The old description stays
 * allocated, since queues point to it. */
static cl_int create_sub_devices(cl_device_id parent, const cl_device_partition_property *how,
                                 cl_uint capacity, cl_device_id *made, cl_uint *count_out) {
    cl_uint count = 0;
    cl_int status = next.clCreateSubDevices(parent, how, capacity, made, &count);
    if (status != CL_SUCCESS)
        return status;
    for (cl_uint i = 0; made && i < count && i < capacity; i++)
        remember(&devices, made[i], NULL);
    if (count_out)
        *count_out = count;
    return status;
}

void hook_devices(cl_icd_dispatch *table) {
    table->clCreateSubDevices = create_sub_devices;
}
