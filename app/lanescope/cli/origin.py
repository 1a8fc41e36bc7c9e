"""`lanescope origin`: where an element's value came from."""

import argparse
from typing import Any

from lanescope.cli.options import add_element, add_step, checked_step, chosen_element
from lanescope.cli.terminal import print_json, printable
from lanescope.files import open_trace
from lanescope.replay.history import Writer
from lanescope.replay.origin import Origin, OriginKind, origin_of_element
from lanescope.trace.errors import InputError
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
    parser.add_argument("trace", metavar="TRACE")
    add_element(parser)
    add_step(parser)
    parser.add_argument(
        "--depth",
        type=int,
        default=_DEFAULT_DEPTH,
        metavar="N",
        help=f"how many levels to open (default: {_DEFAULT_DEPTH}; at most {_MAX_DEPTH})",
    )
    parser.add_argument(
        "--indexes", action="store_true", help="also follow the indexes that chose each element"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    if args.depth < 0:
        raise InputError("--depth cannot be negative")
    trace = open_trace(args.trace)
    root = origin_of_element(trace, chosen_element(trace, args), checked_step(trace, args.step))
    tree = _open(root, min(args.depth, _MAX_DEPTH), args.indexes)
    if args.json:
        print_json(tree)
    else:
        _print(tree, "", "", None)
        if _ends_at_a_kernel(tree):
            record = "" if trace.captures else "record with --capture and "
            print(f"To follow it into a kernel, {record}run `lanescope replay`.")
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
            for key, children in (
                ("from", origin.sources),
                ("indexes", with_indexes and origin.indexes),
            ):
                for child in children or ():
                    tree.setdefault(key, []).append(_describe(child))
                    following.append((child, tree[key][-1]))
                    count += 1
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


def _ends_at_a_kernel(tree: Tree) -> bool:
    """Whether some value was written by a kernel that has no lanes."""
    unseen = tree["by"] == Writer.KERNEL and tree["step"] is None
    return unseen or any(map(_ends_at_a_kernel, tree["from"]))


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
