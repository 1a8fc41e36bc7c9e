/* Built-in functions that SPIR-V modules call and PoCL 3.1 lacks: fences, and those that take
 * OpenCL 2.0's generic pointers. On a CPU, every address space is the same memory. */
#define BUILT_IN __attribute__((overloadable))

/* An engine runs one work-item at a time. */
BUILT_IN void mem_fence(cl_mem_fence_flags flags) {}

BUILT_IN void wait_group_events(int count, event_t *events) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

/* Declaring one overload hides the built-in ones, so the global form is declared again. */
#define ATOMIC(name, type, parameters, ...)                                \
    BUILT_IN type name(volatile global type *p UNPACK parameters);         \
    BUILT_IN type name(volatile type *p UNPACK parameters) {               \
        return name((volatile global type *)(size_t)p, ##__VA_ARGS__);     \
    }
#define UNPACK(...) __VA_ARGS__
#define WITH_VALUE(name, type) ATOMIC(name, type, (, type value), value)
#define ATOMICS(prefix, type)                                                                   \
    WITH_VALUE(prefix##add, type) WITH_VALUE(prefix##sub, type) WITH_VALUE(prefix##xchg, type)  \
    WITH_VALUE(prefix##min, type) WITH_VALUE(prefix##max, type) WITH_VALUE(prefix##and, type)   \
    WITH_VALUE(prefix##or, type) WITH_VALUE(prefix##xor, type)                                  \
    ATOMIC(prefix##inc, type, ()) ATOMIC(prefix##dec, type, ())                                 \
    ATOMIC(prefix##cmpxchg, type, (, type old, type value), old, value)
ATOMICS(atomic_, int) ATOMICS(atomic_, uint) ATOMICS(atom_, long) ATOMICS(atom_, ulong)

#define VECTOR(type, width)                                                  \
    BUILT_IN type##width vload##width(size_t at, const type *p) {            \
        type##width value;                                                   \
        for (int i = 0; i < width; i++)                                      \
            value[i] = p[at * width + i];                                    \
        return value;                                                        \
    }                                                                        \
    BUILT_IN void vstore##width(type##width value, size_t at, type *p) {     \
        for (int i = 0; i < width; i++)                                      \
            p[at * width + i] = value[i];                                    \
    }
#define VECTORS(type) \
    VECTOR(type, 2) VECTOR(type, 3) VECTOR(type, 4) VECTOR(type, 8) VECTOR(type, 16)
VECTORS(char) VECTORS(short) VECTORS(int) VECTORS(long) VECTORS(float) VECTORS(double)

#define TWO_RESULTS(name, type, second)                                      \
    BUILT_IN type name(type x, private second *own);                         \
    BUILT_IN type name(type x, second *p) {                                  \
        second own;                                                          \
        type result = name(x, &own);                                         \
        *p = own;                                                            \
        return result;                                                       \
    }
#define MATHS(type)                                                          \
    TWO_RESULTS(sincos, type, type) TWO_RESULTS(fract, type, type)           \
    TWO_RESULTS(modf, type, type) TWO_RESULTS(frexp, type, int)
MATHS(float) MATHS(double)
