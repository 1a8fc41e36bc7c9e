// What CUDA gives all device code, but for its mathematics.
//
// LS_IS names what a function with no body is, as ../calls.py reads it. One that is LS_INLINE
// leaves no trace of itself: its steps belong to the line that calls it.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define LS_IS(what) __asm__(what)
#define LS_BOTH __host__ __device__
#define LS_INLINE __attribute__((always_inline, nodebug)) inline __host__ __device__

typedef unsigned long size_t, uintptr_t, uint64_t, ulong;
typedef long ptrdiff_t, intptr_t, ssize_t, int64_t;
typedef unsigned uint32_t, uint;
typedef int int32_t;
typedef unsigned short uint16_t, ushort;
typedef short int16_t;
typedef unsigned char uint8_t;
typedef signed char int8_t;

#define LS_VECTORS(name, T)                                                                        \
    struct name##1 {                                                                               \
        T x;                                                                                       \
    };                                                                                             \
    struct alignas(2 * sizeof(T)) name##2 {                                                        \
        T x, y;                                                                                    \
    };                                                                                             \
    struct name##3 {                                                                               \
        T x, y, z;                                                                                 \
    };                                                                                             \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {                                   \
        T x, y, z, w;                                                                              \
    };                                                                                             \
    constexpr LS_INLINE name##1 make_##name##1(T x) { return {x}; }                                \
    constexpr LS_INLINE name##2 make_##name##2(T x, T y) { return {x, y}; }                        \
    constexpr LS_INLINE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                \
    constexpr LS_INLINE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
LS_VECTORS(char, signed char)
LS_VECTORS(uchar, unsigned char)
LS_VECTORS(short, short)
LS_VECTORS(ushort, unsigned short)
LS_VECTORS(int, int)
LS_VECTORS(uint, unsigned)
LS_VECTORS(long, long)
LS_VECTORS(ulong, unsigned long)
LS_VECTORS(longlong, long long)
LS_VECTORS(ulonglong, unsigned long long)
LS_VECTORS(float, float)
LS_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr LS_INLINE dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr LS_INLINE dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr LS_INLINE operator uint3() const { return {x, y, z}; }
};

#define LS_AXIS(builtin, axis, number)                                                             \
    static LS_BOTH unsigned get_##axis() LS_IS("BuiltIn." #builtin "." #number);                   \
    __declspec(property(get = get_##axis)) unsigned axis;
#define LS_ID(name, builtin)                                                                       \
    struct __##name {                                                                              \
        LS_AXIS(builtin, x, 0)                                                                     \
        LS_AXIS(builtin, y, 1)                                                                     \
        LS_AXIS(builtin, z, 2)                                                                     \
        LS_INLINE operator uint3() const { return {x, y, z}; }                                     \
        LS_INLINE operator dim3() const { return {x, y, z}; }                                      \
    };                                                                                             \
    extern const __device__ __##name name;
LS_ID(threadIdx, LocalInvocationId)
LS_ID(blockIdx, WorkgroupId)
LS_ID(blockDim, WorkgroupSize)
LS_ID(gridDim, NumWorkgroups)

// ../compiling.py turns warpSize into __lanes(): the device may be a small one for teaching.
constexpr int warpSize = 32;
LS_BOTH int __lanes() LS_IS("BuiltIn.SubgroupMaxSize");
LS_BOTH unsigned __lane_id() LS_IS("BuiltIn.SubgroupLocalInvocationId");

// Barriers and fences. __syncthreads is clang's own.
LS_BOTH void __fence(int scope) LS_IS("OpMemoryBarrier");
LS_INLINE void __threadfence_block() { __fence(2); }
LS_INLINE void __threadfence() { __fence(1); }
LS_INLINE void __threadfence_system() { __fence(0); }
LS_BOTH void __block_barrier() LS_IS("llvm.nvvm.barrier0");
LS_BOTH int __block_sum(int) LS_IS("OpGroupIAdd");
LS_INLINE int __syncthreads_count(int predicate) {
    __block_barrier();
    return __block_sum(predicate != 0);
}
LS_INLINE int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
LS_INLINE int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
LS_INLINE void __nanosleep(unsigned) {}

// Warp functions, which the simulator knows by these names.
LS_BOTH void __syncwarp(unsigned mask = ~0U);
LS_BOTH unsigned __activemask(), __ballot_sync(unsigned mask, int predicate);
LS_BOTH int __all_sync(unsigned mask, int predicate), __any_sync(unsigned mask, int predicate);
#define LS_WARP_FUNCTIONS(T)                                                                       \
    LS_BOTH T __shfl_sync(unsigned mask, T value, int lane, int width = 32);                       \
    LS_BOTH T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32);              \
    LS_BOTH T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32);            \
    LS_BOTH T __shfl_xor_sync(unsigned mask, T value, int lane_mask, int width = 32);              \
    LS_BOTH unsigned __match_any_sync(unsigned mask, T value);                                     \
    LS_INLINE unsigned __match_all_sync(unsigned mask, T value, int *all) {                        \
        const unsigned alike = __match_any_sync(mask, value), here = mask & __activemask();        \
        *all = alike == here;                                                                      \
        return here * (alike == here);                                                             \
    }
