"""`lanescope completion`: the script with which a shell completes our commands and options."""

import argparse
from importlib import import_module
from pathlib import Path

from lanescope.capture.drivers import list_drivers
from lanescope.cli.main import COMMANDS
from lanescope.cli.shot import VIEWS
from lanescope.devices.model import device_names

EXAMPLES = """\
lanescope completion bash > ~/.local/share/bash-completion/completions/lanescope
lanescope completion zsh > ~/.zfunc/_lanescope    # a folder in $fpath
lanescope completion fish > ~/.config/fish/completions/lanescope.fish"""
_FILES = ("TRACE", "VERSION", "TASK", "FILE", "OUT", "A", "B", "PROGRAM")  # as metavars


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(args: argparse.Namespace) -> int:
    import shtab

    top = argparse.ArgumentParser("lanescope")
    top.add_argument("--version", action="store_true", help="print the version")
    top.add_argument("--theme", choices=("dark", "light"), help="of the window")
    drivers = [driver.name for driver in list_drivers()]
    names = {"device": device_names(), "driver": drivers, "view": list(VIEWS)}
    commands = top.add_subparsers(help="command")
    for name, about in COMMANDS.items():
        parser = commands.add_parser(name, help=about, description=about)
        import_module(f"lanescope.cli.{name}").add_arguments(parser)
        for action in parser._actions:
            if action.dest in names and action.metavar == "NAME":  # not `rerun`'s --device
                action.choices = names[action.dest]
            elif action.type is Path or action.metavar in _FILES:
                vars(action)["complete"] = shtab.FILE
    print(_with_files(shtab.complete(top, args.shell), args.shell))
    return 0


def _with_files(script: str, shell: str) -> str:
    """The first word may also be a file, for the window, which argparse cannot express."""
    if shell == "bash":
        return f"{script}\ncomplete -o default -F _shtab_lanescope lanescope"
    if shell == "fish":
        return f"{script}\ncomplete -c lanescope -n __fish_use_subcommand -F"
    commands = "_describe 'lanescope commands' _commands"
    return script.replace(commands, f"{commands}; _files")
