/* Long, and far too small to fill a GPU. */
kernel void churn(global uint *out, uint rounds) {
    uint state = get_global_id(0) + 1;
    for (uint i = 0; i < rounds; i++) {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
    }
    out[get_global_id(0)] = state;
}
