kernel void product(global const int *column, global const float *value, global const float *x,
                    global float *y, int each, int row_step, int step, int band) {
  int row = get_global_id(0), rows = get_global_size(0);
  float sum = 0;
  for (int k = 0; k < each; k++) {
    int at = row * row_step + k * step;
    sum += value[at] * x[(row + (column[at] & band)) & (rows - 1)];
  }
  y[row] = sum;
}
