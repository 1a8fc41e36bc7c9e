"""Builds the faulty OpenCL driver. driver.c lists the variables that choose its bug."""

from functools import cache
from pathlib import Path

from tests.capture.support import compile_c
from tests.level_zero.support import built


@cache
def faulty_driver():
    """Its library, for `--driver`."""
    source = Path(__file__).with_name("driver.c")
    flags = ("-shared", "-fPIC", "-D_GNU_SOURCE", "-ldl")
    return built("libfaulty.so", [source], lambda path: compile_c(source, path, *flags))


def miscompiling(monkeypatch, text, into):
    monkeypatch.setenv("FAULT_FROM", text)
    monkeypatch.setenv("FAULT_TO", into)
    return faulty_driver()
