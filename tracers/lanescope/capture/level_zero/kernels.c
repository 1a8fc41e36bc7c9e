/* Kernels. A launch takes a kernel's arguments and group size as they are then. */
#include "tracer.h"

static struct ls_map kernels;
static struct ls_map logged; /* the id of each name in each program */

struct kernel *kernel_of(ze_kernel_handle_t handle) {
    return ls_map_get(&kernels, LS_KEY(handle));
}

static void kernel_free(struct kernel *kernel) {
    if (!kernel)
        return;
    for (uint32_t i = 0; kernel->arguments && i < kernel->count; i++)
        free(kernel->arguments[i].value);
    free(kernel->arguments);
    free(kernel->text);
    free(kernel);
}

/* A kernel that is made again from its module is the same in the log. */
static void log_kernel(struct kernel *kernel, const ze_kernel_properties_t *about) {
    uint64_t key = (uint64_t)kernel->program << 32 | kernel->name;
    if ((kernel->id = (ls_id)LS_KEY(ls_map_get(&logged, key))))
        return;
    ls_map_put(&logged, key, (void *)(uintptr_t)(kernel->id = ls_new_id()));
    struct ls_metadata record = ls_metadata_begin("kernel", kernel->id);
    ls_metadata_text(&record, "name", kernel->text);
    ls_metadata_int(&record, "program", kernel->program);
    ls_metadata_int(&record, "device", kernel->device ? kernel->device->id : 0);
    ls_metadata_int(&record, "local_bytes", about->localMemSize);
    ls_metadata_int(&record, "private_bytes", about->privateMemSize);
    ls_metadata_int(&record, "subgroup_size", about->maxSubgroupSize);
    ls_metadata_end(&record);
}

