"""Everything that an import can drop or repair, and how each is told to the user."""

from collections import Counter
from enum import Enum

from lanescope.trace.run import Problem
from lanescope.wording.units import counted


class Damage(Enum):
    """A noun, and a sentence in which `{}` stands for so many of them."""

    UNREADABLE = ("line", "{} could not be read")
    REPAIRED = ("event", "A raw quote or backslash was repaired in {}")
    BAD_BYTES = ("character", "{} in the wrong encoding had to be replaced with \ufffd")
    BAD_COMPRESSION = ("", "The compressed data is cut short or damaged; it was read up to there")
    CUT_SHORT = ("", "The file is cut short, so its last events may be missing")
    NOT_AN_EVENT = ("item", "{} with no phase (ph) had to be left out")
    NO_TIME = ("event", "{} with no usable time (ts, dur) had to be left out")
    UNOPENED = ("end event", "{} with no beginning had to be left out")
    UNCLOSED = ("slice", "{} began and never ended")
    UNKNOWN_OUTCOME = (
        "command",
        "The outcome of {} is unknown: submitted, but never seen to run. The program may have "
        "ended without waiting",
    )
    NO_DEVICE_TIMES = (
        "enqueue",
        "The file has {} but no device times. Trace again with the profiler's device timing on",
    )
    QUEUE_LOST = (
        "command",
        "The file has one track for each kernel name, so the queue of {} is not known",
    )
    QUEUE_AMBIGUOUS = (
        "queue",
        "{} numbered 10, 20 and so on may have been merged with 1, 2 and so on: a JSON tool "
        "that rewrites this file turns the track 9.10 into 9.1. Import the original",
    )
    IMPOSSIBLE_STAMPS = (
        "command",
        "Impossible timestamps keep {} out of the totals: outside the run, ending before the "
        "start, or spanning later commands of an in-order queue",
    )


def as_problems(damage: Counter[Damage]) -> list[Problem]:
    return [
        Problem(sort.value[1].format(counted(count, sort.value[0])), count)
        for sort in Damage
        if (count := int(damage[sort]))
    ]
