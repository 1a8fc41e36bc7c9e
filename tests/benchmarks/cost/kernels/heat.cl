#define STEP(i) (in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n] - 6 * in[i]))

kernel void points(global const TYPE *in, global TYPE *out, int n) {
  int x = get_global_id(ACROSS), y = get_global_id(1), z = get_global_id(2 - ACROSS);
  if (min(x, min(y, z)) == 0 || max(x, max(y, z)) == n - 1) return;
  int i = (z * n + y) * n + x;
  out[i] = STEP(i);
}

kernel void pencils(global const TYPE *in, global TYPE *out, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  if (min(x, y) == 0 || max(x, y) == n - 1) return;
  for (int z = 1; z < n - 1; z++) {
    int i = (z * n + y) * n + x;
    out[i] = STEP(i);
  }
}
