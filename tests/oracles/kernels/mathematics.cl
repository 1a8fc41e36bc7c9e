// oracles: oclgrind pocl
KERNEL {
  BEGIN;
  int n = (char)A / 16, whole;
  float part;
  BITS(X + Y); BITS(X - Y); BITS(X * Y); BITS(-X); BITS(fma(X, Y, Z));
  BITS(ceil(X)); BITS(floor(X)); BITS(trunc(X)); BITS(rint(X)); BITS(round(X));
  BITS(fabs(X)); BITS(copysign(X, Y)); BITS(fdim(X, Y)); BITS(nextafter(X, Y));
  FLOAT(fmax(X, Y)); FLOAT(fmin(X, Y)); FLOAT(maxmag(X, Y)); FLOAT(minmag(X, Y));
  FLOAT(fmod(X, Y)); FLOAT(remainder(X, Y));
  FLOAT(X / Y); FLOAT(sqrt(X)); FLOAT(rsqrt(X)); FLOAT(cbrt(X)); FLOAT(hypot(X, Y));
  FLOAT(sin(X)); FLOAT(cos(X)); FLOAT(tan(X));
  FLOAT(asin(X)); FLOAT(acos(X)); FLOAT(atan(X)); FLOAT(atan2(X, Y));
  FLOAT(asinpi(X)); FLOAT(acospi(X)); FLOAT(atanpi(X)); FLOAT(atan2pi(X, Y));
  FLOAT(sinh(X)); FLOAT(cosh(X)); FLOAT(tanh(X));
  FLOAT(asinh(X)); FLOAT(acosh(X)); FLOAT(atanh(X));
  FLOAT(exp(X)); FLOAT(exp2(X)); FLOAT(exp10(X)); FLOAT(expm1(X));
  FLOAT(log(X)); FLOAT(log2(X)); FLOAT(log10(X)); FLOAT(log1p(X)); FLOAT(logb(X));
  FLOAT(pow(X, Y));
  FLOAT(pown(X, n));
  FLOAT(ldexp(X, n));
  FLOAT(erf(X)); FLOAT(erfc(X));
  FLOAT(degrees(X)); FLOAT(radians(X)); BITS(sign(X)); FLOAT(step(X, Y));
  FLOAT(modf(X, &part)); FLOAT(part);
  FLOAT(sincos(X, &part)); FLOAT(part);
  EXACT(isnan(nan((uint)A)));
  EXACT(isequal(X, Y) + 2 * isnotequal(X, Y) + 4 * isless(X, Y) + 8 * islessequal(X, Y));
  EXACT(isgreater(X, Y) + 2 * isgreaterequal(X, Y) + 4 * islessgreater(X, Y));
  EXACT(isordered(X, Y) + 2 * isunordered(X, Y) + 4 * isfinite(X) + 8 * isinf(X));
  EXACT(isnormal(X) + 2 * signbit(X) + 4 * !(X < Y) + 8 * (X != Y));

  // Drivers differ from the specification, and from each other, at these functions' edges.
  float x = isfinite(X) && X != 0 ? X : 0.3f, y = isfinite(Y) && Y != 0 ? Y : -1.7f;
  float away = floor(x) + 0.3f;
  FLOAT(sinpi(away)); FLOAT(cospi(away)); FLOAT(tanpi(away));
  FLOAT(tgamma(fabs(x))); FLOAT(lgamma(fabs(x) + 3));
  lgamma_r(away, &whole); EXACT(whole);
  FLOAT(powr(fabs(x), y)); FLOAT(rootn(x, n | 1));
  EXACT(ilogb(x));
  BITS(frexp(x, &whole)); EXACT(whole);
  BITS(fract(x, &part)); BITS(part);
  FLOAT(remquo(x, y, &whole)); EXACT(whole % 8);
  FLOAT(clamp(x, -1.0f, 2.0f)); FLOAT(max(x, y)); FLOAT(min(x, y));
  FLOAT(mad(fabs(x), fabs(y), 1.0f)); FLOAT(mix(1.0f, 2 + fabs(y), 0.25f));
  FLOAT(smoothstep(-4.0f, 4.0f, x));
  FLOAT(native_divide(x, y)); FLOAT(half_recip(x)); FLOAT(native_sqrt(fabs(x)));

  double d = X * 1.000000123, e = Y / 3.0, rest;
  DOUBLE(d * e); DOUBLE(d / e); DOUBLE(sqrt(d)); DOUBLE(fma(d, e, -(double)X * Y / 3));
  DOUBLE(sin(d)); DOUBLE(exp(d)); DOUBLE(log(d)); DOUBLE(pow(d, e)); DOUBLE(atan2(d, e));
  DOUBLE(erf(d)); DOUBLE(round(d)); DOUBLE(fmod(d, e)); DOUBLE(modf(d, &rest)); DOUBLE(rest);
}
