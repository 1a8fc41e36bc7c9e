// oracles: oclgrind pocl
#define SATURATE(value)                                                                           \
  EXACT(convert_char_sat(value)); EXACT(convert_uchar_sat(value));                                \
  EXACT(convert_short_sat(value)); EXACT(convert_ushort_sat(value));                              \
  EXACT(convert_int_sat(value)); EXACT(convert_uint_sat(value));                                  \
  EXACT(convert_long_sat(value)); EXACT(convert_ulong_sat(value))
#define ROUND(mode)                                                                               \
  EXACT(convert_int_##mode(x)); EXACT(convert_uchar_sat_##mode(x));                               \
  BITS(convert_float_##mode((int)A >> 2)); BITS(convert_float_##mode(x / 3.0));                   \
  vstore_half_##mode(x / 7, id, (global half *)scratch); EXACT(((global ushort *)scratch)[id])

KERNEL {
  BEGIN;
  float x = isfinite(X) ? X : 70000.5f;
  SATURATE((char)A);
  SATURATE((ushort)A);
  SATURATE((int)A);
  SATURATE((uint)A);
  SATURATE((long)A);
  SATURATE(A);
  SATURATE(x * 1000);
  ROUND(rte);
  ROUND(rtz);
  ROUND(rtp);
  ROUND(rtn);
  EXACT((int)x); EXACT((long)(x * 1e6)); EXACT((uint)fabs(x)); EXACT((bool)X);
  BITS((char)A); BITS((uint)A); BITS((long)A); BITS(A); DOUBLE((long)A); DOUBLE(A);
  EXACT(as_uchar8(A).s5); EXACT(as_uint(as_short4(A).zy)); EXACT(as_ulong((float2)(x, 1)));
  EXACT(as_ulong(convert_short4(as_char8(A).hi)));

  global half *halves = (global half *)(scratch + ITEMS) + 8 * id;
  vstore_half4((float4)(x, X, Y, 1e-6f), 0, halves);
  vstorea_half3((float3)(Z, 2, x / 3), 1, halves);
  BITS(vload_half(3, halves)); BITS(vload_half3(1, halves).y); BITS(vloada_half3(1, halves).z);
}
