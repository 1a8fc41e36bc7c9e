"""What to simulate, whichever format it came from. An editor may change any field."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lanescope.devices.model import DeviceModel, load_device
from lanescope.sim.job import DEFAULT_MAX_BYTES, DEFAULT_SCHEDULE, Binding, LocalMemory
from lanescope.spirv.compilers import compile_program, language_of
from lanescope.spirv.module import Module
from lanescope.trace.errors import InputError
from lanescope.trace.images import ImageKind, Sampler

Number = int | float


@dataclass(frozen=True)
class KernelSource:
    """CUDA, OpenCL C, GLSL, or SPIR-V as text or binary. The name's extension says which."""

    name: str
    content: bytes
    path: Path | None = None  # the file that holds exactly this content
    folder: Path | None = field(default=None, compare=False)  # of the file that it was edited from
    _modules: dict[tuple[str, str], Module] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @property
    def is_cuda(self) -> bool:
        with suppress(InputError):  # which compiling it will raise
            return language_of(self.content, self.name) == "cuda"
        return False

    def edited(self, text: str) -> "KernelSource":
        return KernelSource(self.name, text.encode(), folder=self._own_folder())

    def module(self, options: str, folder: Path, kernel: str = "") -> Module:
        """Compiled once for each set of options, and for each instance of a template that
        `kernel` names. `folder` is the launch's."""
        instance = kernel if kernel.endswith(">") and "lambda on line" not in kernel else ""
        if (key := (options, instance)) not in self._modules:
            start = self.includes_from(folder)
            self._modules[key] = compile_program(self.content, self.name, options, start, instance)
        return self._modules[key]

    def includes_from(self, folder: Path) -> Path | None:
        return self._own_folder() or folder

    def _own_folder(self) -> Path | None:
        return self.path.parent if self.path else self.folder


@dataclass(frozen=True)
class Fill:
    value: Number


@dataclass(frozen=True)
class Series:
    start: Number = 0
    step: Number = 1
    accumulate: bool = False  # add up in the element's own type, so that rounding errors grow


@dataclass(frozen=True)
class Values:
    values: tuple[Number, ...]


@dataclass(frozen=True)
class Random:
    """Evenly spread from `low` up to, but not including, `high`."""

    low: Number
    high: Number
    seed: int = 0


@dataclass(frozen=True)
class FromFile:
    """A `.npy` array, or else raw bytes."""

    path: Path


Contents = Fill | Series | Values | Random | FromFile | None
"""None leaves a buffer unwritten, as a fresh one is on a real device."""


@dataclass
class BufferSpec:
    """Its size is `shape` elements, or `size_bytes`, or that of its values or file."""

    type: str = ""  # such as "float" or "uint4"; by default what the kernel's pointer points to
    shape: tuple[int, ...] | None = None
    size_bytes: int | None = None
    contents: Contents = None
    readable: bool = True
    writable: bool = True


@dataclass(frozen=True)
class BufferAt:
    buffer: str
    offset_bytes: int


@dataclass(frozen=True)
class FillTexel:
    values: tuple[Number, ...]  # one for each channel


@dataclass
class ImageSpec:
    """What is left out comes from the kernel's declaration, or else from its file."""

    size: tuple[int, ...] = ()  # as `Image.extent`
    format: str = ""  # such as "rgba8" or "BGRA UNORM_INT8"
    kind: ImageKind | None = None
    contents: Contents | FillTexel = None  # the channels' values, in the order stored
    over: BufferAt | None = None  # a buffer or another image, whose memory it uses
    row_pitch_bytes: int = 0
    slice_pitch_bytes: int = 0
    levels: int = 1
    sampler: str = ""  # that a shader's combined image and sampler has
    readable: bool = True
    writable: bool = True


Data = Number | tuple[Number, ...] | bytes
"""A value: one number for each of its scalars, or its bytes."""
ArgumentSpec = str | BufferAt | LocalMemory | Data | None
"""A str names a buffer, an image or a sampler, and None is a null pointer."""


@dataclass
class DispatchSpec:
    program: KernelSource
    kernel: str = ""  # by default the program's only one
    global_size: tuple[int, ...] = ()  # in work-items; give this or `groups`
    groups: tuple[int, ...] = ()
    local_size: tuple[int, ...] = ()  # by default what the kernel demands, or else our choice
    offset: tuple[int, ...] = ()
    arguments: dict[str, ArgumentSpec] = field(default_factory=dict)
    """By parameter or shader variable. A pointer that is left out takes the buffer of its name."""
    descriptors: dict[Binding, str] | None = None
    """If given, these and `arguments` are all that is bound: no buffer is matched by its name."""
    push_constants: Data = b""
    constants: dict[int | str, Data] = field(default_factory=dict)  # by SpecId or name
    items_off: list[tuple[int, ...]] = field(default_factory=list)
    repeat: int = 1
    shared_bytes: int = 0  # of a CUDA kernel's `extern __shared__` array


@dataclass
class Dump:
    buffer: str
    after: int | None = None  # how many of `Launch.dispatches` come first; by default all
    type: str = ""  # by default the buffer's
    style: str = "oclgrind"  # or "talvos", or "raw" for Talvos's rows of bytes
    hexadecimal: bool = False


@dataclass
class Launch:
    dispatches: list[DispatchSpec] = field(default_factory=list)
    buffers: dict[str, BufferSpec] = field(default_factory=dict)
    dumps: list[Dump] = field(default_factory=list)
    title: str = ""
    folder: Path = field(default_factory=Path)  # where includes and a device file are looked for

    device: str | DeviceModel = "h100"
    schedule: str = DEFAULT_SCHEDULE
    seed: int = 0
    registers: int | None = None
    build_options: str = ""
    max_steps: int | None = None  # for all the dispatches; by default each has its own
    max_bytes: int = DEFAULT_MAX_BYTES
    halt_on_fault: bool = False
    images: dict[str, ImageSpec] = field(default_factory=dict)
    samplers: dict[str, Sampler] = field(default_factory=dict)

    @property
    def is_cuda(self) -> bool:
        return bool(self.dispatches) and all(each.program.is_cuda for each in self.dispatches)

    def device_model(self) -> DeviceModel:
        if isinstance(self.device, DeviceModel):
            return self.device
        return load_device(self.device, self.folder)

    def module_of(self, dispatch: DispatchSpec) -> Module:
        """Not yet specialised. Raises InputError with the compiler's words."""
        return dispatch.program.module(self.build_options, self.folder, dispatch.kernel)
