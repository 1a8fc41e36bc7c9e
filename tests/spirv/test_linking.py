"""SPIR-V modules that are joined keep their own constants, and call each other's functions."""

from lanescope.spirv.linking import Part, link_modules
from lanescope.spirv.reader import read_module
from lanescope.spirv.text import assemble

HEAD = """
OpCapability Addresses
OpCapability Kernel
OpCapability Linkage
OpMemoryModel Physical64 OpenCL
"""
TYPES = """
%void = OpTypeVoid
%int = OpTypeInt 32 0
%gives_int = OpTypeFunction %int
%own = OpSpecConstant %int 0
"""
CALLER = f"""{HEAD}
OpEntryPoint Kernel %main "main"
OpDecorate %own SpecId 1
OpDecorate %value LinkageAttributes "value" Import
{TYPES}
%plain = OpTypeFunction %void
%value = OpFunction %int None %gives_int
OpFunctionEnd
%main = OpFunction %void None %plain
%start = OpLabel
%got = OpFunctionCall %int %value
OpReturn
OpFunctionEnd
"""


def library(name):
    return f"""{HEAD}
OpDecorate %own SpecId 1
OpDecorate %value LinkageAttributes "{name}" Export
{TYPES}
%value = OpFunction %int None %gives_int
%start = OpLabel
OpReturnValue %own
OpFunctionEnd
"""


def part(text, constant):
    return Part(assemble(text, "part").binary, {1: constant.to_bytes(4, "little")})


def test_a_call_reaches_the_library_and_each_part_keeps_its_constant():
    parts = [part(library("other"), 5), part(library("value"), 7), part(CALLER, 9)]
    spirv, constants = link_modules(parts)
    bits = {spec_id: int.from_bytes(value, "little") for spec_id, value in constants.items()}
    module = read_module(spirv, specialisation=bits)
    (call,) = (each for each in module.instructions if each.op == "OpFunctionCall")
    (returned,) = module.functions[call.operands[0]].blocks[0].instructions
    assert module.values[returned.operands[0]] == 7
    assert sorted(bits.values()) == [7, 9]
    assert len(module.functions) == 2
    assert sum(each.op == "OpTypeInt" for each in module.instructions) == 1


def test_a_module_that_needs_no_other_is_left_as_it_is():
    caller = part(CALLER, 9)
    assert link_modules([part(library("other"), 5), caller]) == caller


def test_a_pointer_is_cast_where_two_modules_disagree_on_its_type():
    def passing(text, pointee):
        types = f"%held = {pointee}\n%pointer = OpTypePointer CrossWorkgroup %held\n"
        types += "%null = OpConstantNull %pointer\n%gives_int = OpTypeFunction %int %pointer"
        text = text.replace("%gives_int = OpTypeFunction %int", types)
        text = text.replace("None %gives_int", "None %gives_int\n%p = OpFunctionParameter %pointer")
        return part(text.replace("Call %int %value", "Call %int %value %null"), 0)

    parts = [passing(CALLER, "OpTypeFloat 32"), passing(library("value"), "OpTypeInt 8 0")]
    module = read_module(link_modules(parts).spirv)
    (call,) = (each for each in module.instructions if each.op == "OpFunctionCall")
    assert module.type_of(call.operands[1]).pointee.bits == 8
