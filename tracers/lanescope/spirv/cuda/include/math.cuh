// CUDA's mathematical functions and intrinsics.
template <bool, class T = void> struct __only_if {};
template <class T> struct __only_if<true, T> {
    typedef T type;
};
// As in C++, integers and mixed arguments are taken as doubles.
template <class... T> struct __numbers : __only_if<(__is_arithmetic(T) && ...), double> {};
template <class... T> using __as_double = typename __numbers<T...>::type;

#define LS_MATH(name, what, ...)                                                                   \
    LS_BOTH float name##f(__VA_ARGS__(float)) LS_IS("OpenCL.std." #what);                          \
    LS_BOTH float name(__VA_ARGS__(float)) LS_IS("OpenCL.std." #what);                             \
    LS_BOTH double name(__VA_ARGS__(double)) LS_IS("OpenCL.std." #what);                           \
    namespace std {                                                                                \
    using ::name, ::name##f;                                                                       \
    }
#define LS_ONE(T) T
#define LS_TWO(T) T, T
#define LS_THREE(T) T, T, T
#define LS_AND_INT(T) T, int
#define LS_AND_INT_POINTER(T) T, int *
#define LS_AND_POINTER(T) T, T *
#define LS_MATH_1(name)                                                                            \
    template <class T> __as_double<T> LS_BOTH name(T);                                             \
    LS_MATH(name, name, LS_ONE)                                                                    \
    template <class T> LS_INLINE __as_double<T> name(T x) { return name(double(x)); }
#define LS_MATH_2(name)                                                                            \
    template <class T, class U> __as_double<T, U> LS_BOTH name(T, U);                              \
    LS_MATH(name, name, LS_TWO)                                                                    \
    template <class T, class U> LS_INLINE __as_double<T, U> name(T x, U y) {                       \
        return name(double(x), double(y));                                                         \
    }
LS_MATH_1(acos) LS_MATH_1(acosh) LS_MATH_1(asin) LS_MATH_1(asinh) LS_MATH_1(atan) LS_MATH_1(atanh)
LS_MATH_1(cbrt) LS_MATH_1(ceil) LS_MATH_1(cos) LS_MATH_1(cosh) LS_MATH_1(cospi) LS_MATH_1(erf)
LS_MATH_1(erfc) LS_MATH_1(exp) LS_MATH_1(exp2) LS_MATH_1(exp10) LS_MATH_1(expm1) LS_MATH_1(fabs)
LS_MATH_1(floor) LS_MATH_1(lgamma) LS_MATH_1(log) LS_MATH_1(log2) LS_MATH_1(log10) LS_MATH_1(log1p)
LS_MATH_1(logb) LS_MATH_1(rint) LS_MATH_1(round) LS_MATH_1(rsqrt) LS_MATH_1(sin) LS_MATH_1(sinh)
LS_MATH_1(sinpi) LS_MATH_1(sqrt) LS_MATH_1(tan) LS_MATH_1(tanh) LS_MATH_1(tgamma) LS_MATH_1(trunc)
LS_MATH_2(atan2) LS_MATH_2(copysign) LS_MATH_2(fdim) LS_MATH_2(fmax) LS_MATH_2(fmin) LS_MATH_2(fmod)
LS_MATH_2(hypot) LS_MATH_2(nextafter) LS_MATH_2(remainder)
LS_BOTH float pow(float, int) LS_IS("OpenCL.std.pown");
LS_MATH_2(pow)
template <class T, class U, class V> LS_BOTH __as_double<T, U, V> fma(T, U, V);
LS_MATH(fma, fma, LS_THREE)
template <class T, class U, class V> LS_INLINE __as_double<T, U, V> fma(T x, U y, V z) {
    return fma(double(x), double(y), double(z));
}
LS_MATH(nearbyint, rint, LS_ONE)
LS_MATH(ldexp, ldexp, LS_AND_INT)
LS_INLINE double ldexp(int x, int exponent) { return ldexp(double(x), exponent); }
LS_MATH(scalbn, ldexp, LS_AND_INT)
LS_MATH(frexp, frexp, LS_AND_INT_POINTER)
LS_MATH(modf, modf, LS_AND_POINTER)

#define LS_DERIVED(T, f)                                                                           \
    LS_INLINE void sincos##f(T x, T *sine, T *cosine) { *sine = sin(x), *cosine = cos(x); }        \
    LS_INLINE void sincospi##f(T x, T *sine, T *cosine) { *sine = sinpi(x), *cosine = cospi(x); }  \
    LS_INLINE T rcbrt##f(T x) { return 1 / cbrt(x); }                                              \
    LS_INLINE T rhypot##f(T x, T y) { return 1 / hypot(x, y); }                                    \
    LS_INLINE T norm3d##f(T x, T y, T z) { return hypot(hypot(x, y), z); }                         \
    LS_INLINE T rnorm3d##f(T x, T y, T z) { return 1 / norm3d##f(x, y, z); }                       \
    LS_INLINE T normcdf##f(T x) { return erfc(x * -0.7071067811865476) / 2; }                      \
    LS_BOTH int ilogb##f(T) LS_IS("OpenCL.std.ilogb");                                             \
    LS_BOTH long lrint##f(T) LS_IS("OpConvertFToS.RTE");                                           \
    LS_BOTH long long llrint##f(T) LS_IS("OpConvertFToS.RTE");                                     \
    LS_INLINE long lround##f(T x) { return lrint##f(round(x)); }                                   \
    LS_INLINE long long llround##f(T x) { return lround##f(x); }                                   \
    LS_BOTH bool isnan(T) LS_IS("OpIsNan"), isinf(T) LS_IS("OpIsInf");                             \
    LS_BOTH bool isfinite(T) LS_IS("OpIsFinite"), signbit(T) LS_IS("OpSignBitSet");                \
    LS_BOTH T abs(T) LS_IS("OpenCL.std.fabs");
LS_DERIVED(float, f)
LS_DERIVED(double, )
LS_INLINE bool isnan(int) { return false; }
LS_INLINE void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }

#define LS_MIN_MAX(T, family)                                                                      \
    LS_BOTH T min(T, T) LS_IS("OpenCL.std." family "min"),                                         \
        max(T, T) LS_IS("OpenCL.std." family "max");
#define LS_MIXED_MIN_MAX(T, Wider)                                                                 \
    LS_INLINE Wider min(T a, Wider b) { return min((Wider)a, b); }                                 \
    LS_INLINE Wider min(Wider a, T b) { return min(a, (Wider)b); }                                 \
    LS_INLINE Wider max(T a, Wider b) { return max((Wider)a, b); }                                 \
    LS_INLINE Wider max(Wider a, T b) { return max(a, (Wider)b); }
#define LS_INTEGERS(T, letters)                                                                    \
    LS_MIN_MAX(T, "s_")                                                                            \
    LS_MIN_MAX(unsigned T, "u_")                                                                   \
    LS_MIXED_MIN_MAX(T, unsigned T)                                                                \
    LS_BOTH T abs(T) LS_IS("OpenCL.std.s_abs"), letters##abs(T) LS_IS("OpenCL.std.s_abs");
LS_INTEGERS(int, )
LS_INTEGERS(long, l)
LS_INTEGERS(long long, ll)
LS_MIN_MAX(float, "f")
LS_MIN_MAX(double, "f")
LS_MIXED_MIN_MAX(float, double)
LS_BOTH unsigned umin(unsigned, unsigned) LS_IS("OpenCL.std.u_min"),
    umax(unsigned, unsigned) LS_IS("OpenCL.std.u_max");
LS_BOTH long long llmin(long long, long long) LS_IS("OpenCL.std.s_min"),
    llmax(long long, long long) LS_IS("OpenCL.std.s_max");
LS_BOTH uint64_t ullmin(uint64_t, uint64_t) LS_IS("OpenCL.std.u_min"),
    ullmax(uint64_t, uint64_t) LS_IS("OpenCL.std.u_max");

#define LS_FAST(name) LS_BOTH float __##name##f(float) LS_IS("OpenCL.std.native_" #name);
LS_FAST(sin) LS_FAST(cos) LS_FAST(tan) LS_FAST(exp) LS_FAST(exp10) LS_FAST(log) LS_FAST(log2)
LS_FAST(log10)
LS_BOTH float __tanhf(float) LS_IS("OpenCL.std.tanh");
LS_BOTH float __powf(float, float) LS_IS("OpenCL.std.native_powr");
LS_BOTH float __fdividef(float, float) LS_IS("OpenCL.std.native_divide");
LS_BOTH float fdividef(float, float) LS_IS("OpFDiv"), __frsqrt_rn(float) LS_IS("OpenCL.std.rsqrt");
LS_INLINE void __sincosf(float x, float *sine, float *cosine) {
    *sine = __sinf(x), *cosine = __cosf(x);
}
LS_INLINE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

// Of arithmetic that names its rounding, only that to the nearest.
#define LS_TO_NEAREST(T, letter, fused)                                                            \
    LS_BOTH T __##letter##add_rn(T, T) LS_IS("OpFAdd"), __##letter##sub_rn(T, T) LS_IS("OpFSub");  \
    LS_BOTH T __##letter##mul_rn(T, T) LS_IS("OpFMul"), __##letter##div_rn(T, T) LS_IS("OpFDiv");  \
    LS_BOTH T __##letter##sqrt_rn(T) LS_IS("OpenCL.std.sqrt");                                     \
    LS_BOTH T fused(T, T, T) LS_IS("OpenCL.std.fma");                                              \
    LS_INLINE T __##letter##rcp_rn(T x) { return 1 / x; }
LS_TO_NEAREST(float, f, __fmaf_rn)
LS_TO_NEAREST(double, d, __fma_rn)

#define LS_CONVERSION(name, From, To, what)                                                        \
    LS_BOTH To __##name##_rn(From) LS_IS(what ".RTE"), __##name##_rz(From) LS_IS(what ".RTZ"),     \
        __##name##_ru(From) LS_IS(what ".RTP"), __##name##_rd(From) LS_IS(what ".RTN");
#define LS_CONVERSIONS(F, name, T, sign)                                                           \
    LS_CONVERSION(F##2##name, F, T, "OpConvertFTo" sign)                                           \
    LS_CONVERSION(name##2##F, T, F, "OpConvert" sign "ToF")
LS_CONVERSIONS(float, int, int, "S")
LS_CONVERSIONS(float, uint, unsigned, "U")
LS_CONVERSIONS(float, ll, long long, "S")
LS_CONVERSIONS(float, ull, unsigned long long, "U")
LS_CONVERSIONS(double, int, int, "S")
LS_CONVERSIONS(double, uint, unsigned, "U")
LS_CONVERSIONS(double, ll, long long, "S")
LS_CONVERSIONS(double, ull, unsigned long long, "U")
LS_CONVERSION(double2float, double, float, "OpFConvert")

#define LS_SAME_BITS(F, name, T)                                                                   \
    LS_BOTH T __##F##_as_##name(F) LS_IS("OpBitcast");                                             \
    LS_BOTH F __##name##_as_##F(T) LS_IS("OpBitcast");
LS_SAME_BITS(float, int, int)
LS_SAME_BITS(float, uint, unsigned)
LS_SAME_BITS(double, longlong, long long)
LS_INLINE int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
LS_INLINE int __double2loint(double x) { return __double_as_longlong(x); }
LS_INLINE double __hiloint2double(int high, int low) {
    return __longlong_as_double(uint64_t(high) << 32 | unsigned(low));
}

LS_BOTH int __popc(unsigned) LS_IS("OpenCL.std.popcount"), __clz(int) LS_IS("OpenCL.std.clz");
LS_BOTH long __popc64(long) LS_IS("OpenCL.std.popcount"), __clz64(long) LS_IS("OpenCL.std.clz");
LS_INLINE int __popcll(unsigned long long x) { return __popc64(x); }
LS_INLINE int __clzll(long long x) { return __clz64(x); }
LS_INLINE int __ffs(int x) { return 32 - __clz(x & -x); }
LS_INLINE int __ffsll(long long x) { return 64 - __clzll(x & -x); }
LS_BOTH unsigned __brev(unsigned) LS_IS("OpBitReverse");
LS_BOTH unsigned long long __brevll(unsigned long long) LS_IS("OpBitReverse");
LS_INLINE int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
LS_INLINE unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
LS_BOTH int __mulhi(int, int) LS_IS("OpenCL.std.s_mul_hi");
LS_BOTH unsigned __umulhi(unsigned, unsigned) LS_IS("OpenCL.std.u_mul_hi");
LS_BOTH long long __mul64hi(long long, long long) LS_IS("OpenCL.std.s_mul_hi");
LS_BOTH unsigned long long __umul64hi(unsigned long long, unsigned long long)
    LS_IS("OpenCL.std.u_mul_hi");
LS_BOTH int __hadd(int, int) LS_IS("OpenCL.std.s_hadd"),
    __rhadd(int, int) LS_IS("OpenCL.std.s_rhadd");
LS_BOTH unsigned __uhadd(unsigned, unsigned) LS_IS("OpenCL.std.u_hadd"),
    __urhadd(unsigned, unsigned) LS_IS("OpenCL.std.u_rhadd");
LS_INLINE unsigned __sad(int a, int b, unsigned sum) { return sum + (max(a, b) - min(a, b)); }
LS_INLINE unsigned __usad(unsigned a, unsigned b, unsigned sum) {
    return sum + (max(a, b) - min(a, b));
}
LS_INLINE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return (uint64_t(high) << 32 | low) << (shift & 31) >> 32;
}
LS_INLINE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return (uint64_t(high) << 32 | low) >> (shift & 31);
}
LS_INLINE unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const uint64_t bytes = uint64_t(high) << 32 | low;
    unsigned result = 0;
    for (int at = 0; at < 4; at++)
        result |= uint8_t(bytes >> 8 * (selector >> 4 * at & 7)) << 8 * at;
    return result;
}
#define LS_DP4A(T, Byte)                                                                           \
    LS_INLINE T __dp4a(T a, T b, T sum) {                                                          \
        return sum + Byte(a) * Byte(b) + Byte(a >> 8) * Byte(b >> 8) +                             \
               Byte(a >> 16) * Byte(b >> 16) + Byte(a >> 24) * Byte(b >> 24);                      \
    }
LS_DP4A(int, int8_t)
LS_DP4A(unsigned, uint8_t)
