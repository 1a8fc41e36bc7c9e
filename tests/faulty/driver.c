/* An OpenCL driver with a seeded bug: PoCL, with some of its dispatch table replaced. It lies below
 * the loader, and so below the tracer. The environment chooses the bug:
 *
 *   FAULT_FROM, FAULT_TO  miscompile, by replacing that text in every source
 *   FAULT=read-offset, write-offset, copy-offset  ignore the offset into the buffer
 *   FAULT=read-short, write-short, fill-short     leave out the last word or pattern
 *   FAULT=copy-long, fill-zero                    copy a word too many; fill with zeros
 *   FAULT=read-pitch, write-pitch, copy-pitch     of a rectangle: half the row pitch
 *   FAULT=svm-short                               leave out an SVM copy's last word
 *   FAULT=image-origin, image-pitch               write an image at x = 0, or with no host pitch
 *   FAULT=image-copy, image-fill                  copy from x = 0; fill with red and blue swapped
 *   FAULT=border, nearest                         a sampler has no border colour, or no filter
 *   FAULT_TRANSFER=N      only in the Nth of its kind, from 1; reads count from an offset of 1 KiB,
 *                         to leave out the tracer's own
 *   FAULT_ROUNDING        is no bug: never contract, and so round otherwise
 *   FAULT=crash, hang     in a launch
 *   FAULT=refuse          fail a launch with CL_OUT_OF_RESOURCES
 *   FAULT=last-group      leave out a launch's last work-group in x
 *   FAULT=offset          ignore a launch's global offset
 *   FAULT_KERNEL=NAME     only in the launches of this kernel
 *   FAULT_LAUNCH=N        only in the Nth of those in a process, from 1
 */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WAITS cl_uint count, const cl_event *waits, cl_event *event

static cl_icd_dispatch pocl;
static clIcdGetPlatformIDsKHR_fn pocl_platforms;

static bool is_set(const char *variable, const char *value) {
    const char *given = getenv(variable);
    return given && !strcmp(given, value);
}

static bool fault(const char *name) {
    return is_set("FAULT", name);
}

static cl_program create_program(cl_context context, cl_uint count, const char **parts,
                                 const size_t *lengths, cl_int *status) {
    const char *from = getenv("FAULT_FROM"), *to = getenv("FAULT_TO");
    bool miscompiles = from && *from && to, rounds = getenv("FAULT_ROUNDING");
    if (!miscompiles && !rounds)
        return pocl.clCreateProgramWithSource(context, count, parts, lengths, status);
    char *whole, *changed;
    size_t size;
    FILE *text = open_memstream(&whole, &size);
    for (cl_uint i = 0; i < count; i++)
        fwrite(parts[i], 1, lengths && lengths[i] ? lengths[i] : strlen(parts[i]), text);
    fclose(text);

    text = open_memstream(&changed, &size);
    fputs(rounds ? "#pragma OPENCL FP_CONTRACT OFF\n" : "", text);
    const char *rest = whole;
    for (const char *found; miscompiles && (found = strstr(rest, from));
         rest = found + strlen(from))
        fprintf(text, "%.*s%s", (int)(found - rest), rest, to);
    fputs(rest, text);
    fclose(text);
    cl_program made =
        pocl.clCreateProgramWithSource(context, 1, (const char **)&changed, NULL, status);
    free(whole);
    free(changed);
    return made;
}

