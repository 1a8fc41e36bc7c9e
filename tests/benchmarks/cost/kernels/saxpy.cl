kernel void saxpy(global const float *x, global float *y, float a, int n) {
  for (int i = get_global_id(0); i < n; i += get_global_size(0)) y[i] += a * x[i];
}

kernel void cramped(global const float *x, global float *y, float a, int n, local float *room) {
  int i = get_global_id(0);
  room[get_local_id(0)] = x[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  y[i] += a * room[get_local_size(0) - 1 - get_local_id(0)];
}
