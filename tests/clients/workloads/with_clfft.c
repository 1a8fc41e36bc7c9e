/* clFFT: transforms of one to three dimensions, there and back, in each layout. */
#include "device.h"

#include <clFFT.h>

static void transform(clfftDim dimensions, size_t *lengths, clfftPrecision precision,
                      clfftLayout from, clfftLayout to, clfftDirection direction) {
    size_t size = precision == CLFFT_SINGLE ? sizeof(float) : sizeof(double), count = 4;
    for (int axis = 0; axis < (int)dimensions; axis++)
        count *= lengths[axis];
    cl_mem in[] = {random_buffer(count, size, -0.5), random_buffer(count, size, -0.5)};
    cl_mem out[] = {random_buffer(count, size, 0), random_buffer(count, size, 0)};
    clfftPlanHandle plan;
    CHECK(clfftCreateDefaultPlan(&plan, context, dimensions, lengths));
    CHECK(clfftSetPlanPrecision(plan, precision));
    CHECK(clfftSetLayout(plan, from, to));
    CHECK(clfftSetResultLocation(plan, CLFFT_OUTOFPLACE));
    CHECK(clfftEnqueueTransform(plan, direction, 1, &queue, 0, NULL, NULL, in, out, NULL));
    CHECK(clFinish(queue));
    CHECK(clfftDestroyPlan(&plan));
}

int main(void) {
    open_device();
    clfftSetupData setup = {clfftVersionMajor, clfftVersionMinor, clfftVersionPatch, 0};
    CHECK(clfftSetup(&setup));
    const clfftLayout pairs = CLFFT_COMPLEX_INTERLEAVED, planes = CLFFT_COMPLEX_PLANAR;
    const clfftLayout half = CLFFT_HERMITIAN_INTERLEAVED;
    size_t lengths[] = {64, 1024, 81, 125, 49, 143, 360, 8192};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        transform(CLFFT_1D, &lengths[i], CLFFT_SINGLE, pairs, pairs, CLFFT_FORWARD);
    }
    transform(CLFFT_1D, (size_t[]){256}, CLFFT_SINGLE, planes, planes, CLFFT_BACKWARD);
    transform(CLFFT_1D, (size_t[]){120}, CLFFT_DOUBLE, pairs, planes, CLFFT_FORWARD);
    transform(CLFFT_1D, (size_t[]){128}, CLFFT_SINGLE, CLFFT_REAL, half, CLFFT_FORWARD);
    transform(CLFFT_1D, (size_t[]){90}, CLFFT_SINGLE, half, CLFFT_REAL, CLFFT_BACKWARD);
    transform(CLFFT_2D, (size_t[]){32, 24}, CLFFT_SINGLE, pairs, pairs, CLFFT_FORWARD);
    transform(CLFFT_2D, (size_t[]){16, 16}, CLFFT_DOUBLE, pairs, pairs, CLFFT_BACKWARD);
    transform(CLFFT_2D, (size_t[]){20, 12}, CLFFT_SINGLE, CLFFT_REAL, half, CLFFT_FORWARD);
    transform(CLFFT_3D, (size_t[]){8, 6, 10}, CLFFT_SINGLE, pairs, pairs, CLFFT_FORWARD);
    CHECK(clfftTeardown());
}
