"""Walks through a kernel once for all its launches, into every call, to list its access sites."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from lanescope.capture.access.flow import Flow, NotFollowed
from lanescope.capture.access.guards import Guard, Loop, joined
from lanescope.capture.access.private import Cells, Path, merged
from lanescope.capture.access.sites import Memory, Site, cells_of
from lanescope.capture.access.terms import ANYWHERE, FALSE, TRUE, Term, Terms, roots_of_either
from lanescope.capture.access.values import Value, Values, bits_of, leaves_of, unknown_value
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import EntryPoint, Function, Instruction, Module

_MAX_STEPS = 300_000  # instructions walked: about two seconds
_CELLS_IN_A_STEP = 32
_MAX_NESTING = 64  # of calls and loops, which are walked by recursion
_RETURN = 0  # in place of a label

Arrivals = defaultdict[int, list[Path]]
"""The paths that have come to each label."""
Cell = tuple[Hashable, int]


def sites_of(module: Module, entry: EntryPoint) -> list[Site] | None:
    """None if the kernel is too large, or its code is not valid or has a jump into a loop."""
    if module.addressing != "Physical64":
        return None
    try:
        return _Walk(module).kernel(entry)
    except (NotFollowed, CannotRun):
        return None


@dataclass
class _Frame:
    calls: tuple[int, ...]  # that led here
    function: Function
    flow: Flow
    values: Values


class _Walk:
    def __init__(self, module: Module) -> None:
        self._module, self._terms = module, Terms()
        self._memory = Memory(module, self._terms)
        self._flows: dict[int, Flow] = {}
        self._constants: dict[int, Value] = {}
        self._steps = self._nesting = 0
        self._changed: dict[Hashable, dict[Cell, frozenset[Term] | None]] = defaultdict(dict)
        """By each loop: what the cells that it changes may point into; None if it loses them."""

    def kernel(self, entry: EntryPoint) -> list[Site]:
        self._define_globals(entry)
        path, terms, arguments = Path(Guard(), {}), self._terms, list[Value]()
        for index, parameter in enumerate(entry.parameters):
            kind = (parameter.by_value and parameter.type.pointee) or parameter.type
            cells = {
                at: terms.make("argument", bits_of(leaf) or leaf.bits, value=(index, at))
                for at, leaf in leaves_of(kind)
            }
            if parameter.by_value:
                arguments.append((self._variable(path, index, cells, aliased=True),))
            elif kind.storage == "Workgroup":
                arguments.append((terms.root("other", parameter.id),))
            elif kind.kind in ("image", "pipe"):
                arguments.append((terms.root("pointer", (index, 0)),))
            else:
                arguments.append(self._memory.value_of(cells, kind))
        self._function((), entry.function, arguments, path)
        return list(dict.fromkeys(self._memory.sites))

    def _define_globals(self, entry: EntryPoint) -> None:
        """Only those that the kernel uses: a module may have thousands."""
        module, values = self._module, Values(self._module, self._terms, self._constants)
        used = {value for each in module.code_of(entry) for value in each.used}
        for each in reversed(module.globals):
            if each.result in used and each.op != "OpVariable":
                used.update(each.used)
        for each in (each for each in module.globals if each.result in used):
            kind, value = module.types[each.type], None
            if each.op != "OpVariable":
                value = values.computed(each)
            elif name := module.built_in(each.result):
                value = (self._terms.root("input", name),)
            elif kind.storage in ("Workgroup", "UniformConstant", "Function"):
                value = (self._terms.root("other", each.result),)
            elif (module.decoration(each.result, "LinkageAttributes") or [0])[-1] == 1:  # imported
                value = (self._terms.unknown(64, frozenset([ANYWHERE])),)
            else:
                value = (self._terms.root("variable", each.result),)
            self._constants[each.result] = value or ()

    def _variable(self, path: Path, key: Hashable, cells: Cells, aliased: bool) -> Term:
        variable = self._terms.root("private", key)
        path.variables.pop(variable, None)
        if cells:
            path.variables[variable] = cells
        if aliased:
            self._memory.aliased.add(variable)
        return variable

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS or self._nesting > _MAX_NESTING:
            raise NotFollowed

    def _function(
        self, calls: tuple[int, ...], function: Function, arguments: list[Value], path: Path
    ) -> Value:
        """Moves the path on to where the function has returned."""
        if function.id not in self._flows:
            self._flows[function.id] = Flow(function)
        values = Values(self._module, self._terms, self._constants)
        frame = _Frame(calls, function, self._flows[function.id], values)
        for parameter, value in zip(function.parameters, arguments, strict=False):
            values.results[parameter.result] = values.fitted(
                value, self._module.types[parameter.type]
            )
        arrivals = Arrivals(list, {frame.flow.order[0]: [Path(path.guard, dict(path.variables))]})
        self._region(frame, frame.flow.order, arrivals)
        if not arrivals[_RETURN]:
            path.guard = path.guard.under(FALSE)
            return ()
        end = self._merged(arrivals[_RETURN])
        result = end.variables.get((calls, _RETURN), {})
        path.guard = end.guard
        path.variables = {
            key: cells
            for key, cells in end.variables.items()
            if key in path.variables or (key in self._memory.aliased and not _is_own(key, calls))
        }
        return self._memory.value_of(result, function.result_type)

    def _merged(self, paths: list[Path]) -> Path:
        cells = sum(len(path.variables) + path.guard.depth for path in paths)
        self._spend(cells // _CELLS_IN_A_STEP)
        return merged(paths, self._terms)

    def _region(self, frame: _Frame, labels: list[int], arrivals: Arrivals) -> None:
        self._nesting += 1
        self._spend(len(labels) // _CELLS_IN_A_STEP)
        for label in labels:
            if paths := arrivals.pop(label, None):
                walk = self._loop if label in frame.flow.loops else self._block
                walk(frame, label, self._merged(paths), arrivals)
        self._nesting -= 1

    def _loop(self, frame: _Frame, header: int, entry: Path, arrivals: Arrivals) -> None:
        """Walks one iteration that stands for all, again until it is known what they change."""
        terms, changed = self._terms, self._changed[frame.calls, header]
        first_site = len(self._memory.sites)
        while True:
            loop = Loop(terms.unknown(64, op="iteration"))
            loop.iteration.value = guard = entry.guard.inside(loop)
            top, leaving = self._top_of_loop(entry, changed), Arrivals(list)
            self._block(frame, header, Path(guard, dict(top)), leaving)
            self._region(frame, frame.flow.loops[header], leaving)
            if not (paths := leaving.pop(header, None)):
                break
            bottom = self._merged(paths)
            if not _note_changes(top, bottom.variables, changed):
                loop.again = bottom.guard.since(guard, terms)
                for key, at in changed:
                    if carried := top.get(key, {}).get(at):
                        start, following = entry.variables[key][at], bottom.variables[key][at]
                        terms.close(carried, start, following, loop.iteration)
                break
            del self._memory.sites[first_site:]
        for label, paths in leaving.items():
            # Each leaves in some iteration. Which way, if there are several, is not worked out.
            path = self._merged(paths)
            if len(leaving) > 1:
                last = terms.both(terms.unknown(1), path.guard.since(guard, terms))
                path.guard = entry.guard.under(last, entry.guard.share / len(leaving))
            else:
                path.guard = entry.guard
            arrivals[label].append(path)

    def _top_of_loop(
        self, entry: Path, changed: dict[Cell, frozenset[Term] | None]
    ) -> dict[Hashable, Cells]:
        top = {key: dict(cells) for key, cells in entry.variables.items()}
        self._spend(sum(map(len, top.values())) // _CELLS_IN_A_STEP)
        for (key, at), roots in changed.items():
            if (start := top.get(key, {}).pop(at, None)) and roots is not None:
                held = self._terms.unknown(start.bits, roots)
                top[key][at] = self._terms.carried(
                    start, roots_of_either(start, held) if roots else start.roots
                )
        return top

    def _block(self, frame: _Frame, label: int, path: Path, arrivals: Arrivals) -> None:
        *body, branch = frame.flow.blocks[label].instructions
        self._spend(len(body) + 1 + len(path.variables) // _CELLS_IN_A_STEP)
        for each in body:
            result = self._instruction(frame, each, path)
            if each.type:
                kind = self._module.types[each.type]
                frame.values.results[each.result] = result or unknown_value(kind, self._terms)
        for target, guard in self._ways_on(branch, frame.values, path.guard).items():
            variables = dict(path.variables)
            for phi in frame.flow.phis.get(target, ()):
                given = dict(zip(phi.operands[1::2], phi.operands[::2], strict=False))
                value = frame.values[given[label]] if label in given else ()
                variables[frame.calls, phi.result] = cells_of(value, self._module.types[phi.type])
            if branch.op == "OpReturnValue":
                value = frame.values[branch.operands[0]]
                variables[frame.calls, _RETURN] = cells_of(value, frame.function.result_type)
            arrivals[target].append(Path(guard, variables))

    def _ways_on(self, branch: Instruction, values: Values, guard: Guard) -> dict[int, Guard]:
        terms, operands = self._terms, branch.operands
        if branch.op == "OpBranchConditional":
            cases, otherwise = (
                [(terms.convert(values.scalar(operands[0]), 1, False), operands[1])],
                operands[2],
            )
        elif branch.op == "OpSwitch":
            chosen, otherwise = values.scalar(operands[0]), operands[1]
            cases = [
                (terms.equal(chosen, terms.constant(number, chosen.bits)), target)
                for number, target in zip(operands[2::2], operands[3::2], strict=False)
            ]
            self._spend(len(cases) ** 2 // _CELLS_IN_A_STEP)
        elif branch.op in ("OpBranch", "OpReturn", "OpReturnValue"):
            return {operands[0] if branch.op == "OpBranch" else _RETURN: guard}
        else:
            return {}
        ways = defaultdict(list)
        for condition, target in cases:
            if condition is TRUE:
                otherwise = target
                break
            if condition is not FALSE:
                ways[target].append(guard.under(condition))
                guard = guard.under(terms.negation(condition))
        ways[otherwise].append(guard)
        return {target: joined(guards, terms) for target, guards in ways.items()}

    def _instruction(self, frame: _Frame, each: Instruction, path: Path) -> Value | None:
        values = frame.values
        if each.op in ("OpLoad", "OpStore"):
            return self._memory.execute(each, path, values, frame.flow)
        if each.op == "OpVariable":
            cells = {}
            for initial in each.used:
                cells = cells_of(values[initial], self._module.type_of(initial))
            aliased = each.result in frame.flow.aliased
            return (self._variable(path, (frame.calls, each.result), cells, aliased),)
        if each.op == "OpPhi":
            cells = path.variables.pop((frame.calls, each.result), {})
            return self._memory.value_of(cells, self._module.types[each.type])
        if each.op == "OpFunctionCall":
            return self._call(frame, each, path)
        computed = values.computed(each) if each.type else None
        return computed or self._memory.execute(each, path, values, frame.flow)

    def _call(self, frame: _Frame, call: Instruction, path: Path) -> Value | None:
        callee, calls = self._module.functions.get(call.operands[0]), (*frame.calls, call.result)
        if callee is None or not callee.blocks:
            # A built-in function that the translator left as a call keeps to its arguments.
            if callee is None or not callee.imported.startswith(("_Z", "llvm.", "__spirv_")):
                self._memory.reach_anywhere(path)
            return self._memory.execute(call, path, frame.values, frame.flow)
        arguments = []
        for parameter, given in zip(callee.parameters, call.operands[1:], strict=False):
            value, copied = frame.values[given], self._module.types[parameter.type].pointee
            if copied and self._module.is_by_value(parameter.result):
                cells = self._memory.copy_of(path, frame.values, given, copied.size)
                value = (self._variable(path, (calls, parameter.result), cells, aliased=True),)
            arguments.append(value)
        result = self._function(calls, callee, arguments, path)
        return frame.values.fitted(result, self._module.types[call.type])


def _is_own(variable: Hashable, calls: tuple[int, ...]) -> bool:
    """Whether a call's return ends its life."""
    return (
        isinstance(variable, Term)
        and isinstance(variable.value, tuple)
        and variable.value[0] == calls
    )


def _note_changes(
    top: dict[Hashable, Cells],
    bottom: dict[Hashable, Cells],
    changed: dict[Cell, frozenset[Term] | None],
) -> bool:
    """Whether an iteration changed more than it was taken to."""
    before = dict(changed)
    for key, cells in top.items():
        for at, term in cells.items():
            following = bottom.get(key, {}).get(at)
            if following is None or following.bits != term.bits:
                changed[key, at] = None
            elif following is not term:
                known = changed.get((key, at))
                roots = roots_of_either(term, following)
                if known is None or not roots <= term.roots:
                    changed[key, at] = roots | (known or frozenset())
    return changed != before
