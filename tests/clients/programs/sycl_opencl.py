"""SYCL through dpctl on an OpenCL device: USM copies, and a kernel from the SPIR-V file given."""

import ctypes
import sys
from pathlib import Path

import dpctl
import dpctl.memory
import dpctl.program
import numpy as np

queue = dpctl.SyclQueue("opencl:cpu")
program = dpctl.program.create_program_from_spirv(queue, Path(sys.argv[1]).read_bytes())
values = np.arange(256, dtype=np.int32)
source, target = (dpctl.memory.MemoryUSMDevice(values.nbytes, queue=queue) for _ in range(2))
source.copy_from_host(values.view(np.uint8))
queue.submit(program.get_sycl_kernel("add"), [target, source, ctypes.c_int(5)], [256], [64])
queue.wait()
print(target.copy_to_host().view(np.int32)[[0, -1]].tolist())
