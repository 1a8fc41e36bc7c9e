"""Names a file that is not a trace that we read, and says what to do with it."""

import re

from lanescope.trace.errors import InputError

_NSIGHT = (
    "Nsight Systems writes no Chrome trace JSON itself: `nsys export --type sqlite` and a "
    "converter such as nsys2json make that"
)
_ROCPROFV3 = "Run rocprofv3 with `--output-format json`"

# The first that matches the start of the file.
_FORMATS = {
    rb"PK\x03\x04": "a zip file inside a pipe or another archive. Unpack it first",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it first, with unzstd",
    rb"\x7fELF": "a program. To record it, use lanescope record",
    rb"\x03\x02\x23\x07": "a SPIR-V module. To simulate it, use lanescope sim",
    rb"NVIDIA Tegra Profiler Report": f"a report of Nsight Systems. {_NSIGHT}",
    rb"NVR\x00": "a report of Nsight Compute, which holds counters and no timeline",
    rb"SQLite format 3.*rocpd_": f"rocprofv3's SQLite database (rocpd). {_ROCPROFV3}",
    rb"SQLite format 3.*(CUPTI_ACTIVITY|StringIds)": (
        f"an SQLite database of Nsight Systems or nvprof. {_NSIGHT}"
    ),
    rb"SQLite format 3": "an SQLite database. Export it as Chrome trace JSON",
    rb'[^\n{[]*"?(Kernel_Name|Correlation_Id)"?,': f"a CSV file of rocprofv3. {_ROCPROFV3}",
    rb'[^\n{[]*"?KernelName"?,': (
        "a CSV file of rocprof. Open the results.json that `rocprof --hip-trace` writes beside it"
    ),
    rb"\n.{1,16}?\x12.(/host:|/device:|Task Environment)": (
        "an XPlane of XLA's profiler. Open the trace.json.gz beside it"
    ),
    rb"\xc1\x1f\xfc\xc1|\x57\x1d\xd1\x75|/\* CTF 1": (
        "part of an LTTng trace, as THAPI writes. Make its timeline with `iprof -l`, and convert "
        "that with Perfetto's `traceconv json`"
    ),
}


def refuse_known_formats(start: bytes) -> None:
    for pattern, what in _FORMATS.items():
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"it is {what}")