void kernel_created(struct call *call) {
    plain_after(call);
    struct module *module = module_of(ARG(call, 0, ze_module_handle_t));
    struct kernel *kernel;
    if (call->result || !NEW(kernel))
        return;
    const char *name = ARG(call, 1, ze_kernel_desc_t *)->pKernelName;
    const Signature *signature = module ? module_signature(module, name) : NULL;
    if (module && ls_capture_names(name))
        module_find_variables(module);
    ze_kernel_properties_t about = {.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
    ze.zeKernelGetProperties(MADE(call, 2), &about);

    *kernel = (struct kernel){
        .name = ls_name(name),
        .program = module ? module->id : 0,
        .code = module ? module->code : 0,
        .parameters = signature ? signature->parameters : NULL,
        .text = strdup(name),
        .count = signature ? signature->count : about.numKernelArgs,
        .group = {about.requiredGroupSizeX, about.requiredGroupSizeY, about.requiredGroupSizeZ},
        .device = module ? module->device : NULL,
    };
    kernel->arguments = calloc(kernel->count + 1, sizeof *kernel->arguments);
    kernel_free(ls_map_take(&kernels, LS_KEY(MADE(call, 2))));
    if (kernel->text && kernel->arguments && ls_map_put(&kernels, LS_KEY(MADE(call, 2)), kernel))
        log_kernel(kernel, &about);
    else
        kernel_free(kernel);
}

void kernel_destroying(struct call *call) {
    kernel_free(ls_map_take(&kernels, KEY(call, 0)));
}

static void store(struct argument *argument, const void *value, size_t size) {
    if (!value || size != argument->size || !argument->value) {
        free(argument->value);
        argument->value = value ? malloc(size ?: 1) : NULL;
    }
    argument->size = size;
    if (value && argument->value)
        memcpy(argument->value, value, size);
}

/* No value means zeros, unless it is local memory. SYCL's first adapter passes a 0 so. */
void argument_set(struct call *call) {
    struct kernel *kernel = kernel_of(ARG(call, 0, ze_kernel_handle_t));
    uint32_t index = ARG(call, 1, uint32_t);
    if (!kernel || call->result || index >= kernel->count)
        return;
    const void *value = ARG(call, 3, void *);
    size_t size = ARG(call, 2, size_t);
    if (!value && kernel->parameters && kernel->parameters[index].kind == PARAMETER_VALUE)
        value = call->scratch = calloc(1, size = kernel->parameters[index].size);
    store(&kernel->arguments[index], value, size);
}

/* These come without sizes. For a vendor's binary, only its driver knows them. */
void kernel_take_arguments(struct kernel *kernel, ze_kernel_handle_t handle, void **values) {
    for (uint32_t i = 0; i < kernel->count; i++) {
        Parameter parameter = kernel->parameters ? kernel->parameters[i] : (Parameter){0};
        if (!kernel->parameters && !(kernel->device && kernel->device->argument_size &&
                                     !kernel->device->argument_size(handle, i, &parameter.size)))
            kernel->unread = true;
        if (parameter.kind == PARAMETER_LOCAL && values[i])
            store(&kernel->arguments[i], NULL, *(size_t *)values[i]);
        else
            store(&kernel->arguments[i], parameter.size ? values[i] : NULL, parameter.size);
    }
}

static void set_three(struct call *call, uint32_t values[3]) {
    for (int i = 0; i < 3; i++)
        values[i] = ARG(call, i + 1, uint32_t);
}

void group_size_set(struct call *call) {
    struct kernel *kernel = kernel_of(ARG(call, 0, ze_kernel_handle_t));
    if (kernel && !call->result)
        set_three(call, kernel->group);
}

void offset_set(struct call *call) {
    struct kernel *kernel = kernel_of(ARG(call, 0, ze_kernel_handle_t));
    if (kernel && !call->result)
        set_three(call, kernel->offset);
}

void indirect_access_set(struct call *call) {
    struct kernel *kernel = kernel_of(ARG(call, 0, ze_kernel_handle_t));
    if (kernel && !call->result)
        kernel->indirect = ARG(call, 1, uint32_t);
}

static void *pointer_at(const struct argument *argument, size_t offset) {
    void *pointer = NULL;
    if (argument->value && offset + sizeof pointer <= argument->size)
        memcpy(&pointer, (char *)argument->value + offset, sizeof pointer);
    return pointer;
}

/* Without SPIR-V we go by looks: no value means local memory, and an address is a pointer. */
static ParameterKind argument_kind(const struct kernel *kernel, uint32_t index) {
    const struct argument *argument = &kernel->arguments[index];
    if (kernel->parameters)
        return kernel->parameters[index].kind;
    if (argument->size != sizeof(void *))
        return argument->value ? PARAMETER_VALUE : PARAMETER_LOCAL;
    if (image_of(pointer_at(argument, 0)) || sampler_of(pointer_at(argument, 0)))
        return PARAMETER_HANDLE;
    return !argument->value || buffer_at(pointer_at(argument, 0)) ? PARAMETER_POINTER
                                                                  : PARAMETER_VALUE;
}

const struct image *kernel_image(const struct kernel *kernel, uint32_t index) {
    bool is_handle = argument_kind(kernel, index) == PARAMETER_HANDLE;
    return is_handle ? image_of(pointer_at(&kernel->arguments[index], 0)) : NULL;
}

static void describe_handle(struct op *op, const void *handle, struct ls_use use) {
    const struct image *image = image_of(handle);
    if (image) {
        use.buffer = image->buffer;
        use.offset = image->offset;
        use.size = image->size;
        use_add(op, use);
    } else if (!sampler_of(handle)) {
        op->command.flags |= LS_INDIRECT;
    }
}

static void describe_argument(struct op *op, const struct kernel *kernel, uint32_t index) {
    const struct argument *argument = &kernel->arguments[index];
    struct ls_use use = {.argument = (int16_t)index, .access = LS_READS | LS_WRITES};
    void *pointer = pointer_at(argument, 0);
    switch (argument_kind(kernel, index)) {
    case PARAMETER_LOCAL:
        op->shape.local_bytes += argument->size;
        break;
    case PARAMETER_POINTER:
        if (pointer && !buffer_at(pointer))
            op->command.flags |= LS_INDIRECT;
        buffer_use(op, pointer, use);
        break;
    case PARAMETER_HANDLE:
        describe_handle(op, pointer, use);
        break;
    case PARAMETER_VALUE: /* SYCL passes pointers inside structures */
        use.argument = -1;
        for (size_t at = 0; at + sizeof pointer <= argument->size; at += sizeof pointer)
            buffer_use(op, pointer_at(argument, at), use);
    }
}

/* `sampler` is room for the value of one. */
static struct ls_given as_given(const struct kernel *kernel, uint32_t index, uint32_t *sampler) {
    const struct argument *argument = &kernel->arguments[index];
    ParameterKind kind = argument_kind(kernel, index);
    const void *pointer = pointer_at(argument, 0);
    const struct ls_range *range = kind == PARAMETER_POINTER ? buffer_at(pointer) : NULL;
    const struct image *image = kernel_image(kernel, index);
    if (image)
        return (struct ls_given){LS_GIVEN_MEMORY, image->buffer, image->offset,
                                 .image = image->texels.id};
    if (kind == PARAMETER_HANDLE && (*sampler = sampler_of(pointer)))
        return (struct ls_given){LS_GIVEN_VALUE, .size = sizeof *sampler, .value = sampler,
                                 .is_sampler = true};
    if (kind == PARAMETER_HANDLE ||
        (!argument->value && !argument->size && kind != PARAMETER_POINTER))
        return (struct ls_given){LS_GIVEN_UNKNOWN};
    if (range)
        return (struct ls_given){LS_GIVEN_MEMORY, ((struct buffer *)range->value)->id,
                                 (uintptr_t)pointer - range->start, argument->size,
                                 .value = argument->value};
    if (!argument->value)
        return (struct ls_given){LS_GIVEN_LOCAL, .size = argument->size};
    return (struct ls_given){kind == PARAMETER_POINTER ? LS_GIVEN_POINTER : LS_GIVEN_VALUE,
                             .size = argument->size, .value = argument->value};
}

/* The op gets its own copy of the values. */
static void give_arguments(struct op *op, const struct kernel *kernel) {
    size_t size = kernel->count * sizeof *op->given;
    for (uint32_t i = 0; i < kernel->count; i++)
        size += kernel->arguments[i].value ? kernel->arguments[i].size : 0;
    if (!size || !(op->given = malloc(size)))
        return;
    char *values = (char *)(op->given + kernel->count);
    for (; op->given_count < kernel->count; op->given_count++) {
        struct ls_given *given = &op->given[op->given_count];
        uint32_t sampler;
        if ((*given = as_given(kernel, op->given_count, &sampler)).value) {
            given->value = memcpy(values, given->value, given->size);
            values += given->size;
        }
    }
}

/* NULL groups: the device will read them from memory, so the global size is not known. */
void kernel_describe(struct op *op, const struct kernel *kernel, const ze_group_count_t *groups) {
    op->command.name = kernel->name;
    op->command.kernel = kernel->id;
    if (kernel->indirect || kernel->unread)
        op->command.flags |= LS_INDIRECT;
    ze_group_count_t given = groups ? *groups : (ze_group_count_t){0};
    uint32_t counts[] = {given.groupCountX, given.groupCountY, given.groupCountZ};
    op->shape.dimensions = 1;
    for (uint32_t i = 0; i < 3; i++) {
        op->shape.group[i] = kernel->group[i];
        op->shape.global[i] = (uint64_t)counts[i] * kernel->group[i];
        op->offset[i] = kernel->offset[i];
        if (counts[i] > 1 || kernel->group[i] > 1 || kernel->offset[i])
            op->shape.dimensions = i + 1;
    }
    op->shape.empty = groups && !(counts[0] && counts[1] && counts[2]);
    give_arguments(op, kernel);
    for (uint32_t i = 0; !op->shape.empty && i < kernel->count; i++)
        describe_argument(op, kernel, i);
}
