import argparse
import os
import shlex
import shutil
import subprocess
from importlib import import_module

import pytest

from lanescope.cli.main import COMMANDS, main
from tests import forked
from tests.support import lanescope


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_whose_options_exist(name, capsys):
    with pytest.raises(SystemExit):
        main([name, "--help"])
    lines = capsys.readouterr().out.partition("examples:\n")[2].splitlines()
    examples = [
        shlex.split(line, comments=True) for line in lines if line.startswith(f"  lanescope {name}")
    ]
    assert examples
    import_module(f"lanescope.cli.{name}").add_arguments(parser := argparse.ArgumentParser())
    for words in examples:
        ours = words[: words.index("--")] if "--" in words else words
        options = {word.partition("=")[0] for word in ours if word.startswith("--")}
        assert options <= parser._option_string_actions.keys()


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_says_what_it_is_for(name):
    import_module(f"lanescope.cli.{name}").add_arguments(parser := argparse.ArgumentParser())
    assert [each.dest for each in parser._actions if not (each.help or each.choices)] == []


@pytest.mark.parametrize("name", forked.COMMANDS)
def test_a_command_that_other_tests_fork_also_starts_afresh(name):
    assert f"usage: lanescope {name}" in lanescope(name, "--help", env=os.environ).stdout


BASH = (
    'source "$0"; COMP_WORDS=(lanescope {words}); COMP_CWORD={last}; _shtab_lanescope; '
    'echo "${{COMPREPLY[@]}}"'
)
ASK = {
    "bash": BASH.format(words="report --f", last=2),
    "fish": 'function lanescope; end; source $argv[1]; complete -C "lanescope report --f"',
    "zsh": 'zsh -n "$0" && grep -o -e --fail-on "$0"',  # it completes only in a terminal
}


@pytest.mark.parametrize("shell", ASK)
def test_completion(shell, tmp_path, capsys):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    assert main(["completion", shell]) == 0
    (script := tmp_path / "script").write_text(capsys.readouterr().out)
    done = subprocess.run([shell, "-c", ASK[shell], script], capture_output=True, timeout=60)
    assert done.stdout.split()[0] == b"--fail-on"


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("sim --device cla", ["classroom"]),
        ("shot --view timel", ["timeline"]),
        ("rerun --device cla", []),  # It is the driver's, and no model.
    ],
)
def test_names_are_completed(words, names, tmp_path, capsys):
    assert main(["completion", "bash"]) == 0
    (script := tmp_path / "script").write_text(capsys.readouterr().out)
    ask = ["bash", "-c", BASH.format(words=words, last=3), script]
    assert subprocess.run(ask, capture_output=True, text=True, timeout=60).stdout.split() == names
