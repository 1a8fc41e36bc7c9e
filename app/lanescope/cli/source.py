"""`lanescope source`: the code that a kernel was built from."""

import argparse

from lanescope.cli.options import add_trace, at_least
from lanescope.cli.terminal import say, verbatim
from lanescope.files import open_trace
from lanescope.spirv.includes import split_sources
from lanescope.spirv.programs import SOURCE_NAME, module_of
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.errors import InputError, did_you_mean
from lanescope.trace.model import Trace

EXAMPLES = """\
lanescope source run.lanescope --command 12 | cat -n
lanescope source run.lanescope --command 12 --file common.h"""

_LISTING = "spirv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trace(parser)
    add = parser.add_argument
    add("--command", type=at_least(0), required=True, metavar="N", help="as `list` numbers it")
    add("--file", metavar="NAME", help=f"a file that it includes, or {_LISTING} for the listing")


def run(args: argparse.Namespace) -> int:
    files = _files(open_trace(args.trace), args.command)
    name = args.file or next(iter(files))
    if name not in files:
        raise InputError(f"the kernel has no file {name!r}{did_you_mean(name, list(files))}")
    text = files[name].removesuffix("\n")
    print(verbatim(text.replace("\r\n", "\n"), lines=True))  # A pipe may end in a terminal.
    if not args.file and (others := [each for each in files if each not in (name, _LISTING)]):
        say(f"that is {name}; --file gives the others: {', '.join(others)}")
    return 0


def _files(trace: Trace, command: int) -> dict[str, str]:
    """By name, with each line where findings number it. The main one is first."""
    if command >= len(trace.commands):
        raise InputError(f"the trace has commands 0 to {len(trace.commands) - 1} only")
    if trace.commands.kind[command] != CommandKind.KERNEL:
        raise InputError(f"command {command} is no kernel; `lanescope list` shows which are")
    dispatch, program = trace.dispatch_of(command), trace.program_of(command)
    listing = {_LISTING: dispatch.listing} if dispatch else {}
    if dispatch:
        files = {each.name: each.text for each in dispatch.sources}
    elif program and program.source:
        files = split_sources(program.source, SOURCE_NAME)
    elif program and program.spirv:
        module = module_of(program)
        files, listing = module.sources, {_LISTING: module.listing}
    else:
        why = "the trace was imported or stripped"
        if program and program.is_vendor_binary:
            why = "it was loaded as a vendor's binary"
        raise InputError(f"there is no source of {trace.command_name(command)}: {why}")
    return {name: text for name, text in files.items() if text.strip()} | listing
