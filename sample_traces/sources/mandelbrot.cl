// Counts the turns that each point takes to escape. A subgroup goes on until
// its slowest lane is done, so along the set's edge most lanes sit idle.
kernel void mandelbrot(global uint *turns, uint limit)
{
  uint x = get_global_id(0), y = get_global_id(1);
  uint width = get_global_size(0), height = get_global_size(1);
  float2 c = (float2)(3.0f * x / width - 2.2f, 2.4f * y / height - 1.2f);

  float2 z = 0.0f;
  uint n = 0;
  while (n < limit && dot(z, z) < 4.0f) {
    z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
    n++;
  }
  turns[y * width + x] = n;
}
