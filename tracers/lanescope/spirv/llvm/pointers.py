"""LLVM's pointers say neither what they point to nor in which memory. SPIR-V's say both."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from lanescope.spirv.llvm.ir import BYTE, POINTER, Function, Type, Value
from lanescope.spirv.llvm.writer import DYNAMIC, pointer_to

_Key = tuple[str, str]  # a function's name, and a value's
_ANYWHERE, _RETURNED = ("", "Generic"), "returned"


def counted_in(held: Type) -> Type:
    """What a getelementptr's base points to. Only `extern __shared__` arrays have no length."""
    return held._replace(name=DYNAMIC) if held.kind == "array" and not held.length else held


class Pointers:
    """`storages` has the storage class of each global variable."""

    def __init__(self, functions: Mapping[str, Function], storages: Mapping[str, str]) -> None:
        self._functions = functions
        self._slots = {name: _slots(each) for name, each in functions.items()}
        self._pointees = {name: self._wanted(each) for name, each in functions.items()}
        flows: defaultdict[_Key, list[_Key]] = defaultdict(list)
        for function in functions.values():
            for source, target in self._flows(function):
                flows[source].append(target)
        self._storages: defaultdict[_Key, set[str]] = defaultdict(set)
        pending = [(("", each), each) for each in ("Function", "CrossWorkgroup", "Generic")]
        pending += [(("", name), storage) for name, storage in storages.items()]
        while pending:
            key, storage = pending.pop()
            if storage not in self._storages[key]:
                self._storages[key].add(storage)
                pending += [(target, storage) for target in flows[key]]

    def type_of(self, function: Function, name: str, of: Type) -> Type:
        """For a parameter or a result that LLVM gives the type `of`."""
        if not of.is_bare:
            return of
        storages = self._storages[function.name, name]
        storage = next(iter(storages)) if len(storages) == 1 else "Generic"
        return pointer_to(self._pointees[function.name].get(name, BYTE), of.name or storage)

    def held_by(self, function: Function, variable: str, of: Type) -> Type:
        is_slot = variable in self._slots[function.name]
        return self.type_of(function, f"*{variable}", of) if is_slot else of

    def is_accessed(self, function: Function, name: str) -> bool:
        return name in self._pointees[function.name]

    def _wanted(self, function: Function) -> dict[str, Type]:
        """A pointer is made with the pointee that its first use needs, which saves a cast."""
        wanted = {each.name: each.by_value for each in function.parameters if each.by_value}
        for each in function.instructions:
            if each.op == "getelementptr":
                wanted.setdefault(each.operands[0].name, counted_in(each.held))
            elif each.op == "load" or each.word.startswith(("@OpAtomic", "@atomic")):
                wanted.setdefault(each.operands[0].name, each.type)
            elif each.op == "store":
                wanted.setdefault(each.operands[1].name, each.operands[0].type)
        for each in function.instructions:
            if each.op == "load" and each.type.is_bare and each.result in wanted:
                wanted.setdefault(f"*{each.operands[0].name}", wanted[each.result])
        taken = {each.name for each in function.parameters if each.type.is_bare}
        calls = (each for each in function.instructions if each.op == "call")
        # A parameter has its caller's pointee unless it asks for one.
        return {v.name: BYTE for each in calls for v in each.operands if v.name in taken} | wanted

    def _flows(self, function: Function) -> Iterator[tuple[_Key, _Key]]:
        """From each pointer to those that may get its value. `*slot` is what a slot holds."""

        def key(value: Value | str) -> _Key:
            name = value if isinstance(value, str) else value.name
            return "" if name.startswith("@") else function.name, name

        slots = self._slots[function.name]
        for parameter in function.parameters:
            if parameter.by_value or function.is_kernel:
                yield (
                    ("", "Function" if parameter.by_value else "CrossWorkgroup"),
                    key(parameter.name),
                )
        for each in function.instructions:
            result, callee = key(each.result), self._functions.get(each.word)
            if each.op == "alloca":
                yield ("", "Function"), result
            elif each.op in ("getelementptr", "phi", "select", "freeze"):
                yield from (
                    (key(value), result) for value in each.operands if value.type == POINTER
                )
            elif each.op == "store" and each.operands[1].name in slots:
                yield key(each.operands[0]), key(f"*{each.operands[1].name}")
            elif each.op == "load" and each.operands[0].name in slots:
                yield key(f"*{each.operands[0].name}"), result
            elif each.op == "ret" and each.operands:
                yield key(each.operands[0]), key(_RETURNED)
            elif callee:
                yield (callee.name, _RETURNED), result
                for value, parameter in zip(each.operands, callee.parameters, strict=False):
                    if not parameter.by_value:
                        yield key(value), (callee.name, parameter.name)
            elif each.type == POINTER:
                yield _ANYWHERE, result


def _slots(function: Function) -> set[str]:
    """The variables that hold a pointer, and are only loaded and stored."""
    code = function.instructions
    uses = Counter(value.name for each in code for value in each.operands)
    uses.subtract(each.operands[-1].name for each in code if each.op in ("load", "store"))
    return {e.result for e in code if e.op == "alloca" and e.held.is_bare and not uses[e.result]}
