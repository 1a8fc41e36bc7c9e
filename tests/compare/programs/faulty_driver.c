/* PoCL with planted bugs, as a driver of its own. The environment chooses them:
 *
 *   FAULT_FROM, FAULT_TO  miscompiles, by replacing this text in a program's source
 *   FAULT_CALL, FAULT_AT  gets one transfer wrong: the way, and which of its kind, from 0
 *   FAULT_ROUNDING        is no bug: it does not contract, and so rounds otherwise
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EVENT_PARAMETERS cl_uint count, const cl_event *waits, cl_event *event
#define EVENTS count, waits, event

static cl_icd_dispatch real;

static bool is_due(const char *way, int call) {
    const char *chosen = getenv("FAULT_CALL"), *at = getenv("FAULT_AT");
    return chosen && at && !strcmp(chosen, way) && strtol(at, NULL, 10) == call;
}

static cl_program create_program(cl_context context, cl_uint count, const char **strings,
                                 const size_t *lengths, cl_int *status) {
    if (count != 1)
        return real.clCreateProgramWithSource(context, count, strings, lengths, status);
    const char *from = getenv("FAULT_FROM"), *to = getenv("FAULT_TO");
    const char *pragma = getenv("FAULT_ROUNDING") ? "#pragma OPENCL FP_CONTRACT OFF\n" : "";
    char *source = strndup(strings[0], lengths && lengths[0] ? lengths[0] : SIZE_MAX), *changed;
    char *found = from ? strstr(source, from) : NULL;
    if (found)
        *found = '\0';
    if (asprintf(&changed, "%s%s%s%s", pragma, source, found ? to : "",
                 found ? found + strlen(from) : "") < 0)
        abort();
    cl_program program =
        real.clCreateProgramWithSource(context, 1, (const char **)&changed, NULL, status);
    free(source);
    free(changed);
    return program;
}

/* A tracer's own reads are not counted: it makes none so far into a buffer. */
static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, EVENT_PARAMETERS) {
    static int calls;
    int call = offset > 1024 ? calls++ : -1;
    offset = is_due("read-offset", call) ? 0 : offset;
    size -= is_due("read-short", call) ? 4 : 0;
    return real.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, host, EVENTS);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *host, EVENT_PARAMETERS) {
    static int calls;
    int call = calls++;
    offset = is_due("write-offset", call) ? 0 : offset;
    size -= is_due("write-short", call) ? 4 : 0;
    return real.clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host, EVENTS);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, EVENT_PARAMETERS) {
    static int calls;
    int call = calls++;
    to_offset = is_due("copy-offset", call) ? 0 : to_offset;
    size += is_due("copy-long", call) ? 4 : 0;
    return real.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, EVENTS);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, EVENT_PARAMETERS) {
    static const char zeros[128];
    static int calls;
    int call = calls++;
    pattern = is_due("fill-zero", call) ? zeros : pattern;
    size -= is_due("fill-short", call) ? pattern_size : 0;
    return real.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size, EVENTS);
}

static void *from_pocl(const char *name) {
    void *library = dlopen("libpocl.so.2", RTLD_NOW);
    void *(*find)(const char *);
    *(void **)&find = dlsym(library, "clGetExtensionFunctionAddress");
    return find(name);
}

/* All of PoCL's objects share one table, which is changed in place. */
static cl_int platform_ids(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    cl_int (*ids)(cl_uint, cl_platform_id *, cl_uint *);
    *(void **)&ids = from_pocl("clIcdGetPlatformIDsKHR");
    cl_int status = ids(room, platforms, count);
    if (status != CL_SUCCESS || !platforms || real.clGetPlatformInfo)
        return status;
    cl_icd_dispatch *table = *(cl_icd_dispatch **)platforms[0];
    size_t lead = (uintptr_t)table % (size_t)getpagesize();
    mprotect((char *)table - lead, lead + sizeof *table, PROT_READ | PROT_WRITE);
    real = *table;
    table->clCreateProgramWithSource = create_program;
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clEnqueueCopyBuffer = copy_buffer;
    table->clEnqueueFillBuffer = fill_buffer;
    return status;
}

void *clGetExtensionFunctionAddress(const char *name) {
    return strcmp(name, "clIcdGetPlatformIDsKHR") ? from_pocl(name)
                                                  : __extension__(void *) platform_ids;
}
