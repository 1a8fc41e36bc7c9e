"""Bodies of kernels, each of which takes one of the core's ways through memory or control."""

import numpy as np

from lanescope.sim.job import Buffer, Pointer
from lanescope.sim.preparing import work_of
from lanescope.trace.progress import ignore_progress
from tests.sim.interpreter.support import job_for

HEAD = """typedef struct { char c; long wide; float f[3]; bool flag; } Item;
kernel void k(global int *a, global int *b, global int *fresh) {
    int i = get_global_id(0), l = get_local_id(0); local int t[256];
"""
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
COPY = "event_t e = async_work_group_copy(t, a + i - l, 48, 0);"

SOUND = {
    "a sum": f"""t[l] = a[i]; t[l + 48] = 0; {BARRIER}
        for (int s = 4; s; s /= 2) {{ if (l < s) t[l] += t[l + s]; {BARRIER} }}
        if (l == 0) b[i] = t[0];""",
    "moving shapes": """for (int k = 0; k < 9; k++)
        b[i] += a[l / 3 * 7 + k] + a[k] + a[300 - l * 2];""",
    "a serial copy": """if (l == 1) for (int k = 0; k < 30; k++) {
        ((global char *)fresh)[i / 48 * 40 + k] = ((global char *)a)[i + k];
        b[i + k % 20] = a[k]; }""",
    "banks": f"""for (int k = 0; k < 4; k++) t[l * 4 + k] = k; {BARRIER}
        for (int k = 0; k < 4; k++) b[i] += t[l % 7 * 8 + k] + ((local char *)t)[l * 3 + k];""",
    "vectors": """float4 v = convert_float4(vload4(0, a + l * 3)); v.y = i;
        vstore3(convert_int3(v.xyw), i, b); ((global short2 *)fresh)[i] = (short2)(l, 2);""",
    "shrinking cells": """((global long *)b)[i] = i; b[2 * i + 1] += 2;
        ((global uchar *)b)[8 * i + 3] += a[i];""",
    "two buffers at one site": "global int *p = l % 3 ? b : fresh; p[i] = l; a[i] = p[i];",
    "private words": """int p[6]; long w[2]; for (int k = 0; k < 6; k++) p[k] = k < 2 ? 7 : i + k;
        for (int k = 0; k < 2; k++) w[k] = (long)i << 31 + k;
        if (l % 5) for (int k = 1; k < 3; k++) { p[k] = l; w[k - 1] = k; }
        p[l % 6] = 1; for (int k = 0; k < 6; k++) b[i] += p[k] + (w[k % 2] >> 20);""",
    "structs": """Item x[2]; x[0].c = l; x[0].wide = i; x[0].flag = l > 3; x[1] = x[0];
        if (i < 30) ((global Item *)b)[i] = x[l % 2]; a[i] = x[1].flag + x[l % 2].c;""",
    "atomics": f"""t[l] = 0; {BARRIER} b[i + 9] = atomic_cmpxchg(t + l % 3, 0, l + 1);
        atomic_min(b + l % 2, -a[i]); atomic_inc(b + 2); a[i] = atomic_xchg(b + 3, i);
        atomic_xchg(fresh, 1); atomic_sub(b + 4, l); atomic_cmpxchg(b + 5, i, i + 2);""",
    "subgroups": """int x = a[i] % 11; if (l % 7) b[i] = sub_group_scan_exclusive_add(x)
        + sub_group_reduce_min(x - 5) + sub_group_broadcast(x, 2) + sub_group_any(x == 3);
        a[i] = work_group_reduce_max(x * 0.5f) + get_sub_group_size() + get_num_sub_groups();""",
    "a subgroup's barrier": """t[l] = i; sub_group_barrier(CLK_LOCAL_MEM_FENCE); b[i] = t[l ^ 1];
        sub_group_barrier(CLK_LOCAL_MEM_FENCE); t[l] = 0;""",
    "a global barrier": "b[i] = l; barrier(CLK_GLOBAL_MEM_FENCE); a[i] = b[i ^ 1];",
    "async copies": f"""{COPY} wait_group_events(1, &e); t[l] += 1; {BARRIER}
        e = async_work_group_strided_copy(b + (i - l) * 2, t, 40, 2, 0);
        wait_group_events(1, &e);""",
    "unread stores": f"t[l] = 1; t[l] = 2; t[l + 50] = 3; {BARRIER} b[i] = 1; b[i] = t[l / 2];",
    "calls": """if (l % 20 == 1) printf("%d %s\\n", i, "x");
        b[i] = 99 * sin(0.1f * l) + exp(2.0f * a[1]);""",
}

