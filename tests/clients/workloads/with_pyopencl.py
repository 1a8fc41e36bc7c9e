"""PyOpenCL's arrays, mathematics, random numbers, reductions, scans, sorts and list builder."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from pyopencl import algorithm, clmath, clrandom, cltypes, tools
from pyopencl.bitonic_sort import BitonicSort
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import ExclusiveScanKernel, GenericScanKernel

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
random = np.random.default_rng(1)
N = 1000


def upload(values, dtype):
    return cla.to_device(queue, values.astype(dtype))


for dtype in (np.float32, np.float64):
    x, y = (upload(random.uniform(0.1, 0.9, N), dtype) for _ in range(2))
    results = [2 * x + y, x * y, x / y, 1 / x, x**y, abs(-x), cla.maximum(x, y), x < y]
    results += [cla.if_positive(x - 0.5, x, y), cla.dot(x, y), cla.sum(x), cla.min(x)]
    for name in ("sin", "exp", "log", "sqrt", "tanh", "acos", "erf", "lgamma", "cbrt", "rint"):
        results.append(getattr(clmath, name)(x))
    results += [clmath.fmod(x, y), *clmath.frexp(x), *clmath.modf(x), clmath.atan2(x, y)]
    results += [cla.cumsum(x), x.astype(np.int32), cla.arange(queue, 0, 9, 0.1, dtype=dtype)]
    for generator in (clrandom.PhiloxGenerator, clrandom.ThreefryGenerator):
        numbers = generator(context, seed=1)
        results += [numbers.uniform(queue, N, dtype), numbers.normal(queue, N, dtype)]
results += [clmath.bessel_jn(2, x * 10), clmath.bessel_yn(1, x * 10)]

z = upload(random.normal(size=N) + 1j * random.normal(size=N), np.complex64)
results += [
    z * z.conj(),
    z / (z + 3),
    abs(z),
    z.real,
    clmath.exp(z),
    clmath.sqrt(z),
    cla.vdot(z, z),
]

keys = upload(random.integers(0, 200, N), np.int32)
order = upload(random.permutation(N), np.int32)
results += [keys & order, keys ^ 5, ~keys, keys == order, keys.any(), cla.max(keys)]
results += [cla.take(x, order), cla.subset_dot(order[:100], x, y), cla.concatenate([keys, order])]
cla.multi_put([x], order, out=[cla.empty_like(x)])

pair = np.dtype([("low", np.int32), ("high", np.int32), ("mean", np.float32)])
pair, declaration = tools.match_dtype_to_c_struct(context.devices[0], "extent", pair)
pair = tools.get_or_register_dtype("extent", pair)
preamble = f"""{declaration}
extent of(int low, int high, float mean) {{ extent e = {{low, high, mean}}; return e; }}"""
extent = ReductionKernel(
    context,
    pair,
    neutral="of(INT_MAX, INT_MIN, 0)",
    reduce_expr="of(min(a.low, b.low), max(a.high, b.high), a.mean + b.mean)",
    map_expr="of(x[i], x[i], x[i] / (float)n)",
    arguments="int *x",
    preamble=preamble,
)
assert extent(keys).get()["high"] == keys.get().max()

points = cla.to_device(queue, random.normal(size=4 * N).astype(np.float32).view(cltypes.float4))
ElementwiseKernel(context, "float4 *p", "p[i] = normalize(cross(p[i], p[i].yzxw))")(points)

ExclusiveScanKernel(context, np.int32, "a + b", "0")(keys.copy())
GenericScanKernel(
    context,
    np.int32,
    arguments="int *keys, int *out",
    input_expr="keys[i]",
    scan_expr="across_seg_boundary ? b : a + b",
    is_segment_start_expr="keys[i] < 9",
    neutral="0",
    output_statement="out[i] = item;",
)(keys, cla.empty_like(keys))
algorithm.copy_if(keys, "ary[i] > 100")
algorithm.partition(keys, "ary[i] % 3 == 0")
sort = algorithm.RadixSort(context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
(ordered,), _ = sort(keys, key_bits=8)
algorithm.unique(ordered)
assert ordered.get().tolist() == sorted(keys.get())
algorithm.KeyValueSorter(context)(queue, keys, order, 200, starts_dtype=np.int32)
BitonicSort(context)(upload(random.normal(size=512), np.float32))
algorithm.ListOfListsBuilder(
    context,
    [("divisors", np.int32)],
    """void generate(LIST_ARG_DECL USER_ARG_DECL index_type i) {
        for (int d = 1; d < 9; ++d) if (i % d == 0) APPEND_divisors(d);
    }""",
    arg_decls=[],
)(queue, 200)
queue.finish()
