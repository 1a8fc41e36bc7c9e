"""A module's mistakes are named, and a failure that we cannot explain is not blamed on it."""

import pytest

from lanescope.replay.values import values_at
from lanescope.sim.interpreter.machine import Machine
from lanescope.sim.interpreter.memory import Memory
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.spirv.blame import TRACEBACKS
from lanescope.trace.errors import InputError
from tests.support import SAMPLES

DECLARATIONS = """\
%bool = OpTypeBool %float = OpTypeFloat 32 %half_way = OpConstant %float 0.5
%zeros = OpConstantNull %size3 %nothing = OpTypeFunction %void
%idle = OpFunction %void None %nothing %start = OpLabel OpReturn OpFunctionEnd
"""


def run_with(line=""):
    """fill_idx, in which %value is a uint and %idx a ulong, with one more instruction."""
    launch = read_launch(SAMPLES / "sources/fill_idx.toml")
    (spec,) = launch.dispatches
    text = spec.program.content.decode().replace("%fill_idx =", DECLARATIONS + "%fill_idx =")
    spec.program = spec.program.edited(text.replace("OpStore", f"{line}\nOpStore"))
    return simulate(launch)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("OpBitwiseAnd %uint %half_way %value", "takes integers, not float and uint"),
        ("OpIAdd %float %half_way %half_way", "takes integers"),
        ("OpFAdd %uint %value %value", "takes floats, not uint and uint"),
        ("OpSLessThan %bool %idx %value", "takes integers of one width, not ulong and uint"),
        ("OpIMul %uint %idx %value", "cannot give a uint from ulong and uint"),
        ("OpIEqual %uint %value %value", "gives a bool, not a uint"),
        ("OpVectorShuffle %size3 %zeros %zeros 0 1 6", "components 0 to 5, and no 6"),
        ("OpFunctionCall %void %idle %value", "idle takes 0 arguments, not 1"),
    ],
)
def test_a_mistake_of_type_is_named_at_its_line(line, message):
    with pytest.raises(InputError, match=rf"spvasm:31: {line.split()[0]}: .*{message}"):
        run_with(f"%bad = {line}")


def test_an_unsigned_sum_may_widen_an_operand():
    assert not run_with("%sum = OpIAdd %size %idx %value").dispatches[0].faults


def test_a_bug_of_ours_is_a_traceback_in_tests_and_an_honest_message_otherwise(monkeypatch):
    monkeypatch.setattr(Memory, "store", lambda self: None)
    with pytest.raises(TypeError):
        run_with()
    monkeypatch.delenv(TRACEBACKS)
    with pytest.raises(InputError, match=r":32: OpStore failed .*TypeError.* a bug in Lanescope"):
        run_with()


def test_a_failure_in_running_a_group_again_allows_for_a_damaged_trace(monkeypatch):
    (dispatch,) = simulate(read_launch(SAMPLES / "sources" / "fill_idx.toml")).dispatches
    monkeypatch.setattr(Machine, "run_part", lambda self: None)
    monkeypatch.delenv(TRACEBACKS)
    with pytest.raises(InputError, match="again from its record, which may be damaged"):
        values_at(dispatch, 2, 0)
