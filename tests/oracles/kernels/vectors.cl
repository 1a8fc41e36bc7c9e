// oracles: oclgrind pocl
static long fold(long4 v) { return v.x ^ v.y / 3 ^ v.z / 5 ^ v.w / 7; }
#define ALL(...) EXACT(fold(convert_long4(__VA_ARGS__)))

KERNEL {
  BEGIN;
  short4 a = as_short4(A), b = as_short4(B);
  uchar16 wide = (uchar16)(as_uchar8(A), as_uchar8(B));
  ALL(a & b); ALL(a < b); ALL(a >> 3); ALL(a ? b : (short4)7); ALL(!a); ALL(a && b);
  ALL(min(a, b)); ALL(clamp(a, (short)-9, (short)900)); ALL(select(a, b, as_short4(C)));
  ALL((wide + wide.sFEDCBA9876543210).odd.even); ALL(rotate(wide, (uchar16)3).lo.hi);
  ALL(shuffle(a, as_ushort4(C))); ALL(shuffle2(a, b, as_ushort4(C)));
  ALL(shuffle(wide, as_uchar8(C).lo));
  EXACT(any(a) + 2 * all(a));
  a.wx = b.yz; a.s1 += 1; ALL(a);
  EXACT(a[id % 4]);
  b[C % 4] = 5; ALL(b);

  float4 p = (float4)(id + 1, 2.5f, (uchar)A, 0.125f * lid), q = (float4)(1, lid, 3, (uchar)B);
  FLOAT(dot(p, q)); FLOAT(dot(p.xy, q.zw)); FLOAT(dot(p.x, q.z));
  FLOAT(length(p)); FLOAT(distance(p.xyz, q.xyz)); FLOAT(normalize(p).z); FLOAT(length(-p.x));
  FLOAT(cross(p, q).x); FLOAT(cross(p, q).w); FLOAT(cross(p.xyz, q.xyz).z);
  FLOAT((p * 2 + q).w); FLOAT(fmax(p, 9.0f).x); FLOAT(mix(p, q, 0.5f).z); FLOAT(step(3.0f, q).y);
  FLOAT(ldexp(p, 2).z); FLOAT(smoothstep(0.0f, 20.0f, q).y);
  ALL(isless(p, q)); ALL(isnan((float4)(X, Y, Z, 0))); ALL(p > q ? p : q);
  float4 floors;
  int4 powers;
  FLOAT(fract(p, &floors).w); ALL(floors);
  FLOAT(frexp(p, &powers).x); ALL(powers);
  DOUBLE(length(convert_double4(p) / 3)); ALL(convert_double4(p) < convert_double4(q));

  vstore3((uint3)(A, B, C), id, scratch);
  EXACT(vload2(0, scratch + 3 * id + 1).y);
  global uint3 *padded = (global uint3 *)(scratch + 4 * ITEMS);
  padded[id] = vload3(id, scratch) + 1;
  padded[id].y = 4;
  ALL(padded[id].xyzx);
  FLOAT(vload8(id % 8, reals).s6);
  uint own[8] = {1, 2, 3};
  vstore4((uint4)(A), id % 2, own);
  ALL(vload4(0, own + 2));
}
