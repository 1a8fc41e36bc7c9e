kernel void corners(global const float2 *place, global int *grid, int n) {
  float2 p = place[get_global_id(0)] * (n - 1);
  int x = p.x, y = p.y;
  for (int j = 0; j < 2; j++)
    for (int i = 0; i < 2; i++)
      atomic_add(&grid[(y + j) * n + x + i], (int)(256 * fabs(p.x - x - i) * fabs(p.y - y - j)));
}
