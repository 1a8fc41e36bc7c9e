kernel void digits(global const int *in, global int *out, int base) {
  TYPE x = in[get_global_id(0)], sum = 0;
  for (int k = 0; k < 32; k++) {
    sum += x % (BY);
    x = x / (BY) + 1000003 * k;
  }
  out[get_global_id(0)] = sum;
}
