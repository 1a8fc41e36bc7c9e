"""Splits Chrome trace JSON into events, a block at a time, and reads past damage.

A block is cut between two events and parsed in one call. Only where that fails are events taken
one by one, which also finds the end of the array.
"""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Generic, TypedDict, TypeVar

import msgspec

from lanescope.evidence import problems
from lanescope.importers.events import Damage
from lanescope.importers.numbers import EXACT_MICROSECONDS
from lanescope.trace.errors import InputError

Time = TypeVar("Time")
Arguments = TypeVar("Arguments")


class Event(msgspec.Struct, Generic[Time, Arguments], gc=False):
    """Decoding into these takes half the time that dictionaries take.

    A decimal of no stated type comes as text: a double cannot hold the nanoseconds of a time
    since 1970, and the intercept layer has tracks called 9.1 and 9.10.
    """

    ph: str | None = None
    cat: Any = None
    name: Any = None
    pid: Any = None
    tid: Any = None
    ts: Time | None = None
    dur: float | str | None = None  # rocprof writes it as text
    id: Any = None
    id2: Any = None
    args: Arguments | None = None
    traceEvents: None = None  # fails on a second file appended to the first, so it is noticed


AnyEvent = Event[Any, dict[str, Any]]

_SmallTime = Annotated[float, msgspec.Meta(lt=EXACT_MICROSECONDS)]
_Decoder = msgspec.json.Decoder[list[Event[Any, Any]]]

MAX_PIECE_CHARACTERS = 64 << 20
"""For one event, and for what is kept of the text around the array of events."""

_KEEPING_DECIMALS = json.JSONDecoder(parse_float=str, strict=False)
_ARRAY = re.compile(r'"traceEvents"\s*:\s*\[')
_EVENT_FIRST = re.compile(r'\{\s*"(ph|name|cat|pid|tid|ts|dur|args)"')
_BETWEEN = re.compile(r"\}\s*,\s*(?=\{)")
_FILLER = re.compile(r"[\s,\[}\ufeff]*")
_MORE_KEYS = re.compile(r'\]\s*,\s*"')
_CLOSER = re.compile(r"[}\n,]\s*\]\s*\}?\s*$")
_OBJECT = re.compile(r'(:\s{0,80})?\{\s*"')
_NAME = re.compile(r'("(?:name|tid)"\s*:\s*")(.{0,8192}?)("\s*(?:,\s*"[\w ]+"\s*:|\}))')
_RAW_BACKSLASH = re.compile(r'(\\["\\/]|\\u[0-9a-fA-F]{4})|\\')


