#define ID get_global_id(0)

kernel void twice(global float *out, global const float *in) { out[ID] = 2 * in[ID]; }

kernel void half_of(global float *out, global const float *in) {
    if (ID < 256)
        out[ID] = in[ID];
}

kernel void first_half(global float *out, global const float *in) { out[ID] = in[ID % 256]; }

/* Stands in for a driver's fault, or its rounding: SKEW changes one element. */
kernel void skewed(global float *out, global const float *in) {
    float value = in[ID];
    if (ID == 300)
        value = as_float(as_int(value) + SKEW);
    out[ID] = value; /* the store */
}

kernel void skewed_bytes(global uchar *out, global const float *in) {
    ((global float *)out)[ID] = as_float(as_int(in[ID]) + SKEW);
}

kernel void fraction(global float *out, global const float *in) {
    out[ID] = in[ID] - floor(in[ID]);
}

kernel void skewed_integers(global float *out) { ((global int *)out)[ID] = 1000 + SKEW; }

typedef union {
    float real;
    int whole;
} Either;

kernel void skewed_union(global Either *out) { out[ID].whole = 1000 + SKEW; }

kernel void skewed_bits(global float *out, global const float *in) {
    ((global int *)out)[ID] = as_int(as_float(as_int(in[ID]) + SKEW) * 2);
}

kernel void steep(global float *out, global const float *in) { out[ID] = sin(1e6f * in[ID]); }

kernel void twice_but_one(global float *out, global const float *in) {
    out[ID] = 2 * in[ID] + (ID == 300) * SKEW;
}

kernel void residue(global float *out, global const float *in) {
    out[ID] = as_float(as_int(in[ID]) + SKEW) - in[ID];
}
