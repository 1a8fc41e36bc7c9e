// The pure operations. Each is a row: its name, the types of its result and of its operands `a`,
// `b` and `c`, and its value. ../recipes.py builds SPIR-V's instructions from them.
//
// Every value has 32 or 64 bits. A narrower one is held with its high bits 0, and a bool is 0 or 1.
// They also run on lanes that are switched off, so none may trap, whatever it is given.
#pragma once

#include "core.h"

#include <math.h>
#include <string.h>

#define REINTERPRET(name, To, From)    \
    static inline To name(From from) { \
        To to;                         \
        memcpy(&to, &from, sizeof to); \
        return to;                     \
    }
REINTERPRET(f32_from_word, f32, u32)
REINTERPRET(word_from_f32, u32, f32)
REINTERPRET(as_f64, f64, u64)
REINTERPRET(from_f64, u64, f64)

// Between each type and the 64 bits of a scalar register.
#define as_u32(bits) ((u32)(bits))
#define as_u64(bits) (bits)
#define as_f32(bits) f32_from_word((u32)(bits))
#define from_u32(value) ((u32)(value))
#define from_u64(value) ((u64)(value))
#define from_f32(value) word_from_f32(value)

// A double holds the quotient closely enough, and unlike an integer it has vector instructions.
static inline u32 quotient_u32(u32 a, u32 b) {
    return b ? (u32)((f64)a / (f64)(b ? b : 1)) : 0;
}

static inline u64 quotient_u64(u64 a, u64 b) {
    return b ? a / b : 0;
}

static inline f32 widen_half(u32 half) {
    u32 sign = (half & 0x8000) << 16, rest = (half & 0x7FFF) << 13;
    u32 finite = word_from_f32(f32_from_word(rest) * 0x1p112F);
    return f32_from_word(sign | (rest >= 0x7C00 << 13 ? rest | 0x7F800000 : finite));
}

