// What half and bfloat16 share. Each defines LS_1 and LS_2, its type and its pair, and LS_NAMED,
// which puts the type's word between two others. Arithmetic is done in a wider type, and rounded.
struct alignas(4) LS_2 {
    LS_1 x, y;
    LS_2() = default;
    LS_INLINE LS_2(LS_1 x, LS_1 y) : x(x), y(y) {}
};

LS_INLINE LS_1 LS_NAMED(__float2, )(float x) { return x; }
LS_INLINE LS_1 LS_NAMED(__float2, _rn)(float x) { return x; }
LS_INLINE LS_1 LS_NAMED(__int2, _rn)(int x) { return x; }
LS_INLINE LS_1 LS_NAMED(__uint2, _rn)(unsigned x) { return x; }
LS_INLINE float LS_NAMED(__, 2float)(LS_1 x) { return x; }
LS_INLINE int LS_NAMED(__, 2int_rn)(LS_1 x) { return __float2int_rn(x); }
LS_INLINE int LS_NAMED(__, 2int_rz)(LS_1 x) { return __float2int_rz(x); }
LS_INLINE short LS_NAMED(__, _as_short)(LS_1 x) { return x.bits; }
LS_INLINE unsigned short LS_NAMED(__, _as_ushort)(LS_1 x) { return x.bits; }
LS_INLINE LS_1 LS_NAMED(__ushort_as_, )(unsigned short bits) {
    LS_1 x;
    x.bits = bits;
    return x;
}
LS_INLINE LS_1 LS_NAMED(__short_as_, )(short bits) { return LS_NAMED(__ushort_as_, )(bits); }

LS_INLINE LS_2 LS_NAMED(make_, 2)(LS_1 x, LS_1 y) { return {x, y}; }
LS_INLINE LS_2 LS_NAMED(__halves2, 2)(LS_1 x, LS_1 y) { return {x, y}; }
LS_INLINE LS_2 LS_NAMED(__float2, 2_rn)(float x) { return {x, x}; }
LS_INLINE LS_2 LS_NAMED(__floats2, 2_rn)(float x, float y) { return {x, y}; }
LS_INLINE LS_2 LS_NAMED(__float22, 2_rn)(float2 v) { return {v.x, v.y}; }
LS_INLINE float2 LS_NAMED(__, 22float2)(LS_2 v) { return {v.x, v.y}; }
LS_INLINE LS_1 LS_NAMED(__low2, )(LS_2 v) { return v.x; }
LS_INLINE LS_1 LS_NAMED(__high2, )(LS_2 v) { return v.y; }
LS_INLINE float __low2float(LS_2 v) { return v.x; }
LS_INLINE float __high2float(LS_2 v) { return v.y; }

// A float has bits enough that rounding it again does no harm, but for a fused product and sum.
#define LS_HALF_ARITHMETIC(name, op)                                                               \
    LS_INLINE LS_1 operator op(LS_1 a, LS_1 b) { return float(a) op float(b); }                    \
    LS_INLINE LS_2 operator op(LS_2 a, LS_2 b) { return {a.x op b.x, a.y op b.y}; }                \
    LS_INLINE LS_1 &operator op##=(LS_1 &a, LS_1 b) { return a = a op b; }                         \
    LS_INLINE LS_2 &operator op##=(LS_2 &a, LS_2 b) { return a = a op b; }                         \
    LS_INLINE LS_1 __h##name(LS_1 a, LS_1 b) { return a op b; }                                    \
    LS_INLINE LS_2 __h##name##2(LS_2 a, LS_2 b) { return a op b; }
LS_HALF_ARITHMETIC(add, +) LS_HALF_ARITHMETIC(sub, -)
LS_HALF_ARITHMETIC(mul, *) LS_HALF_ARITHMETIC(div, /)
LS_INLINE LS_1 __hfma(LS_1 a, LS_1 b, LS_1 c) { return double(a) * double(b) + double(c); }
LS_INLINE LS_2 __hfma2(LS_2 a, LS_2 b, LS_2 c) {
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}
LS_INLINE LS_1 operator-(LS_1 x) { return -float(x); }
LS_INLINE LS_2 operator-(LS_2 v) { return {-v.x, -v.y}; }

#define LS_HALF_COMPARISON(name, op)                                                               \
    LS_INLINE bool operator op(LS_1 a, LS_1 b) { return float(a) op float(b); }                    \
    LS_INLINE bool __h##name(LS_1 a, LS_1 b) { return a op b; }
LS_HALF_COMPARISON(eq, ==) LS_HALF_COMPARISON(ne, !=) LS_HALF_COMPARISON(lt, <)
LS_HALF_COMPARISON(le, <=) LS_HALF_COMPARISON(gt, >) LS_HALF_COMPARISON(ge, >=)
LS_INLINE bool __hisnan(LS_1 x) { return isnan(float(x)); }

#define LS_HALF_PAIRS(name, function)                                                              \
    LS_INLINE LS_1 name(LS_1 a, LS_1 b) { return function(a, b); }                                 \
    LS_INLINE LS_2 name##2(LS_2 a, LS_2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }
LS_HALF_PAIRS(__hmin, fminf) LS_HALF_PAIRS(__hmax, fmaxf)
#define LS_HALF_MATH(one, two, function)                                                           \
    LS_INLINE LS_1 one(LS_1 x) { return function(float(x)); }                                      \
    LS_INLINE LS_2 two(LS_2 v) { return {one(v.x), one(v.y)}; }
#define LS_HALF_NAMED(name) LS_HALF_MATH(h##name, h2##name, name)
LS_HALF_MATH(__habs, __habs2, fabs) LS_HALF_MATH(__hneg, __hneg2, -) LS_HALF_MATH(hrcp, h2rcp, 1 /)
LS_HALF_NAMED(sqrt) LS_HALF_NAMED(rsqrt) LS_HALF_NAMED(exp) LS_HALF_NAMED(exp2) LS_HALF_NAMED(log)
LS_HALF_NAMED(log2) LS_HALF_NAMED(sin) LS_HALF_NAMED(cos) LS_HALF_NAMED(floor) LS_HALF_NAMED(ceil)
LS_HALF_NAMED(rint) LS_HALF_NAMED(trunc)

#define LS_HALF_SHUFFLE(name, Lane)                                                                \
    LS_INLINE LS_1 name(unsigned mask, LS_1 x, Lane lane, int width = 32) {                        \
        return name(mask, float(x), lane, width);                                                  \
    }                                                                                              \
    LS_INLINE LS_2 name(unsigned mask, LS_2 v, Lane lane, int width = 32) {                        \
        return {name(mask, v.x, lane, width), name(mask, v.y, lane, width)};                       \
    }
LS_HALF_SHUFFLE(__shfl_sync, int) LS_HALF_SHUFFLE(__shfl_up_sync, unsigned)
LS_HALF_SHUFFLE(__shfl_down_sync, unsigned) LS_HALF_SHUFFLE(__shfl_xor_sync, int)

#undef LS_1
#undef LS_2
#undef LS_NAMED
