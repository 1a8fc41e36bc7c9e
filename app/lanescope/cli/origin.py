"""`lanescope origin`: where an element's value came from."""

import argparse
from collections.abc import Iterator
from typing import Any

from lanescope.cli.elements import add_element, chosen_element, how_to_get_lanes
from lanescope.cli.options import add_json, add_step, add_trace, at_least, checked_step
from lanescope.cli.terminal import opened, print_json, printable, progress_bar
from lanescope.replay.history import Writer
from lanescope.replay.origin import Origin, OriginKind, origin_of_element
from lanescope.trace.progress import watching
from lanescope.trace.table import NONE

EXAMPLES = """\
lanescope origin run.lanescope 'out[7]'
lanescope origin run.lanescope 'out[7]' --depth 12 --indexes
lanescope origin run.lanescope 'tile[2][3]' --group 5 --step 120 --json"""

_DEFAULT_DEPTH = 8
_MAX_DEPTH = 120  # a JSON reader is seldom asked to nest deeper than twice this
_MAX_NODES = 20_000

Tree = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    add_element(parser)
    add_step(parser)
    parser.add_argument(
        "--depth",
        type=at_least(0),
        default=_DEFAULT_DEPTH,
        metavar="N",
        help=f"how many levels to open (default: {_DEFAULT_DEPTH}; at most {_MAX_DEPTH})",
    )
    parser.add_argument(
        "--indexes", action="store_true", help="also follow the indexes that chose each element"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    trace = opened(args.trace)
    element, step = chosen_element(trace, args), checked_step(trace, args.step)
    with progress_bar("Finding values") as progress, watching(progress):
        root = origin_of_element(trace, element, step)
        tree = _open(root, min(args.depth, _MAX_DEPTH), args.indexes)
    if args.json:
        print_json(tree)
    else:
        _print(tree, "", "", None)
        if kernels := list(_kernels_without_lanes(tree)):
            print(f"To follow it into a kernel, {printable(how_to_get_lanes(trace, kernels))}.")
    return 0


def _open(root: Origin, depth: int, with_indexes: bool) -> Tree:
    """Level by level, so that a tree with too many nodes loses its deepest."""
    top = _describe(root)
    level, count = [(root, top)], 1
    for _ in range(depth):
        following = []
        for origin, tree in level:
            if count > _MAX_NODES:
                return top
            tree.update(how=origin.how, more=False)
            branches = {"from": origin.sources, "indexes": origin.indexes if with_indexes else []}
            for key, children in branches.items():
                for child in children:
                    tree.setdefault(key, []).append(_describe(child))
                    following.append((child, tree[key][-1]))
                count += len(children)
        level = following
    return top


def _describe(origin: Origin) -> Tree:
    return {
        "what": origin.what,
        "kind": origin.kind.value,
        "value": origin.value,
        "text": origin.text,
        "by": origin.by and origin.by.value,
        "command": None if origin.command == NONE else origin.command,
        "global_id": origin.item,
        "line": origin.line,
        "step": None if origin.lane == NONE else origin.step,
        "certain": origin.certain,
        "note": origin.note,
        "how": "",
        "more": not origin.is_leaf,  # it has sources that were not opened
        "from": [],
    }


def _kernels_without_lanes(tree: Tree) -> Iterator[int]:
    """The commands at which a value can be followed no further."""
    if tree["by"] == Writer.KERNEL and tree["step"] is None:
        yield tree["command"]
    for source in tree["from"]:
        yield from _kernels_without_lanes(source)


def _print(tree: Tree, branch: str, indent: str, parent_item: object) -> None:
    value = "" if tree["kind"] == OriginKind.CONSTANT else f" = {tree['text']}"
    how = f"  ← {tree['how']}" if tree["how"] not in ("", tree["what"]) else ""
    notes = [tree["note"]]
    if tree["global_id"] not in (None, parent_item):
        notes.append(f"work-item {tree['global_id']}")
    if tree["step"] is not None:
        notes += [tree["line"] and f"line {tree['line']}", f"step {tree['step']:,}"]
    more = " …" if tree["more"] else ""
    print(
        printable(f"{branch}{tree['what']}{value}{how}   [{', '.join(filter(None, notes))}]{more}")
    )
    children = [("", each) for each in tree["from"]]
    children += [("index: ", each) for each in tree.get("indexes", ())]
    for number, (label, child) in enumerate(children, 1):
        fork, stem = ("└─ ", "   ") if number == len(children) else ("├─ ", "│  ")
        _print(child, indent + fork + label, indent + stem, tree["global_id"])
