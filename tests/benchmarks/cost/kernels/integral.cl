kernel void quarter(global float *out, int n) {
  TYPE sum = 0, width = (TYPE)1 / n;
  for (int k = get_global_id(0); k < n; k += get_global_size(0)) {
    TYPE x = (k + (TYPE)0.5f) * width;
    sum += 4 / (1 + x * x);
  }
  out[get_global_id(0)] = sum * width;
}
