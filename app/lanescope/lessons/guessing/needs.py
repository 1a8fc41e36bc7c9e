"""What a kernel's code says of the launch that it needs."""

from dataclasses import dataclass
from typing import NamedTuple

from lanescope.lessons.guessing.host_launch import HostLaunch, host_launch
from lanescope.sim.launch.binding import resources_of
from lanescope.spirv.module import SHARED_BYTES, EntryPoint, Instruction, Module
from lanescope.spirv.types import Type

_OF_THE_GRID = ("GlobalInvocationId", "WorkgroupId", "GlobalLinearId")
_OF_THE_GROUP = ("LocalInvocationId", "LocalInvocationIndex", "SubgroupLocalInvocationId")
_OF_A_WARP = (
    "__shfl",
    "__ballot",
    "__any",
    "__all",
    "__match",
    "__reduce",
    "__syncwarp",
    "__activemask",
)
_PICKS = ("OpCompositeExtract", "OpVectorExtractDynamic")


class Input(NamedTuple):
    """A parameter, or a shader's variable."""

    names: tuple[str, ...]  # that a launch may give it; the first is used for a new one
    kind: str  # value, local, buffer, block, image or sampler
    type: Type  # of the value, or of what is pointed to


@dataclass(frozen=True)
class Needs:
    entry: EntryPoint
    inputs: list[Input]
    push: Type | None
    takes_shared: bool  # CUDA's `extern __shared__`
    dimensions: int  # 0 if it never asks which work-item it is
    has_groups: bool  # it tells one work-group from another
    local_arrays: list[tuple[int, ...]]  # their shapes
    local_bytes: int
    uses_subgroups: bool
    host: HostLaunch

    @property
    def outline(self) -> object:
        """Equal for two kernels that the same launch suits."""
        inputs = [(each.names, each.kind, repr(each.type)) for each in self.inputs]
        sizes = self.entry.local_size, self.dimensions, self.has_groups, self.local_arrays
        return self.entry.name, inputs, repr(self.push), self.takes_shared, sizes, self.host


def needs_of(module: Module, entry: EntryPoint) -> Needs:
    code = module.code_of(entry)
    used = {value for each in code for value in each.used}
    held = {
        storage: [
            pointee
            for each in module.variables
            if each.result in used and module.types[each.type].storage == storage
            if (pointee := module.types[each.type].pointee)
        ]
        for storage in ("Workgroup", "PushConstant")
    }
    ids = {each.result: module.built_in(each.result) for each in module.variables}
    ids = {key: name for key, name in ids.items() if key in used}
    axes = _axes_used(module, code, [k for k in ids if ids[k] in _OF_THE_GRID + _OF_THE_GROUP])
    axes |= {axis for axis, size in enumerate(entry.local_size or ()) if size > 1}
    return Needs(
        entry,
        _inputs(module, entry, used),
        next(iter(held["PushConstant"]), None),
        module.is_cuda and bool(held["Workgroup"]) and SHARED_BYTES in module.spec_constants,
        max(axes, default=-1) + 1,
        any(name in _OF_THE_GRID for name in ids.values()),
        [shape for each in held["Workgroup"] if (shape := _shape(each))],
        sum(each.size for each in held["Workgroup"]),
        any(_is_across_lanes(module, each) for each in code),
        host_launch("\n".join(module.sources.values()), entry) if module.is_cuda else HostLaunch(),
    )


def _is_across_lanes(module: Module, instruction: Instruction) -> bool:
    if instruction.op == "OpFunctionCall" and module.is_cuda:
        callee = module.functions[instruction.operands[0]]
        return (callee.imported or callee.name).startswith(_OF_A_WARP)
    return instruction.op.startswith(("OpGroupNonUniform", "OpSubgroup"))


def _inputs(module: Module, entry: EntryPoint, used: set[int]) -> list[Input]:
    found = []
    for parameter in entry.parameters:
        of, kind = parameter.type, "buffer"
        if of.pointee is None or parameter.by_value:
            kind = _opaque_kind(of) or "value"
        elif of.storage == "Workgroup":
            kind = "local"
        found.append(Input((parameter.name,), kind, of.pointee or of))
    for variable, _, of, names in resources_of(module):
        if variable in used:
            is_open = of.kind == "runtime_array" or any(
                m.kind == "runtime_array" for m in of.members
            )
            found.append(
                Input(tuple(names), _opaque_kind(of) or ("buffer" if is_open else "block"), of)
            )
    return found


def _opaque_kind(of: Type) -> str:
    return "" if not of.is_image else "sampler" if of.scalar.kind == "sampler" else "image"


def _shape(of: Type) -> tuple[int, ...]:
    return (of.count, *_shape(of.element)) if of.kind == "array" and of.element else ()


def _axes_used(module: Module, code: list[Instruction], ids: list[int]) -> set[int]:
    """Follows each vector of ids through loads, stores and arithmetic, to the components taken."""
    vectors: dict[int, list[int | None]] = {
        key: [0, 1, 2] for key in ids if _is_vector(module, key)
    }
    axes: set[int | None] = {0} if ids else set()
    for each in code:
        if not (given := [vectors[value] for value in each.used if value in vectors]):
            continue
        first, last = given[0], each.operands[-1]
        if each.op in _PICKS or each.op.endswith("AccessChain"):
            index = last if each.kinds[-1] != "id" else module.values.get(last, 0)
            axes.update(first[index : index + 1])
        elif each.op == "OpVectorShuffle":
            left, right = (
                vectors.get(value, [None] * module.type_of(value).count) for value in each.used
            )
            both = [*left, *right]
            vectors[each.result] = [both[n] if n < len(both) else None for n in each.operands[2:]]
        elif each.op == "OpStore":
            vectors[each.operands[0]] = given[-1]
            if module.type_of(each.operands[0]).storage != "Function":
                axes.update(given[-1])
        elif _works_on_each(module, each, len(first)):
            vectors[each.result] = first
        else:
            axes.update(axis for vector in given for axis in vector)
    return {axis for axis in axes if axis is not None}


def _is_vector(module: Module, variable: int) -> bool:
    pointee = module.type_of(variable).pointee
    return pointee is not None and pointee.kind == "vector"


def _works_on_each(module: Module, instruction: Instruction, components: int) -> bool:
    if not instruction.type or instruction.op.startswith(("OpFunctionCall", "OpImage")):
        return False
    result = module.types[instruction.type]
    return (result.pointee or result).components == components
