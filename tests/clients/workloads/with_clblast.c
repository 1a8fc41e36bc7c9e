/* CLBlast: routines of BLAS's three levels and its extras, real and complex. */
#include "device.h"

#include <clblast_c.h>

#define ROWS CLBlastLayoutRowMajor
#define COLUMNS CLBlastLayoutColMajor
#define PLAIN CLBlastTransposeNo
#define TURNED CLBlastTransposeYes
#define UPPER CLBlastTriangleUpper
#define DIAGONAL CLBlastDiagonalNonUnit
#define RUN(routine, ...) CHECK(CLBlast##routine(__VA_ARGS__, &queue, NULL))
#define VECTOR(buffer) buffer, 0, 1
#define MATRIX(buffer) buffer, 0, N

enum { N = 40, LENGTH = 1000, FLOATS = 2 * N * N };

static cl_mem floats(void) {
    return random_buffer(FLOATS, sizeof(float), -0.5);
}

static cl_mem doubles(void) {
    return random_buffer(FLOATS, sizeof(double), -0.5);
}

static void vectors(void) {
    cl_mem x = floats(), y = floats(), result = floats();
    RUN(Saxpy, LENGTH, 1.5F, VECTOR(x), VECTOR(y));
    RUN(Saxpy, 1024, 1.5F, VECTOR(x), VECTOR(y));
    RUN(Saxpy, LENGTH, 1.5F, x, 3, 2, VECTOR(y));
    RUN(Sscal, LENGTH, 0.5F, VECTOR(x));
    RUN(Sswap, LENGTH, VECTOR(x), VECTOR(y));
    RUN(Scopy, LENGTH, VECTOR(x), VECTOR(result));
    RUN(Shad, LENGTH, 2, VECTOR(x), VECTOR(y), 1, VECTOR(result));
    RUN(Sdot, LENGTH, result, 0, VECTOR(x), VECTOR(y));
    RUN(Cdotc, LENGTH, result, 0, VECTOR(x), VECTOR(y));
    RUN(Snrm2, LENGTH, result, 0, VECTOR(x));
    RUN(Sasum, LENGTH, result, 0, VECTOR(x));
    RUN(iSamax, LENGTH, result, 0, VECTOR(x));
    RUN(Ddot, LENGTH, doubles(), 0, VECTOR(doubles()), VECTOR(doubles()));
}

static void matrices_and_vectors(void) {
    cl_mem a = floats(), x = floats(), y = floats();
    cl_float2 half = {{0.5F, 0.25F}};
    RUN(Sgemv, ROWS, PLAIN, N, N, 1, MATRIX(a), VECTOR(x), 0.5F, VECTOR(y));
    RUN(Sgemv, COLUMNS, PLAIN, 64, 32, 1, a, 0, 64, VECTOR(x), 0, VECTOR(y));
    RUN(Cgemv, ROWS, TURNED, N, N, half, MATRIX(a), VECTOR(x), half, VECTOR(y));
    RUN(Sgbmv, ROWS, PLAIN, N, N, 2, 3, 1, MATRIX(a), VECTOR(x), 0, VECTOR(y));
    RUN(Ssymv, ROWS, UPPER, N, 1, MATRIX(a), VECTOR(x), 0, VECTOR(y));
    RUN(Strmv, ROWS, UPPER, PLAIN, DIAGONAL, N, MATRIX(a), VECTOR(x));
    RUN(Strsv, ROWS, UPPER, PLAIN, CLBlastDiagonalUnit, N, MATRIX(a), VECTOR(x));
    RUN(Sger, ROWS, N, N, 1, VECTOR(x), VECTOR(y), MATRIX(a));
    RUN(Ssyr2, ROWS, UPPER, N, 1, VECTOR(x), VECTOR(y), MATRIX(a));
    RUN(Cher, ROWS, UPPER, N, 1, VECTOR(x), MATRIX(a));
}

static void matrices(void) {
    cl_mem a = floats(), b = floats(), c = floats();
    cl_float2 half = {{0.5F, 0.25F}};
    RUN(Sgemm, ROWS, PLAIN, PLAIN, N, 33, 17, 1, MATRIX(a), MATRIX(b), 0.5F, MATRIX(c));
    RUN(Sgemm, COLUMNS, TURNED, PLAIN, N, N, N, 1, MATRIX(a), MATRIX(b), 0, MATRIX(c));
    RUN(Cgemm, ROWS, PLAIN, TURNED, N, N, N, half, MATRIX(a), MATRIX(b), half, MATRIX(c));
    RUN(Dgemm, ROWS, PLAIN, PLAIN, N, N, N, 1, MATRIX(doubles()), MATRIX(doubles()), 0,
        MATRIX(doubles()));
    RUN(Ssymm, ROWS, CLBlastSideLeft, UPPER, N, N, 1, MATRIX(a), MATRIX(b), 0, MATRIX(c));
    RUN(Ssyrk, ROWS, UPPER, PLAIN, N, N, 1, MATRIX(a), 0, MATRIX(c));
    RUN(Strmm, ROWS, CLBlastSideLeft, UPPER, PLAIN, DIAGONAL, N, N, 1, MATRIX(a), MATRIX(c));
    RUN(Strsm, ROWS, CLBlastSideLeft, UPPER, PLAIN, CLBlastDiagonalUnit, N, N, 1, MATRIX(a),
        MATRIX(c));
    RUN(Somatcopy, ROWS, TURNED, N, N, 2, MATRIX(a), MATRIX(c));
    RUN(SgemmStridedBatched, ROWS, PLAIN, PLAIN, 9, 9, 9, 1, a, 0, 9, 81, b, 0, 9, 81, 0, c, 0, 9,
        81, 3);
    CLBlastKernelMode mode = CLBlastKernelModeCrossCorrelation;
    RUN(Sim2col, mode, 2, 8, 8, 3, 3, 1, 1, 1, 1, 1, 1, a, 0, c, 0);
    RUN(Scol2im, mode, 2, 8, 8, 3, 3, 1, 1, 1, 1, 1, 1, a, 0, c, 0);
    RUN(Sconvgemm, mode, 2, 8, 8, 3, 3, 1, 1, 1, 1, 1, 1, 4, 2, a, 0, b, 0, c, 0);
}

int main(void) {
    open_device();
    vectors();
    matrices_and_vectors();
    matrices();
    CHECK(clFinish(queue));
}