FAULTY = {
    "past the end": ("out-of-bounds", "for (int k = 0; k < 9; k++) b[i] += a[i + k * 60];"),
    "before the start": ("out-of-bounds", "b[i - 3] = a[-1];"),
    "null": ("out-of-bounds", "global int *p = l % 2 ? 0 : l % 3 ? a + 510 : b; b[i + 9] = p[2];"),
    "past a row": ("out-of-bounds", "int p[2][3] = {0}; p[l % 2][l % 5] = 1; b[i] = p[0][a[1]];"),
    "a copy past the end": ("out-of-bounds", "((global Item *)b)[i] = ((global Item *)a)[l];"),
    "misaligned": ("misaligned", "b[i] = *(global int *)((global char *)a + l * 2);"),
    "constant": ("access-violation", '*(global char *)(long)"text" = l;'),
    "unwritten": ("uninitialised-read", "if (l % 3) fresh[i] = 1; b[i] = fresh[i] + fresh[200];"),
    "unwritten tile": ("uninitialised-read", f"if (i != 60) t[l] = 1; {BARRIER} b[i] = t[l / 2];"),
    "unwritten private": ("uninitialised-read", "int p[4]; if (l) p[a[0]] = 1; b[i] = p[a[0]];"),
    "unassigned": ("uninitialised-read", "int x; if (l != 9) x = 1; b[i] = x;"),
    "a counter never set": ("uninitialised-read", "b[i] = atomic_inc(fresh + l);"),
    "half at a barrier": ("barrier-divergence", f"if (l < 9) {BARRIER} b[i] = 1;"),
    "two barriers": ("barrier-divergence", f"if (l % 2) {BARRIER}\n else {BARRIER} {BARRIER}"),
    "half a function": ("barrier-divergence", "if (l > 3) b[i] = work_group_reduce_add(l);"),
    "half a subgroup": ("barrier-divergence", "if (l != 13) sub_group_barrier(0);"),
    "unlike copies": (
        "barrier-divergence",
        "event_t e = async_work_group_copy(t, a + l, 4, 0); wait_group_events(1, &e);",
    ),
    "no wait": ("event-misuse", COPY),
    "two waits": ("event-misuse", f"{COPY} wait_group_events(1, &e); wait_group_events(1, &e);"),
}

SPINNING = {
    "a lock": "while (atomic_cmpxchg(b, 0, 1)); b[1] += i; atomic_xchg(b, 0);",
    "a lock that suits lockstep": """for (bool done = false; !done;)
        if (!atomic_xchg(b, 1)) { b[1] += i; done = true; atomic_xchg(b, 0); }""",
    "a flag from a later subgroup": f"""t[0] = 0; {BARRIER}
        if (l < 16) while (!atomic_or(t, 0));
        else if (l == 13 + get_local_size(0) / 2) atomic_inc(t);""",
    "a flag that never comes": f"if (l == 20) while (!((volatile global int *)b)[0]); {BARRIER}",
    "a loop that does nothing": "while (a[0] == 0 && i == 50);",
}


def job_of(body, items=110, **settings):
    """The last work-group is smaller, and `fresh` was never written."""
    a, b = np.arange(512, dtype=np.int32) * 5, np.zeros(512, np.int32)
    fresh = Pointer(Buffer("fresh", np.zeros(1024, np.uint8), np.zeros(1024, np.bool_)))
    source = HEAD + body + "\n}"
    return job_for(source, items, 48, a, b, fresh, options="-cl-std=CL2.0 -w", **settings)


def work_with(body, items=110, **settings):
    return work_of(job_of(body, items, **settings), ignore_progress)
