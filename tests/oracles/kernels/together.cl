// oracles: oclgrind pocl
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
KERNEL {
  BEGIN;
  for (uint d = 0; d < 4; d++) {
    if (d != id % 4) continue;
    EXACT(get_global_id(d)); EXACT(get_local_id(d)); EXACT(get_group_id(d));
    EXACT(get_global_offset(d));
    if (d == 3) break;  // Both drivers give 0 for these, and the standard 1.
    EXACT(get_global_size(d)); EXACT(get_local_size(d)); EXACT(get_num_groups(d));
  }
  EXACT(get_work_dim());

  shared[lid] = lid == 4 || lid == 6 ? ~0u : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(shared, A); atomic_sub(shared + 1, B); atomic_inc(shared + 2); atomic_dec(shared + 3);
  atomic_and(shared + 4, A | 0xF0F0); atomic_or(shared + 5, B & 0x1111); atomic_min(shared + 6, (uint)A);
  atomic_max(shared + 7, (uint)A); atomic_xor(shared + 8, C);
  atomic_min((local int *)shared + 9, (int)A); atomic_max((local int *)shared + 10, (int)A);
  atomic_add(shared + 11, atomic_inc(shared + 12));
  for (uint seen = 0, now; (now = atomic_cmpxchg(shared + 13, seen, seen + id)) != seen;) seen = now;
  atomic_add(shared + 14, atomic_xchg(shared + 15, 5));
  barrier(CLK_LOCAL_MEM_FENCE);
  EXACT(shared[lid]);

  global uint *mine = scratch + 64 * group;
  atomic_add(mine + A % 4, 1);
  atom_add((global ulong *)(mine + 4), B);
  EXACT(as_uint(atomic_xchg((global float *)mine + 16 + lid, 1.5f)));
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  barrier(CLK_GLOBAL_MEM_FENCE);
  EXACT(mine[lid]); EXACT(mine[31 - lid]);

  local ulong tile[GROUP];
  local float4 spaced[4];
  prefetch(bits, 4);
  event_t events[2] = {async_work_group_copy(tile, bits + group, GROUP, 0)};
  events[1] = async_work_group_strided_copy(spaced, (global const float4 *)reals, 4, 3, 0);
  wait_group_events(2, events);
  EXACT(tile[15 - lid]); BITS(spaced[lid % 4].z);
  event_t back = async_work_group_strided_copy(mine + 32, shared, GROUP, 2, 0);
  wait_group_events(1, &back);
  barrier(CLK_GLOBAL_MEM_FENCE);
  EXACT(mine[32 + lid]);

  if (id == 5) printf("%d %5.2f %s %#x %c %v4hd %lu%%\n", -3, 2.5f, "text", id, 'z', (short4)(1, -2, 3, 4), A);
}
