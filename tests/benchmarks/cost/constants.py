"""Measures a GPU's constants, and prints them as the keys of a device file.

    python -m tests.benchmarks.cost.constants [functions]

With `functions` it prints the figures of sim/cost/expansions.py instead. Each microbenchmark loads
one part of the machine alone. They take subgroups to have 32 lanes, and units to hold 64.
"""

import sys

import numpy as np
import pyopencl as cl

from tests.benchmarks.cost.gpu import Gpu

HEAD = """#pragma OPENCL EXTENSION cl_khr_fp64 : enable
uint hash(uint x) { x *= 0x9E3779B1u; x ^= x >> 15; x *= 0x85EBCA77u; return x ^ x >> 13; }
kernel void k(global int *p, global int *out, int n, int a, int b) {
  uint i = get_global_id(0), t = get_local_id(0), lane = t & 31, items = get_global_size(0);
"""
LOCAL = "local int s[2048]; for (int k = t; k < 2048; k += get_local_size(0)) s[k] = a; barrier(1);"
ROLLED = '_Pragma("unroll 1") for (int k = 0; k < n; k++)'
UNROLLED = '_Pragma("unroll 8") for (int k = 0; k < n; k++)'
FUNCTIONS = [
    "sqrt",
    "rsqrt",
    "exp",
    "exp2",
    "log",
    "sin",
    "tanh",
    "atan",
    "acos",
    "erf",
    "cbrt",
    "native_exp",
]
MIB = 1 << 20


