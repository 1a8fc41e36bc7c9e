// cuda_fp16.h.
LS_BOTH float __widen(unsigned short bits) LS_IS("Half.widen");
LS_BOTH unsigned short __narrow(float) LS_IS("Half.narrow"), __narrow(double) LS_IS("Half.narrow");

struct __half {
    unsigned short bits;
    __half() = default;
    LS_INLINE __half(float x) : bits(__narrow(x)) {}
    template <class T, class = __as_double<T>> LS_INLINE __half(T x) : bits(__narrow(double(x))) {}
    LS_INLINE operator float() const { return __widen(bits); }
};
#define LS_1 __half
#define LS_2 __half2
#define LS_NAMED(before, after) before##half##after
#include "narrow_floats.cuh"
typedef __half half;
typedef __half2 half2;

LS_INLINE half __double2half(double x) { return x; }
LS_INLINE half2 __half2half2(half x) { return {x, x}; }

LS_BOTH unsigned short __atomic_add_half(half *, unsigned short) LS_IS("Half.atomicAdd");
LS_INLINE half atomicAdd(half *address, half x) {
    return __ushort_as_half(__atomic_add_half(address, x.bits));
}
LS_INLINE half2 atomicAdd(half2 *address, half2 v) {
    return {atomicAdd(&address->x, v.x), atomicAdd(&address->y, v.y)};
}
