kernel void rows(global const float *m, global const float *v, global float *out, int n) {
  int row = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < n; k++) sum += m[row * n + k] * v[k];
  out[row] = sum;
}

kernel void columns(global const float *m, global const float *v, global float *out, int n) {
  int column = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < n; k++) sum += m[k * n + column] * v[k];
  out[column] = sum;
}

kernel void in_memory(global const float *m, global const float *v, global float *out, int n) {
  int column = get_global_id(0);
  out[column] = 0;
  for (int k = 0; k < n; k++) out[column] += m[k * n + column] * v[k];
}

kernel void group_each(global const float *m, global const float *v, global float *out, int n) {
  local float part[128];
  int row = get_group_id(0), t = get_local_id(0);
  float sum = 0;
  for (int k = t; k < n; k += 128) sum += m[row * n + k] * v[k];
  part[t] = sum;
  for (int s = 64; s > 0; s >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < s) part[t] += part[t + s];
  }
  if (t == 0) out[row] = part[0];
}
