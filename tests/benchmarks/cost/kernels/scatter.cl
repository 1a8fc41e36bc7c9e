kernel void scatter(global const int *index, global float *out) {
  out[index[get_global_id(0)]] = 1.0f;
}
