// options: -cl-std=CL3.0
// What opencl2.cl leaves out of the optional features of OpenCL C 3.0, and of its extensions.
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#if !(__opencl_c_int64 && __opencl_c_fp64 && __opencl_c_generic_address_space && \
      __opencl_c_program_scope_global_variables && __opencl_c_subgroups && \
      __opencl_c_work_group_collective_functions && __opencl_c_atomic_order_acq_rel && \
      __opencl_c_atomic_order_seq_cst && __opencl_c_atomic_scope_device && \
      __opencl_c_atomic_scope_all_devices && __opencl_c_images && __opencl_c_read_write_images && \
      __opencl_c_3d_image_writes && __opencl_c_integer_dot_product_input_4x8bit && \
      __opencl_c_integer_dot_product_input_4x8bit_packed)
#error A feature is missing.
#endif

#define SUM(a, b) ((long)a.x * b.x + (long)a.y * b.y + (long)a.z * b.z + (long)a.w * b.w)
#define DOTS(R, T, U, signs)                                                            \
  { T##4 a = as_##T##4((uint)A); U##4 b = as_##U##4((uint)B); R c = C;                  \
    R saturated = convert_##R##_sat(SUM(a, b) + c);                                     \
    SAME(dot(a, b), SUM(a, b)); SAME(dot_4x8packed_##signs##_##R(A, B), SUM(a, b));     \
    SAME(dot_acc_sat(a, b, c), saturated);                                              \
    SAME(dot_acc_sat_4x8packed_##signs##_##R(A, B, c), saturated); }

KERNEL {
  BEGIN;
  DOTS(uint, uchar, uchar, uu)
  DOTS(int, char, char, ss)
  DOTS(int, uchar, char, us)
  DOTS(int, char, uchar, su)

  uint from = id % 16, count = id / 4 + 1, mask = (1u << count) - 1;
  SAME(bitfield_extract_unsigned((uint)A, from, count), (uint)A >> from & mask);
  SAME(bitfield_extract_signed((int)A, from, count), (int)A << (32 - from - count) >> (32 - count));
  SAME(bitfield_insert(A, B, from, count), A & ~((ulong)mask << from) | (B & mask) << from);
  SAME(bitfield_extract_unsigned((ushort2)(A, B), 3, 5).y, B >> 3 & 31);
  SAME(bitfield_extract_signed((uchar)A, 0, 0), 0); SAME(bitfield_insert(A, B, 0, 64), B);
  SAME(bit_reverse((uchar4)(A | 1)).z >> 7, 1); SAME(clz(bit_reverse(A | 64)), ctz(A | 64));

  static global int calls[ITEMS];
  int (^twice)(int) = ^(int x) { return 2 * x + (int)id; };
  SAME(twice(++calls[id]), 2 + id);

  local atomic_long wide;
  local atomic_uint least, bits_set;
  local atomic_int highest;
  local atomic_float sum, largest;
  local atomic_double doubled;
  local atomic_uintptr_t address;
  if (lid == 0) {
    atomic_init(&wide, 0); atomic_init(&least, UINT_MAX); atomic_init(&highest, INT_MIN);
    atomic_init(&sum, 0); atomic_init(&largest, -1); atomic_init(&doubled, 0);
    atomic_init(&address, 0);
    atomic_store_explicit(&bits_set, 0, memory_order_release, memory_scope_all_devices);
  }
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  atomic_fetch_sub_explicit(&wide, (long)A, memory_order_acq_rel, memory_scope_device);
  atomic_fetch_min(&least, (uint)A); atomic_fetch_max(&highest, (int)A);
  atomic_fetch_xor_explicit(&bits_set, 1u << lid, memory_order_seq_cst);
  atomic_fetch_add(&sum, (float)lid); atomic_fetch_max(&largest, (float)lid);
  atomic_fetch_sub(&doubled, 2.0 * lid); atomic_fetch_add(&address, (ptrdiff_t)4);
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  SAME(atomic_load_explicit(&wide, memory_order_acquire), -work_group_reduce_add((long)A));
  SAME(atomic_load(&least), work_group_reduce_min((uint)A));
  SAME(atomic_load(&highest), work_group_reduce_max((int)A));
  SAME(atomic_load(&bits_set), 0xFFFF); SAME(atomic_load(&address), 64);
  SAME(atomic_load(&sum), 120); SAME(atomic_load(&largest), 15); SAME(atomic_load(&doubled), -240);
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  if (lid == 0) {
    float expected = 1;
    SAME(atomic_compare_exchange_strong(&sum, &expected, 2.0f), false); SAME(expected, 120);
    SAME(atomic_compare_exchange_strong(&sum, &expected, 2.0f), true);
    SAME(atomic_exchange(&sum, 3.0f), 2);
  }

  uint size = get_sub_group_size(), lane = get_sub_group_local_id(), start = lid - lane;
  uint all = (1u << size) - 1, below = (1u << lane) - 1;
  uint4 odd = sub_group_ballot(lane & 1);
  SAME(get_enqueued_num_sub_groups(), get_num_sub_groups());
  SAME(sub_group_reduce_max((char)(lane - 3)), size - 4);
  SAME(sub_group_scan_exclusive_min((ushort)lane), lane ? 0 : USHRT_MAX);
  SAME(sub_group_broadcast((float4)lid, 1).w, start + 1);
  SAME(!sub_group_non_uniform_all(lane < size), 0); SAME(!sub_group_non_uniform_any(lane > size), 1);
  SAME(!sub_group_non_uniform_all_equal(start), 0);
  SAME(sub_group_non_uniform_broadcast(lid, 3), start + 3);
  SAME(sub_group_broadcast_first(lid), start);
  SAME(!sub_group_inverse_ballot(odd), !(lane & 1)); SAME(!sub_group_ballot_bit_extract(odd, 1), 0);
  SAME(sub_group_ballot_bit_count(odd), size / 2);
  SAME(sub_group_ballot_inclusive_scan(odd), (lane + 1) / 2);
  SAME(sub_group_ballot_exclusive_scan(odd), lane / 2);
  SAME(sub_group_ballot_find_lsb(odd), 1); SAME(sub_group_ballot_find_msb(odd), size - 1);
  SAME(get_sub_group_eq_mask().x, 1u << lane); SAME(get_sub_group_lt_mask().x, below);
  SAME(get_sub_group_le_mask().x, 2 * below + 1);
  SAME(get_sub_group_ge_mask().x & all, all - below);
  SAME(get_sub_group_gt_mask().x & all, all - 2 * below - 1);
  SAME(sub_group_non_uniform_scan_inclusive_mul(2), 2 << lane);
  SAME(sub_group_non_uniform_scan_exclusive_or(1u << lane), below);
  SAME(sub_group_non_uniform_reduce_min(-1.0f * lane), 1.0f - size);
  SAME(!sub_group_non_uniform_reduce_logical_xor(lane < 3), 0);
  SAME(sub_group_clustered_reduce_add(lane, 2), 2 * (lane & ~1) + 1);
  SAME(!sub_group_clustered_reduce_logical_and(lane, 4), lane < 4);
  uint up = sub_group_shuffle_up(lid, 1), down = sub_group_shuffle_down(lid, 2);
  if (lane > 0) SAME(up, lid - 1);
  if (lane + 2 < size) SAME(down, lid + 2);
  uint rotated = sub_group_rotate(lane, 3), source = (lane + 3) % get_max_sub_group_size();
  if (source < size) SAME(rotated, source);
  SAME(sub_group_clustered_rotate(lane, 1, 4), (lane & ~3) + (lane + 1) % 4);
}
