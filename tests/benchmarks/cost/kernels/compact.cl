kernel void each(global const int *in, global int *out, global int *counts, int below, int lists) {
  int x = in[get_global_id(0)], list = x & (lists - 1);
  if (x < below) out[list * (get_global_size(0) / lists) + atomic_inc(&counts[list])] = x;
}

kernel void by_group(global const int *in, global int *out, global int *counts, int below) {
  local int count, first;
  int x = in[get_global_id(0)], place = 0;
  if (get_local_id(0) == 0) count = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (x < below) place = atomic_inc(&count);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) first = atomic_add(counts, count);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (x < below) out[first + place] = x;
}
