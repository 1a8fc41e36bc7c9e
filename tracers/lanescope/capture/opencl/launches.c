/* Launches: the kernel's resources on its device, its geometry, and the memory that it is given. */
#include "layer.h"

enum { KERNEL_REGISTER_COUNT_INTEL = 0x425B, RECENT_LAUNCHES = 64 };

/* Shared by all kernel objects of one name and build: some runtimes make one for each launch. */
struct kernel_on_device {
    ls_id id;
    const struct device *device;
    size_t required_group[3];
};

static struct ls_map descriptions; /* by program, name and device */

static uint64_t local_argument_bytes(const struct kernel *kernel) {
    uint64_t bytes = 0;
    for (cl_uint i = 0; i < kernel->argument_count; i++)
        if (kernel->arguments[i].kind == ARGUMENT_LOCAL)
            bytes += kernel->arguments[i].size;
    return bytes;
}

static int64_t resource(cl_kernel handle, const struct device *device,
                        cl_kernel_work_group_info name) {
    int64_t value = 0;
    next.clGetKernelWorkGroupInfo(handle, device->handle, name, sizeof value, &value, NULL);
    return value;
}

static int64_t argument_flags(cl_kernel handle, cl_uint index, cl_kernel_arg_info name) {
    int64_t flags = 0; /* any of the driver's integer types, on a little-endian host */
    next.clGetKernelArgInfo(handle, index, name, sizeof flags, &flags, NULL);
    return flags;
}

/* Most drivers answer only if the program was built to; the reader has other ways to learn them. */
static void log_parameters(ls_id id, cl_kernel handle, cl_uint count) {
    for (cl_uint i = 0; i < count; i++) {
        char name[256] = "", type[256] = "";
        if (next.clGetKernelArgInfo(handle, i, CL_KERNEL_ARG_NAME, 255, name, NULL) != CL_SUCCESS)
            return;
        next.clGetKernelArgInfo(handle, i, CL_KERNEL_ARG_TYPE_NAME, 255, type, NULL);
        struct ls_metadata record = ls_metadata_begin("parameter", id);
        ls_metadata_int(&record, "index", i);
        ls_metadata_text(&record, "name", name);
        ls_metadata_text(&record, "type_name", type);
        ls_metadata_int(&record, "space",
                        argument_flags(handle, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER));
        ls_metadata_int(&record, "access",
                        argument_flags(handle, i, CL_KERNEL_ARG_ACCESS_QUALIFIER));
        ls_metadata_int(&record, "qualifiers",
                        argument_flags(handle, i, CL_KERNEL_ARG_TYPE_QUALIFIER));
        ls_metadata_end(&record);
    }
}

static void log_kernel(ls_id id, cl_kernel handle, const struct kernel *kernel,
                       const struct device *device) {
    /* The driver's figure takes in the local arguments as they are now. */
    int64_t local_bytes =
        resource(handle, device, CL_KERNEL_LOCAL_MEM_SIZE) - (int64_t)local_argument_bytes(kernel);
    struct ls_metadata record = ls_metadata_begin("kernel", id);
    ls_metadata_text(&record, "name", kernel->text);
    ls_metadata_int(&record, "program", kernel->program);
    ls_metadata_int(&record, "device", device->id);
    ls_metadata_int(&record, "local_bytes", local_bytes > 0 ? local_bytes : 0);
    ls_metadata_int(&record, "private_bytes", resource(handle, device, CL_KERNEL_PRIVATE_MEM_SIZE));
    ls_metadata_int(&record, "subgroup_size",
                    resource(handle, device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE));
    if (device->intel_gpu)
        ls_metadata_int(&record, "registers",
                        resource(handle, device, KERNEL_REGISTER_COUNT_INTEL));
    ls_metadata_end(&record);
    if (device->has_argument_info)
        log_parameters(id, handle, kernel->argument_count);
}

static const struct kernel_on_device *describe_anew(const void *key, cl_kernel handle,
                                                    const struct kernel *kernel,
                                                    const struct device *device) {
    struct kernel_on_device *made = calloc(1, sizeof *made);
    if (!made)
        return NULL;
    made->id = ls_new_id();
    made->device = device;
    next.clGetKernelWorkGroupInfo(handle, device->handle, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                  sizeof made->required_group, made->required_group, NULL);
    const struct kernel_on_device *first = remember_first(&descriptions, key, made);
    if (first == made)
        log_kernel(made->id, handle, kernel, device);
    else
        free(made);
    return first;
}

static const struct kernel_on_device *describe(cl_kernel handle, struct kernel *kernel,
                                               const struct device *device) {
    const struct kernel_on_device *known = __atomic_load_n(&kernel->described, __ATOMIC_ACQUIRE);
    if (known && known->device == device)
        return known;
    ls_id identity[] = {kernel->program, kernel->name, device->id};
    const void *key = (void *)(uintptr_t)ls_key_of(identity, sizeof identity);
    if (!(known = find(&descriptions, key)))
        known = describe_anew(key, handle, kernel, device);
    __atomic_store_n(&kernel->described, known, __ATOMIC_RELEASE);
    return known;
}

/* All that is logged of a launch besides its command and uses. It has no padding, to be hashed. */
struct launch {
    struct ls_shape shape;
    uint64_t offsets[3];
};

