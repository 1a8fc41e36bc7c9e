#define AT(i, j) in[((y + (j)) & (n - 1)) * n + ((x + (i)) & (n - 1))]

kernel void sobel(global const uchar *in, global uchar *out, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  float across = AT(1, -1) + 2 * AT(1, 0) + AT(1, 1) - AT(-1, -1) - 2 * AT(-1, 0) - AT(-1, 1);
  float down = AT(-1, 1) + 2 * AT(0, 1) + AT(1, 1) - AT(-1, -1) - 2 * AT(0, -1) - AT(1, -1);
  out[y * n + x] = min(sqrt(across * across + down * down), 255.0f);
}

kernel void median(global const uchar *in, global uchar *out, int n) {
  int x = get_global_id(0), y = get_global_id(1), v[9];
  for (int k = 0; k < 9; k++) v[k] = AT(k % 3 - 1, k / 3 - 1);
  for (int i = 0; i < 5; i++)
    for (int j = i + 1; j < 9; j++) {
      int low = min(v[i], v[j]);
      v[j] = max(v[i], v[j]);
      v[i] = low;
    }
  out[y * n + x] = v[4];
}

kernel void insertion(global const uchar *in, global uchar *out, int n) {
  int x = get_global_id(0), y = get_global_id(1), v[9];
  for (int k = 0; k < 9; k++) {
    int next = AT(k % 3 - 1, k / 3 - 1), j = k;
    for (; j > 0 && v[j - 1] > next; j--) v[j] = v[j - 1];
    v[j] = next;
  }
  out[y * n + x] = v[4];
}

kernel void life(global const uchar *in, global uchar *out, int n) {
  int x = get_global_id(0), y = get_global_id(1), alive = 0;
  for (int j = -1; j <= 1; j++)
    for (int i = -1; i <= 1; i++) alive += in[(y + j + n) % n * n + (x + i + n) % n] & 1;
  out[y * n + x] = alive == 3 || (alive == 4 && in[y * n + x] & 1);
}
