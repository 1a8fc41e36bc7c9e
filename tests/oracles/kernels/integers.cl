// oracles: oclgrind pocl
#define INTEGERS(T, U) {                                                                          \
  T a = A, b = B, c = C, d = b == 0 || b == (T)-1 ? 3 : b;                                        \
  EXACT((T)((U)a + (U)b)); EXACT((T)((U)a - (U)b)); EXACT((T)((ulong)a * (ulong)b));              \
  EXACT(a / d); EXACT(a % d); EXACT(a >> b); EXACT((U)a << b); EXACT(~a & b | a ^ c);             \
  EXACT((a < b) + 2 * (a <= c) + 4 * (a > b) + 8 * (a >= c) + 16 * (a == b) + 32 * !a);           \
  EXACT(abs(a)); EXACT(abs_diff(a, b)); EXACT(add_sat(a, b)); EXACT(sub_sat(a, b));               \
  EXACT(hadd(a, b)); EXACT(rhadd(a, b)); EXACT(clamp(a, min(b, c), max(b, c))); EXACT(clz(a));    \
  EXACT(mul_hi(a, b)); EXACT(mad_hi(a, b, c)); EXACT(mad_sat(a, b, c)); EXACT(rotate(a, b));      \
  EXACT(popcount(a)); EXACT(bitselect(a, b, c)); EXACT(select(a, b, c));                          \
}

KERNEL {
  BEGIN;
  INTEGERS(char, uchar)
  INTEGERS(uchar, uchar)
  INTEGERS(short, ushort)
  INTEGERS(ushort, ushort)
  INTEGERS(int, uint)
  INTEGERS(uint, uint)
  INTEGERS(long, ulong)
  INTEGERS(ulong, ulong)
  EXACT(upsample((char)A, (uchar)B));
  EXACT(upsample((ushort)A, (ushort)B));
  EXACT(upsample((int)A, (uint)B));
  EXACT(mul24((short)A, (char)B));
  EXACT(mad24((uint)(ushort)A, (uint)(uchar)B, (uint)C));
}
