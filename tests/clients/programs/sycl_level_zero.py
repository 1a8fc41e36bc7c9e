"""dpctl on a Level Zero GPU: MODULE.spv [QUEUE PROPERTY...]. It drops its events while they run."""

import ctypes
import sys
from pathlib import Path

import dpctl
import dpctl.memory
import dpctl.program
import numpy as np

queue = dpctl.SyclQueue("level_zero:gpu", property=tuple(sys.argv[2:]))
program = dpctl.program.create_program_from_spirv(queue, Path(sys.argv[1]).read_bytes())
add, twice, slow = (program.get_sycl_kernel(name) for name in ("add", "twice", "slow"))
data, out, scratch = (dpctl.memory.MemoryUSMDevice(256, queue=queue) for _ in range(3))
data.copy_from_host(np.arange(64, dtype=np.int32).view(np.uint8))
scratch.copy_from_host(np.zeros(256, np.uint8))

last = queue.submit_async(slow, [scratch, ctypes.c_int(100)], [64], [32])
for _ in range(50):
    last = queue.submit_async(add, [data, ctypes.c_int(1)], [64], [32], [last])
last = queue.submit_async(twice, [data, out], [64], [32], [last])
last.wait()
assert out.copy_to_host().view(np.int32).tolist() == [2 * (i + 50) for i in range(64)]
if queue.has_enable_profiling:
    assert last.profiling_info_start <= last.profiling_info_end
print("kernels: 52")
