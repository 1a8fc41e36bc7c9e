/* Kernels, their arguments and their launches. */
#include "layer.h"

enum {
    KERNEL_SPILL_MEM_SIZE_INTEL = 0x4109,
    KERNEL_REGISTER_COUNT_INTEL = 0x425B,
};

/* Shared by all kernel objects of one name and build: some runtimes make one for each launch. */
struct kernel_on_device {
    ls_id id;
    const struct device *device;
    size_t required_group[3];
};

/* Entries stay until their handle is reused. */
static struct ls_map kernels, descriptions;

static void free_kernel(struct kernel *kernel) {
    for (cl_uint i = 0; kernel && i < kernel->argument_count; i++)
        free(kernel->arguments[i].value);
    if (kernel)
        free(kernel->text);
    free(kernel);
}

static struct kernel *add_kernel(cl_kernel handle) {
    cl_uint count = 0;
    cl_program program = NULL;
    size_t size = 0;
    next.clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    next.clGetKernelInfo(handle, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    next.clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
    struct kernel *kernel = calloc(1, sizeof *kernel + count * sizeof *kernel->arguments);
    if (kernel && (kernel->text = calloc(size + 1, 1))) {
        next.clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, size, kernel->text, NULL);
        kernel->name = ls_name(kernel->text);
        kernel->program = find_program(program);
        kernel->argument_count = count;
    } else {
        free(kernel);
        kernel = NULL;
    }
    free_kernel(remember(&kernels, handle, kernel));
    return kernel;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status) {
    cl_kernel handle = next.clCreateKernel(program, name, status);
    if (handle)
        add_kernel(handle);
    return handle;
}

static cl_int create_kernels(cl_program program, cl_uint capacity, cl_kernel *handles,
                             cl_uint *count_out) {
    cl_uint count = 0;
    cl_int status = next.clCreateKernelsInProgram(program, capacity, handles, &count);
    for (cl_uint i = 0; status == CL_SUCCESS && handles && i < count; i++)
        add_kernel(handles[i]);
    if (status == CL_SUCCESS && count_out)
        *count_out = count;
    return status;
}

static void set_value(struct argument *argument, const void *value, size_t size) {
    if (size > argument->capacity) {
        free(argument->value);
        argument->value = malloc(size);
        argument->capacity = argument->value ? size : 0;
    }
    argument->kind = size && size <= argument->capacity ? ARGUMENT_VALUE : ARGUMENT_UNSET;
    argument->size = size;
    if (argument->kind == ARGUMENT_VALUE)
        memcpy(argument->value, value, size);
}

static cl_kernel clone_kernel(cl_kernel original_handle, cl_int *status) {
    cl_kernel handle = next.clCloneKernel(original_handle, status);
    struct kernel *kernel = handle ? add_kernel(handle) : NULL;
    const struct kernel *original = find(&kernels, original_handle);
    if (!kernel || !original)
        return handle;
    kernel->indirect = original->indirect;
    for (cl_uint i = 0; i < kernel->argument_count; i++) {
        const struct argument *from = &original->arguments[i];
        kernel->arguments[i] = (struct argument){
            .kind = from->kind, .memory = from->memory, .offset = from->offset, .size = from->size};
        if (from->kind == ARGUMENT_VALUE)
            set_value(&kernel->arguments[i], from->value, from->size);
    }
    return handle;
}

/* Needs no lock of its own: the API forbids setting one kernel's arguments from two threads. */
static struct argument *find_argument(cl_kernel handle, cl_uint index) {
    struct kernel *kernel = find(&kernels, handle);
    return kernel && index < kernel->argument_count ? &kernel->arguments[index] : NULL;
}

static cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void *value) {
    cl_int status = next.clSetKernelArg(handle, index, size, value);
    struct argument *argument = status == CL_SUCCESS ? find_argument(handle, index) : NULL;
    if (!argument)
        return status;
    cl_mem object = NULL;
    if (value && size == sizeof object)
        memcpy(&object, value, size);
    argument->memory = object ? find_object(object) : (struct memory){0};
    argument->offset = 0;
    argument->size = size;
    if (argument->memory.buffer)
        argument->kind = ARGUMENT_MEMORY;
    else if (value)
        set_value(argument, value, size);
    else
        argument->kind = ARGUMENT_LOCAL; /* or a null buffer; the code tells which */
    return status;
}

void pointer_argument_set(cl_kernel handle, cl_uint index, const void *pointer) {
    struct argument *argument = find_argument(handle, index);
    if (!argument)
        return;
    argument->memory = find_pointer(pointer, &argument->offset);
    if (pointer)
        argument->kind = argument->memory.buffer ? ARGUMENT_MEMORY : ARGUMENT_POINTER;
    else
        set_value(argument, &pointer, sizeof pointer);
}

static cl_int set_svm_argument(cl_kernel handle, cl_uint index, const void *pointer) {
    cl_int status = next.clSetKernelArgSVMPointer(handle, index, pointer);
    if (status == CL_SUCCESS)
        pointer_argument_set(handle, index, pointer);
    return status;
}

/* Every setting so far names memory that the kernel may reach through pointers. */
static cl_int set_execution_info(cl_kernel handle, cl_kernel_exec_info name, size_t size,
                                 const void *value) {
    cl_int status = next.clSetKernelExecInfo(handle, name, size, value);
    struct kernel *kernel = status == CL_SUCCESS ? find(&kernels, handle) : NULL;
    if (kernel && (size != sizeof(cl_bool) || *(const cl_bool *)value))
        kernel->indirect = true;
    return status;
}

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

