kernel void plain(global const float4 *body, global float4 *force, int n) {
  float4 own = body[get_global_id(0)], sum = 0;
  for (int j = 0; j < n; j++) {
    float4 d = body[j] - own;
    float r = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f), s = body[j].w * r * r * r;
    sum.x += d.x * s, sum.y += d.y * s, sum.z += d.z * s;
  }
  force[get_global_id(0)] = sum;
}

kernel void dividing(global const float4 *body, global float4 *force, int n) {
  float4 own = body[get_global_id(0)], sum = 0;
  for (int j = 0; j < n; j++) {
    float4 d = body[j] - own;
    float r = sqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f), s = body[j].w / (r * r * r);
    sum.x += d.x * s, sum.y += d.y * s, sum.z += d.z * s;
  }
  force[get_global_id(0)] = sum;
}

kernel void tiled(global const float4 *body, global float4 *force, int n) {
  local float4 tile[128];
  float4 own = body[get_global_id(0)], sum = 0;
  for (int first = 0; first < n; first += 128) {
    tile[get_local_id(0)] = body[first + get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int j = 0; j < 128; j++) {
      float4 d = tile[j] - own;
      float r = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f), s = tile[j].w * r * r * r;
      sum.x += d.x * s, sum.y += d.y * s, sum.z += d.z * s;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  force[get_global_id(0)] = sum;
}

kernel void doubles(global const float4 *body, global float4 *force, int n) {
  float4 own = body[get_global_id(0)];
  double x = 0, y = 0, z = 0;
  for (int j = 0; j < n; j++) {
    float4 other = body[j];
    double dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
    double r = sqrt(dx * dx + dy * dy + dz * dz + 0.01), s = other.w / (r * r * r);
    x += dx * s, y += dy * s, z += dz * s;
  }
  force[get_global_id(0)] = (float4)(x, y, z, 0);
}
