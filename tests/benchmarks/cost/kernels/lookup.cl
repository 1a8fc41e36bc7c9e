#define ROUNDS(table) \
  uint x = in[get_global_id(0)]; \
  for (int k = 0; k < 32; k++) x = table[x & 255] ^ x >> 8; \
  out[get_global_id(0)] = x;

kernel void in_global(global const uint *in, global const uint *table, global uint *out) { ROUNDS(table) }

kernel void in_constant(global const uint *in, constant uint *table, global uint *out) { ROUNDS(table) }

kernel void in_local(global const uint *in, global const uint *table, global uint *out) {
  local uint near[256];
  near[get_local_id(0)] = table[get_local_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  ROUNDS(near)
}
