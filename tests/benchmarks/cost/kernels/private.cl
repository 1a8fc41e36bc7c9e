kernel void tally(global const int *in, global int *out, int n) {
  int i = get_global_id(0), counts[32], x = in[i], sum = 0;
  for (int k = 0; k < 32; k++) counts[k] = x + k;
  for (int k = 0; k < n; k++) {
    x = x * 1103515245 + 12345;
    counts[AT] += x;
  }
  for (int k = 0; k < 32; k++) sum ^= counts[k];
  out[i] = sum;
}
