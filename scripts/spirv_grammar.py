"""Writes tracers/lanescope/spirv/grammar.json from the SPIR-V registry's machine-readable grammar.

Usage: python scripts/spirv_grammar.py [FOLDER]   (default: where Debian's spirv-headers puts it)
Only names, numbers and operand kinds are kept.
"""

import json
import sys
from pathlib import Path
from typing import Any

HEADERS = Path("/usr/include/spirv/unified1")
TARGET = Path(__file__).parent.parent / "tracers/lanescope/spirv/grammar.json"
EXTENDED_SETS = {
    "OpenCL.std": "opencl.std.100",
    "GLSL.std.450": "glsl.std.450",
    "OpenCL.DebugInfo.100": "opencl.debuginfo.100",
    "NonSemantic.Shader.DebugInfo.100": "nonsemantic.shader.debuginfo.100",
    "NonSemantic.DebugPrintf": "nonsemantic.debugprintf",
}
SHORT_KINDS = {
    "IdResultType": "type",
    "IdResult": "result",
    "IdRef": "id",
    "IdScope": "id",
    "IdMemorySemantics": "id",
    "LiteralInteger": "int",
    "LiteralString": "string",
    "LiteralContextDependentNumber": "number",
    "LiteralExtInstInteger": "extended",
    "LiteralSpecConstantOpInteger": "opcode",
    "PairLiteralIntegerIdRef": "case,id",
    "PairIdRefLiteralInteger": "id,int",
    "PairIdRefIdRef": "id,id",
}


def signature(operands: list[dict[str, str]]) -> str:
    return " ".join(
        SHORT_KINDS.get(operand["kind"], operand["kind"]) + operand.get("quantifier", "")
        for operand in operands
    )


def rows(entries: list[dict[str, Any]], name: str, number: str, operands: str) -> dict[str, Any]:
    return {
        spelling: [int(str(entry[number]), 0), signature(entry.get(operands, []))]
        for entry in entries
        for spelling in [entry[name], *entry.get("aliases", [])]
    }


def tables(folder: Path) -> dict[str, Any]:
    files = {"core": "spirv.core"} | {name: f"extinst.{f}" for name, f in EXTENDED_SETS.items()}
    found: dict[str, Any] = {"masks": []}
    for name, file in files.items():
        grammar = json.loads((folder / f"{file}.grammar.json").read_text())
        found[name] = rows(grammar["instructions"], "opname", "opcode", "operands")
        for kind in grammar.get("operand_kinds", []):
            if "enumerants" in kind and kind["kind"] not in found:
                found[kind["kind"]] = rows(kind["enumerants"], "enumerant", "value", "parameters")
                if kind["category"] == "BitEnum":
                    found["masks"].append(kind["kind"])
    return found


if __name__ == "__main__":
    found = tables(Path(sys.argv[1]) if len(sys.argv) > 1 else HEADERS)
    lines = [
        f'"{name}":{json.dumps(table, separators=(",", ":"))}' for name, table in found.items()
    ]
    TARGET.write_text("{\n" + ",\n".join(lines) + "\n}\n")
