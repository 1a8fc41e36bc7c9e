"""Times launches on a real GPU, and prints CSV: the median of 21 runs, each with a cold L2 cache.

    python -m tests.benchmarks.cost.measure SET_OR_LAUNCH_FILE...

A launch file's program must be OpenCL C. Its dispatches are timed apart, each from the file's data.
"""

import re
import sys
from pathlib import Path

import pyopencl as cl

from lanescope.sim.job import LocalMemory, Pointer
from lanescope.sim.launch.binding import Binder
from lanescope.sim.launch.reading import read_launch
from tests.benchmarks.cost.gpu import Gpu
from tests.benchmarks.cost.launches import SETS, launches_of

RUNS = 21


def measure(gpu, launch, spec):
    """Its nanoseconds, and the driver's count of its registers if the build log has one."""
    job = Binder(launch).job(spec)
    program = gpu.build(spec.program.content.decode(), launch.build_options.split())
    log = program.get_build_info(gpu.device, cl.program_build_info.LOG)
    registers = re.search(rf"function '{job.kernel}'.*?Used (\d+) registers", log, re.S)
    used = {each.buffer for each in job.arguments if isinstance(each, Pointer)}
    copies = {buffer: (gpu.holding(buffer.data), gpu.holding(buffer.data)) for buffer in used}

    def argument(value):
        if isinstance(value, Pointer):
            whole = copies[value.buffer][0]
            return whole[value.offset_bytes :] if value.offset_bytes else whole
        return cl.LocalMemory(value.size_bytes) if isinstance(value, LocalMemory) else value

    def start_again():
        for working, first in copies.values():
            cl.enqueue_copy(gpu.queue, working, first)
        gpu.flush()

    kernel, arguments = cl.Kernel(program, job.kernel), list(map(argument, job.arguments))
    time_ns = gpu.time_ns(kernel, job.global_size, job.local_size, arguments, start_again, RUNS)
    return time_ns, registers[1] if registers else ""


def main(names):
    gpu = Gpu()
    print(gpu.device.name, file=sys.stderr)
    print("launch,time_us,registers")
    for given in names:
        launches = launches_of(given) if given in SETS else {Path(given).stem: read_launch(given)}
        for name, launch in launches.items():
            for spec in launch.dispatches:
                time_ns, registers = measure(gpu, launch, spec)
                print(f"{name},{time_ns / 1000:.1f},{registers}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
