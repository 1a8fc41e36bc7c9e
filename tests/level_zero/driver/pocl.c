/* Builds and runs kernels on PoCL. It is opened directly, not through the OpenCL loader, so that
 * an OpenCL tracer in the same process sees nothing of it. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver.h"

static const cl_icd_dispatch *cl;
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queues[MOST_ENGINES];
static bool reads_spirv;

static bool find_device(void *library) {
    void *(*address_of)(const char *) = dlsym(library, "clGetExtensionFunctionAddress");
    clIcdGetPlatformIDsKHR_fn platforms = address_of ? address_of("clIcdGetPlatformIDsKHR") : NULL;
    if (!platforms || platforms(1, &platform, NULL))
        return false;
    cl = *(cl_icd_dispatch **)platform;

    /* PoCL's "basic" device runs a kernel in the calling thread, so an engine is one thread. */
    bool chosen = getenv("POCL_DEVICES");
    if (!chosen)
        setenv("POCL_DEVICES", "basic", 1);
    cl_int error = cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL);
    if (!chosen)
        unsetenv("POCL_DEVICES");
    return !error;
}

bool pocl_open(void) {
    const char *name = getenv("ZE_TEST_POCL");
    void *library = dlopen(name && *name ? name : "libpocl.so.2", RTLD_NOW);
    if (!library || !find_device(library)) {
        fprintf(stderr, "test driver: PoCL does not work: %s\n", library ? "no device" : dlerror());
        return false;
    }
    char versions[256] = "";
    cl->clGetDeviceInfo(device, CL_DEVICE_IL_VERSION, sizeof versions, versions, NULL);
    reads_spirv = strstr(versions, "SPIR-V");
    context = cl->clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    for (uint32_t i = 0; context && i < switches.engines[COMPUTE_ORDINAL]; i++)
        queues[i] = cl->clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    return context;
}

static char *read_whole(int file, size_t *size) {
    off_t end = lseek(file, 0, SEEK_END);
    *size = end > 0 ? end : 0;
    char *bytes = calloc(1, *size + 1);
    if (pread(file, bytes, *size, 0) < 0)
        *size = 0;
    close(file);
    return bytes;
}

/* LLVM bitcode for a PoCL that cannot read SPIR-V; NULL, and a log, if the translator fails. */
static char *translate(const Part *parts, uint32_t count, size_t *size, char **log) {
    int files[3];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++) {
        files[i] = memfd_create("translator", MFD_CLOEXEC);
        posix_spawn_file_actions_adddup2(&actions, files[i], i);
    }
    bool written = true;
    for (uint32_t i = 0; i < count; i++)
        written &= dprintf(files[0], "%zu\n", parts[i].size) > 0 &&
                   write(files[0], parts[i].words, parts[i].size) == (ssize_t)parts[i].size;
    lseek(files[0], 0, SEEK_SET);
    char *command[] = {DRIVER_SOURCES "/translate", TRANSLATOR, NULL};
    char *environment[] = {"PATH=/usr/bin:/bin", NULL};
    pid_t child;
    int status = 0; /* stays 0 if the program has the kernel reap its children */
    if (written && !posix_spawn(&child, command[0], &actions, NULL, command, environment))
        waitpid(child, &status, 0);
    else
        dprintf(files[2], "cannot run %s", command[0]);
    posix_spawn_file_actions_destroy(&actions);
    close(files[0]);

    char *messages = read_whole(files[2], size), *bitcode = read_whole(files[1], size);
    bool good = !status && *size;
    free(good ? messages : bitcode);
    if (!good)
        *log = messages;
    return good ? bitcode : NULL;
}

/* The program, or NULL and its log. */
static cl_program checked(cl_program program, cl_int error, char **log) {
    size_t size = 0;
    if (program && !error)
        return program;
    if (!program) {
        *log = strdup("PoCL does not accept the module");
        return NULL;
    }
    cl->clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    *log = calloc(1, size + 1);
    cl->clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, *log, NULL);
    cl->clReleaseProgram(program);
    return NULL;
}

static cl_program build_translated(const Part *parts, uint32_t count, char **log) {
    size_t size;
    const unsigned char *bitcode = (unsigned char *)translate(parts, count, &size, log);
    if (!bitcode)
        return NULL;
    cl_program program =
        cl->clCreateProgramWithBinary(context, 1, &device, &size, &bitcode, NULL, NULL);
    free((void *)bitcode);
    const char *options = "-x spir -spir-std=1.2";
    return checked(program, program && cl->clBuildProgram(program, 1, &device, options, NULL, NULL),
                   log);
}

