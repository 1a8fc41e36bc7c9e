"""Makes a launch's buffers, with their first contents."""

from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.job import Buffer
from lanescope.sim.launch.elements import SCALAR_NAMES, Element, element_of, named_element, to_array
from lanescope.sim.launch.model import (
    BufferSpec,
    Contents,
    Fill,
    FromFile,
    Number,
    Random,
    Series,
    Values,
)
from lanescope.spirv.module import Module
from lanescope.trace.errors import InputError
from lanescope.trace.input import read_bytes
from lanescope.trace.structs import Struct
from lanescope.wording.units import counted, size

MAX_BUFFER_BYTES = 1 << 31
_DRAWN_AT_ONCE = 1 << 14  # so that the doubles stay in the cache


def make_buffer(name: str, spec: BufferSpec, pointed_at: Element | None) -> Buffer:
    """`pointed_at` is what the first kernel to use it takes it for."""
    element = named_element(spec.type) if spec.type else pointed_at or Element(np.dtype("uint8"))
    shape, contents = spec.shape, spec.contents
    given = _given_array(spec, element, pointed_at)
    if given is not None and _is_numpy_file(contents) and given.dtype != element.dtype:
        element = Element(given.dtype)

    if shape is not None:
        size_bytes = prod(shape) * element.size_bytes
        shape = (*shape[:-1], shape[-1] * element.scalars)
    elif spec.size_bytes is not None:
        size_bytes = spec.size_bytes
    elif given is not None:
        size_bytes, shape = given.nbytes, given.shape
    else:
        raise InputError("it needs a size: give count, shape or bytes")
    if not 0 <= size_bytes <= MAX_BUFFER_BYTES:
        raise InputError(
            f"{size(size_bytes)} is more than the simulator's {size(MAX_BUFFER_BYTES)} for a "
            "buffer; a small one shows the same behaviour"
        )

    count = -(-size_bytes // element.dtype.itemsize)
    if given is None and element.mixed and contents:
        numbers = -(-size_bytes // element.mixed.size_bytes) * len(element.mixed.members)
        given = _in_structs(generate(contents, np.dtype(np.float64), numbers), element.mixed)
    elif given is None:
        given = generate(contents, element.dtype, count)
    elif given.nbytes < size_bytes or (isinstance(contents, Values) and given.size != count):
        noun, each = "number", element.dtype.itemsize
        if element.mixed:
            noun, each = "struct", element.mixed.size_bytes
        holds = counted(-(-size_bytes // each), noun)
        raise InputError(f"it holds {holds}, but is given {given.nbytes // each:,}")
    type_is_known = spec.type or pointed_at or element.dtype != np.uint8
    return Buffer(
        name,
        np.require(given.reshape(-1).view(np.uint8)[:size_bytes], requirements=["C", "W"]),
        defined=None if contents else np.zeros(size_bytes, np.bool_),
        dtype=element.dtype.name if type_is_known else "",
        shape=shape if shape and len(shape) > 1 and size_bytes else (),
        readable=spec.readable,
        writable=spec.writable,
    )


def variable_buffer(module: Module, variable: int, spec: BufferSpec) -> Buffer:
    """It has its variable's size. As after cudaMemcpyToSymbol, what is not given is zero."""
    held, source = module.type_of(variable).pointee, module.source_variables.get(variable)
    assert held is not None
    element = element_of(module, held, source.signed if source else None)
    if (
        spec.shape is None
        and spec.size_bytes is None
        and not isinstance(spec.contents, Values | FromFile)
    ):
        spec = replace(spec, size_bytes=held.size)
    buffer = make_buffer(module.names[variable], spec, element)
    if len(buffer.data) > held.size:
        raise InputError(
            f"it has {size(len(buffer.data))}, and the variable only {size(held.size)}"
        )
    shape = buffer.shape if len(buffer.data) == held.size else ()
    data = np.pad(buffer.data, (0, held.size - len(buffer.data)))
    return replace(buffer, data=data, defined=None, shape=shape)


def _is_numpy_file(contents: Contents) -> bool:
    return isinstance(contents, FromFile) and contents.path.suffix.lower() == ".npy"


def _given_array(
    spec: BufferSpec, element: Element, pointed_at: Element | None
) -> NDArray[Any] | None:
    """Contents that have a size of their own. The others are generated to fit."""
    match spec.contents:
        case Values(values) if element.mixed:
            return _listed_structs(values, element.mixed)
        case Values(values):
            return to_array(values, element.dtype)
        case FromFile(path) if _is_numpy_file(spec.contents):
            return load_array(path, element if spec.type else None, pointed_at)
        case FromFile(path):
            return np.frombuffer(read_bytes(path, MAX_BUFFER_BYTES), np.uint8)
    return None


def _listed_structs(values: tuple[Number, ...], struct: Struct) -> NDArray[np.uint8]:
    """From a number for each member of each, which must fit it."""
    each = len(struct.members)
    if len(values) % each:
        raise InputError(f"its structs take {each} numbers each, but it is given {len(values):,}")
    columns = [
        to_array(values[index::each], np.dtype(member.dtype))
        for index, member in enumerate(struct.members)
    ]
    return _packed(columns, struct)


def _in_structs(numbers: NDArray[np.float64], struct: Struct) -> NDArray[np.uint8]:
    """Deals numbers out to the members in turn. An integer member takes the whole part, wrapped."""
    columns = []
    for member, column in zip(
        struct.members, numbers.reshape(-1, len(struct.members)).T, strict=True
    ):
        dtype = np.dtype(member.dtype)
        with np.errstate(all="ignore"):
            whole = column if dtype.kind == "f" else np.floor(column).astype(np.int64)
            columns.append(whole.astype(dtype))
    return _packed(columns, struct)


def _packed(columns: list[NDArray[Any]], struct: Struct) -> NDArray[np.uint8]:
    """The bytes of structs, from each member's values."""
    data = np.zeros((len(columns[0]), struct.size_bytes), np.uint8)
    for member, column in zip(struct.members, columns, strict=True):
        start = member.offset_bytes
        data[:, start : start + column.itemsize] = column[:, None].view(np.uint8)
    return data.reshape(-1)


def generate(contents: Contents, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    match contents:
        case Fill(value):
            return np.full(count, to_array([value], dtype)[0])
        case Series(start, step, accumulate) if accumulate or dtype.kind != "f":
            first, stride = to_array([start, step], dtype)
            steps = np.full(count, stride)
            steps[:1] = first
            with np.errstate(all="ignore"):
                return np.cumsum(steps, dtype=dtype, out=steps)
        case Series(start, step):
            to_array([start, step, start + step * max(count - 1, 0)], dtype)  # Do they fit?
            return (start + step * np.arange(count, dtype=np.float64)).astype(dtype)
        case Random(low, high, seed):
            if not 0 < high - low < np.inf:
                raise InputError("random needs a low bound and then a higher one")
            generator = np.random.default_rng(seed)
            if dtype.kind == "f":
                least, beyond = to_array([low, high], dtype)
                drawn = np.empty(count, dtype)
                for part in np.split(drawn, range(_DRAWN_AT_ONCE, count, _DRAWN_AT_ONCE)):
                    part[:] = generator.uniform(low, high, len(part))
                    part.clip(max=np.nextafter(beyond, least), out=part)  # It may round to `high`.
                return drawn
            first = to_array([low, high - 1], dtype)[0]
            most = min(int(high - low) - 1, (1 << 64) - 1)
            offsets = generator.integers(0, most, count, np.uint64, endpoint=True)
            return np.asarray(offsets.astype(dtype) + first)
    return np.zeros(count, dtype)


def load_array(path: Path, wanted: Element | None, pointed_at: Element | None) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except Exception as error:  # numpy's header parser raises whatever its tokeniser does.
        raise InputError(f"{path} is not a whole .npy file of numbers: {error}") from None
    if array.dtype.name not in SCALAR_NAMES and array.dtype.kind != "b":
        raise InputError(f"{path} holds {array.dtype}, which is not a type of OpenCL C")
    if array.nbytes > MAX_BUFFER_BYTES:
        raise InputError(f"{path} is larger than {size(MAX_BUFFER_BYTES)}")
    own = np.dtype("uint8" if array.dtype.kind == "b" else array.dtype.name)
    if wanted:
        with np.errstate(all="ignore"):
            converted = np.array(array, wanted.dtype, order="C")
        if wanted.dtype.kind != "f" and not np.array_equal(converted, array):
            raise InputError(f"{path} holds values that a {SCALAR_NAMES[wanted.dtype.name]} cannot")
        return converted
    taken = pointed_at.dtype if pointed_at else own
    alike = taken.itemsize == own.itemsize and (taken.kind == "f") == (own.kind == "f")
    if taken.itemsize > 1 and not alike:  # A pointer to bytes may be cast to anything.
        name = SCALAR_NAMES[taken.name]
        raise InputError(
            f'{path} holds {own} and the kernel takes {name}; add type = "{name}" to convert it'
        )
    return np.array(array, own, order="C")
