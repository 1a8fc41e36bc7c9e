// A sum in which the lanes that work are spread out: every subgroup stays busy,
// with fewer and fewer of its lanes.
kernel void interleaved(global const uint *in, global uint *out)
{
  local uint partial[256];
  uint l = get_local_id(0);
  partial[l] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint stride = 1; stride < get_local_size(0); stride *= 2) {
    if (l % (2 * stride) == 0)
      partial[l] += partial[l + stride];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (l == 0)
    out[get_group_id(0)] = partial[0];
}
