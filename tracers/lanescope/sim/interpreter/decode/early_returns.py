"""Finds the `return`s of a CUDA kernel that must run before a warp function does.

A mask may name lanes that have exited. On a GPU the function waits for them to do so; here they
must have run first. Our CUDA's blocks lie in the source's order, so the listing tells a `return`
within a loop from the code that follows the loop.
"""

from collections.abc import Iterable

from lanescope.sim.interpreter.decode.cuda import is_warp_function
from lanescope.sim.interpreter.decode.flow import Frame, Node, Step
from lanescope.spirv.module import Module


class EarlyReturns:
    def __init__(self, module: Module, kernel: Frame, nodes: list[Node]) -> None:
        self._predecessors: dict[Node, list[Node]] = {node: [] for node in nodes}
        for node in nodes:
            for successor in node.successors:
                self._predecessors[successor].append(node)
        self._calling = {node for node in nodes if _calls_warp_function(module, node)}
        self._exits_by: dict[Node, int] = {}  # the last line of the listing at which its lanes may
        ends = [node for node in nodes if not node.successors] if self._calling else []
        seen: set[Node] = set()
        for end in sorted(ends, key=lambda node: _last_line([node]), reverse=True):
            self._exits_by |= dict.fromkeys(self._leading_to([end], seen), _last_line([end]))
        closing = kernel.function.blocks[-1].instructions[-1].listing_line
        self.first = {node for node, line in self._exits_by.items() if line < closing}
        """Nodes whose lanes will `return` without calling a warp function."""
        self.first -= set(self._leading_to(self._calling, set()))

    def kept_in_loops(self, components: list[list[Node]]) -> list[list[Node]]:
        """Gives each loop that calls a warp function the code in its body that leads to a `return`.

        `components` are strongly connected, and in topological order.
        """
        kept: list[list[Node]] = []
        loop_of: dict[Node, int] = {}  # an index into `kept`
        last_lines: dict[int, int] = {}
        for members in components:
            start, own = members[0], set(members)
            before = {each for node in members for each in self._predecessors[node]} - own
            loop, *others = {loop_of.get(each) for each in before} or {None}
            exits_by = self._exits_by.get(start)
            if loop is not None and not others and exits_by and exits_by < last_lines[loop]:
                kept[loop] += members
                loop_of |= dict.fromkeys(members, loop)
                continue
            if (len(members) > 1 or start in start.successors) and own & self._calling:
                loop_of |= dict.fromkeys(members, len(kept))
                last_lines[len(kept)] = _last_line(members)
            kept.append(members)
        return kept

    def _leading_to(self, targets: Iterable[Node], seen: set[Node]) -> list[Node]:
        """With the targets themselves. It passes over what is in `seen`, and adds to that."""
        found = list(targets)
        seen.update(found)
        for node in found:
            fresh = set(self._predecessors[node]) - seen
            seen |= fresh
            found += fresh
        return found


def _calls_warp_function(module: Module, node: Node) -> bool:
    calls = (item.instruction for item in node.items if isinstance(item, Step))
    callees = (module.functions[each.operands[0]] for each in calls if each.op == "OpFunctionCall")
    return module.is_cuda and any(is_warp_function(each.imported or each.name) for each in callees)


def _last_line(nodes: list[Node]) -> int:
    """In the kernel's own function: a step of another counts as the call that led to it."""
    lines = [0]
    for step in (item for node in nodes for item in node.items if isinstance(item, Step)):
        while step.frame.call:
            step = step.frame.call
        lines.append(step.instruction.listing_line)
    return max(lines)
