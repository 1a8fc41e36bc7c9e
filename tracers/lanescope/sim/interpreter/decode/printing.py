"""OpenCL C's printf."""

from lanescope.sim.interpreter.decode.builder import Builder, Handler
from lanescope.sim.interpreter.program import Opcode
from lanescope.spirv.module import Instruction


def _printf(builder: Builder, instruction: Instruction) -> None:
    kinds = [builder.operand(each).type for each in instruction.used]
    inputs = [register for each in instruction.used for register in builder.registers(each)]
    builder.act(Opcode.PRINTF, inputs, detail=kinds)
    builder.define(instruction, builder.zeros(builder.result_type(instruction)))


HANDLERS: dict[str, Handler] = {"OpenCL.std.printf": _printf}
