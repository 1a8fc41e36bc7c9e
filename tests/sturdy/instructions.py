"""A small kernel with one instruction made up from the grammar, on operands of any type."""

from functools import cache

import numpy as np

from lanescope.devices.model import load_device
from lanescope.sim import operations
from lanescope.sim.interpreter.decode.lower import _HANDLERS
from lanescope.sim.job import Buffer, Job, Pointer
from lanescope.sim.tiers import run_job
from lanescope.spirv import grammar
from lanescope.spirv.reader import read_module

TYPES = {
    "bool": "Bool",
    **{f"u{bits}": f"Int {bits} 0" for bits in (8, 32, 64)},
    **{f"f{bits}": f"Float {bits}" for bits in (16, 32, 64)},
    **{f"{of}x{n}": f"Vector %{of} {n}" for of in ("bool", "u32", "f32") for n in (2, 3, 4)},
    "square": "Matrix %f32x2 2",
    "oblong": "Matrix %f32x3 2",
    "pair": "Struct %u32 %u32",
    "mixed": "Struct %f32 %u32",
    "array": "Array %u32 %two",
}
OTHER_TYPES = {"u33": "Int 33 0", "empty": "Struct", "event": "Event", "void": "Void"}
POINTED_AT = ("u32", "f32", "f16", "f32x4", "pair", "array", "empty", "void")
# %v_T differs from lane to lane, and %c_T is a constant. %p_T is in memory, and %r_T in registers.
KERNEL = """
%OpenCL.std = OpExtInstImport "OpenCL.std" %GLSL.std.450 = OpExtInstImport "GLSL.std.450"
OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %k "k"
OpDecorate %lane BuiltIn LocalInvocationIndex
%size = OpTypeInt 64 0 %two = OpConstant %size 2 %three = OpConstant %size 3
TYPES
%input = OpTypePointer Input %size %lane = OpVariable %input Input
%takes = OpTypeFunction %void %global_u32
{constants}
%k = OpFunction %void None %takes %data = OpFunctionParameter %global_u32 %entry = OpLabel
%id = OpLoad %size %lane %own = OpPtrAccessChain %global_u32 %data %id
{values}
{instruction}
OpBranch %last %last = OpLabel OpReturn OpFunctionEnd
"""


@cache
def supported():
    """Each as its set, or "core", and its name."""
    names = {tuple(op.rpartition(".")[::2]) for op in _HANDLERS}
    for set_name, modules in operations._MODULES.items():
        names |= {(set_name, name) for each in modules for name in operations._table(each)}
    known = ((set_name or "core", name) for set_name, name in names)
    return sorted(each for each in known if each[1] in grammar.by_name(each[0]))


def _declarations(text):
    """Of the types that the text names."""
    for name, of in (TYPES | OTHER_TYPES).items():
        yield f"%{name} = OpType{of}"
        for prefix, storage in (("global", "CrossWorkgroup"), ("private", "Function")):
            if f"%{prefix}_{name} " in text:
                yield f"%{prefix}_{name} = OpTypePointer {storage} %{name}"


def _definition(value):
    how, _, of = value.partition("_")
    return {
        "c": f"%{value} = OpConstantNull %{of}",
        "p": f"%{value} = OpBitcast %global_{of} %own",
        "r": f"%{value} = OpVariable %private_{of} Function",
        "v": f"%at_{of} = OpBitcast %global_{of} %own %{value} = OpLoad %{of} %at_{of}",
    }.get(how, "")


def made_up(chance):
    """A kernel's text. Operands mostly share a type, so that not all fail the first check."""
    usual = chance.choice([*TYPES, "u32", "u32", "f32", "f32", "f32x4"])
    values = set()

    def a_type():
        return usual if chance.random() < 0.6 else chance.choice([*TYPES, *OTHER_TYPES, "u32"])

    def an_id():
        of, roll = a_type(), chance.random()
        if roll < 0.2:
            name = f"{chance.choice('pr')}_{of if of in POINTED_AT else chance.choice(POINTED_AT)}"
        elif roll < 0.3:
            name = chance.choice(["two", "three", "three", "last", "k", "u32", "new", "lane"])
        else:
            name = f"{chance.choice('vvc') if of in TYPES else 'c'}_{of}"
        values.add(name)
        return f"%{name}"

    set_name, name = chance.choice(supported())
    pending = grammar.stacked(grammar.by_name(set_name)[name][1])
    result = f"global_{chance.choice(POINTED_AT)}" if chance.random() < 0.1 else a_type()
    words = [name] if set_name == "core" else [f"%new = OpExtInst %{result} %{set_name} {name}"]
    if name.startswith("OpGroup"):  # whose scope must be a constant
        pending[-1 - pending[::-1].index("id")] = "scope"
    while grammar.lacks_operand(pending) or (pending and chance.random() < 0.6):
        kind = grammar.next_kind(pending)
        if kind == "result":
            words.insert(0, "%new =")
        elif kind == "scope":
            words.append(chance.choice(["%two", "%three"]))
        elif kind in ("type", "id"):
            words.append(an_id() if kind == "id" else f"%{result}")
        else:
            words.append(str(number := chance.choice([0, 0, 1, 2, 3, 7])))
            pending += reversed(grammar.parameters_of(kind, number))
    line, constant = " ".join(words), ""
    if words[0] == "%new =" and chance.random() < 0.1:
        values = {f"c{each[1:]}" if each[:2] == "v_" else each for each in values}
        operands = " ".join(words[3:]).replace("%v_", "%c_")
        line, constant = "", f"%new = OpSpecConstantOp %{result} {name[2:]} {operands}"
    elif name.startswith(("OpBranch", "OpSwitch", "OpReturn", "OpUnreachable", "OpKill")):
        line += " %after = OpLabel"
    if "%new =" in line + constant and result in TYPES:
        line += f" %to = OpBitcast %global_{result} %own OpStore %to %new"
    constants = {each for each in values if each[:2] == "c_"}
    text = KERNEL.format(
        constants="\n".join([*map(_definition, sorted(constants)), constant]),
        values="\n".join(map(_definition, sorted(values - constants))),
        instruction=line,
    )
    return text.replace("TYPES", "\n".join(_declarations(text)))


def run_made_up(chance):
    module = read_module(made_up(chance), "made_up.spvasm")
    data = Pointer(Buffer("data", np.frombuffer(bytearray(chance.randbytes(128)), np.uint8)))
    size, device = (chance.choice([1, 4]), 1, 1), load_device("classroom")
    return run_job(Job(module, "k", size, size, device, arguments=[data]))
