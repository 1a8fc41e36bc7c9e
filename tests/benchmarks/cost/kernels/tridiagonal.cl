kernel void solve(global const float *diagonal, global float *right, global float *held, int n, int apart, int step) {
  int at = get_global_id(0) * apart;
  float c = 0, d = 0;
  for (int k = 0; k < n; k++, at += step) {
    c = 1 / (diagonal[at] - c);
    d = (right[at] - d) * c;
    held[at] = c, right[at] = d;
  }
  for (int k = 0; k < n; k++) {
    at -= step;
    right[at] = d = right[at] - held[at] * d;
  }
}