static void log_parameters(ls_id id, cl_kernel handle, cl_uint count) {
    for (cl_uint i = 0; i < count; i++) {
        char name[256] = "", type[256] = "";
        cl_kernel_arg_type_qualifier qualifiers = 0;
        if (next.clGetKernelArgInfo(handle, i, CL_KERNEL_ARG_NAME, 255, name, NULL) != CL_SUCCESS)
            return;
        next.clGetKernelArgInfo(handle, i, CL_KERNEL_ARG_TYPE_NAME, 255, type, NULL);
        next.clGetKernelArgInfo(handle, i, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers,
                                &qualifiers, NULL);
        struct ls_fact fact = ls_fact_begin("parameter", id);
        ls_fact_int(&fact, "index", i);
        ls_fact_text(&fact, "name", name);
        ls_fact_text(&fact, "type", type);
        ls_fact_int(&fact, "read_only", (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0);
        ls_fact_end(&fact);
    }
}

static void log_kernel(ls_id id, cl_kernel handle, const struct kernel *kernel,
                       const struct device *device) {
    /* The driver's figure takes in the local arguments as they are now. */
    int64_t local_bytes =
        resource(handle, device, CL_KERNEL_LOCAL_MEM_SIZE) - (int64_t)local_argument_bytes(kernel);
    struct ls_fact fact = ls_fact_begin("kernel", id);
    ls_fact_text(&fact, "name", kernel->text);
    ls_fact_int(&fact, "program", kernel->program);
    ls_fact_int(&fact, "device", device->id);
    ls_fact_int(&fact, "local_bytes", local_bytes > 0 ? local_bytes : 0);
    ls_fact_int(&fact, "private_bytes", resource(handle, device, CL_KERNEL_PRIVATE_MEM_SIZE));
    ls_fact_int(&fact, "max_group_size", resource(handle, device, CL_KERNEL_WORK_GROUP_SIZE));
    ls_fact_int(&fact, "subgroup_size",
                resource(handle, device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE));
    if (device->intel) {
        ls_fact_int(&fact, "registers", resource(handle, device, KERNEL_REGISTER_COUNT_INTEL));
        ls_fact_int(&fact, "spill_bytes", resource(handle, device, KERNEL_SPILL_MEM_SIZE_INTEL));
    }
    ls_fact_end(&fact);
    if (device->has_argument_info)
        log_parameters(id, handle, kernel->argument_count);
}

static const struct kernel_on_device *describe(cl_kernel handle, struct kernel *kernel,
                                               const struct device *device) {
    const struct kernel_on_device *known = __atomic_load_n(&kernel->described, __ATOMIC_ACQUIRE);
    if (known && known->device == device)
        return known;
    ls_id identity[] = {kernel->program, kernel->name, device->id};
    void *key = (void *)(uintptr_t)(ls_hash(identity, sizeof identity).low | 1);
    struct kernel_on_device *described = find(&descriptions, key);
    if (!described && (described = calloc(1, sizeof *described))) {
        described->id = ls_new_id();
        described->device = device;
        next.clGetKernelWorkGroupInfo(handle, device->handle, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                      sizeof described->required_group, described->required_group,
                                      NULL);
        log_kernel(described->id, handle, kernel, device);
        remember(&descriptions, key, described);
    }
    __atomic_store_n(&kernel->described, described, __ATOMIC_RELEASE);
    return described;
}

/* All that is logged of a launch besides its command and uses. It has no padding, to be hashed. */
struct launch {
    struct ls_shape shape;
    uint64_t offsets[3];
};

/* Most launches repeat a recent one, and then only name it. That halves the log. */
static void log_unless_repeated(struct enqueue *e, struct launch *launch, const struct ls_use *uses,
                                size_t count) {
    static __thread struct recent {
        uint64_t hash;
        ls_id command;
        uint32_t thread; /* which differs in a forked child, whose log is another */
    } recents[64];
    uint64_t hash = ls_hash(launch, sizeof *launch).low ^ ls_hash(uses, count * sizeof *uses).high;
    struct recent *recent = &recents[hash % 64];
    if (recent->hash == hash && recent->thread == e->call.thread) {
        e->command.like = recent->command;
        return;
    }
    *recent = (struct recent){hash, e->command.id, e->call.thread};
    launch->shape.command = e->command.id;
    ls_log_shape(&launch->shape);
    if (launch->offsets[0] || launch->offsets[1] || launch->offsets[2])
        ls_log_offset(e->command.id, launch->offsets);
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
    struct kernel *kernel = find(&kernels, handle);
    const struct kernel_on_device *described =
        kernel && e->queue ? describe(handle, kernel, e->queue->device) : NULL;
    if (!described || !global || dimensions > 3)
        return;
    e->command.name = kernel->name;
    e->command.kernel = described->id;
    if (!group && described->required_group[0])
        group = described->required_group;
    struct launch launch = {
        .shape = {.dimensions = dimensions, .local_bytes = local_argument_bytes(kernel)}};
    for (cl_uint i = 0; i < 3; i++) {
        launch.shape.global[i] = i < dimensions ? global[i] : 1;
        launch.shape.group[i] = !group ? 0 : i < dimensions ? (uint32_t)group[i] : 1;
        launch.offsets[i] = offset && i < dimensions ? offset[i] : 0;
    }
    struct ls_use uses[kernel->argument_count + 1];
    log_unless_repeated(e, &launch, uses, list_uses(e, kernel, uses));
    if (ls_capture_wanted(kernel->text))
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

void hook_kernels(cl_icd_dispatch *table) {
    table->clCreateKernel = create_kernel;
    table->clCreateKernelsInProgram = create_kernels;
    table->clCloneKernel = clone_kernel;
    table->clSetKernelArg = set_argument;
    table->clSetKernelArgSVMPointer = set_svm_argument;
    table->clSetKernelExecInfo = set_execution_info;
    table->clEnqueueNDRangeKernel = launch;
    table->clEnqueueTask = launch_task;
    table->clEnqueueNativeKernel = launch_native;
}
