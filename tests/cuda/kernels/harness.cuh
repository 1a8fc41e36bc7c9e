// Each kernel here runs as two blocks of 64 threads. A thread lists its results: those that must
// equal the GPU's bit for bit, and those of functions that may be a few ULPs out.
#pragma once
#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

constexpr int THREADS = 128, MOST_RESULTS = 160;
constexpr unsigned ALL = 0xffffffff;

struct Results {
    long long *exact;
    double *near;
};

class Thread {
  public:
    const int id;

    __device__ explicit Thread(Results results)
        : id((blockIdx.y * gridDim.x + blockIdx.x) * 64 +
             (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x),
          exact(results.exact + id), close(results.near + id) {}

    __device__ unsigned random(unsigned salt) const {
        unsigned bits = (id + 1) * 2654435761u ^ salt * 40503u;
        bits = (bits ^ bits >> 15) * 2246822519u;
        return bits ^ bits >> 13;
    }
    // From 0 up to 1, and exact.
    __device__ float fraction(unsigned salt) const { return (random(salt) >> 12) / 1048576.0f; }

    template <class T> __device__ Thread &operator<<(T value) {
        *exact = value;
        exact += THREADS;
        return *this;
    }
    __device__ Thread &operator<<(float value) { return *this << __float_as_int(value); }
    __device__ Thread &operator<<(double value) { return *this << __double_as_longlong(value); }
    template <class... T> __device__ void near(T... values) {
        ((*close = values, close += THREADS), ...);
    }

  private:
    long long *exact;
    double *close;
};

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t status = (call);                                                               \
        if (status != cudaSuccess) {                                                               \
            std::cerr << __LINE__ << ": " << cudaGetErrorString(status) << std::endl;              \
            exit(EXIT_FAILURE);                                                                    \
        }                                                                                          \
    } while (0)

// Writes the results to NAME.bin.
template <class Launch> void run(const std::string &name, Launch launch) {
    const size_t count = THREADS * MOST_RESULTS;
    std::vector<long long> host(2 * count);
    long long *device;
    CHECK(cudaMalloc(&device, 16 * count));
    CHECK(cudaMemset(device, 0, 16 * count));
    launch(Results{device, reinterpret_cast<double *>(device + count)});
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(host.data(), device, 16 * count, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(device));
    FILE *file = fopen((name + ".bin").c_str(), "wb");
    fwrite(host.data(), 16, count, file);
    fclose(file);
}
#define RUN(kernel) run(#kernel, [](Results results) { kernel<<<2, 64, 512>>>(results); })
