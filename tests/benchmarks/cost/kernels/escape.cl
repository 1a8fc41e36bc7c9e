kernel void escape(global int *out, int n, int most, int scramble) {
  int i = get_global_id(1) * n + get_global_id(0), at = (i * (uint)scramble) & (n * n - 1), k = 0;
  float cx = (at % n) * 3.0f / n - 2, cy = (at / n) * 3.0f / n - 1.5f, x = 0, y = 0;
  while (k < most && x * x + y * y < 4) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
    k++;
  }
  out[i] = k;
}
