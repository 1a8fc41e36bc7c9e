"""Records about commands and their queues. Here are the parts and caveats that they share."""

from msgspec import Struct

from lanescope.evidence import Caveat


class Command(Struct, frozen=True):
    """A command that a result names."""

    id: int
    kind: str  # a `CommandKind`, in lower case
    name: str
    queue: int | None
    queue_name: str


class Commonest(Struct, frozen=True):
    """The one or two names that weigh most among some kernels or calls."""

    names: tuple[str, ...]
    distinct: int


class NoBufferUses(Caveat, frozen=True, tag="no-buffer-uses"):
    """The trace does not say which memory its commands use."""


class CallsMayBeMissing(Caveat, frozen=True, tag="calls-may-be-missing"):
    """The trace is not known to hold every call and command."""


class TimingDisturbed(Caveat, frozen=True, tag="timing-disturbed"):
    """Capturing changed the times that the result rests on."""


class SizesUnknown(Caveat, frozen=True, tag="sizes-unknown"):
    """The trace does not give the kernels' global sizes."""


class GroupSizeUnknown(Caveat, frozen=True, tag="group-size-unknown"):
    """The driver chose the work-group size, and did not say which."""


class ComputeUnitsUnknown(Caveat, frozen=True, tag="compute-units-unknown"):
    """The trace does not count the device's compute units."""


class RoomAssumed(Caveat, frozen=True, tag="room-assumed"):
    """Work-groups would have to share compute units, whose limits or use are not recorded."""