class Scanner:
    def __init__(self, blocks: Iterator[str], wanted: frozenset[str], damage: Damage) -> None:
        """Keys of a slice's `args` that are not `wanted` may be left out, which is faster."""
        some: Any = TypedDict("Wanted", dict.fromkeys(wanted, Any), total=False)  # type: ignore[misc]
        self._whole = msgspec.json.Decoder(list[AnyEvent], float_hook=str)
        self._exact: _Decoder = msgspec.json.Decoder(list[Event[Any, some]], float_hook=str)
        self._fast: _Decoder = msgspec.json.Decoder(list[Event[_SmallTime, some]], float_hook=str)
        self._blocks = blocks
        self._damage = damage
        self._text = ""
        self._ended = False
        self._wrapped = False
        self._closed = False
        self._around = ""  # the wrapper's text, before and after the events
        self._last_was_whole = True

    def batches(self) -> Iterator[list[AnyEvent]]:
        self._find_events()
        while self._text or not self._ended:
            waiting = len(self._text)
            batch = self._take_block() or self._take_one_by_one()
            yield batch
            if len(self._text) > MAX_PIECE_CHARACTERS:
                raise InputError(f"an event is longer than {MAX_PIECE_CHARACTERS >> 20} MiB")
            # Doubling keeps the work linear when one event spans many blocks.
            self._read(at_least=1 if batch or len(self._text) < waiting else waiting)
        # A bare array may lack its bracket: the format allows that, and some tracers never close.
        if not self._closed and (self._wrapped or not self._last_was_whole):
            self._damage[problems.FileCutShort] += 1

    def header(self, key: str) -> Any:
        """A value from beside the events, or None. Each is read alone, as any may be damaged."""
        found = re.search(rf'"{key}"\s*:\s*', self._around)
        return _decode(self._around, found.end())[0] if found else None

    def _read(self, at_least: int = 1) -> None:
        parts = [self._text]
        while at_least > 0 and not self._ended:
            block = next(self._blocks, None)
            self._ended = block is None
            parts.append(block or "")
            at_least -= len(parts[-1])
        self._text = "".join(parts)

    def _find_events(self) -> None:
        while not self._text and not self._ended:
            self._read()
            self._text = self._text.lstrip("\ufeff \t\r\n")
        if not self._text:
            raise InputError("it is empty")
        first = _EVENT_FIRST.search(self._text)
        array = _ARRAY.search(self._text)
        if array or (self._text[0] == "{" and not (first and '"ph"' in self._text)):
            self._wrapped = self._skip_to_array()
            if not self._wrapped:
                raise InputError("it begins as JSON does, but has no traceEvents array")
        elif self._text[0] != "[" and not (first and '"ph"' in self._text):
            binary = "\0" in self._text or "\ufffd" in self._text[:200]
            hint = ". If it is Perfetto's protobuf, convert it with `traceconv json`"
            raise InputError(
                f"it is neither a Lanescope trace nor Chrome trace JSON{hint if binary else ''}"
            )

    def _skip_to_array(self) -> bool:
        while not (found := _ARRAY.search(self._text)) and not self._ended:
            self._keep_around(self._text[:-256])
            self._text = self._text[-256:]
            self._read()
        self._keep_around(self._text[: found.start()] if found else self._text)
        self._text = self._text[found.end() :] if found else ""
        return found is not None

    def _keep_around(self, text: str) -> None:
        if len(self._around) < MAX_PIECE_CHARACTERS:
            self._around += text

    def _take_block(self) -> list[AnyEvent]:
        text = self._text
        start = _after_filler(text, 0)
        for reach in (1 << 10, 1 << 15, len(text)):
            if cuts := list(_BETWEEN.finditer(text, max(len(text) - reach, start))):
                break
        else:
            return []
        try:
            events = self._decode_array(f"[{text[start : cuts[-1].start() + 1]}]")
        except (msgspec.DecodeError, ValueError, RecursionError):
            return []
        self._text = text[cuts[-1].end() :]
        self._closed = False
        return events

    def _decode_array(self, array: str) -> list[AnyEvent]:
        if '"M"' in array:  # metadata needs all its keys
            return self._whole.decode(array)
        try:
            return self._fast.decode(array)
        except msgspec.ValidationError:  # large times fail at the first event, so this is cheap
            return self._exact.decode(array)

    def _take_one_by_one(self) -> list[AnyEvent]:
        text, at = self._text, 0
        events: list[AnyEvent] = []
        while (at := _after_filler(text, at)) < len(text):
            if text[at] == "]":
                if len(text) - at < 256 and not self._ended:
                    break
                self._closed = True
                if self._wrapped and _MORE_KEYS.match(text, at):
                    self._text = text[at:]
                    self._closed = not self._skip_to_array()
                    return events
                at += 1
                continue
            end = _next_object(text, at)
            event, after = _decode(text, at)
            if not isinstance(event, dict):
                if not self._ended and (end == len(text) or after == len(text)):
                    break  # the rest of it is yet to be read
                event, after = self._repair(text[at:end]), end
            self._last_was_whole = event is not None
            if event is not None:
                inner = event.get("traceEvents")  # a second file, appended to the first
                events += map(_as_event, inner if isinstance(inner, list) else [event])
                self._closed = self._closed and isinstance(inner, list)
            if after == end == len(text) and _CLOSER.search(text[at:][-64:]):
                self._closed = True
            at = after
        self._text = text[at:]
        return events

    def _repair(self, piece: str) -> dict[str, Any] | None:
        """Tracers write names without escaping them."""
        attempts = (
            _RAW_BACKSLASH.sub(lambda found: found[1] or r"\\", piece),
            _NAME.sub(lambda found: found[1] + json.dumps(found[2])[1:-1] + found[3], piece),
        )
        for attempt in attempts:
            event, _ = _decode(attempt, 0)
            if isinstance(event, dict):
                self._damage[problems.RepairedEvents] += 1
                return event
        self._damage[problems.UnreadableLines] += 1
        return None


def _as_event(item: Any) -> AnyEvent:
    """Whatever is of the wrong type is left out."""
    if not isinstance(item, dict):
        return Event(name=item)
    event: AnyEvent = Event(**{key: item.get(key) for key in Event.__struct_fields__})
    event.ph = event.ph if isinstance(event.ph, str) else None
    event.args = event.args if isinstance(event.args, dict) else None
    return event


def _decode(text: str, at: int) -> tuple[Any, int]:
    """A value and its end; or None and the place of the fault, the end if the text ran out."""
    reach = 4096
    while True:
        # An error counts the lines before it, so a window keeps many errors from costing n².
        window = text[at : at + reach]
        try:
            value, end = _KEEPING_DECIMALS.raw_decode(window)
        except json.JSONDecodeError as error:
            if not error.msg.startswith("Unterminated") and error.pos < len(window) - 16:
                return None, at + error.pos
            if at + reach >= len(text):
                return None, len(text)
            reach *= 8
        except (ValueError, RecursionError):
            return None, at
        else:
            return value, at + end


def _after_filler(text: str, at: int) -> int:
    filler = _FILLER.match(text, at)
    return filler.end() if filler else at


def _next_object(text: str, at: int) -> int:
    """Where the next object after `at` begins that is not some key's value."""
    starts = (found.start() for found in _OBJECT.finditer(text, at) if not found[1])
    return next((start for start in starts if start > at), len(text))
