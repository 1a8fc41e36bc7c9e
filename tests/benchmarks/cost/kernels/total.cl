kernel void swapping(global const float *in, global int *sums, int mask) {
  int i = get_global_id(0), seen = sums[i & mask], expected;
  do {
    expected = seen;
    seen = atomic_cmpxchg(&sums[i & mask], expected, as_int(as_float(expected) + in[i]));
  } while (seen != expected);
}

kernel void same_store(global const float *in, global int *sums, int mask) {
  int i = get_global_id(0);
  if (in[i] >= 0) sums[i & mask] = 1;
}
