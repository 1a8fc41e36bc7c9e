"""Orders a control-flow graph so that running the earliest node first makes lanes reconverge.

The order is topological, with each loop kept together and before its exits. Kernel SPIR-V has no
merge instructions, and file order will not do: compilers put loop bodies after their exits.
"""

import heapq
from collections import Counter

from lanescope.sim.interpreter.decode.flow import Node
from lanescope.trace.errors import InputError

MAX_LOOP_DEPTH = 100


def ordered(nodes: list[Node]) -> list[Node]:
    """Also closes each loop with an empty node, where lanes that `continue` wait for the rest."""
    return _order(nodes, {node: index for index, node in enumerate(nodes)}, 0)


def _order(nodes: list[Node], position: dict[Node, int], depth: int) -> list[Node]:
    """`nodes[0]` is the entry, and none of `nodes` leads back to it.

    It sorts the strongly connected components, by `position` in the file where there is a choice.
    One with a cycle is a loop: its ways back are cut, and then it is ordered in the same way.
    """
    if depth > MAX_LOOP_DEPTH:
        raise InputError(f"the kernel's loops are nested over {MAX_LOOP_DEPTH} deep")
    components = _components(nodes)
    component_of = {node: index for index, members in enumerate(components) for node in members}
    leads_to = [
        [
            component_of[successor]
            for node in members
            for successor in node.successors
            if component_of.get(successor, index) != index
        ]
        for index, members in enumerate(components)
    ]
    blockers = Counter(index for targets in leads_to for index in targets)
    result, ready = [], [(0, component_of[nodes[0]])]
    while ready:
        _, index = heapq.heappop(ready)
        members = components[index]
        start = members[0]
        if len(members) > 1 or start in start.successors:
            end = Node(successors=[start], loop_start=start)
            for node in members:
                node.successors = [end if each is start else each for each in node.successors]
            members = [*_order(members, position, depth + 1), end]
        result += members
        for target in leads_to[index]:
            blockers[target] -= 1
            if not blockers[target]:
                heapq.heappush(ready, (position[components[target][0]], target))
    return result


def _components(nodes: list[Node]) -> list[list[Node]]:
    """Kosaraju's strongly connected components. Each starts with a way into it."""
    predecessors: dict[Node, list[Node]] = {node: [] for node in nodes}
    finished, seen = [], {nodes[0]}
    path = [(nodes[0], iter(nodes[0].successors))]
    while path:
        node, successors = path[-1]
        successor = next(successors, None)
        if successor is None:
            finished.append(path.pop()[0])
        elif successor in predecessors:
            predecessors[successor].append(node)
            if successor not in seen:
                seen.add(successor)
                path.append((successor, iter(successor.successors)))

    components = []
    for first in reversed(finished):
        if first in seen:
            seen.remove(first)
            members = [first]
            for member in members:
                for predecessor in predecessors[member]:
                    if predecessor in seen:
                        seen.remove(predecessor)
                        members.append(predecessor)
            components.append(members)
    return components
