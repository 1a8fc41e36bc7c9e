// Arithmetic on 128 bits, held as the low word and the high word. See long_long.py.

ulong2 lanescope_zext(ulong a) { return (ulong2)(a, 0); }
ulong2 lanescope_sext(long a) { return (ulong2)(a, a >> 63); }

ulong2 lanescope_add(ulong2 a, ulong2 b) {
    return (ulong2)(a.x + b.x, a.y + b.y + (a.x + b.x < a.x));
}
ulong2 lanescope_sub(ulong2 a, ulong2 b) {
    return (ulong2)(a.x - b.x, a.y - b.y - (a.x < b.x));
}
ulong2 lanescope_mul(ulong2 a, ulong2 b) {
    return (ulong2)(a.x * b.x, mul_hi(a.x, b.x) + a.x * b.y + a.y * b.x);
}

// OpenCL takes a shift's count modulo 64.
ulong2 lanescope_shl(ulong2 a, ulong2 n) {
    return n.x & 64 ? (ulong2)(0, a.x << n.x) : (ulong2)(a.x << n.x, a.y << n.x | a.x >> 1 >> ~n.x);
}
ulong2 lanescope_lshr(ulong2 a, ulong2 n) {
    return n.x & 64 ? (ulong2)(a.y >> n.x, 0) : (ulong2)(a.x >> n.x | a.y << 1 << ~n.x, a.y >> n.x);
}
ulong2 lanescope_ashr(ulong2 a, ulong2 n) {
    ulong sign = (long)a.y >> 63;
    return lanescope_lshr(a ^ sign, n) ^ sign;
}

int lanescope_ucompare(ulong2 a, ulong2 b) {
    return a.y != b.y ? (a.y > b.y) - (a.y < b.y) : (a.x > b.x) - (a.x < b.x);
}
int lanescope_scompare(ulong2 a, ulong2 b) {
    ulong2 sign = (ulong2)(0, 1ul << 63);
    return lanescope_ucompare(a ^ sign, b ^ sign);
}

ulong2 lanescope_udiv(ulong2 a, ulong2 b) {
    if (!(a.y | b.y))
        return (ulong2)(a.x / b.x, 0);
    ulong2 quotient = 0;
    for (int bit = 127; bit >= 0; bit--) {
        if (lanescope_ucompare(lanescope_lshr(a, bit), b) >= 0) {
            a = lanescope_sub(a, lanescope_shl(b, bit));
            quotient |= lanescope_shl((ulong2)(1, 0), bit);
        }
    }
    return quotient;
}
ulong2 lanescope_urem(ulong2 a, ulong2 b) {
    return lanescope_sub(a, lanescope_mul(lanescope_udiv(a, b), b));
}

// Negated if the high word of `sign` is negative.
static ulong2 signed_as(ulong2 a, ulong2 sign) {
    return (long)sign.y < 0 ? lanescope_sub(0, a) : a;
}
ulong2 lanescope_sdiv(ulong2 a, ulong2 b) {
    return signed_as(lanescope_udiv(signed_as(a, a), signed_as(b, b)), a ^ b);
}
ulong2 lanescope_srem(ulong2 a, ulong2 b) {
    return signed_as(lanescope_urem(signed_as(a, a), signed_as(b, b)), a);
}

double lanescope_uitofp(ulong2 a) { return a.y * 0x1p64 + a.x; }
double lanescope_sitofp(ulong2 a) {
    return copysign(lanescope_uitofp(signed_as(a, a)), (double)(long)a.y);
}
ulong2 lanescope_fptoui(double a) {
    return (ulong2)((ulong)fmod(a, 0x1p64), (ulong)(a * 0x1p-64));
}
ulong2 lanescope_fptosi(double a) { return signed_as(lanescope_fptoui(fabs(a)), -(a < 0)); }
