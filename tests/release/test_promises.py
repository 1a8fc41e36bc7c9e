"""What the first release offered still works. tests/fixtures/release was made by that release."""

import argparse
import doctest
import gzip
import inspect
import json
import re
from enum import Enum
from importlib import import_module

import pytest

from lanescope.compare.comparing import compare
from lanescope.files import open_trace
from lanescope.replay.values import values_at
from lanescope.sim.interpreter.decode import flow, lower, order
from tests.release.questions import FIXTURES, answer
from tests.support import SAMPLES

RELEASE = FIXTURES / "release"
PROMISED = (RELEASE / "promised.txt").read_text().splitlines()
ANSWERS = json.loads(gzip.decompress((RELEASE / "answers.json.gz").read_bytes()))


@pytest.mark.parametrize("promise", [line for line in PROMISED if ":" in line])
def test_a_name_takes_the_same_arguments(promise):
    module, name, listed = re.fullmatch(r"(.+):(\w+)\((.*)\)", promise).groups()
    found, wanted = getattr(import_module(module), name), re.findall(r"\w+", listed)
    if not wanted:  # an enumeration, an exception or a typed dictionary
        assert issubclass(found, Enum | Exception | dict)
        return
    parameters = list(inspect.signature(found).parameters.values())
    assert [each.name for each in parameters[: len(wanted)]] == wanted
    assert all(each.default is not each.empty for each in parameters[len(wanted) :])


@pytest.mark.parametrize("promise", [line for line in PROMISED if ":" not in line])
def test_a_command_takes_the_same_flags(promise):
    _, command, *flags = promise.split()
    parser = argparse.ArgumentParser()
    import_module(f"lanescope.cli.{command}").add_arguments(parser)
    assert set(flags) <= {flag for action in parser._actions for flag in action.option_strings}


def test_the_python_examples_run(monkeypatch):
    monkeypatch.chdir(RELEASE)
    failed, tried = doctest.testfile(str(RELEASE / "examples.txt"), module_relative=False)
    assert (failed, tried) == (0, (RELEASE / "examples.txt").read_text().count(">>> "))


def keys_of(value, path=""):
    if isinstance(value, list):
        return {key for each in value for key in keys_of(each, path)}
    if isinstance(value, dict):
        return {path} | {key for n, each in value.items() for key in keys_of(each, f"{path}.{n}")}
    return {path}


@pytest.mark.parametrize("question", ANSWERS["keys"])
def test_the_json_keeps_its_keys(question):
    assert keys_of(ANSWERS["keys"][question]) - keys_of(answer(question)) == set()


def assert_says_as_much(now, then, question):
    """A later release may add keys."""
    if isinstance(then, dict):
        for key, each in then.items():
            assert_says_as_much(now[key], each, question)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_says_as_much(*pair, question)
    else:
        assert now == then, question


def order_blocks_otherwise(monkeypatch):
    def ordered(nodes):
        return order.ordered([nodes[0], *reversed(nodes[1:])])

    monkeypatch.setattr(lower, "ordered", ordered)


def count_more_instructions_as_steps(monkeypatch):
    monkeypatch.setattr(flow, "_takes_step", lambda instruction: True)


@pytest.mark.parametrize("change", [None, order_blocks_otherwise, count_more_instructions_as_steps])
@pytest.mark.parametrize("trace", ANSWERS["values"])
def test_values_and_origins_outlast_a_change_of_the_decoder(trace, change, monkeypatch):
    if change:
        change(monkeypatch)
    assert ANSWERS["values"][trace]
    for question, then in ANSWERS["values"][trace].items():
        assert_says_as_much(answer(question), then, question)


def test_what_the_functions_return_keeps_its_attributes():
    a, b = (
        open_trace(SAMPLES / f"small_kernels_in_order_{n}.lanescope") for n in ("nvidia", "pocl")
    )
    slowest = max(compare(a, b).timings, key=lambda each: each.ratio)
    assert slowest.spelled_ratio.endswith(" slower")
    dispatch = open_trace(RELEASE / "reduction.lanescope").dispatches[0]
    holder = values_at(dispatch, dispatch.step_count, 0).variables[-1].holder
    assert holder.variable.registers and holder.slots == ()
