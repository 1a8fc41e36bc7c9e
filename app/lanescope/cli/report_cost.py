"""The part of a report that says why a kernel takes its time."""

from lanescope.cli.prose import BOLD, DIM, paragraph, styled
from lanescope.cli.terminal import printable, verbatim
from lanescope.diagnose.cost import sentences
from lanescope.diagnose.cost.kernel import KernelCost
from lanescope.diagnose.cost.versions import counters_among
from lanescope.wording.cost import limit_words
from lanescope.wording.names import short
from lanescope.wording.phrases import shortened
from lanescope.wording.units import duration, percentage

_LIMITS, _LINES = 3, 3  # unless it is in full
_BAR, _LONGEST_CODE = 20, 44


def print_cost(kernel: KernelCost, in_full: bool) -> None:
    cost, dispatch = kernel.cost, kernel.dispatch
    title = (
        f"{short(dispatch.kernel)} #{dispatch.command} is bound by {sentences.limit_name(kernel)}"
    )
    print(f"\n{styled(printable(title), BOLD)}")
    paragraph("  ", sentences.doubts(kernel))
    modelled = f"{duration(cost.time_ns)} modelled on {kernel.device}"
    times = f"{modelled} ({sentences.model_standing(kernel)})", sentences.measured_time(kernel)
    paragraph("  ", "; ".join(filter(None, times)))
    if in_full:
        words = limit_words(cost.bound_by, kernel.dialect)
        paragraph("  ", f"{words.message} {words.fix}")
    print(styled("  Limits: the time that each would take alone", DIM))
    for limit, ns in kernel.limits[: None if in_full else _LIMITS]:
        bar = "#" * round(_BAR * ns / cost.time_ns)
        _row(ns, ns / cost.time_ns, f"{printable(sentences.limit_name(kernel, limit)):<22}{bar}")
    print(styled("  Lines: their shares of the time, less the launch", DIM))
    for line in kernel.lines[: None if in_full else _LINES]:
        code = f"{line.line:>4}  {shortened(line.text, _LONGEST_CODE):<{_LONGEST_CODE}}"
        _row(
            line.time_ns,
            line.share,
            f"{verbatim(code)}  {printable(sentences.line_remark(kernel, line))}",
        )
    if in_full:
        counts = (
            f"{each.title(kernel.dialect)} {each.show(kernel.counters[each.key])}"
            for each in counters_among([kernel])
        )
        paragraph("  Counters: ", "; ".join(counts))
        paragraph("  Roofline: ", sentences.roofline_place(kernel))


def _row(time_ns: float, share: float, text: str) -> None:
    print(f"  {duration(time_ns):>8} {percentage(share):>4}  {text}".rstrip())