// Rounds to even. Adding 0.5 leaves a subnormal half's bits at the end of a float's.
static inline u32 narrow_to_half(f32 value) {
    u32 bits = word_from_f32(value), sign = bits >> 16 & 0x8000, size = bits & 0x7FFFFFFF;
    u32 payload = size >> 13 & 0x3FF;
    u32 beyond = size > 0x7F800000 ? 0x7C00 | (payload ? payload : 1) : 0x7C00;
    u32 subnormal = word_from_f32(f32_from_word(size) + 0.5F) - 0x3F000000;
    u32 normal = (size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13;
    return sign | (size >= 0x47800000 ? beyond : size < 0x38800000 ? subnormal : normal);
}

#define MAGNITUDE(S, x) ((S)(x) < 0 ? -(x) : (x))
#define LESSER(a, b) ((a) <= (b) || (b) != (b) ? (a) : (b))
#define GREATER(a, b) ((a) >= (b) || (b) != (b) ? (a) : (b))
// As GPUs do, it saturates, and gives 0 for a NaN.
#define TRUNCATED(To, a, least, beyond, lowest, highest) \
    ((a) >= (beyond) ? (highest) : (a) >= (least) ? (To)(a) : (a) < (least) ? (lowest) : 0)

#define UNARY(X, name, R, A, value) X(name, R, A, u32, u32, value)
#define SAME(X, name, T, value) X(name##_##T, T, T, T, T, value)
#define TEST(X, name, T, value) X(name##_##T, u32, T, T, T, value)

#define INTEGER_OPS(X, T, S, last_bit)                           \
    SAME(X, move, T, a)                                          \
    SAME(X, add, T, a + b)                                       \
    SAME(X, subtract, T, a - b)                                  \
    SAME(X, multiply, T, (a) * (b))                              \
    SAME(X, divide, T, quotient_##T(a, b))                       \
    SAME(X, remainder, T, b ? a - quotient_##T(a, b) * b : 0)    \
    SAME(X, magnitude, T, MAGNITUDE(S, a))                       \
    SAME(X, with_sign_of, T, (S)b < 0 ? -a : a)                  \
    SAME(X, both, T, (a) & (b))                                  \
    SAME(X, either, T, a | b)                                    \
    SAME(X, differ, T, a ^ b)                                    \
    SAME(X, shift_left, T, a << (b & last_bit))                  \
    SAME(X, shift_right, T, a >> (b & last_bit))                 \
    SAME(X, shift_signed, T, (T)((S)a >> (b & last_bit)))        \
    SAME(X, min, T, a < b ? a : b)                               \
    SAME(X, max, T, a > b ? a : b)                               \
    SAME(X, min_signed, T, (S)a < (S)b ? a : b)                  \
    SAME(X, max_signed, T, (S)a > (S)b ? a : b)                  \
    SAME(X, count_ones, T, (T)__builtin_popcountll(a))           \
    SAME(X, bit_length, T, a ? (T)(64 - __builtin_clzll(a)) : 0) \
    X(select_##T, T, T, T, u32, c ? a : b)                       \
    TEST(X, equal, T, a == b)                                    \
    TEST(X, unequal, T, a != b)                                  \
    TEST(X, less, T, a < b)                                      \
    TEST(X, at_most, T, a <= b)                                  \
    TEST(X, less_signed, T, (S)a < (S)b)                         \
    TEST(X, at_most_signed, T, (S)a <= (S)b)

#define FLOAT_OPS(X, T, suffix)                                                    \
    SAME(X, add, T, a + b)                                                         \
    SAME(X, subtract, T, a - b)                                                    \
    SAME(X, multiply, T, (a) * (b))                                                \
    SAME(X, divide, T, a / b)                                                      \
    SAME(X, fma, T, fma##suffix(a, b, c))                                          \
    SAME(X, sqrt, T, sqrt##suffix(a))                                              \
    SAME(X, floor, T, floor##suffix(a))                                            \
    SAME(X, ceil, T, ceil##suffix(a))                                              \
    SAME(X, trunc, T, trunc##suffix(a))                                            \
    SAME(X, rint, T, rint##suffix(a))                                              \
    SAME(X, min, T, LESSER(a, b))                                                  \
    SAME(X, max, T, GREATER(a, b))                                                 \
    TEST(X, equal, T, a == b)                                                      \
    TEST(X, less, T, a < b)                                                        \
    TEST(X, at_most, T, a <= b)                                                    \
    UNARY(X, T##_from_u32, T, u32, (T)a)                                           \
    UNARY(X, T##_from_i32, T, u32, (T)(i32)a)                                      \
    UNARY(X, T##_from_u64, T, u64, (T)a)                                           \
    UNARY(X, T##_from_i64, T, u64, (T)(i64)a)                                      \
    UNARY(X, u32_from_##T, u32, T, TRUNCATED(u32, a, 0, (T)0x1p32, 0, UINT32_MAX)) \
    UNARY(X, i32_from_##T, u32, T, TRUNCATED(i32, a, (T) - 0x1p31, (T)0x1p31, INT32_MIN, INT32_MAX))

#define PURE_OPS(X)                                                                            \
    INTEGER_OPS(X, u32, i32, 31)                                                               \
    INTEGER_OPS(X, u64, i64, 63)                                                               \
    FLOAT_OPS(X, f32, f)                                                                       \
    FLOAT_OPS(X, f64, )                                                                        \
    UNARY(X, u64_from_u32, u64, u32, a)                                                        \
    UNARY(X, u64_from_i32, u64, u32, (u64)(i64)(i32)a)                                         \
    UNARY(X, u32_from_u64, u32, u64, (u32)a)                                                   \
    UNARY(X, u64_from_f64, u64, f64, TRUNCATED(u64, a, 0, 0x1p64, 0, UINT64_MAX))              \
    UNARY(X, i64_from_f64, u64, f64, TRUNCATED(i64, a, -0x1p63, 0x1p63, INT64_MIN, INT64_MAX)) \
    UNARY(X, f64_from_f32, f64, f32, a)                                                        \
    UNARY(X, f32_from_f64, f32, f64, (f32)a)                                                   \
    UNARY(X, f32_from_f16, f32, u32, widen_half(a))                                            \
    UNARY(X, f16_from_f32, u32, f32, narrow_to_half(a))                                        \
    UNARY(X, rsqrt_f32, f32, f32, (f32)(1 / sqrt((f64)a)))                                     \
    SAME(X, extend_sign, u32, (a ^ b) - b)                                                     \
    X(advance, u64, u64, u64, u64, a + (b << (c & 63)))                                        \
    X(advance_signed, u64, u64, u32, u64, a + ((u64)(i64)(i32)b << (c & 63)))                  \
    X(advance_unsigned, u64, u64, u32, u64, a + ((u64)b << (c & 63)))

#define PURE_OPCODE(name, ...) OP_##name,
#define STATEFUL_OPCODE(name) OP_##name,
typedef enum {
    PURE_OPS(PURE_OPCODE) STATEFUL_OPS(STATEFUL_OPCODE) OPCODES,
    PURE_OPCODES = OP_keep
} Opcode;
