"""A module's mistakes are named, and a bug of ours is not blamed on it."""

import subprocess
import sys

import pytest

from lanescope.replay.values import values_at
from lanescope.sim.interpreter.machine import Machine
from lanescope.sim.interpreter.memory import Memory
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.trace.errors import InputError
from tests.support import SAMPLES

DECLARATIONS = """\
%bool = OpTypeBool %float = OpTypeFloat 32 %half_way = OpConstant %float 0.5 \
%global_uint = OpTypePointer CrossWorkgroup %uint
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
        ("OpLogicalAnd %bool %half_way %half_way", "takes integers"),
        ("OpDot %float %half_way %value", "cannot give a float from float and uint"),
        ("OpBitcast %size3 %value", "cannot give a ulong3 from uint"),
        ("OpCopyObject %float %value", "cannot give a float from a uint"),
        ("OpCompositeExtract %uint %value 0", "a uint has no components"),
        ("OpAtomicIAdd %uint %value %value %value %value", "needs a pointer, not a uint"),
        ("OpIAdd %uint %value %uint", "%uint has no value here"),
    ],
)
def test_a_mistake_of_type_is_named_at_its_line(line, message):
    with pytest.raises(InputError, match=rf"spvasm:31: {line.split()[0]}: .*{message}"):
        run_with(f"%bad = {line}")


def test_a_result_that_one_way_does_not_compute_is_named_at_its_use():
    with pytest.raises(InputError, match=r"spvasm:31: OpIAdd: .* not computed on every way"):
        run_with(
            "%never = OpULessThan %bool %idx %idx OpBranchConditional %never %then %join "
            "%then = OpLabel %some = OpIMul %uint %value %value OpBranch %join "
            "%join = OpLabel %sum = OpIAdd %uint %some %value "
            "%to = OpConvertUToPtr %global_uint %sum OpStore %to %sum"
        )


def test_an_unsigned_sum_may_widen_an_operand():
    assert not run_with("%sum = OpIAdd %size %idx %value").dispatches[0].faults


def test_a_bug_of_ours_is_not_taken_for_bad_input(monkeypatch):
    monkeypatch.setattr(Memory, "store", lambda self: None)
    with pytest.raises(TypeError):
        run_with()


def test_nor_is_one_in_running_a_group_again(monkeypatch):
    (dispatch,) = simulate(read_launch(SAMPLES / "sources" / "fill_idx.toml")).dispatches
    monkeypatch.setattr(Machine, "run_part", lambda self: None)
    with pytest.raises(TypeError):
        values_at(dispatch, 2, 0)


@pytest.mark.parametrize(
    "planted",
    [
        "spirv.text._Assembler.id",
        "spirv.binary._Decoder.operand",
        "spirv.reader._Reader.make_type",
        "sim.interpreter.decode.builder.Builder.define",
        "sim.interpreter.memory.Memory.store",
    ],
)
def test_a_bug_of_ours_is_a_traceback_with_status_3(planted, tmp_path):
    module, owner, method = planted.rsplit(".", 2)
    script = (
        f"import sys, lanescope.cli.main, lanescope.{module} as module\n"
        f"module.{owner}.{method} = lambda: None\n"
        "sys.exit(lanescope.cli.main.main())"
    )
    words = ["sim", SAMPLES / "sources/fill_idx.toml", "-o", tmp_path / "a.lanescope"]
    done = subprocess.run(
        [sys.executable, "-c", script, *words], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 3
    assert "Traceback" in done.stderr and "TypeError" in done.stderr
