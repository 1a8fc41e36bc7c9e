kernel void fill(global int *out) {
  int i = get_global_id(0);
  for (int k = 0; k < EACH; k++) out[EACH * i + k] = i + k;
}
