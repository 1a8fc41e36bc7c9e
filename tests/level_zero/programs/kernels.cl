kernel void add(global int *data, int amount) { data[get_global_id(0)] += amount; }

kernel void twice(global const int *in, global int *out) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
}

kernel void slow(global int *data, int rounds) {
    uint state = data[get_global_id(0)] + 1;
    for (int i = 0; i < rounds; i++)
        state = state * 1664525u ^ state >> 7;
    data[get_global_id(0)] = state;
}

kernel void sum(global const int *in, global int *total, local int *partial) {
    size_t own = get_local_id(0);
    partial[own] = in[get_global_id(0)];
    for (size_t step = get_local_size(0) / 2; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < step)
            partial[own] += partial[own + step];
    }
    if (own == 0)
        atomic_add(total, partial[0]);
}

typedef struct {
    char sign;
    long base;
    short steps[3];
} Ramp;

kernel void ramp(global int *out, Ramp ramp, float4 weights) {
    size_t x = get_global_id(0), y = get_global_id(1);
    out[y * 8 + x] = ramp.sign * (ramp.base + ramp.steps[2] * x) + (int)sqrt(weights.w) * y;
}
