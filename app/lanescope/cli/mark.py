"""`lanescope mark`: many submissions against a reference or a lesson."""

import argparse
from pathlib import Path

from lanescope.capture.options import parse_size
from lanescope.cli.options import add_json, at_least, other_output, parsed_by
from lanescope.cli.prose import GREEN, RED, paragraph, styled
from lanescope.cli.terminal import print_json, printable, progress_bar
from lanescope.cli.tolerances import add_tolerance_arguments, amount, rules_of, tolerance_of
from lanescope.diagnose.finding import Severity
from lanescope.lessons.fairness import Standard
from lanescope.lessons.reading import LIBRARY, is_lesson
from lanescope.marking.lesson_checks import check_lesson
from lanescope.marking.model import MarkOptions, Result
from lanescope.marking.reports import marks_csv, marks_junit
from lanescope.marking.running import mark_all
from lanescope.trace.errors import InputError
from lanescope.trace.output import replacing

EXAMPLES = """\
lanescope mark task.toml submissions/*.cl --csv marks.csv
lanescope mark task.toml submissions/*.cu --max-cost 1.5 --junit marks.xml
lanescope mark transpose handed-in/*.toml
lanescope mark lesson.toml

The status is 1 if any fails. With no submission, it tests the lesson's own steps."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, usual = parser.add_argument, MarkOptions()
    add("task", metavar="TASK", help="a launch file, a lesson's file, or a built-in lesson's name")
    about = "a kernel's source, or a lesson that was handed in"
    add("submissions", nargs="*", default=[], type=Path, metavar="SUBMISSION", help=about)
    add_json(parser)
    add("--csv", type=other_output, metavar="FILE", help="write a table for a spreadsheet")
    add("--junit", type=other_output, metavar="FILE", help="write JUnit XML")
    about = "fail above this multiple of the reference's modelled time"
    add("--max-cost", type=amount, metavar="X", help=about)
    about = "the least severity of a finding that fails (default: %(default)s)"
    add("--fail-on", choices=[each.value for each in Severity], default="error", help=about)
    about = "of a lesson (default: the last whose solution changes the kernel)"
    add("--step", type=at_least(1), metavar="N", help=about)
    about = "for each submission (default: %(default)g)"
    add("--timeout", type=amount, default=usual.timeout_s, metavar="SECONDS", help=about)
    about = "for each submission (default: 2G)"
    size = parsed_by(parse_size)
    add("--memory", type=size, default=usual.memory_bytes, metavar="SIZE", help=about)
    add("-j", "--jobs", type=at_least(1), metavar="N", help="at once (default: one a processor)")
    add_tolerance_arguments(parser)


def run(args: argparse.Namespace) -> int:
    task = _task(args.task)
    if args.submissions:
        options = MarkOptions(
            args.timeout,
            args.memory,
            args.jobs,
            args.max_cost,
            Standard(Severity(args.fail_on), tolerance_of(args), rules_of(args)),
            args.step,
        )
        with progress_bar("Marking") as progress:
            results = mark_all(task, args.submissions, options, progress)
    elif is_lesson(task):
        results = list(check_lesson(task))
    else:
        raise InputError(f"{task} is no lesson, so name the submissions to mark")
    if args.json:
        print_json([each.to_json() for each in results])
    else:
        _print(results)
    for path, content in (
        (args.csv, marks_csv(results)),
        (args.junit, marks_junit(task.name, results)),
    ):
        if path:
            with replacing(path) as stream:
                stream.write(content)
    return int(not all(each.passed for each in results))


def _task(name: str) -> Path:
    built_in = {path.stem.partition("_")[2]: path for path in LIBRARY.glob("*.toml")}
    if Path(name).exists() or Path(name).suffix:
        return Path(name)
    if name not in built_in:
        raise InputError(
            f"{name} is no file, nor one of the lessons: {', '.join(sorted(built_in))}"
        )
    return built_in[name]


def _print(results: list[Result]) -> None:
    names = [printable(each.submission) for each in results]
    width = max(map(len, names))
    for name, each in zip(names, results, strict=True):
        outcome = styled(f"{each.words.title:<14}", GREEN if each.passed else RED)
        figure = f"{each.cost:.2f}× the reference's time" if each.cost else ""
        if each.asked is not None:
            figure = f"{each.right} of {each.asked} right"
        print(f"{name:<{width}}  {outcome} {figure}".rstrip())
        for line in each.words.message.splitlines()[:2]:
            paragraph("    ", line)
    passed = sum(each.passed for each in results)
    print(f"\n{passed:,} of {len(results):,} passed.")
