kernel void plain(global const float *in, SPACE float *taps, global float *out, int count) {
  int i = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < count; k++) sum += in[i + k] * taps[k];
  out[i] = sum;
}

kernel void in_place(global const float *in, SPACE float *taps, global float *out, int count) {
  int i = get_global_id(0);
  for (int k = 0; k < count; k++) out[i] += in[i + k] * taps[k];
}

kernel void four_each(global const float *in, SPACE float *taps, global float *out) {
  local float tile[1024 + 64];
  int t = get_local_id(0), first = get_group_id(0) * 1024;
  for (int k = t; k < 1024 + 64; k += 256) tile[k] = in[first + k];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum[4] = {0, 0, 0, 0};
  for (int k = 0; k < 64; k++)
    for (int j = 0; j < 4; j++) sum[j] += tile[t + 256 * j + k] * taps[k];
  for (int j = 0; j < 4; j++) out[first + t + 256 * j] = sum[j];
}
