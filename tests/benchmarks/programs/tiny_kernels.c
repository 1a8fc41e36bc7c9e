/* tiny_kernels COUNT PER_FINISH [self-timed]: prints the loop's seconds, the peak resident KiB and
 * the device. `self-timed` does what any profiler must: an event and stamps for each launch. */
#define _DEFAULT_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* getrusage would include the peak of the process that started this one. */
static long peak_kib(void) {
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        sscanf(line, "VmHWM: %ld", &peak);
    return peak;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    int count = atoi(argv[1]), per_finish = atoi(argv[2]), timed = argc > 3;
    const char *source = "kernel void tiny(global int *counter) { counter[0]++; }";
    cl_platform_id platform;
    cl_device_id device;
    char name[256];
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 1;
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue =
        clCreateCommandQueue(context, device, timed ? CL_QUEUE_PROFILING_ENABLE : 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "tiny", NULL);
    cl_int total = 0;
    cl_mem counter = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof total, &total, NULL);
    clSetKernelArg(kernel, 0, sizeof counter, &counter);
    cl_event *events = calloc((size_t)per_finish, sizeof *events);
    size_t one = 1;
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL); /* warms up */
    clFinish(queue);

    double start = now();
    for (int done = 0; done < count; done += per_finish) {
        for (int i = 0; i < per_finish; i++)
            clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL,
                                   timed ? &events[i] : NULL);
        clFinish(queue);
        for (int i = 0; timed && i < per_finish; i++) {
            cl_ulong stamp;
            for (int name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++)
                clGetEventProfilingInfo(events[i], name, sizeof stamp, &stamp, NULL);
            clReleaseEvent(events[i]);
        }
    }
    double seconds = now() - start;
    clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof total, &total, 0, NULL, NULL);
    printf("%.6f %ld %s\n", seconds, peak_kib(), name);
    free(events);
    return total != count + 1;
}
