kernel void bilinear(global const float *in, global float *out, int n, float c, float s) {
  int x = get_global_id(0), y = get_global_id(1);
  float u = c * (x - n / 2) - s * (y - n / 2) + n / 2, v = s * (x - n / 2) + c * (y - n / 2) + n / 2, sum = 0;
  if (u >= 0 && v >= 0 && u < n - 1 && v < n - 1) {
    global const float *p = in + (int)v * n + (int)u;
    float f = u - floor(u);
    sum = mix(mix(p[0], p[1], f), mix(p[n], p[n + 1], f), v - floor(v));
  }
  out[y * n + x] = sum;
}
