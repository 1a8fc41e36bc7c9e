"""A log's calls and commands, in the order that their rows have in the trace."""

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.reader.ids import Ids, gather
from lanescope.capture.reader.log import Log
from lanescope.evidence.problems import ProblemEvidence
from lanescope.trace.api_trace import Problem
from lanescope.trace.model import Trace


class Submissions:
    """By the start of each call. The commands of a call that failed are left out."""

    def __init__(self, log: Log) -> None:
        self.log = log
        logged = log.records["calls"][::-1]
        calls = logged[np.unique(logged["id"], return_index=True)[1]]  # the last of each
        self.calls = calls[np.argsort(calls["start_ns"], kind="stable")]
        self.call_ids = Ids(self.calls["id"])
        commands = log.records["commands"]
        call_rows = self.call_ids.rows(commands["call"])
        accepted = (call_rows >= 0) & (gather(self.calls, call_rows)["status"] == 0)
        order = np.argsort(call_rows[accepted], kind="stable")
        self.commands, self.call_rows = commands[accepted][order], call_rows[accepted][order]
        self.command_ids = Ids(self.commands["id"])


def report(trace: Trace, rows: NDArray[np.bool_], evidence: ProblemEvidence) -> None:
    """Adds a problem that counts the rows, if there are any."""
    if count := int(rows.sum()):
        trace.problems.append(Problem.of(evidence, count))
