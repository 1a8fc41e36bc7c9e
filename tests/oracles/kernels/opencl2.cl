// options: -cl-std=CL2.0
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
global int counters[ITEMS] = {7};
global int *global first = &counters[0];

void put(uint *anywhere, uint value) { *anywhere = value; }
float rounded(float x) { ushort h; vstore_half(x, 0, (half *)&h); return vload_half(0, (half *)&h); }

KERNEL {
  BEGIN;
  uint own;
  uint *choices[] = {&own, shared + lid, scratch + id}, *p = choices[id % 3];
  put(p, A);
  SAME(id % 3 == 0 ? own : id % 3 == 1 ? shared[lid] : scratch[id], (uint)A);
  SAME(to_private(p) != NULL, id % 3 == 0);
  SAME(to_local(p) != NULL, id % 3 == 1);
  SAME(to_global(p) != NULL, id % 3 == 2);
  if (id % 3) SAME(get_fence(p), id % 3 == 1 ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
  counters[id] += id;
  SAME(first[id], id ? id : 7);
  SAME(get_global_size(3), 1); SAME(get_num_groups(3 + id % 2), 1); SAME(get_local_id(7), 0);
  SAME(get_global_linear_id(), id); SAME(get_local_linear_id(), lid);
  SAME(get_enqueued_local_size(0), 4); SAME(ctz((uint)A | 64), popcount(((uint)A | 64) - 1 & ~((uint)A | 64)));

  local int all[GROUP];
  local atomic_int total, swapped;
  local atomic_flag taken;
  int v = (short)A;
  all[lid] = v;
  if (lid == 0) { atomic_init(&total, 0); atomic_store(&swapped, 0); atomic_flag_clear(&taken); }
  work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
  int sum = 0, before = 0, least = INT_MAX, highest = INT_MIN;
  for (uint i = 0; i < GROUP; i++) {
    sum += all[i];
    least = min(least, all[i]);
    if (i < lid) before += all[i];
    if (i <= lid) highest = max(highest, all[i]);
  }
  SAME(work_group_reduce_add(v), sum); SAME(work_group_reduce_min(v), least);
  SAME(work_group_reduce_add((float)v), sum);
  SAME(work_group_scan_exclusive_add(v), before); SAME(work_group_scan_inclusive_max(v), highest);
  SAME(work_group_broadcast(v, 1, 1, 1), all[13]);
  SAME(!work_group_any(v == least), 0); SAME(!work_group_all(v > least), 1);

  atomic_fetch_add_explicit(&total, v, memory_order_relaxed, memory_scope_work_group);
  int seen = atomic_load(&swapped);
  while (!atomic_compare_exchange_weak(&swapped, &seen, seen + v)) {}
  SAME(work_group_reduce_add(atomic_flag_test_and_set(&taken) ? 1 : 0), GROUP - 1);
  atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_seq_cst, memory_scope_work_group);
  work_group_barrier(CLK_LOCAL_MEM_FENCE);
  SAME(atomic_load(&total), sum); SAME(atomic_load(&swapped), sum);

  uint size = get_sub_group_size(), lane = get_sub_group_local_id(), start = lid - lane;
  SAME(get_sub_group_id() * get_max_sub_group_size(), start);
  SAME(get_num_sub_groups() * size, GROUP);
  sum = before = 0;
  uint odd = 0;
  for (uint i = 0; i < size; i++) {
    sum += all[start + i];
    before += i < lane ? all[start + i] : 0;
    odd |= (all[start + i] & 1) << i;
  }
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  SAME(sub_group_reduce_add(v), sum); SAME(sub_group_scan_inclusive_add(v), before + v);
  SAME(sub_group_broadcast(v, 2), all[start + 2]); SAME(!sub_group_any(v & 1), !odd);
  SAME(sub_group_shuffle(v, size - 1 - lane), all[start + size - 1 - lane]);
  SAME(sub_group_shuffle_xor(v, 1), all[lid ^ 1]);
  SAME(sub_group_ballot(v & 1).x, odd);
  if (v & 1) {
    SAME(sub_group_non_uniform_reduce_add(1), popcount(odd));
    SAME(sub_group_elect(), lane == ctz(odd));
  }

  half g = (char)A / 3.0f, h = (char)B / 7.0f + 0.01f;
  SAME((float)(half)(g * h), rounded((float)g * (float)h));
  SAME((float)((half2)(g, h) + h).x, rounded((float)g + (float)h));
  SAME((float)sqrt(fabs(g)), rounded(sqrt(fabs((float)g))));
  SAME(g < h, (float)g < (float)h);
}
