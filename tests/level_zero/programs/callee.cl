typedef struct {
    int factor, offset;
} Line;

constant int SIGNS[] = {1, -1};

int along(Line *line, int x) { return SIGNS[x % 2] * line->factor * x + line->offset; }
