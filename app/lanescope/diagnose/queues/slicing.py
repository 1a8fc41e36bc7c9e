"""Which uses may be of one slice of a buffer, chosen by another argument, as far as code shows."""

from typing import NamedTuple

import numpy as np

from lanescope.capture.access.slices import Slicing, kernel_slicing
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.derived import derived
from lanescope.trace.joins import distinct_rows, follow
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


class Slices(NamedTuple):
    """For each of some uses."""

    moved: Bools  # an argument is added to every index
    steerable: Bools  # its kernel takes values, which may choose elements in some other way


def slices_of(trace: Trace, uses: Ints) -> Slices:
    commands = trace.uses.command[uses]
    program = follow(follow(commands, trace.commands.shape), trace.shapes.program)
    if (program == NONE).all():
        return Slices(np.zeros(len(uses), np.bool_), np.zeros(len(uses), np.bool_))
    columns = program, follow(commands, trace.commands.name), trace.uses.parameter[uses]
    firsts, which = distinct_rows(*columns)
    answers = []
    for row, kernel, parameter in zip(*(each[firsts].tolist() for each in columns), strict=True):
        found = _studied(trace, row, kernel)
        answers.append((trace.name(parameter) in found.pointers, found.takes_values))
    moved, steerable = np.array(answers).T
    return Slices(moved[which], steerable[which])


@derived()
def _studied(trace: Trace, program: int, kernel: int) -> Slicing:
    if program == NONE:
        return Slicing()
    return kernel_slicing(trace.programs[program], trace.name(kernel))
