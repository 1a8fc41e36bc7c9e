kernel void search(global const int *sorted, global const int *wanted, global int *out, int n) {
  int key = wanted[get_global_id(0)] & (n - 1), low = 0, high = n;
  while (low < high) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key) low = middle + 1;
    else high = middle;
  }
  out[get_global_id(0)] = low;
}
