"""The part of a report that tells what probes measured."""

from lanescope.cli.prose import BOLD, paragraph, styled
from lanescope.cli.terminal import printable
from lanescope.diagnose.measured import Figures, measured_lines
from lanescope.diagnose.measured_words import all_about
from lanescope.trace.measured import Measurement
from lanescope.trace.model import Trace
from lanescope.wording.names import short

_LISTED = 8  # launches: the longest


def print_measurements(trace: Trace, in_full: bool) -> None:
    longest = sorted(trace.measurements, key=lambda each: -each.duration_ns)
    shown = {each.command for each in longest[: None if in_full else _LISTED]}
    shown |= {each.command for each in longest if not each.is_sound}
    shown |= {each.together[0] for each in longest if each.command in shown and each.together}
    print(f"\n{styled('Measured on the device', BOLD)}")
    for measured in trace.measurements:
        if measured.command in shown:
            print(printable(f"  #{measured.command} {short(trace.command_name(measured.command))}"))
            print_measurement(trace, measured, "    ")
            if in_full:
                _print_lines(trace, measured)
    if left_out := len(longest) - len(shown):
        print(f"  and {left_out:,} more: see --all")


def print_measurement(trace: Trace, measured: Measurement, indent: str) -> None:
    for topic, text in all_about(Figures(trace, measured)).items():
        paragraph(f"{indent}{topic:<11}", text)


def _print_lines(trace: Trace, measured: Measurement) -> None:
    if lines := measured_lines(trace, measured.command):
        print(f"    {'Line':<28}{'Executions':>16}{'Active':>8}{'Simulated':>11}")
    for each in lines:
        active = f"{each.active:.0%}" if each.issued else ""
        simulated = f"{each.simulated.simt_efficiency:.0%}" if each.simulated else ""
        place = printable(f"{each.file}:{each.line}")[-27:]
        print(f"    {place:<28}{each.executions:>16,}{active:>8}{simulated:>11}".rstrip())
