"""How each kernel was launched: its geometry and its resources."""

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.reader import metadata
from lanescope.capture.reader.ids import Ids, gather
from lanescope.capture.reader.log import described_by
from lanescope.capture.reader.programs import Programs
from lanescope.capture.reader.submissions import Submissions
from lanescope.trace.api_trace import Shapes
from lanescope.trace.joins import distinct_rows
from lanescope.trace.kernels import registers_in
from lanescope.trace.table import NONE


def read_shapes(
    run: Submissions, programs: Programs
) -> tuple[Shapes, NDArray[np.int64], list[int]]:
    """The table, in which equal launches share a row; each command's row; and the logged ids of
    the kernels that the table counts."""
    records = run.log.records
    found = Ids(records["shapes"]["command"]).rows(described_by(run.commands))
    launches = run.commands[found != NONE]
    shapes = records["shapes"][found[found != NONE]]
    offset_rows = Ids(records["offsets"]["command"]).rows(described_by(launches))
    offsets = gather(records["offsets"], offset_rows)["offset"]
    columns = {"dimensions": shapes["dimensions"], "local_bytes": shapes["local_bytes"]}
    columns["is_empty"] = shapes["empty"] != 0
    triples = {"global": shapes["global"], "local": shapes["group"], "offset": offsets}
    for name, triple in triples.items():
        columns |= {f"{name}_{axis}": triple[:, at] for at, axis in enumerate("xyz")}
    first, shared = distinct_rows(launches["kernel"], *columns.values())
    columns = {name: column[first] for name, column in columns.items()}

    logged = run.log.one(metadata.Kernel)
    kernel_ids, kernel_rows = np.unique(launches["kernel"][first], return_inverse=True)
    resources = [
        _resources(programs, logged.get(each, metadata.Kernel())) for each in kernel_ids.tolist()
    ]
    kernels = Shapes.from_rows(resources).take(kernel_rows)
    columns["local_bytes"] += kernels.local_bytes  # its arguments', and its own
    rows = np.full(len(found), NONE)
    rows[found != NONE] = shared
    return kernels.replace(**columns, kernel=kernel_rows), rows, kernel_ids.tolist()


def _resources(programs: Programs, kernel: metadata.Kernel) -> dict[str, int]:
    """The columns that a kernel has whatever its launch."""
    program = programs.row(kernel.program, kernel.device)
    log = "" if program == NONE else programs.programs[program].log
    return {
        "local_bytes": kernel.local_bytes,
        "private_bytes": kernel.private_bytes,
        "registers": registers_in(log, kernel.name) or kernel.registers,
        "program": program,
    }
