"""What is wrong with a trace, and how two differ."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from lanescope.api.traces import AnyPath, opened
from lanescope.diagnose.finding import Finding
from lanescope.diagnose.findings import all_findings, unchecked
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.wording.html import table
from lanescope.wording.units import counted, duration

if TYPE_CHECKING:
    from lanescope.compare.model import Comparison


class Findings(list[Finding]):
    """A list that shows itself, and says what was not checked."""

    def __init__(self, found: Iterable[Finding] = (), unchecked: str = "") -> None:
        super().__init__(found)
        self.unchecked = unchecked

    def __repr__(self) -> str:
        return "\n".join(filter(None, [self._heading, *map(repr, self), self.unchecked]))

    def _repr_html_(self) -> str:
        rows = [
            (
                f"{each.severity}, {each.confidence}",
                each.title,
                each.where,
                each.message,
                each.fix,
                f"at most {duration(each.saving_ns)}" if each.saving_ns else "",
            )
            for each in self
        ]
        columns = ("Severity", "Finding", "Where", "Evidence", "Fix", "Saving (modelled)")
        return table(self._heading, rows, columns) + f"<p>{escape(self.unchecked)}</p>"

    @property
    def _heading(self) -> str:
        return counted(len(self), "finding") if self else "No findings"


def findings(trace: Trace | AnyPath, *, progress: Progress = ignore_progress) -> Findings:
    """As `lanescope report` lists them: errors first, then the largest saving."""
    trace = opened(trace)
    return Findings(all_findings(trace, progress), unchecked(trace))


def diff(
    a: Trace | AnyPath,
    b: Trace | AnyPath,
    *,
    ulps: int | None = None,
    atol: float = 0.0,
    rtol: float = 0.0,
    timing_threshold: float | None = None,
    any_order: str | Sequence[str] = (),
    any_size: bool = False,
    require_outputs: bool = False,
    replay: bool = True,
    exact: bool = False,
    ignore: str | Sequence[str] = (),
    tolerances: AnyPath | None = None,
    progress: Progress = ignore_progress,
) -> "Comparison":
    """How `b` differs from the baseline `a`. Its `matters` is `lanescope diff`'s status 1.

    `timing_threshold` is the share by which `b` may be slower, such as 0.1.
    """
    from lanescope.compare.comparing import compare
    from lanescope.compare.model import Options
    from lanescope.sim.comparer.tolerances import rules_from

    globs = (any_order,) if isinstance(any_order, str) else tuple(any_order)
    options = Options(ulps, atol, rtol, timing_threshold, replay, globs, require_outputs, any_size)
    options = replace(options, exact=exact, rules=rules_from(ignore, tolerances))
    options.tolerance.checked("diff")
    comparison = compare(opened(a), opened(b), options, progress)
    for side, given in ((comparison.a, a), (comparison.b, b)):
        if not isinstance(given, Trace):
            side.label = Path(given).name
    return comparison
