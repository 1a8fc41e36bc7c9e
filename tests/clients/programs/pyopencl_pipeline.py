"""Three kernels: one written by hand, and two that PyOpenCL generates."""

import numpy as np
import pyopencl as cl
import pyopencl.array

SOURCE = """
kernel void square(global const float *in, global float *out) {
    size_t i = get_global_id(0);
    out[i] = in[i] * in[i];
}
"""

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
values = cl.array.to_device(queue, np.arange(256, dtype=np.float32))
squares = cl.array.empty_like(values)
cl.Program(context, SOURCE).build().square(queue, (256,), (64,), values.data, squares.data)
result = (2 * squares + values).get()
print(result[:4].tolist(), queue.properties)
