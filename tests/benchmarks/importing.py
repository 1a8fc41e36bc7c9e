"""Import against Perfetto's importer, and a 1 GB file of 10M commands.

tests/perfetto.py says how to get the peer. Each import runs in a process of its own.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.benchmarks._tables import print_table
from tests.perfetto import load_in_perfetto, perfetto_folder

QUEUES = 8
BLOCK = 50_000
REPEATS = 3  # against the peer; the fastest counts


def _blocks(count):
    """Ids, queues, kernel numbers, starts and durations: each queue's commands in a row."""
    random = np.random.default_rng(0)
    for first in range(0, count, BLOCK):
        ids = np.arange(first, min(first + BLOCK, count))
        starts = 1000 + ids * 10_000 + random.integers(0, 2000, len(ids))
        lengths = random.integers(1000, 70_000, len(ids))
        columns = (ids, ids % QUEUES + 1, random.integers(0, 40, len(ids)), starts, lengths)
        yield zip(*(column.tolist() for column in columns), strict=True)


def _us(ns):
    return f"{ns // 1000}.{ns % 1000:03}"


def write_intercept(path, commands, with_calls):
    with path.open("w") as out:
        out.write('[\n{"ph":"M","name":"clintercept_start_time","pid":7,"tid":0,"args":{}},\n')
        for queue in range(1, QUEUES + 1):
            name = {"name": f"IOQ 0x{queue}000.0.0 Generated (CL_DEVICE_TYPE_GPU)"}
            out.write(f'{{"ph":"M","name":"thread_name","pid":7,"tid":{queue}.1,')
            out.write(f'"args":{json.dumps(name)}}},\n')
        for block in _blocks(commands):
            lines = []
            for id, queue, kernel, start, length in block:
                if with_calls:
                    lines.append(
                        f'{{"ph":"X","pid":7,"tid":70,"name":"clEnqueueNDRangeKernel( k{kernel} )",'
                        f'"ts":{_us(start - 900)},"dur":0.800,"args":{{"id":{id}}}}},\n'
                    )
                lines.append(
                    f'{{"ph":"X","pid":7,"tid":{queue}.1,"name":"generated_kernel_{kernel}",'
                    f'"ts":{_us(start)},"dur":{_us(length)},"args":{{"id":{id}}}}},\n'
                )
            out.writelines(lines)
        out.write('{"ph":"M","name":"clintercept_eof","pid":7,"tid":0}\n]\n')


def write_kineto(path, commands, base_ns):
    """A launch and a kernel for each command, with the flow between them and Kineto's `args`."""
    with path.open("w") as out:
        out.write('{"schemaVersion": 1, "traceEvents": [\n')
        for block in _blocks(commands):
            for id, queue, kernel, start, length in block:
                host = f'"pid": 70, "tid": 70, "ts": {_us(base_ns + start - 900)}'
                device = f'"pid": 0, "tid": {queue}, "ts": {_us(base_ns + start)}'
                out.write(
                    f'{{"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", {host}, '
                    f'"dur": 0.8, "args": {{"External id": {id}, "correlation": {id}}}}},\n'
                    f'{{"ph": "s", "id": {id}, {host}, "cat": "ac2g", "name": "ac2g"}},\n'
                    f'{{"ph": "X", "cat": "kernel", "name": "kernel_{kernel}", {device}, '
                    f'"dur": {_us(length)}, "args": {{"External id": {id}, "device": 0, '
                    f'"stream": {queue}, "correlation": {id}, "registers per thread": 32, '
                    f'"shared memory": 0, "grid": [{kernel + 1}, 1, 1], "block": [128, 1, 1]}}}},\n'
                    f'{{"ph": "f", "id": {id}, {device}, "cat": "ac2g", "name": "ac2g", '
                    '"bp": "e"},\n'
                )
        out.write('{"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "GPU"}}\n]}\n')


def write_plain(path, commands):
    with path.open("w") as out:
        out.write('{"traceEvents": [\n')
        for block in _blocks(commands):
            out.writelines(
                f'{{"ph": "X", "cat": "kernel", "name": "kernel_{kernel}", "pid": 1, '
                f'"tid": {queue}, "ts": {_us(start)}, "dur": {_us(length)}}},\n'
                for _, queue, kernel, start, length in block
            )
        out.write('{"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "GPU"}}\n]}\n')


def measure_here(path):
    """It can be cancelled each time that it reports its progress."""
    from lanescope.files import open_trace

    reports = [time.perf_counter()]
    trace = open_trace(path, lambda share: reports.append(time.perf_counter()))
    status = Path("/proc/self/status").read_text()
    return {
        "seconds": time.perf_counter() - reports[0],
        "peak_mb": int(re.search(r"VmHWM:\s*(\d+)", status)[1]) >> 10,
        "slices": len(trace.commands) + len(trace.calls),
        "cancel_s": np.diff(reports).max(),
    }


def measure(path):
    command = [sys.executable, "-m", "tests.benchmarks.importing", "--measure", str(path)]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output(command, env=environment, timeout=900))


def against_perfetto(path, slices):
    cases = {
        "Plain Chrome JSON": lambda: write_plain(path, slices),
        "Intercept layer": lambda: write_intercept(path, slices // 2, with_calls=True),
        "Kineto, with as many flow events": lambda: write_kineto(path, slices // 2, 0),
        "The same, times since 1970": lambda: write_kineto(path, slices // 2, 17 * 10**17),
    }
    for name, write in cases.items():
        write()
        runs = [(measure(path), load_in_perfetto(path)) for _ in range(REPEATS)]
        ours = min((own for own, _ in runs), key=lambda each: each["seconds"])
        assert ours["slices"] == slices
        seconds, peak_mb, _ = min(peer for _, peer in runs)
        ratios = f"{ours['seconds'] / seconds:.2f}×", f"{ours['peak_mb'] / peak_mb:.2f}×"
        yield name, *cells(path, ours), *ratios


def large(path):
    write_intercept(path, 10**7, with_calls=False)
    ours = measure(path)
    assert ours["slices"] == 10**7
    yield "Intercept layer", *cells(path, ours), f"{ours['cancel_s']:.1f} s"


def cells(path, ours):
    size = f"{path.stat().st_size / 1e6:,.0f} MB"
    return size, f"{ours['seconds']:.1f} s", f"{ours['peak_mb']:,} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("peer", "large"))
    parser.add_argument("--slices", type=int, default=10**6, help="against the peer")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        print(json.dumps(measure_here(args.measure)))
        return
    assert perfetto_folder(), "the peer is missing: see tests/perfetto.py"
    with tempfile.TemporaryDirectory() as folder:
        path, ours = Path(folder) / "trace.json", ["File", "Time", "Memory"]
        if args.only != "large":
            headings = [f"{args.slices:,} slices", *ours, "Of Perfetto's time", "Of its memory"]
            print_table(headings, against_perfetto(path, args.slices))
        if args.only != "peer":
            print_table(["10M commands", *ours, "Longest cancel"], large(path))


if __name__ == "__main__":
    main()
