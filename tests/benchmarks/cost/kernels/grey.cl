kernel void bytes(global const uchar *in, global uchar *out) {
  int i = get_global_id(0);
  out[i] = 0.299f * in[4 * i] + 0.587f * in[4 * i + 1] + 0.114f * in[4 * i + 2];
}

kernel void columns(global const uchar *in, global uchar *out) {
  int i = get_global_id(0) * get_global_size(1) + get_global_id(1);
  out[i] = (77 * in[4 * i] + 150 * in[4 * i + 1] + 29 * in[4 * i + 2]) >> 8;
}

uchar grey_of(uint pixel) {
  return (77 * (pixel & 255) + 150 * (pixel >> 8 & 255) + 29 * (pixel >> 16 & 255)) >> 8;
}

kernel void vectors(global const uint4 *in, global uchar4 *out) {
  uint4 p = in[get_global_id(0)];
  out[get_global_id(0)] = (uchar4)(grey_of(p.x), grey_of(p.y), grey_of(p.z), grey_of(p.w));
}
