"""`lanescope check`: records a program, replays its kernels, and reports."""

import argparse
import sys
from pathlib import Path

import msgspec

from lanescope.capture.recording import Recording, scratch_folder
from lanescope.capture.signals import wait_passing_signals
from lanescope.cli.options import add_json, add_trace_output
from lanescope.cli.prose import GREEN, RED, styled
from lanescope.cli.record import add_recording_arguments, recording_options
from lanescope.cli.reporting import Report, add_baseline_arguments, use_baselines
from lanescope.cli.terminal import print_json, progress_bar, say
from lanescope.cli.tolerances import add_tolerance_arguments, rules_of, tolerance_of
from lanescope.diagnose.baseline import read_baseline
from lanescope.diagnose.checking import Checked, capturing, check
from lanescope.sim.captured.options import ReplayOptions
from lanescope.trace.errors import InputError
from lanescope.trace.file import save_trace
from lanescope.trace.model import Trace
from lanescope.wording import render

EXAMPLES = """\
lanescope check -- ./program --its-own-options
lanescope check -o checked.lanescope --occurrence 1 -- python script.py
lanescope check --baseline accepted.txt --json -- ./program
lanescope check --ignore 'noise:out' --ignore-unbounded mandelbrot -- ./program

The status is 1 for an error, a kernel that differs from its device, a kernel that was not checked,
or a program that failed."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -- PROGRAM [ARGUMENT ...]"
    add_trace_output(parser, required=False)
    add_json(parser)
    add_baseline_arguments(parser)
    add_recording_arguments(parser, capture="check only the matching kernels; may be repeated")
    add_tolerance_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.baseline:
        read_baseline(args.baseline)  # A slip in it should not cost a whole run.
    with scratch_folder() as scratch:
        done = _check(args, args.output or scratch / "run.lanescope")
        use_baselines(args, done.findings)
        result = done.outcome()
        report = Report(done.trace, done.findings, done.trace.title, refusals=done.refusals)
        if args.json:
            figures = msgspec.to_builtins(result) | {"passed": result.passed}
            print_json(report.to_json() | {"check": figures})
        else:
            report.print_findings(in_full=args.all)
            print()
            report.print_run(in_full=args.all)
            said = render(result)
            print(f"\n{styled(f'{said.title}:', GREEN if result.passed else RED)} {said.message}")
    return int(not result.passed)


def _check(args: argparse.Namespace, output: Path) -> Checked:
    replaying = ReplayOptions(tolerance=tolerance_of(args), rules=rules_of(args))
    options = capturing(recording_options(args, output))
    recording = Recording(options, stdout=sys.stderr.fileno() if args.json else None)
    wait_passing_signals(recording)

    def keep(trace: Trace) -> None:
        if args.output:
            try:
                save_trace(trace, recording.output, compress=args.compress)
            except InputError as error:
                raise InputError(f"{error}. It holds the recording, without lanes.") from None
            say(f"`lanescope {recording.output}` shows it in the window")

    return check(recording, progress_bar, keep, replaying)
