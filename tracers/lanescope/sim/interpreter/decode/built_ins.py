"""The variables that hold a work-item's ids, and the sizes of its launch."""

from lanescope.sim.interpreter.decode.builder import Builder, dtypes_of
from lanescope.sim.interpreter.opcodes.built_ins import IDS
from lanescope.sim.interpreter.program import Opcode, Registers
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.types import Type


def built_in_registers(builder: Builder, name: str, kind: Type, label: str = "") -> Registers:
    """`label` is the source's name for it, if that is to be shown."""
    label = label or name
    # In Vulkan a subgroup's size counts its unused lanes too.
    is_vulkan = builder.entry.model != "Kernel"
    meant = "SubgroupMaxSize" if is_vulkan and name == "SubgroupSize" else name
    if meant not in IDS:
        raise CannotRun(f"the built-in {name} is not supported")
    dtypes, registers = dtypes_of(kind), list[int]()
    if not 1 <= len(dtypes) <= (4 if name.endswith("Mask") else 3):
        raise CannotRun(f"the built-in {name} cannot be a {kind}")
    for axis, dtype in enumerate(dtypes):
        registers += builder.act(Opcode.BUILT_IN, (), [dtype], (meant, axis)).outputs
        builder.symbols.labels[registers[-1]] = (
            f"{label}.{'xyzw'[axis]}" if len(dtypes) > 1 else label
        )
    return tuple(registers)
