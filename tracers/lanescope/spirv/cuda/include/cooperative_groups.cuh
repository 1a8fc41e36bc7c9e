// cooperative_groups.h, with its reduce.h and scan.h: a block, its tiles, and the active lanes.
namespace cooperative_groups {

LS_INLINE unsigned __rank_in_block() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
LS_INLINE unsigned __block_size() { return blockDim.x * blockDim.y * blockDim.z; }
LS_INLINE unsigned __rank_in(unsigned mask) { return __popc(mask & ((1U << __lane_id()) - 1)); }
LS_INLINE unsigned __tile_mask(unsigned size) {
    return ~0U >> (32 - size) << (__lane_id() & ~(size - 1));
}

// Any group, for a function that takes all kinds.
struct thread_group {
    unsigned mask; // of its lanes, or 0 for a whole block
    LS_INLINE unsigned size() const { return mask ? __popc(mask) : __block_size(); }
    LS_INLINE unsigned num_threads() const { return size(); }
    LS_INLINE unsigned thread_rank() const { return mask ? __rank_in(mask) : __rank_in_block(); }
    LS_INLINE void sync() const { mask ? __syncwarp(mask) : __block_barrier(); }
};

struct thread_block {
    static LS_INLINE void sync() { __block_barrier(); }
    static LS_INLINE unsigned size() { return __block_size(); }
    static LS_INLINE unsigned num_threads() { return size(); }
    static LS_INLINE unsigned thread_rank() { return __rank_in_block(); }
    static LS_INLINE dim3 group_index() { return blockIdx; }
    static LS_INLINE dim3 thread_index() { return threadIdx; }
    static LS_INLINE dim3 group_dim() { return blockDim; }
    static LS_INLINE dim3 dim_threads() { return blockDim; }
    LS_INLINE operator thread_group() const { return {0}; }
};
LS_INLINE thread_block this_thread_block() { return {}; }

LS_BOTH void __grid_barrier() LS_IS("not covered: barriers across a grid");
struct grid_group {
    static LS_INLINE void sync() { __grid_barrier(); }
    static LS_INLINE size_t num_blocks() { return size_t(gridDim.x) * gridDim.y * gridDim.z; }
    static LS_INLINE size_t size() { return num_blocks() * __block_size(); }
    static LS_INLINE size_t num_threads() { return size(); }
    static LS_INLINE size_t block_rank() {
        return (size_t(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static LS_INLINE size_t thread_rank() {
        return block_rank() * __block_size() + __rank_in_block();
    }
    static LS_INLINE dim3 block_index() { return blockIdx; }
    static LS_INLINE dim3 group_dim() { return gridDim; }
    static LS_INLINE dim3 dim_blocks() { return gridDim; }
};
LS_INLINE grid_group this_grid() { return {}; }

// What a tile and the active lanes have in common. `Group` has lanes(), and packs a ballot by rank.
template <class Group> struct __within_warp {
    LS_INLINE const Group &self() const { return static_cast<const Group &>(*this); }
    LS_INLINE void sync() const { __syncwarp(self().lanes()); }
    LS_INLINE int any(int predicate) const { return __any_sync(self().lanes(), predicate); }
    LS_INLINE int all(int predicate) const { return __all_sync(self().lanes(), predicate); }
    LS_INLINE unsigned ballot(int predicate) const {
        return self().by_rank(__ballot_sync(self().lanes(), predicate));
    }
    template <class T> LS_INLINE unsigned match_any(T value) const {
        return self().by_rank(__match_any_sync(self().lanes(), value));
    }
    template <class T> LS_INLINE unsigned match_all(T value, int &all) const {
        return self().by_rank(__match_all_sync(self().lanes(), value, &all));
    }
    LS_INLINE operator thread_group() const { return {self().lanes()}; }
};

template <unsigned N, class Parent = void>
struct thread_block_tile : __within_warp<thread_block_tile<N, Parent>> {
    static_assert(N <= 32, "Lanescope's CUDA does not cover tiles of over 32 threads");
    unsigned parent_size;
    LS_INLINE thread_block_tile(unsigned parent_size) : parent_size(parent_size) {}
    template <class Other>
    LS_INLINE thread_block_tile(thread_block_tile<N, Other> tile) : parent_size(tile.parent_size) {}
    static LS_INLINE unsigned lanes() { return __tile_mask(N); }
    static LS_INLINE unsigned by_rank(unsigned bits) { return bits >> (__lane_id() & ~(N - 1)); }
    static constexpr LS_INLINE unsigned size() { return N; }
    static constexpr LS_INLINE unsigned num_threads() { return N; }
    static LS_INLINE unsigned thread_rank() { return __rank_in_block() % N; }
    LS_INLINE unsigned meta_group_size() const { return (parent_size + N - 1) / N; }
    LS_INLINE unsigned meta_group_rank() const { return __rank_in_block() % parent_size / N; }
#define LS_TILE_SHUFFLE(name)                                                                      \
    template <class T> static LS_INLINE T name(T value, int which) {                               \
        if constexpr (__is_arithmetic(T) || sizeof(T) % 4)                                         \
            return __##name##_sync(lanes(), value, which, N);                                      \
        for (unsigned at = 0; at < sizeof(T) / 4; at++)                                            \
            ((int *)&value)[at] = __##name##_sync(lanes(), ((int *)&value)[at], which, N);         \
        return value;                                                                              \
    }
    LS_TILE_SHUFFLE(shfl) LS_TILE_SHUFFLE(shfl_up) LS_TILE_SHUFFLE(shfl_down)
    LS_TILE_SHUFFLE(shfl_xor)
};
template <unsigned N, class Parent>
LS_INLINE thread_block_tile<N, Parent> tiled_partition(const Parent &parent) {
    return parent.size();
}
LS_INLINE thread_group tiled_partition(thread_group, unsigned size) { return {__tile_mask(size)}; }
LS_INLINE thread_block_tile<1> this_thread() { return __block_size(); }

struct coalesced_group : __within_warp<coalesced_group> {
    unsigned mask;
    LS_INLINE coalesced_group(unsigned mask) : mask(mask) {}
    LS_INLINE unsigned lanes() const { return mask; }
    LS_INLINE unsigned by_rank(unsigned bits) const {
        unsigned packed = 0;
        for (int lane = 31; lane >= 0; lane--)
            packed = packed << (mask >> lane & 1) | (bits >> lane & 1);
        return packed;
    }
    LS_INLINE unsigned size() const { return __popc(mask); }
    LS_INLINE unsigned num_threads() const { return size(); }
    LS_INLINE unsigned thread_rank() const { return __rank_in(mask); }
    // A rank that the group lacks gives the caller's own value.
    template <class T> LS_INLINE T shfl(T value, unsigned rank) const {
        unsigned lane = 0;
        for (unsigned step = 16; step; step /= 2)
            lane += step * (__popc(mask & ((1U << (lane + step)) - 1)) <= rank);
        const bool has = rank < size();
        return __shfl_sync(mask, value, has * lane + !has * __lane_id());
    }
    template <class T> LS_INLINE T shfl_up(T value, int delta) const {
        return shfl(value, thread_rank() - delta);
    }
    template <class T> LS_INLINE T shfl_down(T value, int delta) const {
        return shfl(value, thread_rank() + delta);
    }
};
LS_INLINE coalesced_group coalesced_threads() { return __activemask(); }
template <class Group> LS_INLINE coalesced_group labeled_partition(const Group &group, int label) {
    return __match_any_sync(group.lanes(), label);
}
template <class Group> LS_INLINE coalesced_group binary_partition(const Group &group, bool side) {
    return labeled_partition(group, side);
}

template <class Group> LS_INLINE void sync(const Group &group) { group.sync(); }

#define LS_OPERATOR(name, result)                                                                  \
    template <class T> struct name {                                                               \
        LS_INLINE T operator()(T a, T b) const { return result; }                                  \
    };
LS_OPERATOR(plus, a + b) LS_OPERATOR(less, ::min(a, b)) LS_OPERATOR(greater, ::max(a, b))
LS_OPERATOR(bit_and, a & b) LS_OPERATOR(bit_or, a | b) LS_OPERATOR(bit_xor, a ^ b)

template <class Group, class T, class Combine = plus<T>>
LS_INLINE T inclusive_scan(const Group &group, T value, Combine combine = {}) {
    for (unsigned delta = 1; delta < group.size(); delta *= 2) {
        const T earlier = group.shfl_up(value, delta);
        if (group.thread_rank() >= delta)
            value = combine(value, earlier);
    }
    return value;
}
template <class Group, class T, class Combine = plus<T>>
LS_INLINE T exclusive_scan(const Group &group, T value, Combine combine = {}) {
    const T earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
    return group.thread_rank() ? earlier : T();
}
template <class T, class Combine>
LS_INLINE T reduce(const coalesced_group &group, T value, Combine combine) {
    return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}
template <unsigned N, class Parent, class T, class Combine>
LS_INLINE T reduce(const thread_block_tile<N, Parent> &tile, T value, Combine combine) {
    for (unsigned other = N / 2; other; other /= 2)
        value = combine(value, tile.shfl_xor(value, other));
    return value;
}
} // namespace cooperative_groups
