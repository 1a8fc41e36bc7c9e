#define TILE 8

// Each work-group makes one tile of C. It walks along A and down B a tile at a
// time, and shares each pair of tiles through local memory.
kernel void matmul(global const float *A, global const float *B,
                   global float *C, int n)
{
  local float tile_a[TILE][TILE];
  local float tile_b[TILE][TILE];
  int lx = get_local_id(0), ly = get_local_id(1);
  int x = get_global_id(0), y = get_global_id(1);

  float sum = 0.0f;
  for (int t = 0; t < n; t += TILE) {
    tile_a[ly][lx] = A[y * n + t + lx];
    tile_b[ly][lx] = B[(t + ly) * n + x];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int k = 0; k < TILE; k++)
      sum += tile_a[ly][k] * tile_b[k][lx];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  C[y * n + x] = sum;
}
