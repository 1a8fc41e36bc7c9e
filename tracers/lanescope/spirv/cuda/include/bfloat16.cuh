// cuda_bf16.h. The simulator has no such type, so memory shows its bits.
LS_INLINE unsigned short __to_bfloat16(float x) {
    const unsigned bits = __float_as_uint(x), is_nan = isnan(x);
    return is_nan * 0x7fff + !is_nan * ((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
// An inexact float is made odd, so that rounding it again does no harm.
LS_INLINE unsigned short __to_bfloat16(double x) {
    const float cut = __double2float_rz(x);
    return __to_bfloat16(__uint_as_float(__float_as_uint(cut) | (cut != x)));
}

struct __nv_bfloat16 {
    unsigned short bits;
    __nv_bfloat16() = default;
    LS_INLINE __nv_bfloat16(float x) : bits(__to_bfloat16(x)) {}
    template <class T, class = __as_double<T>>
    LS_INLINE __nv_bfloat16(T x) : bits(__to_bfloat16(double(x))) {}
    LS_INLINE operator float() const { return __uint_as_float(bits << 16); }
};
#define LS_1 __nv_bfloat16
#define LS_2 __nv_bfloat162
#define LS_NAMED(before, after) before##bfloat16##after
#include "narrow_floats.cuh"
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

LS_INLINE nv_bfloat162 __bfloat162bfloat162(nv_bfloat16 x) { return {x, x}; }

LS_BOTH void __atomic_add_bfloat16() LS_IS("not covered: atomics on bfloat16");
LS_INLINE nv_bfloat16 atomicAdd(nv_bfloat16 *, nv_bfloat16 x) { return __atomic_add_bfloat16(), x; }
LS_INLINE nv_bfloat162 atomicAdd(nv_bfloat162 *, nv_bfloat162 v) {
    return __atomic_add_bfloat16(), v;
}
