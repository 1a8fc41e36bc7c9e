kernel void copy(global const TYPE *in, global TYPE *out) {
  out[get_global_id(0)] = in[get_global_id(0)];
}

kernel void stretches(global const TYPE *in, global TYPE *out, int each) {
  int first = get_global_id(0) * each;
  for (int k = 0; k < each; k++) out[first + k] = in[first + k];
}
