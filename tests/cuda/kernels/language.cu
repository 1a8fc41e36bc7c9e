#include "harness.cuh"

#include <algorithm>
#include <limits>
#include <type_traits>

using namespace std;

__constant__ float weights[3][2];
__constant__ int primes[] = {2, 3, 5, 7};
__device__ int counter = 40;
__device__ float per_thread[THREADS];

namespace shapes {
struct Vector {
    float x, y;
    __host__ __device__ Vector(float x = 0, float y = 0) : x{x}, y(y) {}
    __host__ __device__ Vector operator+(const Vector &other) const {
        return {x + other.x, y + other.y};
    }
    __device__ Vector &scale(float by) {
        x *= by, y *= by;
        return *this;
    }
    void print() const { cout << x << ", " << y << endl; }
};
struct Named : Vector {
    char letter = 'q';
    short sizes[3] = {1, 2, 3};
};
__device__ int twice(int x) { return 2 * x; }
__device__ float twice(float x) { return -2 * x; }
} // namespace shapes

enum class Mode : char { add, subtract = 5, other };
union Bits {
    float number;
    unsigned char bytes[4];
};
struct Fields {
    unsigned low : 3, middle : 9;
    int high : 20;
};
struct Counted {
    int &count;
    __device__ ~Counted() { count++; }
};

template <int N> __device__ constexpr int factorial() {
    if constexpr (N == 0)
        return 1;
    else
        return N * factorial<N - 1>();
}
template <class F> __device__ auto applied_twice(F f, int x) { return f(f(x)); }
__device__ void order(int &a, int &b) {
    if (a > b) {
        const int first = a;
        a = b, b = first;
    }
}
__device__ shapes::Named renamed(shapes::Named named) {
    named.letter++, named.sizes[1] = -9;
    return named;
}

__global__ void classes(Results results) {
    Thread t(results);
    using shapes::Vector;
    const Vector sum = Vector(t.id, 1).scale(0.5f) + Vector{t.fraction(1)};
    shapes::Named named, other = renamed(named);
    t << sum.x << sum.y << named.letter << other.letter << other.sizes[t.id % 3] << other.y;
    t << shapes::twice(t.id) << shapes::twice(sum.x) << factorial<5>() << sizeof(shapes::Named);
    int a = t.random(2) % 50, b = 25, ended = 0;
    order(a, b);
    t << a << b << applied_twice([=](int x) { return x * a + 1; }, 2);
    applied_twice([&](int x) { return b += x; }, 3);
    for (int i = 0; i < 5; i++) {
        Counted counted{ended};
        if (i == t.id % 7)
            break;
        if (i % 2)
            continue;
        b ^= i;
    }
    t << b << ended;
    switch (Mode(t.id % 8)) {
    case Mode::add:
        a += 100;
    case Mode::subtract:
        a -= 7;
        break;
    default:
        a = -a;
    }
    const Bits bits{sum.x};
    Fields fields{5, unsigned(t.id), -t.id};
    fields.middle += 450;
    t << a << bits.bytes[2] << fields.low << fields.middle << fields.high;
    int zeros[100] = {}, listed[] = {4, 8, 15, 16}, *walk = listed;
    zeros[t.id % 100] = 3;
    while (walk < listed + 3 && *walk < t.id)
        walk++;
    const char *words[] = {"warp", "block"};
    t << zeros[5] << walk - listed << words[t.id % 2][1] << is_same<decltype(a), int>::value;
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    t << lane << std::min(a, b) << numeric_limits<short>::min() << numeric_limits<float>::lowest();
}

template <class T> struct Dynamic {
    __device__ operator T *() {
        extern __shared__ __align__(16) unsigned char bytes[];
        return reinterpret_cast<T *>(bytes);
    }
};

__global__ void memories(Results results) {
    Thread t(results);
    __shared__ __align__(16) float tile[16][4];
    extern __shared__ int words[];
    const int l = threadIdx.x;
    tile[l / 4][l % 4] = t.fraction(3);
    words[l] = t.id, words[64 + l] = -t.id;
    per_thread[t.id] = weights[l % 3][l % 2] * primes[l % 4];
    __syncthreads();
    float4 row = reinterpret_cast<float4 *>(tile)[l % 16];
    const int2 *pairs = Dynamic<int2>();
    const uchar4 bytes = reinterpret_cast<const uchar4 *>(pairs)[127 - l];
    t << row.x << row.w << pairs[l].y << bytes.x << bytes.w << per_thread[t.id ^ 1] << counter;
    __syncthreads();
    if (l < 16)
        *reinterpret_cast<float4 *>(tile[l]) = make_float4(row.w, row.z, 1, l);
    __syncthreads();
    __align__(16) float kept[4];
    *reinterpret_cast<int4 *>(kept) = *reinterpret_cast<int4 *>(tile[l / 4]);
    float3 three = make_float3(kept[0], kept[1], kept[3]);
    double2 two = {three.x, three.z};
    int copied;
    memcpy(&copied, &three.y, sizeof copied);
    t << two.x << two.y << copied << sizeof(float3) << alignof(float4) << alignof(double2)
      << alignof(short4) << __ldg(&counter);
}

struct Options {
    char step;
    double scale;
    int2 size;
};

namespace launched {
template <class T, unsigned N = 2>
__global__ void arguments(Results results, T first, Options options, bool negate, dim3 shape) {
    Thread t(results);
    options.size.x += t.id;
    t << first * N << options.step << options.scale << options.size.x << options.size.y
      << (negate ? -1 : 1) << shape.y;
    const dim3 place = threadIdx;
    t << place.x << place.y << place.z << blockIdx.y << blockDim.z << gridDim.y << warpSize;
}
} // namespace launched

template <class F> __global__ void each_thread(Results results, F f) {
    Thread t(results);
    t << f(t.id);
}

template <class T> void launch_with(Results results, T first) {
    const dim3 grid(1, 2), block(8, 4, 2);
    launched::arguments<<<grid, block>>>(results, first, Options{-3, 0.25, {7, 8}}, true, block);
}

void launch_lambda(Results results) {
    vector<int> steps{3, 4};
    const int step = steps.at(0);
    each_thread<<<2, 64>>>(results, [=] __device__(int i) { return i * step; });
}

int main() {
    const float given[] = {0.5f, 1, 2, 4, 8};
    CHECK(cudaMemcpyToSymbol(weights, given, sizeof given));
    RUN(classes);
    RUN(memories);
    run("arguments", [](Results results) { launch_with(results, short(-21)); });
    run("each_thread", launch_lambda);
}
