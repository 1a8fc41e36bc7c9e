// cuda_fp16.h. Arithmetic is done in a wider type, and then rounded.
LS_BOTH float __widen(unsigned short bits) LS_IS("Half.widen");
LS_BOTH unsigned short __narrow(float) LS_IS("Half.narrow"), __narrow(double) LS_IS("Half.narrow");

struct __half {
    unsigned short bits;
    __half() = default;
    LS_INLINE __half(float x) : bits(__narrow(x)) {}
    template <class T, class = __as_double<T>> LS_INLINE __half(T x) : bits(__narrow(double(x))) {}
    LS_INLINE operator float() const { return __widen(bits); }
};
struct alignas(4) __half2 {
    __half x, y;
};
typedef __half half;
typedef __half2 half2;

LS_INLINE half __float2half(float x) { return x; }
LS_INLINE half __float2half_rn(float x) { return x; }
LS_INLINE half __double2half(double x) { return x; }
LS_INLINE half __int2half_rn(int x) { return x; }
LS_INLINE half __uint2half_rn(unsigned x) { return x; }
LS_INLINE float __half2float(half x) { return x; }
LS_INLINE int __half2int_rn(half x) { return __float2int_rn(x); }
LS_INLINE int __half2int_rz(half x) { return __float2int_rz(x); }
LS_INLINE short __half_as_short(half x) { return x.bits; }
LS_INLINE unsigned short __half_as_ushort(half x) { return x.bits; }
LS_INLINE half __ushort_as_half(unsigned short bits) {
    half x;
    x.bits = bits;
    return x;
}
LS_INLINE half __short_as_half(short bits) { return __ushort_as_half(bits); }

LS_INLINE half2 make_half2(half x, half y) { return {x, y}; }
LS_INLINE half2 __halves2half2(half x, half y) { return {x, y}; }
LS_INLINE half2 __half2half2(half x) { return {x, x}; }
LS_INLINE half2 __float2half2_rn(float x) { return {x, x}; }
LS_INLINE half2 __floats2half2_rn(float x, float y) { return {x, y}; }
LS_INLINE half2 __float22half2_rn(float2 v) { return {v.x, v.y}; }
LS_INLINE float2 __half22float2(half2 v) { return {v.x, v.y}; }
LS_INLINE half __low2half(half2 v) { return v.x; }
LS_INLINE half __high2half(half2 v) { return v.y; }
LS_INLINE float __low2float(half2 v) { return v.x; }
LS_INLINE float __high2float(half2 v) { return v.y; }

// A float has bits enough that rounding it again does no harm, but for a fused product and sum.
#define LS_HALF_ARITHMETIC(name, op)                                                               \
    LS_INLINE half operator op(half a, half b) { return float(a) op float(b); }                    \
    LS_INLINE half2 operator op(half2 a, half2 b) { return {a.x op b.x, a.y op b.y}; }             \
    LS_INLINE half &operator op##=(half &a, half b) { return a = a op b; }                         \
    LS_INLINE half2 &operator op##=(half2 &a, half2 b) { return a = a op b; }                      \
    LS_INLINE half __h##name(half a, half b) { return a op b; }                                    \
    LS_INLINE half2 __h##name##2(half2 a, half2 b) { return a op b; }
LS_HALF_ARITHMETIC(add, +) LS_HALF_ARITHMETIC(sub, -)
LS_HALF_ARITHMETIC(mul, *) LS_HALF_ARITHMETIC(div, /)
LS_INLINE half __hfma(half a, half b, half c) { return double(a) * double(b) + double(c); }
LS_INLINE half2 __hfma2(half2 a, half2 b, half2 c) {
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}
LS_INLINE half operator-(half x) { return -float(x); }
LS_INLINE half2 operator-(half2 v) { return {-v.x, -v.y}; }

#define LS_HALF_COMPARISON(name, op)                                                               \
    LS_INLINE bool operator op(half a, half b) { return float(a) op float(b); }                    \
    LS_INLINE bool __h##name(half a, half b) { return a op b; }
LS_HALF_COMPARISON(eq, ==) LS_HALF_COMPARISON(ne, !=) LS_HALF_COMPARISON(lt, <)
LS_HALF_COMPARISON(le, <=) LS_HALF_COMPARISON(gt, >) LS_HALF_COMPARISON(ge, >=)
LS_INLINE bool __hisnan(half x) { return isnan(float(x)); }

#define LS_HALF_PAIRS(name, function)                                                              \
    LS_INLINE half name(half a, half b) { return function(a, b); }                                 \
    LS_INLINE half2 name##2(half2 a, half2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }
LS_HALF_PAIRS(__hmin, fminf) LS_HALF_PAIRS(__hmax, fmaxf)
#define LS_HALF_MATH(one, two, function)                                                           \
    LS_INLINE half one(half x) { return function(float(x)); }                                      \
    LS_INLINE half2 two(half2 v) { return {one(v.x), one(v.y)}; }
#define LS_HALF_NAMED(name) LS_HALF_MATH(h##name, h2##name, name)
LS_HALF_MATH(__habs, __habs2, fabs) LS_HALF_MATH(__hneg, __hneg2, -) LS_HALF_MATH(hrcp, h2rcp, 1 /)
LS_HALF_NAMED(sqrt) LS_HALF_NAMED(rsqrt) LS_HALF_NAMED(exp) LS_HALF_NAMED(exp2) LS_HALF_NAMED(log)
LS_HALF_NAMED(log2) LS_HALF_NAMED(sin) LS_HALF_NAMED(cos) LS_HALF_NAMED(floor) LS_HALF_NAMED(ceil)
LS_HALF_NAMED(rint) LS_HALF_NAMED(trunc)

#define LS_HALF_SHUFFLE(name, Lane)                                                                \
    LS_INLINE half name(unsigned mask, half x, Lane lane, int width = 32) {                        \
        return name(mask, float(x), lane, width);                                                  \
    }                                                                                              \
    LS_INLINE half2 name(unsigned mask, half2 v, Lane lane, int width = 32) {                      \
        return {name(mask, v.x, lane, width), name(mask, v.y, lane, width)};                       \
    }
LS_HALF_SHUFFLE(__shfl_sync, int) LS_HALF_SHUFFLE(__shfl_up_sync, unsigned)
LS_HALF_SHUFFLE(__shfl_down_sync, unsigned) LS_HALF_SHUFFLE(__shfl_xor_sync, int)

LS_BOTH unsigned short __atomic_add_half(half *, unsigned short) LS_IS("Half.atomicAdd");
LS_INLINE half atomicAdd(half *address, half x) {
    return __ushort_as_half(__atomic_add_half(address, x.bits));
}
LS_INLINE half2 atomicAdd(half2 *address, half2 v) {
    return {atomicAdd(&address->x, v.x), atomicAdd(&address->y, v.y)};
}
