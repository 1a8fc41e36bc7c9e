"""GLSL, against what numpy makes of the same expressions. No Vulkan driver takes part."""

import numpy as np
import pytest

from lanescope.sim.launch.simulate import simulate
from lanescope.sim.launch.toml_reader import parse_launch

ITEMS = 16
ID = np.arange(ITEMS)
X = ID * 0.375 - 2.5
V = np.stack([X, ID + 1.0, np.full(ITEMS, 2.0)], 1)
UNIT = V / np.linalg.norm(V, axis=1)[:, None]
M = np.array([[[x, 0, 2], [1, 3, 1], [0.5, 1, 4]] for x in X + 9])  # row by row
FLOATS = {
    "sin(x) + atan(x, 2.0) + exp2(x)": np.sin(X) + np.atan2(X, 2) + 2**X,
    "inversesqrt(v.y) + pow(v.y, x)": (ID + 1.0) ** -0.5 + (ID + 1.0) ** X,
    "fract(x) + mod(x, 0.75) + roundEven(x)": X % 1 + X % 0.75 + np.rint(X),
    "mix(2.0, x, 0.25) + clamp(x, 0, 1) + sign(x)": 1.5 + X / 4 + X.clip(0, 1) + np.sign(X),
    "modf(x, whole) * 10 + whole": np.modf(X)[0] * 10 + np.trunc(X),
    "ldexp(frexp(x, power), power + 1)": 2 * X,
    "normalize(v).y + cross(v, vec3(1, 2, 3)).x": UNIT[:, 1] + np.cross(V, [1, 2, 3])[:, 0],
    "reflect(v, vec3(0, 1, 0)).y + faceforward(v, v, v).z": -V[:, 1] - 2,
    "refract(normalize(v), vec3(0, -1, 0), 0.5).x": UNIT[:, 0] / 2,
    "(m * v).x": np.einsum("nij,nj->ni", M, V)[:, 0],
    "(v * m).x": np.einsum("ni,nij->nj", V, M)[:, 0],
    "(m * transpose(m) * 2.0)[2][0]": 2 * (M @ M.transpose(0, 2, 1))[:, 0, 2],
    "determinant(m) + inverse(m)[2][0]": np.linalg.det(M) + np.linalg.inv(M)[:, 0, 2],
    "(outerProduct(v, v.xy) * vec2(1, 2))[id % 3]": (V * (V[:, :2] @ [1, 2])[:, None])[ID, ID % 3],
    "(mat3x2(m) * v).y": np.einsum("nij,nj->ni", M, V)[:, 1],
    "unpackHalf2x16(packHalf2x16(v.xy)).x": X,
    "unpackSnorm4x8(packSnorm4x8(vec4(0, x, 0, 0))).y": np.rint(X.clip(-1, 1) * 127) / 127,
    "packUnorm2x16(vec2(x, 0))": np.rint(X.clip(0, 1) * 65535),
    "findMSB(id) * 10 + findLSB(id)": [
        (i.bit_length() - 1) * 10 + (i & -i).bit_length() - 1 for i in range(16)
    ],
    "findMSB(i)": [(i if i >= 0 else ~i).bit_length() - 1 for i in range(-8, 8)],
    "bitfieldExtract(int(id), 1, 3)": ((ID >> 1) ^ 4) - 4,
    "bitfieldInsert(255u, id, 2, 3) + bitCount(id)": (227 | (ID & 7) << 2) + np.bitwise_count(ID),
    "bitfieldReverse(id) >> 28": [int(f"{i:04b}"[::-1], 2) for i in range(16)],
    "uaddCarry(id, -8u, carry) % 16u + 100 * carry": (ID - 8) % 16 + 100 * (ID >= 8),
    "abs(i) + max(i, -2) + i / 3": abs(ID - 8) + np.maximum(ID - 8, -2) + np.trunc((ID - 8) / 3),
    "any(lessThan(v, vec3(0))) ? 1 : 2": np.where(X < 0, 1, 2),
    "tile[(id + 1) % 8] + total": (ID + 1) % 8 + ID // 8 * 8 + np.where(ID < 8, 28, 92),
    "subgroupAdd(id) + subgroupExclusiveAdd(1u)": np.where(ID < 8, 28, 92) + ID % 8,
    "subgroupShuffleXor(x, 1) + subgroupBallotBitCount(subgroupBallot(id < 11))": X[ID ^ 1]
    + np.where(ID < 8, 8, 3),
    "float(double(x) / 3.0lf)": X / 3,
    "rows[1][id % 2] + columns[1][id % 2]": np.where(ID % 2, 5 + 13, 1 + 12),
    "padded[id % 2] + shift.y * SCALE": np.where(ID % 2, 20, 16) + 0.5 * 3,
    "result.length() + tile.length()": None,
}
SHADER = """\
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const float SCALE = 1.0;
layout(push_constant) uniform Push { float step; vec2 shift; };
layout(binding = 0) buffer Result { float result[]; };
layout(binding = 1, std140) uniform Table {
  layout(row_major) mat2 rows; mat2 columns; float padded[2];
};
shared uint tile[gl_WorkGroupSize.x], total;
void publish(inout uint sum, uint value) { tile[gl_LocalInvocationIndex] = value; sum += value; }
void main() {
  uint id = gl_GlobalInvocationID.x, carry, mine = 0;
  int i = int(id) - 8, power;
  float x = id * step - 2.5, whole;
  vec3 v = vec3(x, id + 1, 2);
  mat3 m = mat3(x + 9, 1, 0.5, 0, 3, 1, 2, 1, 4);
  publish(mine, id);
  if (gl_LocalInvocationID.x == 0) total = 0;
  barrier();
  atomicAdd(total, mine);
  memoryBarrierShared();
  barrier();
  BODY
}
"""
LAUNCH = f"""\
program = "test.comp"
device = "classroom"
groups = 2
constants = {{ 0 = 8, SCALE = 3 }}
push = [0.375, 0, 0.5]
dump = ["result"]
buffers.result = {{ count = {ITEMS * len(FLOATS)} }}
buffers.Table = {{ type = "float", count = 24, series = [0, 1] }}
"""


def test_a_shader_computes_what_numpy_does(tmp_path):
    body = "".join(f"result[{row * ITEMS} + id] = {text};\n" for row, text in enumerate(FLOATS))
    (tmp_path / "test.comp").write_text(SHADER.replace("BODY", body))
    printed = []
    trace = simulate(parse_launch(LAUNCH, tmp_path), output=printed.append)
    assert not trace.dispatches[0].faults
    values = [float(line.split("=")[1]) for line in printed[0].splitlines() if "=" in line]
    for (text, expected), got in zip(FLOATS.items(), np.reshape(values, (-1, ITEMS)), strict=True):
        expected = ITEMS * len(FLOATS) + 8 if expected is None else expected
        assert got == pytest.approx(expected, rel=2e-5, abs=1e-5), text
