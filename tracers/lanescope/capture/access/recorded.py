"""What is kept of a recorded kernel's code, so that its module need be read only once."""

from dataclasses import dataclass, field

from lanescope.capture.access.kernel import KernelAccesses, kernel_accesses
from lanescope.spirv.programs import module_of, spirv_of
from lanescope.trace.api_trace import Program
from lanescope.trace.errors import InputError
from lanescope.trace.kernels import Kernel


@dataclass
class KernelCode:
    accesses: KernelAccesses | None = None
    variables: dict[int, tuple[str, int]] = field(default_factory=dict)  # name and size, by id
    unreadable: str = ""  # why its SPIR-V could not be read


def code_of(program: Program, kernel: Kernel) -> KernelCode:
    """It has no accesses unless the module is known to be the code that the device ran."""
    try:
        spirv_of(program)
    except InputError:  # There is no code, or no compiler, or ours refuses it. A replay says which.
        return KernelCode()
    try:
        module = module_of(program)
    except InputError as error:  # A driver may accept a module that is not valid.
        return KernelCode(unreadable=str(error))
    entry = next((each for each in module.entry_points if each.name == kernel.name), None)
    if not entry or len(entry.parameters) != len(kernel.parameters) or program.unknown_macros:
        return KernelCode()
    variables = {
        each.result: (module.names.get(each.result, ""), pointee.size)
        for each in module.variables
        if (pointee := module.types[each.type].pointee)
    }
    return KernelCode(kernel_accesses(module, entry), variables)
