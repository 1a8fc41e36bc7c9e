kernel void banks(global TYPE *out, int stride, int n) {
  local TYPE words[1024];
  int t = get_local_id(0);
  for (int k = t; k < 1024; k += 256) words[k] = k;
  barrier(CLK_LOCAL_MEM_FENCE);
  TYPE sum = 0;
  for (int k = 0; k < n; k++) sum += words[(t * stride + k) & 1023];
  out[get_global_id(0)] = sum;
}
