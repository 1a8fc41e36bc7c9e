// Each work-group sorts 256 keys.
kernel void bitonic(global int *keys) {
  local int part[256];
  int t = get_local_id(0);
  part[t] = keys[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int run = 2; run <= get_local_size(0); run <<= 1)
    for (int s = run >> 1; s > 0; s >>= 1) {
      int other = t ^ s;
      if (other > t && (part[t] > part[other]) == ((t & run) == 0)) {
        int held = part[t];
        part[t] = part[other];
        part[other] = held;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  keys[get_global_id(0)] = part[t];
}

kernel void ranks(global int *keys) {
  local int part[256];
  int t = get_local_id(0), own = part[t] = keys[get_global_id(0)], rank = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = 0; k < 256; k++) rank += part[k] < own || (part[k] == own && k < t);
  keys[get_group_id(0) * 256 + rank] = own;
}

kernel void odd_even(global int *keys) {
  local int part[256];
  int t = get_local_id(0), first = get_group_id(0) * 256;
  part[t] = keys[first + t];
  part[t + 128] = keys[first + t + 128];
  for (int round = 0; round < 256; round++) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int k = 2 * t + (round & 1);
    if (k < 255) {
      int a = part[k], b = part[k + 1];
      part[k] = min(a, b);
      part[k + 1] = max(a, b);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  keys[first + t] = part[t];
  keys[first + t + 128] = part[t + 128];
}
