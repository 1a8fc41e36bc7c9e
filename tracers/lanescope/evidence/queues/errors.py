"""Wrong uses of an API."""

from typing import Literal

from lanescope.evidence import Caveat, Evidence
from lanescope.evidence.queues import Command

Outcome = Literal["unknown", "in-order", "reversed", "overlapped"]
HostMistake = Literal["still-mapped", "source-changed", "read-not-awaited"]
Refused = Literal["program", "argument", "work"]


class UnorderedAccess(Evidence, frozen=True, tag="unordered-access"):
    """One of `pairs` pairs of commands."""

    first: Command
    second: Command
    first_writes: bool
    second_reads: bool
    buffer: str
    parameter: str  # a kernel's name for the buffer, if there is one
    outcome: Outcome
    pairs: int


class HostAccess(Evidence, frozen=True, tag="host-access"):
    """The first of `times` commands."""

    mistake: HostMistake
    command: Command
    buffer: str
    times: int
    map: Command | None = None  # where the buffer is still mapped
    writable: bool = False  # that mapping is


class MappedBytesUnknown(Caveat, frozen=True, tag="mapped-bytes-unknown"):
    """The command may use the mapped bytes in a way that conflicts, but it is not known to."""


class HostReadsUnseen(Caveat, frozen=True, tag="host-reads-unseen"):
    """Whether the host looks at its own memory is not recorded."""


class RefusedCall(Evidence, frozen=True, tag="refused-call"):
    function: str
    status: int
    error: str  # such as 'INVALID_VALUE'; empty if the status is not known
    times: int
    refused: Refused
    kernels_launched: bool
    log: str = ""  # the compiler's, of a build
    failed_kernel: str = ""  # the first of its process to end with an error, if enqueued earlier


class ElementsUnknown(Caveat, frozen=True, tag="elements-unknown"):
    """They may touch the same bytes, but it is not known that they do."""


class MayBeProbing(Caveat, frozen=True, tag="may-be-probing"):
    """The program went on, so it may be finding out what the device can do."""

    limits: bool  # or else which programs build


class MayBeSetAgain(Caveat, frozen=True, tag="may-be-set-again"):
    """Arguments that were accepted are not recorded."""
