// Adds up an array: each warp by shuffles, each block through shared memory, all by atomics.
#include <cstdio>
#include <vector>

template <typename T>
__device__ T warp_sum(T value)
{
    for (int offset = warpSize / 2; offset > 0; offset /= 2)
        value += __shfl_down_sync(0xffffffff, value, offset);
    return value;
}

template <typename T>
__global__ void block_sum(const T *in, T *total, int n)
{
    extern __shared__ T partial[];
    int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef EARLY_GUARD
    T sum = 0;
    if (i < n)
        sum = warp_sum(in[i]);
#else
    T sum = warp_sum(i < n ? in[i] : 0);
#endif
    if (lane == 0)
        partial[warp] = sum;
    __syncthreads();
    if (warp == 0) {
        sum = warp_sum(lane < blockDim.x / warpSize ? partial[lane] : 0);
        if (lane == 0)
            atomicAdd(total, sum);
    }
}

int main()
{
    const int n = 500, threads = 128;
    std::vector<int> numbers(n);
    for (int i = 0; i < n; i++)
        numbers[i] = i + 1;
    int *in, *total, sum;
    cudaMalloc(&in, n * sizeof(int));
    cudaMalloc(&total, sizeof(int));
    cudaMemcpy(in, numbers.data(), n * sizeof(int), cudaMemcpyHostToDevice);
    cudaMemset(total, 0, sizeof(int));
    block_sum<<<(n + threads - 1) / threads, threads, threads / 32 * sizeof(int)>>>(in, total, n);
    cudaMemcpy(&sum, total, sizeof(int), cudaMemcpyDeviceToHost);
    printf("%d\n", sum);
}
