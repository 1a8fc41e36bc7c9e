/* What stacks.py and stacks.c load. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <unistd.h>

volatile int started, may_go;

void finish(cl_command_queue queue) {
    started = clFinish(queue); /* helper */
}

void run_and_wait(cl_command_queue queue, cl_kernel kernel) {
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, &(size_t){1}, 0, NULL, NULL);
    started = clFinish(queue); /* waits */
}

void open_later(cl_command_queue queue, cl_event gate) {
    for (started = 1; !may_go;)
        usleep(1000);
    usleep(20000);
    clFinish(queue);
    clSetUserEventStatus(gate, CL_COMPLETE);
}

void finish_for_ever(cl_command_queue queue) {
    for (;; usleep(10))
        clFinish(queue);
}
