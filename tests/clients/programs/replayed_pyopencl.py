"""PyOpenCL's own generated kernels: element-wise, random numbers, a scan, a sum and a sort."""

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.clmath
import pyopencl.clrandom
from pyopencl.algorithm import RadixSort

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
ramp = cl.array.to_device(queue, np.linspace(0, 3, 3000, dtype=np.float32))
noise = cl.clrandom.PhiloxGenerator(context, seed=1).uniform(queue, 3000, np.float32)
mixed = 2 * cl.clmath.sin(ramp) + noise
keys = (mixed * 5).astype(np.int32)
print(cl.array.dot(mixed, ramp).get(), cl.array.cumsum(keys).get()[-1])
sort = RadixSort(context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
(ordered,), _ = sort(keys, key_bits=4)
assert (np.diff(ordered.get()) >= 0).all()