static bool is_due(const char *name, long transfer) {
    const char *only = getenv("FAULT_TRANSFER");
    return fault(name) && (!only || strtol(only, NULL, 10) == transfer);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                          size_t size, void *host, WAITS) {
    static _Atomic long reads;
    long read = offset >= 1024 ? ++reads : 0;
    offset = is_due("read-offset", read) ? 0 : offset;
    size -= is_due("read-short", read) && size > 4 ? 4 : 0;
    return pocl.clEnqueueReadBuffer(queue, buffer, blocks, offset, size, host, count, waits, event);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t size, const void *host, WAITS) {
    static _Atomic long writes;
    long write = ++writes;
    offset = is_due("write-offset", write) ? 0 : offset;
    size -= is_due("write-short", write) && size > 4 ? 4 : 0;
    return pocl.clEnqueueWriteBuffer(queue, buffer, blocks, offset, size, host, count, waits,
                                     event);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t from,
                          size_t to, size_t size, WAITS) {
    static _Atomic long copies;
    long copy = ++copies;
    to = is_due("copy-offset", copy) ? 0 : to;
    size += is_due("copy-long", copy) ? 4 : 0;
    return pocl.clEnqueueCopyBuffer(queue, source, target, from, to, size, count, waits, event);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, WAITS) {
    static const char zeros[128];
    static _Atomic long fills;
    long fill = ++fills;
    pattern = is_due("fill-zero", fill) ? zeros : pattern;
    size -= is_due("fill-short", fill) && size > pattern_size ? pattern_size : 0;
    return pocl.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size, count,
                                    waits, event);
}

static size_t pitch(const char *name, size_t given) {
    return fault(name) ? given / 2 : given;
}

#define RECTANGLE                                                                              \
    const size_t *origin, const size_t *other, const size_t *region, size_t row, size_t slice, \
        size_t other_row, size_t other_slice

static cl_int read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocks, RECTANGLE,
                             void *host, WAITS) {
    return pocl.clEnqueueReadBufferRect(queue, buffer, blocks, origin, other, region, row, slice,
                                        pitch("read-pitch", other_row), other_slice, host, count,
                                        waits, event);
}

static cl_int write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocks, RECTANGLE,
                              const void *host, WAITS) {
    return pocl.clEnqueueWriteBufferRect(queue, buffer, blocks, origin, other, region,
                                         pitch("write-pitch", row), slice, other_row, other_slice,
                                         host, count, waits, event);
}

static cl_int copy_rectangle(cl_command_queue queue, cl_mem source, cl_mem target, RECTANGLE,
                             WAITS) {
    return pocl.clEnqueueCopyBufferRect(queue, source, target, origin, other, region,
                                        pitch("copy-pitch", row), slice, other_row, other_slice,
                                        count, waits, event);
}

static cl_int copy_svm(cl_command_queue queue, cl_bool blocks, void *to, const void *from,
                       size_t size, WAITS) {
    static _Atomic long copies;
    size -= is_due("svm-short", ++copies) ? 4 : 0;
    return pocl.clEnqueueSVMMemcpy(queue, blocks, to, from, size, count, waits, event);
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocks,
                          const size_t *origin, const size_t *region, size_t row, size_t slice,
                          const void *host, WAITS) {
    size_t at[] = {fault("image-origin") ? 0 : origin[0], origin[1], origin[2]};
    return pocl.clEnqueueWriteImage(queue, image, blocks, at, region,
                                    fault("image-pitch") ? 0 : row, slice, host, count, waits,
                                    event);
}

static cl_int copy_image(cl_command_queue queue, cl_mem source, cl_mem target, const size_t *from,
                         const size_t *to, const size_t *region, WAITS) {
    size_t at[] = {fault("image-copy") ? 0 : from[0], from[1], from[2]};
    return pocl.clEnqueueCopyImage(queue, source, target, at, to, region, count, waits, event);
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour,
                         const size_t *origin, const size_t *region, WAITS) {
    const cl_uint *given = colour, swapped[] = {given[2], given[1], given[0], given[3]};
    return pocl.clEnqueueFillImage(queue, image, fault("image-fill") ? swapped : given, origin,
                                   region, count, waits, event);
}

/* The tracer asks a sampler what it is, so only the kernel is given another. */
static cl_sampler sound_sampler, wrong_sampler;