void *pocl_build(const Part *parts, uint32_t count, char **log) {
    if (!reads_spirv)
        return build_translated(parts, count, log);
    cl_program units[count];
    cl_int error = CL_SUCCESS;
    for (uint32_t i = 0; i < count; i++) {
        units[i] = cl->clCreateProgramWithIL(context, parts[i].words, parts[i].size, NULL);
        if (units[i])
            error = count == 1
                        ? cl->clBuildProgram(units[i], 1, &device, "", NULL, NULL)
                        : cl->clCompileProgram(units[i], 1, &device, "", 0, NULL, NULL, NULL, NULL);
        if (!units[i] || error || count == 1)
            return checked(units[i], error, log);
    }
    cl_program linked =
        cl->clLinkProgram(context, 1, &device, "", count, units, NULL, NULL, &error);
    return checked(linked, error, log);
}

bool pocl_variable(void *program, const char *name, size_t *size, void **address) {
    cl_int (*find)(cl_device_id, cl_program, const char *, size_t *, void **) =
        cl->clGetExtensionFunctionAddressForPlatform(platform,
                                                     "clGetDeviceGlobalVariablePointerINTEL");
    return find && !find(device, program, name, size, address);
}

void *pocl_image(const void *format, const void *shape, void *texels) {
    return cl->clCreateImage(context, CL_MEM_USE_HOST_PTR, format, shape, texels, NULL);
}

void pocl_release_image(void *image) {
    cl->clReleaseMemObject(image);
}

void *pocl_sampler(bool normalised, uint32_t addressing, uint32_t filter) {
    return cl->clCreateSampler(context, normalised, addressing, filter, NULL);
}

void pocl_release_sampler(void *sampler) {
    cl->clReleaseSampler(sampler);
}

bool pocl_describe(Kernel *kernel) {
    cl_kernel own =
        cl->clCreateKernel(kernel->entry->program, kernel->entry->signature->name, NULL);
    if (!own)
        return false;
    size_t required[3] = {0};
    cl_ulong local = 0;
    cl->clGetKernelWorkGroupInfo(own, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required,
                                 required, NULL);
    cl->clGetKernelWorkGroupInfo(own, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local, &local, NULL);
    for (int i = 0; i < 3; i++)
        kernel->required_size[i] = required[i];
    kernel->local_bytes = local;
    cl->clReleaseKernel(own);
    return true;
}

static cl_int set_arguments(cl_kernel own, const Kernel *kernel) {
    const Signature *signature = kernel->entry->signature;
    cl_int error = CL_SUCCESS;
    for (uint32_t i = 0; !error && i < signature->count; i++) {
        const Argument *argument = &kernel->arguments[i];
        if (signature->parameters[i].kind == PARAMETER_HANDLE)
            error = cl->clSetKernelArg(own, i, sizeof(void *), *(void **)argument->value);
        else if (signature->parameters[i].kind != PARAMETER_POINTER)
            error = cl->clSetKernelArg(own, i, argument->size, argument->value);
        else if (*(void **)argument->value)
            error = cl->clSetKernelArgSVMPointer(own, i, *(void **)argument->value);
        else
            error = cl->clSetKernelArg(own, i, sizeof(cl_mem), NULL);
    }
    return error;
}

bool pocl_run(const Kernel *kernel, const ze_group_count_t *groups, uint32_t engine,
              int64_t *start_ns) {
    Entry *entry = kernel->entry;
    if (!entry->on_engine[engine])
        entry->on_engine[engine] = cl->clCreateKernel(entry->program, entry->signature->name, NULL);
    size_t counts[] = {groups->groupCountX, groups->groupCountY, groups->groupCountZ};
    size_t offset[3], global[3], local[3], dimensions = 1;
    for (int i = 0; i < 3; i++) {
        offset[i] = kernel->offset[i];
        local[i] = kernel->group_size[i];
        global[i] = local[i] * counts[i];
        if (!global[i])
            return true;
        if (global[i] > 1 || offset[i])
            dimensions = i + 1;
    }
    cl_event done;
    cl_int error = set_arguments(entry->on_engine[engine], kernel);
    if (!error)
        error = cl->clEnqueueNDRangeKernel(queues[engine], entry->on_engine[engine], dimensions,
                                           offset, global, local, 0, NULL, &done);
    if (error) {
        fprintf(stderr, "test driver: PoCL cannot run %s: %d\n", entry->signature->name, error);
        return false;
    }
    error = cl->clWaitForEvents(1, &done);
    /* PoCL compiles at the first launch, which is not the kernel's time. Its clock is ours. */
    cl_ulong started = 0;
    cl->clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_START, sizeof started, &started, NULL);
    if ((int64_t)started > *start_ns && (int64_t)started <= host_now())
        *start_ns = (int64_t)started;
    cl->clReleaseEvent(done);
    return !error;
}
