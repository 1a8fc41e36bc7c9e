"""A kernel's control-flow graph, with a copy of a function for each call of it."""

from collections import Counter
from dataclasses import dataclass, field

from lanescope.spirv.module import Block, Function, Instruction, Module
from lanescope.trace.errors import InputError

MAX_INSTRUCTIONS = 500_000
MAX_CALL_DEPTH = 100

ENDS = ("OpReturn", "OpReturnValue", "OpUnreachable", "OpKill", "OpTerminateInvocation")
_NOT_STEPS = (
    "OpSelectionMerge",
    "OpLoopMerge",
    "OpLifetimeStart",
    "OpLifetimeStop",
    "OpNop",
    "OpAssumeTrueKHR",
)


@dataclass(eq=False)
class Frame:
    """One copy of a function."""

    function: Function
    call: "Step | None" = None
    depth: int = 0


@dataclass(eq=False)
class Step:
    """An instruction in one copy of its function."""

    frame: Frame
    instruction: Instruction
    has_row: bool  # in the code table, and so a step in the trace each time that it runs
    callee: Frame | None = None


@dataclass(eq=False)
class Edge:
    """The way from a block into one that has phis."""

    branch: Step
    source: int  # the label of the branch's block
    target: Block


@dataclass(eq=False)
class Node:
    """Straight-line code. With no successor, the lanes that run it finish."""

    items: list[Step | Edge] = field(default_factory=list)
    successors: list["Node"] = field(default_factory=list)  # a branch's targets, in its order
    loop_start: "Node | None" = None  # set on the empty node that closes a loop


def flow_graph(module: Module, kernel: Frame) -> list[Node]:
    """The nodes that can be reached, the entry first."""
    inliner = _Inliner(module)
    entry = inliner.expand(kernel, None)
    reached, pending = {entry}, [entry]
    while pending:
        fresh = set(pending.pop().successors) - reached
        reached |= fresh
        pending += fresh
    others = [node for node in inliner.nodes if node in reached and node is not entry]
    # An entry of its own, since a malformed module may branch back to its first block.
    return _join_chains([Node(successors=[entry]), entry, *others])


def _takes_step(instruction: Instruction) -> bool:
    """A private variable's declaration takes none, unless it gives a value."""
    return instruction.op != "OpVariable" or bool(instruction.used)


def _targets_of(branch: Instruction) -> list[int]:
    """Labels. A switch's default comes first."""
    match branch.op:
        case "OpBranch":
            return branch.operands[:1]
        case "OpBranchConditional":
            return branch.operands[1:3]
        case "OpSwitch":
            return branch.operands[1::2]
    return []


class _Inliner:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._instructions = 0
        self.nodes: list[Node] = []  # in the order of the file

    def expand(self, frame: Frame, after: Node | None) -> Node:
        """Makes nodes for a copy of a function, and gives the first. Its returns go to `after`."""
        blocks = {block.label: (block, Node()) for block in frame.function.blocks}
        for block, node in blocks.values():
            self.nodes.append(node)
            for instruction in block.instructions:
                if instruction.op not in _NOT_STEPS:
                    node = self._add(Step(frame, instruction, _takes_step(instruction)), node)
            last = node.items[-1] if node.items else None
            if isinstance(last, Step) and last.instruction.op in ENDS:
                returns = last.instruction.op.startswith("OpReturn")
                node.successors = [after] if after and returns else []
            elif isinstance(last, Step) and _targets_of(last.instruction):
                node.successors = self._ways_out(last, block.label, blocks)
            else:
                raise InputError(f"a block of {frame.function.name} ends with no branch or return")
        if not blocks:
            raise InputError(f"{frame.function.name} has no body")
        return next(iter(blocks.values()))[1]

    def _add(self, step: Step, node: Node) -> Node:
        """Gives the node that the next instruction belongs to."""
        self._instructions += 1
        if self._instructions > MAX_INSTRUCTIONS:
            raise InputError(
                f"with its calls inlined, the kernel has over {MAX_INSTRUCTIONS:,} instructions"
            )
        node.items.append(step)
        if step.instruction.op != "OpFunctionCall":
            return node
        function = self._module.functions[step.instruction.operands[0]]
        if not function.blocks:
            return node
        _refuse_recursion(step, function)
        step.callee, after = Frame(function, step, step.frame.depth + 1), Node()
        node.successors = [self.expand(step.callee, after)]
        self.nodes.append(after)
        return after

    def _ways_out(
        self, branch: Step, source: int, blocks: dict[int, tuple[Block, Node]]
    ) -> list[Node]:
        ways: dict[int, Node] = {}
        for label in dict.fromkeys(_targets_of(branch.instruction)):
            if label not in blocks:
                raise InputError(
                    f"{branch.instruction.place}: the target is not a block of this function"
                )
            block, ways[label] = blocks[label]
            if any(each.op == "OpPhi" for each in block.instructions):
                ways[label] = Node([Edge(branch, source, block)], [ways[label]])
                self.nodes.append(ways[label])
        return [ways[label] for label in _targets_of(branch.instruction)]


def _refuse_recursion(call: Step, function: Function) -> None:
    if call.frame.depth >= MAX_CALL_DEPTH:
        raise InputError(f"{call.instruction.place}: calls are nested over {MAX_CALL_DEPTH} deep")
    outer: Step | None = call
    while outer:
        if outer.frame.function is function:
            raise InputError(
                f"{call.instruction.place}: {function.name} calls itself, which a kernel may not do"
            )
        outer = outer.frame.call


def _join_chains(nodes: list[Node]) -> list[Node]:
    """A node that only one jump leads to becomes part of the node that jumps."""
    ways_in = Counter(successor for node in nodes for successor in node.successors)
    joined: set[Node] = set()
    for node in nodes:
        while node not in joined and len(node.successors) == 1:
            (following,) = node.successors
            if ways_in[following] > 1:
                break
            node.items += following.items
            node.successors = following.successors
            joined.add(following)
    return [node for node in nodes if node not in joined]
