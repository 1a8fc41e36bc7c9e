#define EXACT(name) name
#define NATIVE(name) native_##name

TYPE normal(TYPE d) {
  TYPE k = 1 / (1 + (TYPE)0.2316419 * fabs(d));
  TYPE tail = (TYPE)0.39894228 * FAST(exp)(-d * d / 2) * k *
      ((TYPE)0.31938153 + k * ((TYPE)-0.356563782 + k * ((TYPE)1.781477937 + k * ((TYPE)-1.821255978 + k * (TYPE)1.330274429))));
  return d > 0 ? 1 - tail : tail;
}

kernel void price(global const float *spot, global float *out, int terms) {
  TYPE s = spot[get_global_id(0)], sum = 0;
  for (int k = 1; k <= terms; k++) {
    TYPE years = (TYPE)0.25 * k + s / 64, spread = (TYPE)0.3 * FAST(sqrt)(years);
    TYPE d = (FAST(log)(s / (20 + k)) + (TYPE)0.065 * years) / spread;
    sum += s * normal(d) - (20 + k) * FAST(exp)((TYPE)-0.02 * years) * normal(d - spread);
  }
  out[get_global_id(0)] = sum;
}
