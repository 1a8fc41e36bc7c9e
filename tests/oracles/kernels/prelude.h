// Each kernel here runs as 8 x 4 x 2 work-items in groups of 4 x 2 x 2, and reports values through
// the macros below. Every use of one has a row of 64 results, which is compared with a driver's.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define ITEMS 64
#define GROUP 16
#define AXIS(d) (get_global_id(d) - get_global_offset(d))
#define KERNEL                                                                                  \
    kernel void check(global const ulong *bits, global const float *reals, global ulong *exact, \
                      global float *floats, global double *doubles, global uint *lines,         \
                      global uint *scratch, local uint *shared)
#define BEGIN                                                                       \
    const uint id = AXIS(0) + 8 * (AXIS(1) + 4 * AXIS(2));                          \
    const uint lid = get_local_id(0) + 4 * (get_local_id(1) + 2 * get_local_id(2)); \
    const uint group = get_group_id(0) + 2 * get_group_id(1);                       \
    const ulong A = bits[id], B = bits[ITEMS + id], C = bits[2 * ITEMS + id];       \
    const float X = reals[id], Y = reals[ITEMS + id], Z = reals[2 * ITEMS + id]

#define REPORT(into, row, value) (lines[row] = __LINE__, into[row * ITEMS + id] = (value))
#define EXACT(...) REPORT(exact, __COUNTER__, (__VA_ARGS__))
#define FLOAT(...) REPORT(floats, __COUNTER__, (__VA_ARGS__))
#define DOUBLE(...) REPORT(doubles, __COUNTER__, (__VA_ARGS__))
// A float that must be right to the last bit.
#define BITS(...) EXACT(canonical(__VA_ARGS__))
// For what no driver here has: the kernel works the answer out in another way.
#define SAME(a, b) EXACT((a) != (b))

static uint canonical(float x) {
    return isnan(x) ? 1 : as_uint(x);
}
