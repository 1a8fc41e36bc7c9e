typedef struct { float m[4][4]; } Matrix;

kernel void structs(global const Matrix *a, global const Matrix *b, global Matrix *c) {
  int i = get_global_id(0);
  Matrix x = a[i], y = b[i], z;
  for (int r = 0; r < 4; r++)
    for (int s = 0; s < 4; s++) {
      z.m[r][s] = 0;
      for (int k = 0; k < 4; k++) z.m[r][s] += x.m[r][k] * y.m[k][s];
    }
  c[i] = z;
}

kernel void rows(global const float4 *a, global const float4 *b, global float4 *c) {
  int i = get_global_id(0), first = i & ~3;
  float4 x = a[i];
  c[i] = x.x * b[first] + x.y * b[first + 1] + x.z * b[first + 2] + x.w * b[first + 3];
}

kernel void elements(global const float *a, global const float *b, global float *c) {
  int i = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < 4; k++) sum += a[(i & ~3) + k] * b[(i & ~15) + 4 * k + (i & 3)];
  c[i] = sum;
}
