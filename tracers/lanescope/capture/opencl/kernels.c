/* Kernel objects, and the arguments that they hold for their next launch. */
#include "layer.h"

enum { EXEC_INFO_USM_PTRS_INTEL = 0x4203 };

/* Entries stay until their handle is reused. */
static struct ls_map kernels;

struct kernel *find_kernel(cl_kernel handle) {
    return find(&kernels, handle);
}

static void free_kernel(struct kernel *kernel) {
    if (!kernel)
        return;
    for (cl_uint i = 0; i < kernel->argument_count; i++)
        free(kernel->arguments[i].value);
    free(kernel->listed[0].value);
    free(kernel->listed[1].value);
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
        const char *name = name_in_source(program, kernel->text);
        memmove(kernel->text, name, strlen(name) + 1);
        kernel->name = ls_name(kernel->text);
        kernel->program = find_program(program);
        kernel->code = code_of_program(program);
        kernel->argument_count = count;
    } else {
        free(kernel);
        kernel = NULL;
    }
    free_kernel(remember(&kernels, handle, kernel));
    return kernel;
}

/* These calls are too many and too quick to log, unless they fail. */
#define LOG_IF_FAILED(function, status) \
    ((status) == CL_SUCCESS ? (void)0 : log_failure(LS_NAME(function), status))

static void log_failure(ls_id function, cl_int status) {
    struct ls_call call = ls_call_begin(function, LS_CALL_OTHER);
    ls_call_end(&call, status);
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status_out) {
    cl_int status = CL_SUCCESS;
    cl_kernel handle = next.clCreateKernel(program, name, &status);
    LOG_IF_FAILED("clCreateKernel", status);
    if (handle)
        add_kernel(handle);
    if (status_out)
        *status_out = status;
    return handle;
}

static cl_int create_kernels(cl_program program, cl_uint capacity, cl_kernel *handles,
                             cl_uint *count_out) {
    cl_uint count = 0;
    cl_int status = next.clCreateKernelsInProgram(program, capacity, handles, &count);
    LOG_IF_FAILED("clCreateKernelsInProgram", status);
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
    const struct kernel *original = find_kernel(original_handle);
    if (!kernel || !original)
        return handle;
    kernel->indirect = original->indirect;
    for (int i = 0; i < 2; i++)
        set_value(&kernel->listed[i], original->listed[i].value, original->listed[i].size);
    for (cl_uint i = 0; i < kernel->argument_count; i++) {
        const struct argument *from = &original->arguments[i];
        kernel->arguments[i] = (struct argument){.kind = from->kind,
                                                 .is_sampler = from->is_sampler,
                                                 .memory = from->memory,
                                                 .offset = from->offset,
                                                 .size = from->size};
        if (from->kind == ARGUMENT_VALUE || from->kind == ARGUMENT_POINTER)
            set_value(&kernel->arguments[i], from->value, from->size);
        kernel->arguments[i].kind = from->kind;
    }
    return handle;
}

/* Needs no lock of its own: the API forbids setting one kernel's arguments from two threads. */
static struct argument *find_argument(cl_kernel handle, cl_uint index) {
    struct kernel *kernel = find_kernel(handle);
    return kernel && index < kernel->argument_count ? &kernel->arguments[index] : NULL;
}

static cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void *value) {
    cl_int status = next.clSetKernelArg(handle, index, size, value);
    LOG_IF_FAILED("clSetKernelArg", status);
    struct argument *argument = status == CL_SUCCESS ? find_argument(handle, index) : NULL;
    if (!argument)
        return status;
    cl_mem object = NULL;
    if (value && size == sizeof object)
        memcpy(&object, value, size);
    argument->memory = object ? find_object(object) : (struct memory){0};
    argument->offset = 0;
    argument->size = size;
    uint32_t sampler = object && !argument->memory.buffer ? find_sampler(object) : 0;
    argument->is_sampler = sampler;
    if (argument->memory.buffer)
        argument->kind = ARGUMENT_MEMORY;
    else if (sampler)
        set_value(argument, &sampler, sizeof sampler);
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
    set_value(argument, &pointer, sizeof pointer);
    if (pointer && argument->kind == ARGUMENT_VALUE)
        argument->kind = argument->memory.buffer ? ARGUMENT_MEMORY : ARGUMENT_POINTER;
}

static cl_int set_svm_argument(cl_kernel handle, cl_uint index, const void *pointer) {
    cl_int status = next.clSetKernelArgSVMPointer(handle, index, pointer);
    LOG_IF_FAILED("clSetKernelArgSVMPointer", status);
    if (status == CL_SUCCESS)
        pointer_argument_set(handle, index, pointer);
    return status;
}

/* Every setting so far names memory that the kernel may reach through pointers. */
static cl_int set_execution_info(cl_kernel handle, cl_kernel_exec_info name, size_t size,
                                 const void *value) {
    cl_int status = next.clSetKernelExecInfo(handle, name, size, value);
    struct kernel *kernel = status == CL_SUCCESS ? find_kernel(handle) : NULL;
    if (kernel && (size != sizeof(cl_bool) || *(const cl_bool *)value))
        kernel->indirect = true;
    if (kernel && (name == CL_KERNEL_EXEC_INFO_SVM_PTRS || name == EXEC_INFO_USM_PTRS_INTEL))
        set_value(&kernel->listed[name == EXEC_INFO_USM_PTRS_INTEL], value, size);
    return status;
}

void hook_kernels(cl_icd_dispatch *table) {
    table->clCreateKernel = create_kernel;
    table->clCreateKernelsInProgram = create_kernels;
    table->clCloneKernel = clone_kernel;
    table->clSetKernelArg = set_argument;
    table->clSetKernelArgSVMPointer = set_svm_argument;
    table->clSetKernelExecInfo = set_execution_info;
}
