"""How each kernel was launched: its geometry and its resources."""

import re

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.reader.log import Fact, Ids, described_by, gather
from lanescope.capture.reader.programs import Programs
from lanescope.capture.reader.submissions import Submissions
from lanescope.trace.run import Shapes
from lanescope.trace.table import NONE


def read_shapes(run: Submissions, programs: Programs) -> tuple[Shapes, NDArray[np.int64]]:
    """The table, in which equal launches share a row, and each command's row."""
    records = run.log.records
    found = Ids(records["shapes"]["command"]).rows(described_by(run.commands))
    launches = run.commands[found >= 0]
    shapes = records["shapes"][found[found >= 0]]
    offsets = gather(
        records["offsets"], Ids(records["offsets"]["command"]).rows(described_by(launches))
    )
    keys = np.column_stack(
        [
            launches["kernel"],
            shapes["dimensions"],
            shapes["local_bytes"],
            shapes["global"],
            shapes["group"],
            offsets["offset"],
        ]
    )
    _, first, shared = np.unique(
        keys.view(f"V{keys.shape[1] * keys.itemsize}").ravel(),
        return_index=True,
        return_inverse=True,
    )
    keys = keys[first]
    facts = run.log.one("kernel")
    kernel_ids, kernel_rows = np.unique(keys[:, 0], return_inverse=True)
    resources = [_resources(programs, facts.get(each, {})) for each in kernel_ids.tolist()]
    local, private, registers, program = np.array(resources).reshape(-1, 4)[kernel_rows].T
    sizes = [f"{part}_{axis}" for part in ("global", "local", "offset") for axis in "xyz"]
    table = Shapes(
        dimensions=keys[:, 1],
        local_bytes=keys[:, 2] + local,
        private_bytes=private,
        registers=registers,
        program=program,
        **dict(zip(sizes, keys[:, 3:].T, strict=True)),
    )
    rows = np.full(len(found), NONE)
    rows[found >= 0] = shared
    return table, rows


def _resources(programs: Programs, kernel: Fact) -> tuple[int, int, int, int]:
    program = kernel.get("program", 0)
    name = re.escape(kernel.get("name", ""))
    reported = re.search(
        rf"entry function '{name}'.*?Used (\d+) registers",
        programs.build_log(program),
        re.S,
    )
    return (
        kernel.get("local_bytes", 0),
        kernel.get("private_bytes", 0),
        int(reported[1]) if reported else kernel.get("registers", 0),
        programs.row(program),
    )