LS_WARP_FUNCTIONS(int)
LS_WARP_FUNCTIONS(unsigned)
LS_WARP_FUNCTIONS(long)
LS_WARP_FUNCTIONS(unsigned long)
LS_WARP_FUNCTIONS(long long)
LS_WARP_FUNCTIONS(unsigned long long)
LS_WARP_FUNCTIONS(float)
LS_WARP_FUNCTIONS(double)
LS_BOTH unsigned __reduce_add_sync(unsigned mask, unsigned), __reduce_and_sync(unsigned, unsigned),
    __reduce_or_sync(unsigned mask, unsigned), __reduce_xor_sync(unsigned mask, unsigned),
    __reduce_min_sync(unsigned mask, unsigned), __reduce_max_sync(unsigned mask, unsigned);
LS_BOTH int __reduce_add_sync(unsigned mask, int);
LS_BOTH int __reduce_min_sync(unsigned mask, int) LS_IS("__reduce_min_sync.signed");
LS_BOTH int __reduce_max_sync(unsigned mask, int) LS_IS("__reduce_max_sync.signed");

#define LS_ATOMIC(name, what, T, ...)                                                              \
    LS_BOTH T name(T *address, ##__VA_ARGS__, T value) LS_IS(what);                                \
    LS_BOTH T name##_block(T *address, ##__VA_ARGS__, T value) LS_IS(what ".block");               \
    LS_BOTH T name##_system(T *address, ##__VA_ARGS__, T value) LS_IS(what);
#define LS_INTEGER_ATOMICS(T, sign)                                                                \
    LS_ATOMIC(atomicMin, "OpAtomic" sign "Min", T)                                                 \
    LS_ATOMIC(atomicMax, "OpAtomic" sign "Max", T)                                                 \
    LS_ATOMIC(atomicAnd, "OpAtomicAnd", T)                                                         \
    LS_ATOMIC(atomicOr, "OpAtomicOr", T)                                                           \
    LS_ATOMIC(atomicXor, "OpAtomicXor", T)
#define LS_COUNTING_ATOMICS(T)                                                                     \
    LS_ATOMIC(atomicAdd, "OpAtomicIAdd", T)                                                        \
    LS_ATOMIC(atomicExch, "OpAtomicExchange", T)                                                   \
    LS_ATOMIC(atomicCAS, "OpAtomicCompareExchange", T, T expected)
LS_INTEGER_ATOMICS(int, "S")
LS_INTEGER_ATOMICS(unsigned, "U")
LS_INTEGER_ATOMICS(long long, "S")
LS_INTEGER_ATOMICS(unsigned long long, "U")
LS_COUNTING_ATOMICS(int)
LS_COUNTING_ATOMICS(unsigned)
LS_COUNTING_ATOMICS(unsigned long long)
LS_ATOMIC(atomicSub, "OpAtomicISub", int)
LS_ATOMIC(atomicSub, "OpAtomicISub", unsigned)
LS_ATOMIC(atomicCAS, "OpAtomicCompareExchange", unsigned short, unsigned short expected)
LS_ATOMIC(atomicAdd, "OpAtomicFAddEXT", float)
LS_ATOMIC(atomicAdd, "OpAtomicFAddEXT", double)
LS_ATOMIC(atomicExch, "OpAtomicExchange", float)
LS_ATOMIC(atomicInc, "atomicInc", unsigned)
LS_ATOMIC(atomicDec, "atomicDec", unsigned)

// Hints to the caches change nothing here.
#define LS_LOAD(name)                                                                              \
    template <class T> LS_INLINE T name(const T *address) { return *address; }
#define LS_STORE(name)                                                                             \
    template <class T> LS_INLINE void name(T *address, decltype(T()) value) { *address = value; }
LS_LOAD(__ldg) LS_LOAD(__ldca) LS_LOAD(__ldcg) LS_LOAD(__ldcs) LS_LOAD(__ldlu) LS_LOAD(__ldcv)
LS_STORE(__stwb) LS_STORE(__stcg) LS_STORE(__stcs) LS_STORE(__stwt)

template <class... T> LS_BOTH int __printf(const char *format, T...);
template <class... T> LS_INLINE int printf(const char *format, T... values) {
    return __printf(format, +values...);
}
LS_BOTH void __assert(bool holds) LS_IS("assert");
LS_INLINE void __trap() { __assert(false); }

LS_INLINE void *memcpy(void *target, const void *source, size_t bytes) {
    return __builtin_memcpy(target, source, bytes);
}
LS_INLINE void *memset(void *target, int byte, size_t bytes) {
    for (size_t at = 0; at < bytes; at++)
        static_cast<char *>(target)[at] = byte;
    return target;
}
LS_INLINE void *operator new(size_t, void *place) { return place; }

template <class T> union __Raw {
    T held;
    __device__ __Raw() {}
};

// As much of the host's side as a launch needs. __unknown stands for what host code was taken out.
typedef struct CUstream_st *cudaStream_t;
typedef enum cudaError { cudaSuccess } cudaError_t;
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0),
    __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);
struct __Unknown {
    template <class... T> __Unknown(const T &...);
    template <class T> operator T() const;
};
extern __Unknown __unknown;
