kernel void chase(global const int *next, global int *out, int steps, int mask) {
  int i = get_global_id(0), at = i & mask;
  for (int k = 0; k < steps; k++) at = (next[at] + i + k) & mask;
  out[i] = at;
}
