/* Kernels, their arguments, and every call that launches one. */
#include "driver.h"

ze_result_t zeKernelCreate(Module *module, const ze_kernel_desc_t *desc, Kernel **out) {
    Kernel kernel = {.entry = module_entry(module, desc->pKernelName), .group_size = {1, 1, 1}};
    if (!kernel.entry || !pocl_describe(&kernel))
        return FAILED(INVALID_KERNEL_NAME);
    if (kernel.required_size[0])
        memcpy(kernel.group_size, kernel.required_size, sizeof kernel.group_size);
    kernel.arguments = calloc(kernel.entry->signature->count + 1, sizeof(Argument));
    *NEW(*out) = kernel;
    return OK;
}

ze_result_t zeKernelDestroy(Kernel *kernel) {
    for (uint32_t i = 0; i < kernel->entry->signature->count; i++)
        free(kernel->arguments[i].value);
    free(kernel->arguments);
    free(kernel);
    return OK;
}

ze_result_t zeKernelSetArgumentValue(Kernel *kernel, uint32_t index, size_t size,
                                     const void *value) {
    if (index >= kernel->entry->signature->count)
        return FAILED(INVALID_KERNEL_ARGUMENT_INDEX);
    Parameter parameter = kernel->entry->signature->parameters[index];
    Argument *argument = &kernel->arguments[index];
    if (parameter.kind == PARAMETER_LOCAL) {
        argument->size = size;
    } else {
        if (value && size > parameter.size)
            return FAILED(INVALID_KERNEL_ARGUMENT_SIZE);
        free(argument->value);
        argument->value = calloc(1, argument->size = parameter.size);
        if (value)
            memcpy(argument->value, value, size);
    }
    argument->set = true;
    return OK;
}

ze_result_t argument_size(Kernel *kernel, uint32_t index, uint32_t *size) {
    if (index >= kernel->entry->signature->count)
        return FAILED(INVALID_KERNEL_ARGUMENT_INDEX);
    *size = kernel->entry->signature->parameters[index].size;
    return OK;
}

Kernel *kernel_snapshot(const Kernel *kernel) {
    uint32_t count = kernel->entry->signature->count;
    for (uint32_t i = 0; i < count; i++)
        if (!kernel->arguments[i].set)
            return NULL;
    Kernel *copy;
    *NEW(copy) = *kernel;
    copy->arguments = calloc(count + 1, sizeof(Argument));
    for (uint32_t i = 0; i < count; i++)
        zeKernelSetArgumentValue(copy, i, kernel->arguments[i].size, kernel->arguments[i].value);
    return copy;
}

ze_result_t zeKernelSetGroupSize(Kernel *kernel, uint32_t x, uint32_t y, uint32_t z) {
    uint32_t size[] = {x, y, z};
    double items = (double)x * y * z;
    if (items < 1 || items > MOST_GROUP_SIZE ||
        (kernel->required_size[0] && memcmp(size, kernel->required_size, sizeof size)))
        return FAILED(INVALID_GROUP_SIZE_DIMENSION);
    memcpy(kernel->group_size, size, sizeof size);
    return OK;
}

ze_result_t zeKernelSuggestGroupSize(Kernel *kernel, uint32_t width, uint32_t height,
                                     uint32_t depth, uint32_t *x, uint32_t *y, uint32_t *z) {
    uint32_t global[] = {width, height, depth}, *out[] = {x, y, z}, room = 256;
    for (int i = 0; i < 3; i++) {
        if (!global[i])
            return FAILED(INVALID_GLOBAL_WIDTH_DIMENSION);
        uint32_t size = room;
        while (global[i] % size)
            size--;
        room /= size;
        *out[i] = kernel->required_size[0] ? kernel->required_size[i] : size;
    }
    return OK;
}

/* An engine runs one group at a time, so groups that wait for each other would hang. */
ze_result_t zeKernelSuggestMaxCooperativeGroupCount(Kernel *, uint32_t *count) {
    *count = 1;
    return OK;
}

ze_result_t zeKernelSetGlobalOffsetExp(Kernel *kernel, uint32_t x, uint32_t y, uint32_t z) {
    memcpy(kernel->offset, (uint32_t[]){x, y, z}, sizeof kernel->offset);
    return OK;
}

ze_result_t zeKernelSetIndirectAccess(Kernel *kernel, ze_kernel_indirect_access_flags_t flags) {
    kernel->indirect = flags;
    return OK;
}

