/* `add` again, by way of OpenCL 2.0's generic pointers. */
kernel void add(global atomic_int *data, int amount) {
    int own[2] = {0, amount};
    float whole;
    modf(vload2(0, own).y + 0.5f, &whole);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_fetch_add(&data[get_global_id(0)], (int)whole);
}
