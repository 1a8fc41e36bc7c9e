global int totals[64];
global int stride = 1;

kernel void add(global int *data, int amount) {
    size_t i = get_global_id(0);
    data[i] = totals[i] += stride * amount;
}
