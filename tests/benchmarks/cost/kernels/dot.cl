kernel void pairs(global const TYPE *restrict a, global const TYPE *restrict b, global float *out, int n) {
  local float part[256];
  int t = get_local_id(0), step = get_global_size(0);
  float sum = 0;
  for (int k = get_global_id(0); k < n; k += step) sum += dot(a[k], b[k]);
  part[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (t == 0) {
    for (int k = 1; k < get_local_size(0); k++) sum += part[k];
    out[get_group_id(0)] = sum;
  }
}
