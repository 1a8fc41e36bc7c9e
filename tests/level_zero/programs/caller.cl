typedef struct {
    int factor, offset;
} Line;

int along(Line *line, int x);

kernel void add(global int *data, int amount) {
    Line line = {3, amount};
    data[get_global_id(0)] = along(&line, get_global_id(0));
}
