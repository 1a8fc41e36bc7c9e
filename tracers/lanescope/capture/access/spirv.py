"""What a kernel does with its pointers, by following them through its SPIR-V.

Each value gets the set of parameters and variables that it may point into, until nothing changes.
The analysis ignores order and calling context, so it can only overstate.
"""

import re
from collections import defaultdict

from lanescope.capture.access.source import Parameter
from lanescope.spirv.module import Function, Instruction, Module
from lanescope.trace.api_trace import Access

_BOTH = Access.READ | Access.WRITE
_READS = re.compile(r"OpAtomicLoad|OpenCL\.std\.(vload|prefetch).*|OpImage(Read|Sample|Fetch).*")
_WRITES = re.compile(r"OpAtomicStore|OpenCL\.std\.vstore.*|OpImageWrite")
_IGNORES = re.compile(r"OpLifetime.*|OpPtr(Not)?Equal|OpImageQuery.*|OpBranchConditional|OpSwitch")
# The result may point wherever an operand does. Pointers do become integers, and come back.
_DERIVES = re.compile(
    r"Op(InBounds)?(Ptr)?AccessChain|Op.*Cast.*|Op(Bitcast|CopyObject|Select|Phi|SampledImage)|"
    r"Op(Composite|Vector|Convert|Bitwise|Shift).*|Op[USF]Convert|OpI(Add|Sub|Mul)|Op[US](Div|Mod)"
)
_COMPARES = re.compile(r"Op[IUS](Not)?(Equal|Less|Greater).*")


def spirv_parameters(module: Module, kernel: str) -> list[Parameter]:
    entry = next((each for each in module.entry_points if each.name == kernel), None)
    if entry is None:
        return []
    flow = _Flow(module)
    for parameter in entry.parameters:
        if parameter.type.kind in ("pointer", "image") and not parameter.by_value:
            flow.targets[parameter.id].add(parameter.id)
    flow.propagate(entry.function)
    return [
        Parameter(
            "" if each.name.isdigit() else each.name,
            None if each.id in flow.escaped else flow.access[each.id],
        )
        for each in entry.parameters
    ]


class _Flow:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.targets: dict[int, set[int]] = defaultdict(set)  # of a value, or a function's result
        self.held: dict[int, set[int]] = defaultdict(set)  # by a private variable
        self.variables: set[int] = set()
        self.access: dict[int, Access] = defaultdict(lambda: Access(0))
        self.escaped: set[int] = set()
        self.functions: list[Function] = []
        self.changed = False

    def propagate(self, entry: Function) -> None:
        self.functions = [entry]
        self.changed = True
        while self.changed:
            self.changed = False
            for function in self.functions:
                for block in function.blocks:
                    for instruction in block.instructions:
                        self._step(function, instruction)
            for variable in self.escaped & self.variables:
                self._add(self.escaped, self.held[variable])

    def _add(self, to: set[int], targets: set[int]) -> None:
        if not targets <= to:
            to |= targets
            self.changed = True

    def _mark(self, targets: set[int], access: Access) -> None:
        for target in targets:
            self.access[target] |= access

    def _load(self, pointer: int) -> set[int]:
        self._mark(self.targets[pointer], Access.READ)
        return set().union(*(self.held[each] for each in self.targets[pointer] & self.variables))

    def _store(self, pointer: int, stored: set[int]) -> None:
        places = self.targets[pointer]
        self._mark(places, Access.WRITE)
        for variable in places & self.variables:
            self._add(self.held[variable], stored)
        storage = self.module.type_of(pointer).storage
        if storage != "Function" and (storage != "Generic" or places - self.variables):
            self._add(self.escaped, stored)

    def _step(self, function: Function, each: Instruction) -> None:
        op, operands, targets = each.op, each.operands, self.targets
        if op == "OpVariable":
            self.variables.add(each.result)
            self._add(targets[each.result], {each.result})
        elif op == "OpLoad":
            self._add(targets[each.result], self._load(operands[0]))
        elif op == "OpStore":
            self._store(operands[0], targets[operands[1]])
        elif op.startswith("OpCopyMemory"):
            self._store(operands[0], self._load(operands[1]))
        elif op == "OpGroupAsyncCopy":
            self._store(operands[1], self._load(operands[2]))
        elif op == "OpReturnValue":
            self._add(targets[function.id], targets[operands[0]])
        elif op == "OpFunctionCall" and (callee := self.module.functions[operands[0]]).blocks:
            if callee not in self.functions:
                self.functions.append(callee)
            for parameter, argument in zip(callee.parameters, operands[1:], strict=False):
                self._add(targets[parameter.result], targets[argument])
            self._add(targets[each.result], targets[callee.id])
        elif reached := set().union(*(targets[value] for value in each.used)):
            self._other(each, reached)

    def _other(self, each: Instruction, reached: set[int]) -> None:
        op = each.op
        if op.endswith("AccessChain"):
            self._add(self.targets[each.result], self.targets[each.operands[0]])
        elif _DERIVES.fullmatch(op):
            self._add(self.targets[each.result], reached)
        elif _READS.fullmatch(op):
            self._mark(reached, Access.READ)
        elif _WRITES.fullmatch(op):
            self._mark(reached, Access.WRITE)
        elif op.startswith("OpAtomic"):
            self._mark(reached, _BOTH)
        elif not _IGNORES.fullmatch(op) and not _COMPARES.fullmatch(op):
            self._add(self.escaped, reached)
