typedef struct { float x, y, z, vx, vy, vz, mass, charge; } Particle;

kernel void structs(global Particle *p, float dt) {
  int i = get_global_id(0);
  p[i].x += p[i].vx * dt;
  p[i].y += p[i].vy * dt;
  p[i].z += p[i].vz * dt;
}

kernel void arrays(global float *p, float dt) {
  int i = get_global_id(0), n = get_global_size(0);
  for (int axis = 0; axis < 3; axis++) p[axis * n + i] += p[(axis + 3) * n + i] * dt;
}
