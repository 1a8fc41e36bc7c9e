kernel void in_global(global const int *in, global int *bins, int count, int apart) {
  atomic_inc(&bins[(in[get_global_id(0)] & (count - 1)) * apart]);
}

kernel void in_local(global const int *in, global int *bins, int count, int n) {
  local int mine[1024];
  for (int k = get_local_id(0); k < count; k += 256) mine[k] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = get_global_id(0); k < n; k += get_global_size(0)) atomic_add(&mine[in[k] & (count - 1)], k & 3);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = get_local_id(0); k < count; k += 256) atomic_add(&bins[k], mine[k]);
}

kernel void one_sum(global const int *in, global int *bins) {
  atomic_add(bins, in[get_global_id(0)]);
}

kernel void own_bin(global const int *in, global int *bins) {
  atomic_add(&bins[get_global_id(0)], in[get_global_id(0)]);
}

kernel void group_bin(global const int *in, global int *bins) {
  atomic_max(&bins[get_global_id(0) / 256], in[get_global_id(0)]);
}

kernel void skewed(global const int *in, global int *bins) {
  int x = in[get_global_id(0)];
  atomic_inc(&bins[x % 4 ? x : 0]);
}
