#include "harness.cuh"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

__global__ void shuffles(Results results) {
    Thread t(results);
    const int value = t.random(1) % 1000, lane = threadIdx.x % warpSize;
    for (int width = 32; width >= 2; width /= 4) {
        t << __shfl_sync(ALL, value, 5, width) << __shfl_sync(ALL, value, lane - 37, width);
        for (int delta : {1, 3, 17})
            t << __shfl_up_sync(ALL, value, delta, width) << __shfl_down_sync(ALL, value, delta, width)
              << __shfl_xor_sync(ALL, value, delta, width);
    }
    t << __shfl_down_sync(ALL, value, 33) << __shfl_up_sync(ALL, t.fraction(2), lane % 3);
    t << __shfl_xor_sync(ALL, t.fraction(3) / 3.0, 1) << __shfl_sync(ALL, -3000000000LL * value, 31);
    const unsigned own_half = lane < 16 ? 0xffff : 0xffff0000;
    t << __shfl_xor_sync(own_half, value, 8);
    const unsigned few = __ballot_sync(ALL, lane < 12);
    if (lane < 12)
        t << __shfl_sync(few, value, 11 - lane);
}

__global__ void votes(Results results) {
    Thread t(results);
    const int value = t.random(4) % 7 - 3, lane = threadIdx.x % 32;
    t << __activemask();
    for (unsigned mask : {ALL, 0xfu << lane / 4 * 4, 0x55555555u << lane % 2}) {
        int all;
        t << __ballot_sync(mask, value) << __any_sync(mask, value == 3) << __all_sync(mask, value);
        t << __match_any_sync(mask, value) << __match_any_sync(mask, value * 0.5f);
        t << __match_any_sync(mask, value * 1e100) << __match_all_sync(mask, lane / 8, &all) << all;
        t << __reduce_add_sync(mask, value) << __reduce_min_sync(mask, value)
          << __reduce_max_sync(mask, value);
        const unsigned bits = t.random(5);
        t << __reduce_min_sync(mask, bits) << __reduce_max_sync(mask, bits)
          << __reduce_and_sync(mask, bits) << __reduce_or_sync(mask, bits)
          << __reduce_xor_sync(mask, bits);
    }
    if (lane % 5 == 0)
        return;
    t << __ballot_sync(ALL, 1) << __all_sync(ALL, lane % 5);
}

__global__ void barriers(Results results) {
    Thread t(results);
    __shared__ int seen[64];
    const int lane = threadIdx.x % 32, value = t.random(6) % 100;
    seen[threadIdx.x] = value;
    t << __syncthreads_count(value < 30) << seen[63 - threadIdx.x];
    t << __syncthreads_and(value < 200) << __syncthreads_and(value < 90);
    t << __syncthreads_or(value == 17) << __syncthreads_or(value < 0);
    seen[threadIdx.x] = -value;
    __syncwarp();
    t << seen[threadIdx.x ^ 31];
    __threadfence_block();
    __syncwarp();
    if (lane < 8) {
        seen[threadIdx.x] = 2 * value;
        __syncwarp(0xff);
        t << seen[threadIdx.x ^ 7];
    }
    __threadfence();
}

__device__ int sum_in(cg::thread_group group, int *room, int value) {
    for (int step = group.size() / 2; step; step /= 2) {
        room[group.thread_rank()] = value;
        group.sync();
        if (group.thread_rank() < step)
            value += room[group.thread_rank() + step];
        group.sync();
    }
    return value;
}

__global__ void groups(Results results) {
    Thread t(results);
    extern __shared__ int room[];
    const int value = t.random(7) % 100;
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
    auto tile = cg::tiled_partition<8>(warp);
    t << block.size() << block.thread_rank() << block.group_index().x << block.thread_index().x;
    t << cg::this_grid().thread_rank() << cg::this_grid().size();
    t << warp.meta_group_rank() << warp.meta_group_size() << tile.meta_group_rank()
      << tile.meta_group_size() << tile.thread_rank();
    t << tile.shfl(value, 2) << tile.shfl_up(value, 1) << tile.shfl_down(value, 3)
      << tile.shfl_xor(value, 5) << tile.ballot(value & 1) << tile.any(value > 90)
      << tile.all(value > 9) << tile.match_any(value % 3);
    t << cg::reduce(warp, value, cg::plus<int>()) << cg::reduce(tile, value, cg::greater<int>())
      << cg::reduce(tile, t.fraction(8), cg::less<float>()) << cg::inclusive_scan(warp, value)
      << cg::exclusive_scan(tile, value);
    t << sum_in(block, room, value);
    cg::sync(block);
    t << sum_in(cg::tiled_partition(block, 16), room + threadIdx.x / 16 * 16, value);
    cg::coalesced_group alike = cg::labeled_partition(warp, value % 3);
    t << alike.size() << alike.thread_rank() << alike.shfl(value, 0) << alike.shfl_up(value, 1)
      << alike.shfl_down(value, 2) << alike.ballot(value > 50)
      << cg::reduce(alike, value, cg::plus<int>());
}

// Whatever the order, the totals are the same.
template <class T> __device__ void integer_atomics(Thread &t, T *cells) {
    if (threadIdx.x < 5)
        cells[threadIdx.x] = threadIdx.x == 2 ? -1 : 7;
    __syncthreads();
    const T value = T(int(t.random(9))) * 3u;
    atomicMin(cells, value), atomicMax(cells + 1, value), atomicAnd(cells + 2, value | 0x5ff0ff0f);
    atomicOr(cells + 3, value & 0x101), atomicXor(cells + 4, value);
    __syncthreads();
    t << cells[threadIdx.x % 5];
    __syncthreads();
}

__global__ void atomics(Results results) {
    Thread t(results);
    extern __shared__ long long cells[];
    integer_atomics(t, reinterpret_cast<int *>(cells));
    integer_atomics(t, reinterpret_cast<unsigned *>(cells));
    integer_atomics(t, cells);
    integer_atomics(t, reinterpret_cast<unsigned long long *>(cells));
    __shared__ struct {
        int sum, difference, swapped;
        unsigned up, down;
        unsigned long long wide;
        float single, largest;
        double twice;
        unsigned short small;
    } s;
    __shared__ int own[64];
    if (threadIdx.x == 0)
        s = {0, 0, 0, 0, 99, 0, 0, 0, 0, 0};
    own[threadIdx.x] = t.id;
    __syncthreads();
    const int value = t.random(10) % 1000;
    atomicAdd(&s.sum, value), atomicSub_block(&s.difference, value), atomicExch(&s.swapped, 5);
    atomicInc(&s.up, 9), atomicDec(&s.down, 6), atomicAdd(&s.wide, 1ULL << 33 | value);
    atomicAdd(&s.single, value / 4.0f), atomicAdd(&s.twice, value / 8.0);
    atomicCAS(&s.small, (unsigned short)0, (unsigned short)77);
    int *bits = reinterpret_cast<int *>(&s.largest);
    for (int old = 0, assumed = 1; old != assumed;) {
        assumed = old;
        old = atomicCAS(bits, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
    }
    t << atomicCAS(own + threadIdx.x, t.id & ~1, -1) << atomicExch(own + threadIdx.x, 3);
    __syncthreads();
    t << s.sum << s.difference << s.swapped << s.up << s.down << s.wide << s.single << s.twice
      << s.small << s.largest;
}

int main() {
    RUN(shuffles);
    RUN(votes);
    RUN(barriers);
    RUN(groups);
    RUN(atomics);
}
