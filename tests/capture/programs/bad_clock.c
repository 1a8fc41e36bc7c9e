/* A layer that goes under the tracer and spoils the driver's stamps, as $BAD_CLOCK says. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch hooks;
static const cl_icd_dispatch *next;

static cl_int spoil(cl_event event, cl_profiling_info name, size_t size, void *out, size_t *used) {
    static int commands;
    const char *how = getenv("BAD_CLOCK");
    cl_int status = next->clGetEventProfilingInfo(event, name, size, out, used);
    cl_ulong *stamp = out;
    commands += name == CL_PROFILING_COMMAND_QUEUED;
    if (strcmp(how, "drift") == 0)
        *stamp += 1800000000000000000u + *stamp / 10000;
    if (strcmp(how, "stuck") == 0)
        *stamp = 0;
    if (strcmp(how, "queued-early") == 0 && commands == 2 && name == CL_PROFILING_COMMAND_QUEUED)
        *stamp -= 5000000000u;
    if (strcmp(how, "ten-minutes") == 0 && commands == 2 && name == CL_PROFILING_COMMAND_END)
        *stamp += 600000000000u;
    return status;
}

cl_int clGetLayerInfo(cl_uint name, size_t size, void *out, size_t *used) {
    if (name != 0x4240 || (out && size < sizeof(cl_uint)))
        return CL_INVALID_VALUE;
    if (out)
        *(cl_uint *)out = 100;
    if (used)
        *used = sizeof(cl_uint);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_out,
                   const cl_icd_dispatch **hooks_out) {
    next = target;
    hooks.clGetEventProfilingInfo = spoil;
    *entries_out = entries;
    *hooks_out = &hooks;
    return CL_SUCCESS;
}
