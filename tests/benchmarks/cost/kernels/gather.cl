kernel void gather(global const int *index, global const float *in, global float *out) {
  int i = get_global_id(0);
  out[i] = in[index[i]];
}
