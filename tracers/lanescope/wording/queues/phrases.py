"""How commands are named, and the caveats that several findings share."""

from lanescope.evidence import queues
from lanescope.evidence.queues import Command, Commonest
from lanescope.wording.dialects import Dialect
from lanescope.wording.names import short
from lanescope.wording.renderer import Words, words

_NOUNS = {"write": "upload", "read": "read-back", "host_event": "host event", "other": "command"}


def named(command: Command) -> str:
    """Such as 'kernel blur (#4)' or 'the fill (#2)'."""
    if command.kind == "kernel":
        return f"kernel {short(command.name)} (#{command.id})"
    return f"the {_NOUNS.get(command.kind, command.kind)} (#{command.id})"


def queue_of(command: Command) -> str:
    if command.queue is None:
        return "its queue"
    return short(command.queue_name) or f"queue {command.queue}"


def listed(commonest: Commonest) -> str:
    """Such as 'a', 'a and b' or 'a, b and 3 more'."""
    names = [short(name) or "unnamed" for name in commonest.names]
    more = commonest.distinct - len(names)
    return f"{', '.join(names)} and {more:,} more" if more else " and ".join(names)


def says(record: type, message: str, fix: str = "") -> None:
    """Registers the fixed words of a record that has no fields. `{0}` in them is the dialect."""

    def fixed(_: object, dialect: Dialect) -> Words:
        return Words(message.format(dialect), fix=fix)

    words.register(record, fixed)


says(
    queues.NoBufferUses,
    "This trace holds no buffer uses, so one command may need another's result: lanescope record "
    "would prove whether it does.",
)
says(queues.CallsMayBeMissing, "The profiler that made this trace may have left out other work.")
says(queues.TimingDisturbed, "Capturing disturbed these times: record without it to be sure.")
says(
    queues.SizesUnknown,
    "The trace does not give their sizes: if each fills the device, all is well.",
)
says(queues.GroupSizeUnknown, "The trace does not give the {0.work_group} size.")
says(queues.ComputeUnitsUnknown, "The trace does not count the device's {0.compute_unit}s.")
says(
    queues.RoomAssumed,
    "They would have to share {0.compute_unit}s, and the trace does not show that the registers "
    "and {0.local_memory} allow it.",
)
