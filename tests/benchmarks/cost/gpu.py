"""Times kernels on the first OpenCL device, or on the one that PYOPENCL_CTX names."""

import os
import statistics

import numpy as np
import pyopencl as cl

os.environ["CUDA_CACHE_DISABLE"] = "1"  # NVIDIA's build log is empty for a cached program.
_FLUSHED = 1 << 26  # words: several times any L2 cache


class Gpu:
    def __init__(self):
        self.context = cl.create_some_context(interactive=False)
        self.device = self.context.devices[0]
        timed = cl.command_queue_properties.PROFILING_ENABLE
        self.queue = cl.CommandQueue(self.context, properties=timed)
        self._spare = self.zeros(4 * _FLUSHED)
        self._flush = self.build(
            "kernel void f(global int *p) { if (p[get_global_id(0)]) *p = 0; }"
        ).f

    def build(self, source, options=()):
        verbose = ["-cl-nv-verbose"] * ("NVIDIA" in self.device.vendor)
        return cl.Program(self.context, source).build([*options, *verbose], cache_dir=False)

    def zeros(self, size_bytes):
        buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size_bytes)
        cl.enqueue_fill_buffer(self.queue, buffer, np.int32(0), 0, size_bytes)
        return buffer

    def holding(self, array):
        return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def flush(self):
        """Fills the L2 cache with other lines, which are clean."""
        self._flush(self.queue, (_FLUSHED,), (256,), self._spare)

    def time_ns(self, kernel, global_size, local_size, arguments, before, runs):
        """The median, after two runs that warm up. `before` is called ahead of each."""
        taken = []
        for _ in range(runs + 2):
            before()
            event = kernel(self.queue, global_size, local_size, *arguments)
            event.wait()
            taken.append(event.profile.end - event.profile.start)
        return statistics.median(taken[2:])
