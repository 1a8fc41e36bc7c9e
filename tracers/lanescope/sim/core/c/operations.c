// Runs a pure operation on every block that has a running lane. The compiler vectorises each loop.
#include "operations.h"
#include "machine.h"

// An operand's lanes. A scalar is spread over one block, which then stands for all.
typedef struct {
    const u8 *lanes;
    size_t block_bytes;
} Source;

typedef struct {
    void (*run)(const Lanes *now, void *target, const Source *sources);
    u8 bytes[3];
} Operation;

#define BLOCK_OF(source, block) ((const void *)((source).lanes + (block) * (source).block_bytes))

#define DEFINE_LOOP(name, R, A, B, C, value)                                                     \
    ALWAYS_INLINE void name##_block(R *restrict out, const A *restrict as, const B *restrict bs, \
                                    const C *restrict cs) {                                      \
        for (int lane = 0; lane < BLOCK; lane++) {                                               \
            __attribute__((unused)) A a = as[lane];                                              \
            __attribute__((unused)) B b = bs[lane];                                              \
            __attribute__((unused)) C c = cs[lane];                                              \
            out[lane] = (value);                                                                 \
        }                                                                                        \
    }                                                                                            \
    static void name##_lanes(const Lanes *now, void *target, const Source *sources) {            \
        Source a = sources[0], b = sources[1], c = sources[2];                                   \
        for (const u32 *at = now->blocks, *end = at + now->block_count; at < end; at++)          \
            name##_block((R *)target + (size_t)*at * BLOCK, BLOCK_OF(a, *at), BLOCK_OF(b, *at),  \
                         BLOCK_OF(c, *at));                                                      \
    }
PURE_OPS(DEFINE_LOOP)

#define DESCRIBE(name, R, A, B, C, value) {name##_lanes, {sizeof(A), sizeof(B), sizeof(C)}},
static const Operation operations[] = {PURE_OPS(DESCRIBE)};

void run_on_lanes(Core *core, const Op *op) {
    static const _Alignas(64) u64 zeros[BLOCK];
    _Alignas(64) u64 spread[3][BLOCK];
    const Operation *operation = &operations[op->opcode];
    const u32 operands[3] = {op->a, op->b, op->c};
    Source sources[3];
    for (int index = 0; index < 3; index++) {
        const Register *reg = &core->registers[operands[index]];
        size_t bytes = operation->bytes[index];
        if (reg->varies) {
            sources[index] = (Source){reg->lanes, bytes * BLOCK};
        } else if (!reg->value) {
            sources[index] = (Source){(const u8 *)zeros, 0};
        } else {
            u64 pattern = bytes == 8 ? reg->value : reg->value << 32 | (u32)reg->value;
            for (int lane = 0; lane < BLOCK; lane++)
                spread[index][lane] = pattern;
            sources[index] = (Source){(const u8 *)spread[index], 0};
        }
    }
    Register *target = &core->registers[op->target];
    operation->run(&core->now, target->lanes, sources);
    target->varies = true;
}
