"""Says which command of a program a difference is in."""

from lanescope.compare.commands import shape_of
from lanescope.diagnose.arguments import NamedArguments, format_argument
from lanescope.evidence.differences.outputs import CommandFacts
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.model import Trace


def facts_of(trace: Trace, command: int, side: str) -> CommandFacts:
    commands = trace.commands
    alike = commands.name[: command + 1] == commands.name[command]
    is_kernel = commands.kind[command] == CommandKind.KERNEL
    program = trace.program_of(command) if is_kernel else None
    arguments = NamedArguments(trace).of(command) if is_kernel else None
    host = trace.host_of_command(command)
    return CommandFacts(
        side,
        command,
        trace.command_name(command),
        int(alike.sum()),
        shape_of(trace, command, "global"),
        shape_of(trace, command, "local"),
        tuple((name, format_argument(value)) for name, value in (arguments or {}).items()),
        program.options if program else "",
        None if host is None else (host.file, host.line, host.function, host.module),
    )
