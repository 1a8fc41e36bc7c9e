// Each work-group adds up its part of `in`. Half as many lanes work in each
// round as in the one before, until the sum is in partial[0].
kernel void reduce(global const uint *in, global uint *out, local uint *partial)
{
  uint l = get_local_id(0);
  partial[l] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
    if (l < stride)
      partial[l] += partial[l + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (l == 0)
    out[get_group_id(0)] = partial[0];
}
