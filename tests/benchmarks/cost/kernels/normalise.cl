kernel void item_each(global const float *in, global float *out, int n) {
  int first = get_global_id(0) * n;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += in[first + k] * in[first + k];
  for (int k = 0; k < n; k++) out[first + k] = in[first + k] * rsqrt(sum / n);
}

kernel void group_each(global const float *in, global float *out, int n) {
  local float part[512];
  int first = get_group_id(0) * n, t = get_local_id(0), size = get_local_size(0);
  float sum = 0;
  for (int k = t; k < n; k += size) sum += in[first + k] * in[first + k];
  part[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int s = size / 2; s > 0; s /= 2) {
    if (t < s) part[t] += part[t + s];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int k = t; k < n; k += size) out[first + k] = in[first + k] * rsqrt(part[0] / n);
}
