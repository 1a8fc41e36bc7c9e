kernel void steps(global int *out) {
  TYPE x = get_global_id(0) % 65536 + 1;
  int count = 0;
  for (; x != 1; count++) x = x % 2 ? 3 * x + 1 : x / 2;
  out[get_global_id(0)] = count;
}
