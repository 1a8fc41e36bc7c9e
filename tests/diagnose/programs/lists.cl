kernel void churn(global uint *out, global const uint *in, uint rounds) {
    uint state = in[get_global_id(0)] + 1;
    for (uint i = 0; i < rounds; i++)
        state = state * 1664525u ^ state >> 7;
    out[get_global_id(0)] = state;
}
