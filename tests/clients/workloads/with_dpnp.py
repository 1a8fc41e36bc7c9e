"""dpnp on the SYCL device that is named: elementwise work, reductions, sorting and indexing."""

import sys

import dpctl
import dpnp
import numpy as np

queue = dpctl.SyclQueue(sys.argv[1])
random = np.random.default_rng(1)
values = random.uniform(0.1, 2, (2, 24, 32)).astype(np.float32)
a, b = (dpnp.asarray(each, sycl_queue=queue) for each in values)
whole = dpnp.asarray(random.integers(0, 24, 300, np.int32), sycl_queue=queue)

results = [a + b, a * b[0], a / b, a.T - b.T, a**b, a > b, dpnp.where(a > 1, a, b), -a[::2]]
for name in ("exp", "log", "sin", "sqrt", "tanh", "floor", "isnan"):
    results.append(getattr(dpnp, name)(a))
for name in ("sum", "max", "argmax", "mean", "cumsum", "any", "sort"):
    results += [getattr(dpnp, name)(a, axis=1), getattr(dpnp, name)(whole)]
results += [a.sum(axis=0), a.astype(np.int32), a.T.copy(), dpnp.clip(a, 0.5, 1), dpnp.triu(a)]
results += [whole % 7, whole << 2, whole & 5, dpnp.argsort(whole), dpnp.unique(whole)]
results += [a[a > 1], dpnp.take(a, whole[:9], axis=0), dpnp.nonzero(whole)[0], dpnp.roll(a, 3)]
results += [dpnp.concatenate([a, b]), dpnp.repeat(whole, 2), dpnp.searchsorted(a[0], b[0])]
results += [
    dpnp.arange(100, sycl_queue=queue),
    dpnp.linspace(0, 1, 50, dtype=np.float32, sycl_queue=queue),
    dpnp.eye(9, dtype=np.float32, sycl_queue=queue),
    abs(a + 1j * b),
    dpnp.exp((a + 1j * b)[::2]),
    dpnp.convolve(a[0], b[0, :5]),
    dpnp.bincount(whole),
    whole.reshape(15, 20) @ whole.reshape(20, 15),
]
long = dpnp.asarray(random.normal(size=20_000).astype(np.float32), sycl_queue=queue)
results += [long.sum(), long.argmin(), dpnp.cumsum(long), dpnp.sort(long), dpnp.histogram(long)[0]]
if queue.sycl_device.is_cpu:  # There oneMKL works on the host, and kernels take what it wrote.
    results.append(a @ a.T)
for result in results:
    result.asnumpy()
assert np.allclose(results[0].asnumpy(), values.sum(axis=0))
