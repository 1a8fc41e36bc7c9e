kernel void nearest(global const float *points, global const float *centres, global int *out,
                    int count, int sides, int point_step, int step) {
  int i = get_global_id(0), best = 0;
  float least = INFINITY;
  for (int c = 0; c < count; c++) {
    float sum = 0;
    for (int k = 0; k < sides; k++) {
      float d = points[i * point_step + k * step] - centres[c * sides + k];
      sum += d * d;
    }
    if (sum < least) least = sum, best = c;
  }
  out[i] = best;
}

kernel void held(global const float *points, global const float *centres, global int *out, int count) {
  int i = get_global_id(0), best = 0;
  float own[16], least = INFINITY;
  for (int k = 0; k < 16; k++) own[k] = points[k * get_global_size(0) + i];
  for (int c = 0; c < count; c++) {
    float sum = 0;
    for (int k = 0; k < 16; k++) sum += (own[k] - centres[c * 16 + k]) * (own[k] - centres[c * 16 + k]);
    if (sum < least) least = sum, best = c;
  }
  out[i] = best;
}
