from functools import cache

import pytest

import lanescope
from tests.capture.conftest import builds, memory  # noqa: F401
from tests.capture.support import compile_c, record
from tests.level_zero.support import on_test_driver
from tests.support import ROOT


@pytest.fixture(scope="session")
def pipeline(tmp_path_factory):
    """The path of a PoCL trace of programs/pipeline.c."""
    folder = tmp_path_factory.mktemp("pipeline")
    source = ROOT / "tests/rerunning/programs/pipeline.c"
    program = compile_c(source, folder / "pipeline", "-lOpenCL")
    done = record(folder, program, source.with_suffix(".cl"), capture=["*"])
    assert done.status == 0, done.output
    return folder / "run.lanescope"


@pytest.fixture(scope="session")
def command_of(pipeline):
    trace = lanescope.open(pipeline)
    return {trace.command_name(each.command): each.command for each in trace.captures}


@pytest.fixture(scope="session")
def pointers(tmp_path_factory, memory):  # noqa: F811
    """Gives the path of a trace of one of memory.c's scenarios."""

    @cache
    def recorded(*words):
        folder = tmp_path_factory.mktemp("pointers")
        record(folder, memory, *words, capture=["*"])
        return folder / "run.lanescope"

    return recorded


@pytest.fixture(scope="session")
def ze_driver():
    return on_test_driver()["ZE_ENABLE_ALT_DRIVERS"]