static void list_arguments(const struct kernel *kernel, struct ls_given *given) {
    static const enum ls_given_kind kinds[] = {[ARGUMENT_VALUE] = LS_GIVEN_VALUE,
                                               [ARGUMENT_LOCAL] = LS_GIVEN_LOCAL,
                                               [ARGUMENT_MEMORY] = LS_GIVEN_MEMORY,
                                               [ARGUMENT_POINTER] = LS_GIVEN_POINTER};
    for (cl_uint i = 0; i < kernel->argument_count; i++) {
        const struct argument *each = &kernel->arguments[i];
        given[i] =
            (struct ls_given){kinds[each->kind], each->memory.buffer,
                              each->memory.offset + each->offset, each->size, .value = each->value};
    }
}

/* Most launches repeat a recent one, and then only name it. That halves the log. */
static void log_unless_repeated(struct enqueue *e, const struct kernel *kernel,
                                struct launch *launch, const struct ls_use *uses, size_t count) {
    static __thread struct recent {
        uint64_t hash;
        ls_id command;
        uint32_t thread; /* which differs in a forked child, whose log is another */
    } recents[RECENT_LAUNCHES];
    struct ls_given given[kernel->argument_count + 1];
    list_arguments(kernel, given);
    uint64_t hash = ls_key_of(launch, sizeof *launch) + 3 * ls_key_of(uses, count * sizeof *uses) +
                    5 * ls_hash_given(given, kernel->argument_count);
    struct recent *recent = &recents[(hash >> 32) % RECENT_LAUNCHES];
    if (recent->hash == hash && recent->thread == e->call.thread) {
        e->command.like = recent->command;
        return;
    }
    *recent = (struct recent){hash, e->command.id, e->call.thread};
    launch->shape.command = e->command.id;
    ls_log_shape(&launch->shape, launch->offsets);
    ls_log_given(e->command.id, given, kernel->argument_count);
    ls_log_uses(e->command.id, uses, count);
}

static size_t list_uses(struct enqueue *e, const struct kernel *kernel, struct ls_use *uses) {
    size_t count = 0;
    bool indirect = kernel->indirect;
    for (cl_uint i = 0; i < kernel->argument_count; i++) {
        const struct argument *argument = &kernel->arguments[i];
        const struct memory *memory = &argument->memory;
        indirect |= argument->kind == ARGUMENT_POINTER;
        if (argument->kind != ARGUMENT_MEMORY)
            continue;
        indirect |= memory->kind == MEMORY_SVM || memory->kind == MEMORY_USM;
        uses[count++] = (struct ls_use){.buffer = memory->buffer,
                                        .argument = (int16_t)i,
                                        .access = memory->access,
                                        .offset = memory->offset + argument->offset,
                                        .size = memory->size - argument->offset};
    }
    e->command.flags |= indirect ? LS_INDIRECT : 0;
    return count;
}

static void log_launch(struct enqueue *e, cl_kernel handle, cl_uint dimensions,
                       const size_t *offset, const size_t *global, const size_t *group) {
    struct kernel *kernel = find_kernel(handle);
    const struct kernel_on_device *described =
        kernel && e->queue ? describe(handle, kernel, e->queue->device) : NULL;
    if (!described || dimensions > 3)
        return;
    e->command.name = kernel->name;
    e->command.kernel = described->id;
    if (!group && described->required_group[0])
        group = described->required_group;
    struct launch launch = {
        .shape = {.dimensions = dimensions, .local_bytes = local_argument_bytes(kernel)}};
    for (cl_uint i = 0; i < 3; i++) {
        launch.shape.global[i] = i >= dimensions ? 1 : global ? global[i] : 0;
        launch.shape.empty |= !launch.shape.global[i]; /* which OpenCL allows from 2.1 on */
        launch.shape.group[i] = !group ? 0 : i < dimensions ? (uint32_t)group[i] : 1;
        launch.offsets[i] = offset && i < dimensions ? offset[i] : 0;
    }
    struct ls_use uses[kernel->argument_count + 1];
    size_t use_count = launch.shape.empty ? 0 : list_uses(e, kernel, uses);
    log_unless_repeated(e, kernel, &launch, uses, use_count);
    if (!launch.shape.empty && ls_capture_wanted(kernel->text, kernel->code))
        capture_kernel(e, kernel);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *group,
                     EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueNDRangeKernel", LS_KERNEL, false);
    log_launch(&e, kernel, dimensions, offset, global, group);
    return SUBMIT(e, next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, group,
                                                 EVENTS(e)));
}

static cl_int launch_task(cl_command_queue queue, cl_kernel kernel, EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueTask", LS_KERNEL, false);
    log_launch(&e, kernel, 1, NULL, &(size_t){1}, &(size_t){1});
    return SUBMIT(e, next.clEnqueueTask(queue, kernel, EVENTS(e)));
}

static cl_int launch_native(cl_command_queue queue, void (*function)(void *), void *arguments,
                            size_t size, cl_uint count, const cl_mem *objects, const void **places,
                            EVENT_PARAMETERS) {
    BEGIN(e, "clEnqueueNativeKernel", LS_OTHER, false);
    e.command.flags |= LS_INDIRECT;
    use_objects(&e, count, objects, LS_READS | LS_WRITES);
    return SUBMIT(e, next.clEnqueueNativeKernel(queue, function, arguments, size, count, objects,
                                                places, EVENTS(e)));
}

void hook_launches(cl_icd_dispatch *table) {
    table->clEnqueueNDRangeKernel = launch;
    table->clEnqueueTask = launch_task;
    table->clEnqueueNativeKernel = launch_native;
}
