kernel void series(global const float *in, global float *out, int n) {
  TYPE x = in[get_global_id(0)], sum = 0;
  for (int k = 1; k <= n; k++) {
    TYPE y = x + k * (TYPE)0.125f;
    sum += OF;
  }
  out[get_global_id(0)] = sum;
}
