"""A dispatch's source and SPIR-V listing as lines of text. `code` is a row of `Dispatch.code`."""

import numpy as np

from lanescope.replay.details import details_among
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.counts import counters_of
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE

_LONGEST_LINE = 400


@derived()
def text_lines(dispatch: Dispatch, file: int) -> list[str]:
    """Of a source file, or with NONE, of the SPIR-V listing."""
    text = dispatch.listing if file == NONE else dispatch.sources[file].text
    return text.removesuffix("\n").replace("\r", "").expandtabs(4).split("\n")


def line_text(dispatch: Dispatch, file: int, line: int) -> str:
    """With single spaces; empty if there is no such line."""
    lines = text_lines(dispatch, file)
    return " ".join(lines[line - 1][:_LONGEST_LINE].split()) if 0 < line <= len(lines) else ""


def instruction(dispatch: Dispatch, code: int) -> str:
    return line_text(dispatch, NONE, int(dispatch.code.listing_line[code]))


def opcode(dispatch: Dispatch, code: int) -> str:
    return next((word for word in instruction(dispatch, code).split() if word.startswith("Op")), "")


def file_and_line(dispatch: Dispatch, code: int) -> tuple[int, int]:
    """The file and line of a row of code; in the listing, where it has no source."""
    file, line = int(dispatch.code.file[code]), int(dispatch.code.line[code])
    return (file, line) if line and file != NONE else (NONE, int(dispatch.code.listing_line[code]))


def codes_at(dispatch: Dispatch, steps: Ints) -> Ints:
    """As `Dispatch.code_at`, for many of the dispatch's own steps, each from 1 up."""
    codes = np.zeros(steps.shape, np.int64)
    for detail, own in details_among(dispatch, steps):
        runs = detail.runs
        run = np.maximum(runs.steps_before.searchsorted(steps[own]) - 1, 0)
        codes[own] = runs.code[run] + steps[own] - runs.steps_before[run] - 1
    return codes


def first_step_with(dispatch: Dispatch, text: str) -> int:
    """The first of its own steps whose instruction has a text, or else whose source line has.

    Of a source line it takes the first access to memory, if there is one. 0 if nothing has it.
    """
    text, codes = " ".join(text.split()), range(len(dispatch.code))
    if step := _first_step(dispatch, np.array([text in instruction(dispatch, c) for c in codes])):
        return step
    on_line = np.array([text in line_text(dispatch, *file_and_line(dispatch, c)) for c in codes])
    if summary := dispatch.summary:
        steps = summary.sites.first_step[on_line[summary.sites.code]]
    else:
        steps = dispatch.batches.step[on_line[dispatch.batches.code]]
    return int(steps.min()) if len(steps) else _first_step(dispatch, on_line)


def _first_step(dispatch: Dispatch, wanted: Bools) -> int:
    """The first that ran a wanted row of code, or 0."""
    steps = counters_of(dispatch).first_step[wanted]
    return int(steps[steps > 0].min()) if steps.any() else 0
