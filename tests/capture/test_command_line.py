"""`record`, `merge` and `doctor`, as a user runs them."""

import os
import sys
import zipfile

import numpy as np
import pytest

from lanescope.capture.options import parse_occurrences, parse_size
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace
from tests.capture.support import DRIVER, needs_compiler, problems, record
from tests.support import SAMPLES, lanescope, lanescope_json


def test_input_output_and_status_pass_through(tmp_path):
    script = 'read word; echo "$word $1"; echo warned >&2; exit 3'
    words = ["record", "-o", tmp_path / "t", "--", "sh", "-c", script, "sh", "--capture"]
    done = lanescope(*words, input="hello\n", status=3)
    assert done.stdout == "hello --capture\n"
    assert done.stderr.startswith("warned\nlanescope: The tracer never loaded")
    assert load_trace(tmp_path / "t").details["exit_status"] == 3


def test_a_timeout_ends_a_stubborn_program_and_its_children(tmp_path):
    """The child holds the output open, so this returns only if it has gone too."""
    script = "trap '' INT; (trap '' TERM; sleep 900) & wait"
    words = ["record", "-o", tmp_path / "t", "--timeout", "0.5", "--", "sh", "-c", script]
    assert "at its timeout, after 0.5 s" in lanescope(*words, status=124).stderr
    assert "timeout" in problems(load_trace(tmp_path / "t"))


def test_a_timeout_that_is_not_reached_changes_nothing(tmp_path):
    words = ["record", "-o", tmp_path / "t", "--timeout", "inf", "--", "sh", "-c", "cat; exit 3"]
    done = lanescope(*words, input="hello", status=3)
    assert done.stdout == "hello" and "was stopped" not in done.stderr


def test_the_program_gets_no_variables_of_pythons(tmp_path):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("LC_", "LANG"))}
    seen = lanescope("record", "-o", tmp_path / "t", "--", "env", env=environment).stdout
    assert "LC_CTYPE" not in seen and ("OPENBLAS" in seen) == ("OPENBLAS" in str(environment))


def test_only_listed_variables_are_stored(commands, tmp_path):
    environment = os.environ | {"API_TOKEN": "hunter2-hunter2", "POCL_MAX_PTHREAD_COUNT": "1"}
    words = ["record", "-o", "t", "--driver", DRIVER, "--capture", "*", "--"]
    lanescope(*words, os.path.relpath(commands, tmp_path), "svm", env=environment, cwd=tmp_path)
    with zipfile.ZipFile(tmp_path / "t") as archive:
        everything = b"".join(map(archive.read, archive.namelist()))
    assert b"hunter2" not in everything and bytes(tmp_path) not in everything
    assert load_trace(tmp_path / "t").details["environment"]["POCL_MAX_PTHREAD_COUNT"] == "1"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["-o", "t"], "name the program"),
        (["-o", "t", "--", "no-such-program"], "cannot run no-such-program"),
        (["-o", "absent/t", "--", "touch", "ran"], "cannot write absent/t"),
        (["-o", ".", "--", "touch", "ran"], "it is a folder"),
        (["-o", "t", "--driver", "voodoo", "--", "touch", "ran"], "this machine has: "),
        (["-o", "t", "--occurrence", "2", "--", "touch", "ran"], "name kernels"),
        (["-o", "t", "--timeout", "nan", "--", "touch", "ran"], "more than 0"),
    ],
)
def test_bad_use_is_refused_before_the_program_runs(tmp_path, words, cause):
    assert cause in lanescope("record", *words, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_a_missing_compiler_is_named(tmp_path):
    environment = {"PATH": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    done = lanescope("record", "-o", tmp_path / "t", "--", "/bin/true", env=environment, status=2)
    assert "needs a C compiler" in done.stderr


def test_sizes_and_occurrences():
    sizes = ["4096", "64K", "1.5 GiB", "200mb"]
    assert list(map(parse_size, sizes)) == [4096, 65536, 3 << 29, 200 << 20]
    assert parse_occurrences(" 1, 5 - 9")[:2] == [(1, 1), (5, 9)]
    for bad in ("0", "3-2", "1,,2", "first", "-4"):
        with pytest.raises(InputError, match="not an occurrence"):
            parse_occurrences(bad)
    with pytest.raises(InputError, match="not a size"):
        parse_size("-1M")


def test_traces_recorded_apart_merge_by_the_wall_clock(commands, tmp_path):
    parts = []
    for scenario in ("geometry", "ordering"):
        (tmp_path / scenario).mkdir()
        parts.append(record(tmp_path / scenario, commands, scenario, capture=["add"]).trace)
    first, second = parts
    files = [tmp_path / scenario / "run.lanescope" for scenario in ("ordering", "geometry")]
    lanescope("merge", *files, "-o", tmp_path / "both")
    both, count = load_trace(tmp_path / "both"), len(first.commands)

    names = [part.command_name(row) for part in parts for row in range(len(part.commands))]
    assert [both.command_name(row) for row in range(len(both.commands))] == names
    shift = second.epoch_ns - first.epoch_ns
    assert (both.commands.queued_ns[count:] == second.commands.queued_ns + shift).all()
    assert (both.waits.on == second.waits.on + count).all()
    assert (np.diff(both.uses.command) >= 0).all()
    for capture in both.captures:
        used = both.uses.buffer[both.uses.command == capture.command]
        assert {snapshot.buffer for snapshot in capture.snapshots} == set(used)
    assert len(both.captures) == 3

    lanescope("merge", files[0], files[0], "--together", "-o", tmp_path / "twice")
    twice = load_trace(tmp_path / "twice")
    assert len(twice.commands) == 2 * len(second.commands)
    assert len({queue.process for queue in twice.queues}) == 2


def test_simulated_traces_are_not_merged(tmp_path):
    sample = SAMPLES / "fill_idx.lanescope"
    assert "modelled" in lanescope("merge", sample, sample, "-o", tmp_path / "t", status=2).stderr


@needs_compiler
def test_doctor_tries_each_driver(tmp_path):
    (tmp_path / "broken.icd").write_text("/absent/libbroken.so\n")
    listed = lanescope_json("doctor", env=os.environ | {"OCL_ICD_VENDORS": str(tmp_path)})
    works = {check["subject"]: check["works"] for check in listed}
    assert works["--driver pocl"] and works["OpenCL tracer"] and works["OpenCL C"]
    assert not works["--driver broken"]
