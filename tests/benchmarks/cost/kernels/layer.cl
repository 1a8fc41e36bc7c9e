#define PLANES(c, y, x) (((c) * 130 + (y)) * 130 + (x))
#define PACKED(c, y, x) (((y) * 130 + (x)) * channels + (c))

kernel void convolve(global const float *in, global const float *weights, global float *out, int channels) {
  int x = get_global_id(0), y = get_global_id(1), o = get_global_id(2);
  float sum = 0;
  for (int c = 0; c < channels; c++)
    for (int j = 0; j < 3; j++)
      for (int i = 0; i < 3; i++)
        sum += in[PLACE(c, y + j, x + i)] * weights[((o * channels + c) * 3 + j) * 3 + i];
  out[(o * 128 + y) * 128 + x] = fmax(sum, 0.0f);
}
