typedef struct {
    int add;
    char flip;
    float unused;
} Step;

kernel void count(global int *out, global int *none, Step step, int2 by) {
    int i = get_global_id(0);
    out[i] = (none || step.flip ? -i : i) * by.y + step.add * SCALE;
}

kernel void halves(global const int *whole, global int *upper) {
    int i = get_global_id(0);
    upper[i] = whole[i] + whole[256 + i];
}

kernel void sums(global const int *in, global int *out, local int *part) {
    int i = get_local_id(0);
    part[i] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    for (int j = 0; j < get_local_size(0); j++)
        sum += part[j];
    if (i == 0)
        out[get_group_id(0)] = sum + get_num_groups(0);
}

kernel void thirds(global const int *in, global float *out) {
    int i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    out[i] = (float)in[i] / 3.0f;
}
