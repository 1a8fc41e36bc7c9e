// Each work-group scans 512 elements of its own.
#define N 512

kernel void hillis_steele(global const int *in, global int *out) {
  local int part[2][N];
  int t = get_local_id(0), i = get_global_id(0), from = 0;
  part[0][t] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int s = 1; s < N; s *= 2) {
    int sum = part[from][t];
    if (t >= s) sum += part[from][t - s];
    from = 1 - from;
    part[from][t] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[i] = part[from][t];
}

#define AT(k) ((k) + PADDED * ((k) >> 5))

kernel void blelloch(global const int *in, global int *out) {
  local int part[AT(N)];
  int t = get_local_id(0), first = get_group_id(0) * N, s = 1;
  part[AT(t)] = in[first + t];
  part[AT(t + N / 2)] = in[first + t + N / 2];
  for (int busy = N / 2; busy > 0; busy /= 2, s *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < busy) part[AT(s * (2 * t + 2) - 1)] += part[AT(s * (2 * t + 1) - 1)];
  }
  if (t == 0) part[AT(N - 1)] = 0;
  for (int busy = 1; busy < N; busy *= 2) {
    s /= 2;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < busy) {
      int left = AT(s * (2 * t + 1) - 1), right = AT(s * (2 * t + 2) - 1), held = part[left];
      part[left] = part[right];
      part[right] += held;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[first + t] = part[AT(t)];
  out[first + t + N / 2] = part[AT(t + N / 2)];
}

kernel void eight_each(global const int *in, global int *out) {
  local int part[N / 8];
  int t = get_local_id(0), i = get_global_id(0), own[8], sum = 0;
  for (int k = 0; k < 8; k++) own[k] = sum += in[8 * i + k];
  part[t] = sum;
  for (int s = 1; s < N / 8; s *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    int before = t >= s ? part[t - s] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    part[t] += before;
  }
  for (int k = 0; k < 8; k++) out[8 * i + k] = own[k] + part[t] - sum;
}
