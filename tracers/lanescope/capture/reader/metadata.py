"""The kinds of metadata that a log holds, as shared/metadata.h lists them.

A log is mapped into the program, whose stray writes can reach it, so every value has its bounds.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Id = Annotated[int, Meta(ge=0, lt=1 << 32)]
Count = Annotated[int, Meta(ge=0, le=(1 << 63) - 1)]
Hex = Annotated[str, Meta(pattern=r"^([0-9a-f]{2})*\Z")]


class Metadata(Struct, kw_only=True, tag_field="fact", tag=str.lower):
    """Flags are numbers, and a blob is its file's name, or "" if it was not stored."""

    id: Id = 0


class Tracer(Metadata):
    program: str = ""
    executable: str = ""


class Stack(Metadata):
    frames: Hex


class Frame(Metadata):
    module: Id = 0
    address: Count = 0
    file: Hex = ""
    function: Hex = ""
    line: Annotated[int, Meta(lt=1 << 31)] = -1


class Module(Metadata):
    path: str = ""
    modified_ns: int | None = None


class Name(Metadata):
    text: str


class Device(Metadata):
    name: str = ""
    vendor: str = ""
    driver: str = ""
    platform: str = ""
    identity: str = ""
    is_cpu: int = 0
    units: Count = 0
    units_per_core: Count = 0
    subgroup_size: Count = 0
    max_group_size: Count = 0
    local_bytes: Count = 0
    ticks_per_second: Count = 0
    timer_bits: Count = 0
    stamp_bits: Count = 0
    version: str = ""
    extensions: str = ""
    features: str = ""
    library: str = ""


class Engine(Metadata):
    ordinal: Count
    count: Count
    compute: int = 1


class Queue(Metadata):
    device: Id = 0
    in_order: int | None = None
    ordinal: Count | None = None
    index: Count | None = None
    immediate: int = 0
    synchronous: int = 0
    offloads_copies: int = 0


class Buffer(Metadata):
    size: Count = 0
    kind: str = ""
    host_visible: int = 0
    initialised: int = 0
    on_host: int = 0
    host_address: Count = 0
    address: int = 0  # its 64 bits, with a sign
    initial: str = ""  # in a log of the first release
    variable: str = ""
    program: Id = 0


class Image(Metadata):
    buffer: Id
    kind: Count
    offset: Count = 0
    texel_bytes: Count = 0
    width: Count = 0
    rows: Count = 0
    slices: Count = 0
    row_pitch: Count = 0
    order: int = 0
    type: int = 0
    format: Annotated[str, Meta(pattern=r"^([0-9a-f]{48})?\Z")] = ""
    srgb: int = 0


class Program(Metadata):
    source: str | None = None
    spirv: str | None = None
    binary: str = ""
    options: str = ""
    log: str = ""
    rebuilds: Id = 0
    linked: Annotated[str, Meta(pattern=r"^[0-9 ]*\Z")] | None = None
    device: Id = 0
    loaded_by: str = ""


class Binary(Metadata):
    hash: Hex


class Header(Metadata):
    name: str
    source: str = ""
    path: str = "?"
    includer: str = ""
    program: Id = 0


class Constant(Metadata):
    index: Count
    value: Hex


class Kernel(Metadata):
    name: str = ""
    program: Id = 0
    device: Id | None = None
    registers: Count = 0
    local_bytes: Count = 0
    private_bytes: Count = 0
    subgroup_size: Count = 0


class Parameter(Metadata):
    index: Count
    name: str = ""
    type_name: str = ""
    space: int = 0
    access: int = 0
    qualifiers: int = 0


class Capture(Metadata):
    skipped: str | None = None
    inputs: str = ""
    stored: int = 0
    budget: Count | None = None


class Argument(Metadata):
    index: Count
    kind: str
    value: Hex = ""
    buffer: Id = 0
    offset: Count = 0
    size: int = 0
    image: Id = 0


class Snapshot(Metadata):
    buffer: Id
    when: Literal["before", "after", "host", "end"]
    offset: Count = 0
    ticks: int | None = None
    size: Count = 0
    store: str = ""
    chunks: Hex = ""
    blob: str = ""  # in a log of the first release, which had no chunks


class Box(Metadata):
    written: int
    width: Count
    rows: Count
    slices: Count
    row_pitch: Count
    slice_pitch: Count


class Pattern(Metadata):
    value: Hex


class Colour(Metadata):
    image: Id
    value: Annotated[str, Meta(pattern=r"^([0-9a-f]{8}){1,4}\Z")]


class Mapping(Metadata):
    buffer: Id = 0
    offset: Count = 0
    size: Count = 0
    writable: int = 0
    unmap: Id = 0


class Upload(Metadata):
    changed_before: Id


class Untraced(Metadata):
    name: str = ""


class Problem(Metadata):
    kind: str = ""
    message: str = ""  # in a log of the first release, which had no kinds
