typedef struct Node {
    global struct Node *next;
    global int *values;
} Node;

typedef struct {
    int amount;
    ulong out; // an address: OpenCL C allows no pointer here
} Target;

kernel void gather(global const Node *node, Target target) {
    size_t i = get_global_id(0);
    for (; node; node = node->next)
        ((global int *)target.out)[i] += node->values[i] + target.amount;
}

kernel void spin(volatile global int *data, int wanted) {
    while (data[get_global_id(0)] != wanted)
        continue;
}

kernel void stray(global int *data, int far) { data[((size_t)far << 20) + get_global_id(0)] = 1; }
