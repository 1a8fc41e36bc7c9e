kernel void five(global const float *in, global float *out, int n) {
  int x = get_global_id(ACROSS), y = get_global_id(1 - ACROSS), i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]) - in[i];
}

kernel void box(global const float *in, global float *out, int n, int r) {
  int x = get_global_id(0), y = get_global_id(1);
  float sum = 0;
  for (int j = -r; j <= r; j++)
    for (int i = -r; i <= r; i++) sum += in[clamp(y + j, 0, n - 1) * n + clamp(x + i, 0, n - 1)];
  out[y * n + x] = sum / ((2 * r + 1) * (2 * r + 1));
}

kernel void box_fixed(global const float *in, global float *out, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  float sum = 0;
  for (int j = -3; j <= 3; j++)
    for (int i = -3; i <= 3; i++) sum += in[clamp(y + j, 0, n - 1) * n + clamp(x + i, 0, n - 1)];
  out[y * n + x] = sum * (1.0f / 49);
}

kernel void box_tiled(global const float *in, global float *out, int n) {
  local float tile[22][22];
  int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 16, top = get_group_id(1) * 16;
  for (int k = y * 16 + x; k < 22 * 22; k += 256)
    tile[k / 22][k % 22] = in[clamp(top + k / 22 - 3, 0, n - 1) * n + clamp(left + k % 22 - 3, 0, n - 1)];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int j = 0; j < 7; j++)
    for (int i = 0; i < 7; i++) sum += tile[y + j][x + i];
  out[(top + y) * n + left + x] = sum * (1.0f / 49);
}
