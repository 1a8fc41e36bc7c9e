/* How to step from a frame to its caller's on x86-64, from the module's .eh_frame. */
#ifndef LANESCOPE_FRAME_RULE_H
#define LANESCOPE_FRAME_RULE_H

#include <stdint.h>

/* The CFA is the caller's stack pointer. The return address lies just below it. */
struct ls_frame_rule {
    enum {
        LS_RULE_OTHER, /* an expression, a signal's frame, or another processor: ask libgcc */
        LS_RULE_FROM_SP,
        LS_RULE_FROM_BP,
        LS_RULE_NONE,      /* the code has no unwind table, so the stack ends with it */
        LS_RULE_OUTERMOST, /* the start of a process or a thread */
    } kind;
    int32_t cfa_offset; /* from that register */
    int32_t bp_offset;  /* from the CFA to the caller's rbp, or 0 if it is still in rbp */
};

struct ls_frame_rule ls_frame_rule_at(uintptr_t return_address);

#endif
