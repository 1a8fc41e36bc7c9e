#include "harness.cuh"
#include <cuda_fp16.h>

#include <cfloat>
#include <cmath>

__global__ void integers(Results results) {
    Thread t(results);
    const int a = t.id ? t.random(1) : 0, b = t.random(2), small = t.id - 70;
    const unsigned u = a, v = b;
    const long long wide = (long long)a * b;
    t << a / (small | 1) << a % (small | 1) << u / 7 << (a >> 5) << (u >> 5) << (wide >> 40);
    t << min(a, b) << max(u, v) << min(a, v) << max(wide, 5LL) << abs(small) << llabs(wide);
    t << __popc(u) << __popcll(wide) << __clz(a) << __clzll(wide) << __ffs(a) << __ffsll(wide);
    t << __brev(u) << __brevll(wide) << __mul24(small, b >> 12) << __umul24(u, v) << __mulhi(a, b);
    t << __umulhi(u, v) << __mul64hi(wide, -wide) << __umul64hi(wide, wide) << __hadd(a, b);
    t << __rhadd(a, b) << __uhadd(u, v) << __urhadd(u, v) << __sad(a / 2, b / 2, 3) << __usad(u, v, 3);
    t << __funnelshift_l(u, v, t.id) << __funnelshift_r(u, v, t.id) << __byte_perm(u, v, v & 0x7777);
    t << __dp4a(a, b, 1) << __dp4a(u, v, 1u) << (signed char)a << (unsigned short)a << bool(a & 4);
}

__global__ void conversions(Results results) {
    Thread t(results);
    const float x = (t.id - 64) * 0.75f, huge = x * 1e8f;
    const double d = t.fraction(3) / 3.0 - 0.1;
    const int a = t.random(4);
    t << int(x) << float(a) << double(a) << float(d) << float(unsigned(a)) << float(x > 0);
    t << __float2int_rn(x) << __float2int_rz(x) << __float2int_ru(x) << __float2int_rd(x);
    t << __float2int_rz(huge) << __float2uint_rn(huge) << __float2ll_ru(huge) << __float2ull_rd(x);
    t << __int2float_rn(a) << __int2float_rz(a) << __int2float_ru(a) << __uint2float_rd(a);
    t << __double2float_rz(d) << __double2float_ru(d) << __double2int_rn(d * 99) << __ll2double_rn(a);
    t << __double2hiint(d) << __double2loint(d) << __hiloint2double(0x40000000 + t.id, a);
    t << lrintf(x) << lroundf(x) << llrint(d * 1e12) << rintf(x) << roundf(x) << floorf(x)
      << ceilf(x) << truncf(x) << nearbyintf(x);
}

template <class T> __global__ void mathematics(Results results) {
    Thread t(results);
    const T x = t.fraction(5) * 0.5f + 0.25f, y = t.fraction(6) * 8 - 4, odd = 1 / T(t.id % 3 - 1);
    t << x / y << sqrt(x) << fma(x, y, x) << fabs(y) << fmin(x, y) << fmax(x, y) << max(x, y)
      << fmod(y, x) << remainder(y, x) << copysign(x, y) << fdim(x, y) << nextafter(x, y)
      << ldexp(x, t.id - 60) << logb(y) << ilogb(y) << std::abs(y);
    t << bool(isnan(odd - odd)) << bool(isinf(odd)) << bool(isfinite(odd)) << bool(signbit(y));
    int exponent;
    T whole, sine, cosine;
    t << frexp(y, &exponent) << exponent << modf(y, &whole) << whole;
    sincos(y, &sine, &cosine);
    t.near(sine, cosine, sin(y), cos(y), tan(x), asin(x), acos(x), atan(y), atan2(y, x), sinh(y),
           cosh(y), tanh(y), asinh(y), acosh(x + 1), atanh(x), sinpi(x), cospi(x / 2));
    t.near(exp(y), exp2(y), exp10(y), expm1(y), log(x), log2(x), log10(x), log1p(x), pow(x, y),
           pow(x, 3), cbrt(y), rsqrt(x), hypot(x, y), erf(y), erfc(y), tgamma(x), lgamma(x),
           std::exp(x), normcdf(y), rcbrt(y));
}

__global__ void intrinsics(Results results) {
    Thread t(results);
    const float x = t.fraction(7) + 0.25f, y = t.fraction(8) * 4 - 2;
    t << __fadd_rn(x, y) << __fsub_rn(x, y) << __fmul_rn(x, y) << __fdiv_rn(x, y) << __frcp_rn(x)
      << __fsqrt_rn(x) << __fmaf_rn(x, y, x) << __saturatef(y) << __dmul_rn(x, 0.1) << x * y + x;
    t << FLT_MAX << FLT_EPSILON << -INFINITY << M_PI << sqrt(double(t.id));
    t.near(__expf(y), __exp10f(y), __logf(x + 2), __log2f(x + 2), __log10f(x + 2), __sinf(x),
           __cosf(x / 2), __tanf(x / 2), __powf(x, y), __fdividef(y, x), rsqrtf(x),
           norm3df(x, y, 2), rhypotf(x, y));
}

__global__ void halves(Results results) {
    Thread t(results);
    __shared__ half shared[64], total;
    const half a = __float2half(t.fraction(9) * 9), b = t.fraction(10) - 2;
    const auto put = [&](auto... values) { (t << ... << __half_as_ushort(values)); };
    put(a, a + b, __hsub(a, b), __hmul(a, b), __hfma(a, b, a), -a, __habs(b), __hmax(a, b),
        hfloor(a), __int2half_rn(t.random(11) % 9999), __double2half(t.id / 7.0));
    t << __half2float(a) << (a > -b) << __hlt(a, b) << __half2int_rz(a);
    half2 pair = __hfma2(make_half2(a, b), __floats2half2_rn(3, 0.1f), __half2half2(b));
    pair += __shfl_xor_sync(ALL, pair, 1);
    put(pair.x, __high2half(pair), __shfl_down_sync(ALL, a, 1));
    t << __half22float2(pair).y;
    shared[threadIdx.x] = a;
    if (threadIdx.x == 0)
        total = 0.0f;
    __syncthreads();
    atomicAdd(&total, __int2half_rn(t.id % 8));
    __syncthreads();
    put(reinterpret_cast<half2 *>(shared)[threadIdx.x / 4].y, total);
}

int main() {
    RUN(integers);
    RUN(conversions);
    RUN(mathematics<float>);
    RUN(mathematics<double>);
    RUN(intrinsics);
    RUN(halves);
}
