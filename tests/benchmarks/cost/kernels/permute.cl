kernel void bit_reversal(global const float2 *in, global float2 *out, int bits) {
  uint i = get_global_id(0), reversed = 0;
  for (int k = 0; k < bits; k++) reversed |= (i >> k & 1) << (bits - 1 - k);
  out[reversed] = in[i];
}

kernel void butterfly(global const float2 *in, global float2 *out, int span) {
  int i = get_global_id(0), k = i & (span - 1), low = 2 * (i - k) + k;
  float angle = -M_PI_F * k / span, c = cos(angle), s = sin(angle);
  float2 a = in[low], b = in[low + span], turned = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
  out[low] = a + turned;
  out[low + span] = a - turned;
}
