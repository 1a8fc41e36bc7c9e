"""The order in which a function's blocks are walked, and its loops."""

from collections import defaultdict

from lanescope.spirv.module import Block, Function, Instruction


class NotFollowed(Exception):
    """The analysis gives up on a kernel, which may then touch all that it is given."""


def targets_of(branch: Instruction) -> list[int]:
    if branch.op == "OpBranch":
        return branch.operands[:1]
    if branch.op == "OpBranchConditional":
        return branch.operands[1:3]
    return branch.used[1:] if branch.op == "OpSwitch" else []


class Flow:
    def __init__(self, function: Function) -> None:
        self.blocks = {block.label: block for block in function.blocks}
        self.order = self._reverse_postorder(function.blocks[0])
        """Each label comes after all that lead to it, other than round a loop."""
        self.loops = self._loops()
        """By its header, the labels of a loop's other blocks, in order."""
        self.phis = {
            block.label: [each for each in block.instructions if each.op == "OpPhi"]
            for block in function.blocks
        }
        code = [each for block in function.blocks for each in block.instructions]
        self.aliased = {
            value
            for each in code
            for value in (each.used[1:] if each.op in ("OpLoad", "OpStore") else each.used)
        }
        """Ids that are put to another use than being loaded from and stored to."""
        self.taken_apart = {
            value
            for each in code
            if each.op.startswith(("OpCompositeExtract", "OpCompositeInsert", "OpVector"))
            for value in each.used
        }

    def _targets(self, label: int) -> list[int]:
        code = self.blocks[label].instructions
        targets = targets_of(code[-1]) if code else []
        if not code or not all(each in self.blocks for each in targets):
            raise NotFollowed
        return targets

    def _reverse_postorder(self, entry: Block) -> list[int]:
        order, seen = [], {entry.label}
        stack = [(entry.label, self._targets(entry.label))]
        while stack:
            label, targets = stack[-1]
            if not targets:
                order.append(label)
                stack.pop()
            elif (target := targets.pop()) not in seen:
                seen.add(target)
                stack.append((target, self._targets(target)))
        return order[::-1]

    def _loops(self) -> dict[int, list[int]]:
        place = {label: at for at, label in enumerate(self.order)}
        sources = defaultdict(list)
        for label in self.order:
            for target in self._targets(label):
                sources[target].append(label)
        loops, room = {}, 64 * len(place)
        for header in self.order:
            if latches := [each for each in sources[header] if place[each] >= place[header]]:
                body = {header}
                while latches:
                    if (label := latches.pop()) not in body:
                        body.add(label)
                        latches += sources[label]
                loops[header] = sorted(body, key=place.__getitem__)[1:]
                room -= len(body)
                if room < 0 or header in loops[header]:
                    raise NotFollowed  # It is nested too deep, or has a second way in.
        return loops
