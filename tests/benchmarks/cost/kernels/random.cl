kernel void shifts(global uint *out, int n) {
  uint x = get_global_id(0) + 1;
  for (int k = 0; k < n; k++) x ^= x << 13, x ^= x >> 17, x ^= x << 5;
  out[get_global_id(0)] = x;
}

kernel void mix64(global uint *out, int n) {
  ulong x = get_global_id(0);
  for (int k = 0; k < n; k++) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9UL;
    x = (x ^ x >> 27) * 0x94d049bb133111ebUL + k;
  }
  out[get_global_id(0)] = x >> 16;
}

kernel void lehmer(global uint *out, int n) {
  ulong x = get_global_id(0) + 1;
  for (int k = 0; k < n; k++) x = x * 48271 % 2147483647;
  out[get_global_id(0)] = x;
}

kernel void euclid(global uint *out, int n) {
  uint sum = 0;
  for (int k = 0; k < n / 16; k++) {
    uint a = get_global_id(0) * 2654435761u, b = 1000003 + k;
    while (b) {
      uint rest = a % b;
      a = b, b = rest;
    }
    sum += a;
  }
  out[get_global_id(0)] = sum;
}
