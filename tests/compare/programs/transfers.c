/* Transfers of rectangles and of SVM, none of which blocks. */
#include "../../capture/programs/common.h"

static void end_with_a_kernel(void) {
    launch(queue, adder(new_buffer(NULL), new_buffer(numbers), 1), N, NULL, NULL);
    OK(clFinish(queue));
}

static void rectangles(void) {
    static int back[N], more[N];
    size_t here[] = {4, 1, 0}, there[] = {8, 2, 1}, region[] = {20, 3, 2};
    cl_mem a = new_buffer(back), b = new_buffer(back);
    cl_event done;
    OK(clEnqueueWriteBufferRect(queue, a, CL_FALSE, here, there, region, 64, 384, 32, 192, numbers,
                                NO_EVENTS));
    OK(clEnqueueCopyBufferRect(queue, a, b, here, there, region, 64, 384, 48, 240, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, b, CL_FALSE, 0, BYTES, more, NO_EVENTS));
    OK(clEnqueueReadBufferRect(queue, b, CL_FALSE, there, here, region, 48, 240, 40, 200, back,
                               NO_EVENTS));
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &done));
    OK(clWaitForEvents(1, &done));
    end_with_a_kernel();
}

static void shared(void) {
    static int back[N];
    cl_svm_mem_flags fine = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER;
    int *a = clSVMAlloc(context, fine, BYTES, 0), *b = clSVMAlloc(context, fine, BYTES, 0);
    memset(b, 0, BYTES);
    memcpy(a, numbers, BYTES);
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, b, a, 400, NO_EVENTS));
    OK(clEnqueueSVMMemFill(queue, a, &numbers[7], 4, 100, NO_EVENTS));
    OK(clFinish(queue));
    b[3] = 77;
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, back, b, 200, NO_EVENTS));
    OK(clFinish(queue));
    end_with_a_kernel();
}

int main(int count, char **words) {
    (void)count;
    return run_scenario((struct scenario[]){SCENARIO(rectangles), SCENARIO(shared), {0}}, words);
}