ze_result_t zeKernelGetIndirectAccess(Kernel *kernel, ze_kernel_indirect_access_flags_t *flags) {
    *flags = kernel->indirect;
    return OK;
}

ze_result_t zeKernelGetSourceAttributes(Kernel *, uint32_t *size, char **text) {
    *size = 1;
    if (text && *text)
        **text = '\0';
    return OK;
}

ze_result_t zeKernelGetProperties(Kernel *kernel, ze_kernel_properties_t *out) {
    *out = (ze_kernel_properties_t){
        .stype = out->stype,
        .pNext = out->pNext,
        .numKernelArgs = kernel->entry->signature->count,
        .requiredGroupSizeX = kernel->required_size[0],
        .requiredGroupSizeY = kernel->required_size[1],
        .requiredGroupSizeZ = kernel->required_size[2],
        .maxSubgroupSize = SUBGROUP_SIZE,
        .maxNumSubgroups = MOST_GROUP_SIZE / SUBGROUP_SIZE,
        .localMemSize = kernel->local_bytes,
    };
    struct {
        Chained head;
        uint32_t value;
    } *extra;
    if ((extra = find_chained(out->pNext, STYPE_KERNEL_MAX_GROUP_SIZE)))
        extra->value = MOST_GROUP_SIZE;
    if ((extra =
             find_chained(out->pNext, ZE_STRUCTURE_TYPE_KERNEL_PREFERRED_GROUP_SIZE_PROPERTIES)))
        extra->value = SUBGROUP_SIZE;
    return OK;
}

ze_result_t zeKernelGetName(Kernel *kernel, size_t *size, char *name) {
    const char *own = kernel->entry->signature->name;
    if (name && *size)
        *(char *)mempcpy(name, own, strnlen(own, *size - 1)) = '\0';
    *size = strlen(own) + 1;
    return OK;
}

static ze_result_t launch(List *list, Kernel *kernel, Op op, SIGNAL_AND_WAITS) {
    if (!kernel)
        return FAILED(INVALID_NULL_HANDLE);
    op.kind = OP_KERNEL;
    op.kernel = kernel_snapshot(kernel);
    if (!op.kernel)
        return misuse("launched a kernel with an argument not set");
    return list_append(list, op, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendLaunchKernel(List *list, Kernel *kernel,
                                            const ze_group_count_t *groups, SIGNAL_AND_WAITS) {
    if (!groups)
        return FAILED(INVALID_NULL_POINTER);
    return launch(list, kernel, (Op){.groups = *groups}, signal, wait_count, waits);
}

ze_result_t launch_with_parameters(List *list, Kernel *kernel, const ze_group_count_t *groups,
                                   const void *, SIGNAL_AND_WAITS) {
    return zeCommandListAppendLaunchKernel(list, kernel, groups, signal, wait_count, waits);
}

ze_result_t launch_with_arguments(List *list, Kernel *kernel, ze_group_count_t groups,
                                  GroupSize size, void **arguments, const void *,
                                  SIGNAL_AND_WAITS) {
    const Signature *signature = kernel->entry->signature;
    ze_result_t result = zeKernelSetGroupSize(kernel, size.x, size.y, size.z);
    for (uint32_t i = 0; !result && arguments && i < signature->count; i++) {
        Parameter parameter = signature->parameters[i];
        size_t bytes = parameter.kind == PARAMETER_LOCAL ? *(size_t *)arguments[i] : parameter.size;
        result = zeKernelSetArgumentValue(kernel, i, bytes, arguments[i]);
    }
    return result ? result
                  : launch(list, kernel, (Op){.groups = groups}, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendLaunchKernelIndirect(List *list, Kernel *kernel,
                                                    const ze_group_count_t *groups,
                                                    SIGNAL_AND_WAITS) {
    return launch(list, kernel, (Op){.indirect_groups = groups}, signal, wait_count, waits);
}

ze_result_t zeCommandListAppendLaunchMultipleKernelsIndirect(List *list, uint32_t most,
                                                             Kernel **kernels,
                                                             const uint32_t *count,
                                                             const ze_group_count_t *groups,
                                                             SIGNAL_AND_WAITS) {
    ze_result_t result = OK;
    for (uint32_t i = 0; !result && i < most; i++) {
        Op op = {.indirect_groups = &groups[i], .indirect_count = count, .position = i};
        result =
            launch(list, kernels[i], op, i + 1 == most ? signal : NULL, i ? 0 : wait_count, waits);
    }
    return result;
}