static cl_sampler with_twin(cl_context context, cl_sampler made) {
    cl_uint own[3] = {0};
    for (cl_uint i = 0; i < 3; i++)
        pocl.clGetSamplerInfo(made, CL_SAMPLER_NORMALIZED_COORDS + i, sizeof *own, &own[i], NULL);
    wrong_sampler =
        pocl.clCreateSampler(context, own[0], fault("border") ? CL_ADDRESS_CLAMP_TO_EDGE : own[1],
                             fault("nearest") ? CL_FILTER_NEAREST : own[2], NULL);
    return sound_sampler = made;
}

static cl_sampler create_sampler(cl_context context, cl_bool normalised,
                                 cl_addressing_mode addressing, cl_filter_mode filter,
                                 cl_int *status) {
    return with_twin(context,
                     pocl.clCreateSampler(context, normalised, addressing, filter, status));
}

static cl_sampler create_sampler_with(cl_context context, const cl_sampler_properties *properties,
                                      cl_int *status) {
    return with_twin(context, pocl.clCreateSamplerWithProperties(context, properties, status));
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    bool is_sampler = value && sound_sampler && size == sizeof(cl_sampler) &&
                      !memcmp(value, &sound_sampler, size);
    return pocl.clSetKernelArg(kernel, index, size, is_sampler ? &wrong_sampler : value);
}

static bool is_chosen(cl_kernel kernel) {
    static _Atomic long launches;
    char name[256] = "";
    pocl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    if (getenv("FAULT_KERNEL") && !is_set("FAULT_KERNEL", name))
        return false;
    const char *only = getenv("FAULT_LAUNCH");
    return !only || strtol(only, NULL, 10) == ++launches;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local, WAITS) {
    size_t size[3] = {0};
    memcpy(size, global, sizeof *size * (dimensions < 3 ? dimensions : 3));
    if (is_chosen(kernel)) {
        if (fault("crash"))
            raise(SIGKILL); /* which no handler of LLVM's can catch */
        while (fault("hang"))
            pause();
        if (fault("refuse"))
            return CL_OUT_OF_RESOURCES;
        if (fault("last-group") && size[0] > (local ? local[0] : 1))
            size[0] -= local ? local[0] : 1;
        if (fault("offset"))
            offset = NULL;
    }
    return pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, size, local, count, waits,
                                       event);
}

static void seed_bugs(cl_icd_dispatch *table) {
    size_t within = (uintptr_t)table % (size_t)getpagesize();
    mprotect((char *)table - within, within + sizeof *table, PROT_READ | PROT_WRITE);
    pocl = *table;
    table->clCreateProgramWithSource = create_program;
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clEnqueueCopyBuffer = copy_buffer;
    table->clEnqueueFillBuffer = fill_buffer;
    table->clEnqueueReadBufferRect = read_rectangle;
    table->clEnqueueWriteBufferRect = write_rectangle;
    table->clEnqueueCopyBufferRect = copy_rectangle;
    table->clEnqueueSVMMemcpy = copy_svm;
    table->clEnqueueWriteImage = write_image;
    table->clEnqueueCopyImage = copy_image;
    table->clEnqueueFillImage = fill_image;
    table->clCreateSampler = create_sampler;
    table->clCreateSamplerWithProperties = create_sampler_with;
    table->clSetKernelArg = set_argument;
    table->clEnqueueNDRangeKernel = launch;
}

static cl_int platforms(cl_uint room, cl_platform_id *found, cl_uint *count) {
    cl_int status = pocl_platforms(room, found, count);
    if (status == CL_SUCCESS && found && !pocl.clEnqueueNDRangeKernel)
        seed_bugs(*(cl_icd_dispatch **)found[0]);
    return status;
}

void *clGetExtensionFunctionAddress(const char *name) {
    void *library = dlopen("libpocl.so.2", RTLD_NOW);
    void *(*find)(const char *) = library ? dlsym(library, "clGetExtensionFunctionAddress") : NULL;
    if (!find)
        return NULL;
    if (strcmp(name, "clIcdGetPlatformIDsKHR") != 0)
        return find(name);
    pocl_platforms = find(name);
    return platforms;
}
