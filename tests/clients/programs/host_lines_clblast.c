/* A call of CLBlast. Comments mark the lines. */
#include "../workloads/device.h"

#include <clblast_c.h>

int main(void) {
    open_device();
    cl_mem x = random_buffer(256, sizeof(float), 0);
    float first;
    CHECK(CLBlastSscal(256, 2, x, 0, 1, &queue, NULL));                         /* launch */
    CHECK(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, 4, &first, 0, NULL, NULL)); /* download */
}