class Bench:
    def __init__(self):
        self.gpu = gpu = Gpu()
        self.units, self.mhz = gpu.device.max_compute_units, gpu.device.max_clock_frequency
        self.full = self.units * 8  # work-groups of 256
        self.data, self.out, self._kernels = gpu.zeros(1024 * MIB), gpu.zeros(1024 * MIB), {}

    def ns(self, body, groups, local, n=0, a=0, b=0, data=None, runs=5):
        if body not in self._kernels:
            self._kernels[body] = cl.Kernel(self.gpu.build(f"{HEAD}{body}}}"), "k")
        arguments = [data or self.data, self.out, *np.int32([n, a, b])]
        sizes = (groups * local,), (local,)
        return self.gpu.time_ns(self._kernels[body], *sizes, arguments, self.gpu.flush, runs)

    def ticks(self, body, groups, local, n, **given):
        """For one more trip, so that the launch and the first misses drop out."""
        once, twice = (self.ns(body, groups, local, trips, **given) for trips in (n, 2 * n))
        return (twice - once) / n * self.mhz / 1000

    def rate(self, body, n, each=1, **given):
        """How many requests or instructions a full unit gets through in a tick."""
        return 64 * each / self.ticks(body, self.full, 256, n, **given)

    def chains(self, kind, step, count):
        """A kernel in which `count` values take 64 steps between them in each trip."""
        scale = " / 16.0f" * (kind in ("float", "double"))
        return f"""{kind} A = a{scale}, B = b{scale}, v[{count}], sum = 0;
            for (int j = 0; j < {count}; j++) v[j] = B + (t + j){scale}{scale}{scale};
            {ROLLED} _Pragma("unroll") for (int j = 0; j < 64; j++) {{
              {kind} x = v[j % {count}]; v[j % {count}] = {step}; }}
            for (int j = 0; j < {count}; j++) sum += v[j];
            if (sum == 77) out[i] = 1;"""

    def steps_per_tick(self, kind, step):
        return self.rate(self.chains(kind, step, 4), 32, 64, a=1, b=8)

    def latency(self, kind, step):
        return self.ticks(self.chains(kind, step, 1), 1, 32, 64, a=1, b=8) / 64

    def chase(self, size_bytes, n):
        """One lane follows a random ring of lines."""
        order = np.random.default_rng(0).permutation(size_bytes // 128) * 32
        ring = np.zeros(size_bytes // 4, np.int32)
        ring[order] = np.roll(order, -1)
        body = "int x = 0; for (int k = 0; k < n; k++) x = p[x]; out[i] = x;"
        return self.ticks(body, 1, 1, n, data=self.gpu.holding(ring), runs=1)

    def l2_rate(self, access, stride):
        """Requests in a tick, on all units. Each goes to a random place in 16 MiB."""
        at = f"p[((hash(i / 32 + k * items) << 5) + lane * {stride}) & {4 * MIB - 1}]"
        body = f"int x = 0; {UNROLLED} {access % at}; if (x == 7) out[i] = 1;"
        return self.units * self.rate(body, 128)

    def random_ps(self, access, size_bytes):
        at = f"p[hash(i + k * items) & {size_bytes // 4 - 1}]"
        body = f"int x = 0; {UNROLLED} {access % at}; if (x == 7) out[i] = 1;"
        return 1e6 / self.mhz / (self.units * 32 * self.rate(body, 64))


def issue(bench):
    yield "clock_mhz", bench.mhz
    yield "launch_ns", bench.ns("", 1, 32, runs=21)
    empty = [bench.ns("if (n) out[i] = 1;", groups, 256) for groups in (100_000, 200_000)]
    yield "group_starts_per_us", 1e8 / (empty[1] - empty[0])
    floats = bench.steps_per_tick("float", "x * x + B")
    yield "issues_per_tick", floats
    yield "peak_gflops", floats * 64 * bench.units * bench.mhz / 1000
    yield "logic_per_tick", 2 * bench.steps_per_tick("float", "fmin(fmax(x, A) , v[(j + 1) % 4])")
    yield "doubles_per_tick", bench.steps_per_tick("double", "x * x + B")
    yield "specials_per_tick", bench.steps_per_tick("float", "native_rsqrt(x)")
    yield "barriers_per_tick", bench.rate(f"{UNROLLED} barrier(1);", 1024)


def latencies(bench):
    arithmetic = bench.latency("float", "x * x + B")
    yield "arithmetic_latency_ticks", arithmetic
    yield "special_latency_ticks", bench.latency("float", "floor(x) * A + B") - arithmetic
    loop = bench.ticks(f"float x = t; {ROLLED} x = x * x + 1; out[i] = x;", 1, 32, 4096)
    yield "branch_latency_ticks", loop - 2 * arithmetic  # less the count and its test
    yield "barrier_latency_ticks", bench.ticks(f"{UNROLLED} barrier(1);", 1, 32, 4096)
    fenced, plain = (
        bench.ticks(f"{UNROLLED} {{ out[t] = k; barrier({fences}); }}", 1, 64, 4096)
        for fences in ("CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE", "CLK_LOCAL_MEM_FENCE")
    )
    yield "fence_ticks", round(max(fenced - plain, 0))
    local = f"{LOCAL} int x = 0; for (int k = 0; k < n; k++) x = s[x]; out[i] = x;"
    yield "local_latency_ticks", round(bench.ticks(local, 1, 32, 4096))
    yield "l1_latency_ticks", bench.chase(16 << 10, 4096)
    yield "l2_latency_ticks", bench.chase(MIB, 8192)
    yield "global_latency_ticks", (far := round(bench.chase(256 * MIB, 2048)))
    summing = "int x = 0, l = t; for (int k = 0; k < n; k++) x += p[l + k * a]; out[i] = x;"
    yield "loads_in_flight", far / bench.ticks(summing, 1, 32, 2048, a=1024)


def caches(bench):
    def passes(stride):
        loads = " + ".join(f"q[{32 * each}]" for each in range(8))
        body = f"int x = 0; {ROLLED} {{ global int *q = p + lane * a + k * b; x += {loads}; }}"
        return 1 / bench.rate(f"{body} out[i] = x;", 64, 8, a=stride)

    # A stride of 1,025 words puts each lane in a line and a bank of its own.
    yield "lines_per_pass", round(32 / passes(1025))
    hit = bench.chase(16 << 10, 4096)
    sizes = range(128 << 10, 256 << 10, 8 << 10)
    yield "l1_bytes", max(size for size in sizes if bench.chase(size, 4096) < 1.5 * hit)

    def merges(stride):
        """Whether a second store to the same sectors, which fill so many lines, is nearly free."""
        at = f"global int *q = p + ((hash(i / 32 + k * items) << 5) + lane * a & {4 * MIB - 1});"
        one, two = (
            bench.rate(f"{ROLLED} {{ {at} {stores} }}", 64, a=stride)
            for stores in ("q[0] = k;", "q[0] = k; q[1] = k;")
        )
        return one < 1.5 * two

    yield "merged_lines", max(filter(merges, (2, 3, 4, 5, 6, 8, 16)), default=0)
    lines = 32 * bench.l2_rate("x += %s", 32)
    yield "l2_lines_per_tick", lines
    yield "l2_reads_per_tick", 32 * bench.l2_rate("x += %s", 8)
    yield "l2_writes_per_tick", 32 / (1 / bench.l2_rate("%s = 0", 8) - 8 / lines)
    far = bench.random_ps("x += %s", 1024 * MIB)
    yield "l2_bytes", round(64 * MIB * (1 - bench.random_ps("x += %s", 64 * MIB) / far), -5)
    yield "random_read_ps", far
    yield "random_write_ps", bench.random_ps("%s = 0", 1024 * MIB)


def memory(bench):
    copy = "((global int4 *)out)[i] = ((global int4 *)p)[i];"
    half, whole = (bench.ns(copy, size // 8192, 512) for size in (512 * MIB, 1024 * MIB))
    bandwidth = 1024 * MIB / (whole - half)
    yield "bandwidth_gb_s", bandwidth
    apart = f"int x = 0; {UNROLLED} x += p[(i + k * items) * 32]; if (x == 7) out[i] = 1;"
    fetched = bench.ns(apart, 4096, 256, 8) * bandwidth / (8 * MIB)  # for a word of each line
    yield "burst_bytes", 1 << round(np.log2(fetched))

    def turn_ticks(addresses):
        """With a sector for each. `b` hides that lanes agree, so that none are combined."""
        body = f"{ROLLED} atomic_add(p + (hash(i + k * items) & a - 1) * 8 + t * b, k * b);"
        return 1 / (bench.units * 32 * bench.rate(body, 2, a=addresses, runs=3))

    one = turn_ticks(1)
    yield "atomic_ticks", one
    yield "atomic_block_bytes", round(32 * 128 * turn_ticks(128) / one / 32) * 32


def functions(bench):
    """Issue slots and ticks, less those of the step that keeps the argument in range."""
    steps = {name: f"{name}(x) * A + B" for name in FUNCTIONS} | {"recip": "A / x + B"}
    steps |= {name: f"{name}(x, B) * A + B" for name in ("atan2", "hypot", "fmod", "pow")}
    cases = [(kind, *each) for each in steps.items() for kind in ("float", "double")]
    for kind in ("int", "uint", "long"):
        cases += [(kind, "by a constant", "x / 7 + x")]
        cases += [(kind, "by the same", "(x | 1 << 28) / (B + 7) + x")] * (kind != "long")
        cases += [(kind, "by another each time", "(B | 1 << 28) / (x | 1) + x")]
    for kind, name, step in cases:
        if (kind, name) != ("double", "native_exp"):
            rest = (2, 8) if kind == "double" else (1, 4)
            slots, ticks = 4 / bench.steps_per_tick(kind, step), bench.latency(kind, step)
            yield f"{kind} {name}", f"{slots - rest[0]:.0f} slots, {ticks - rest[1]:.0f} ticks"


if __name__ == "__main__":
    measuring = Bench()
    for part in [functions] if sys.argv[1:] else [issue, latencies, caches, memory]:
        for key, value in part(measuring):
            if isinstance(value, float):
                value = round(value) if value >= 100 else float(f"{value:.3g}")
            print(f"{key} = {value}", flush=True)
