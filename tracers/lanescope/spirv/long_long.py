"""Rewrites LLVM's 128-bit integers as pairs of 64 bits, with calls to long_long.cl.

To clang's OpenCL, `long long` has 128 bits. So have `1ULL` and a decimal constant too large for a
`long`, and so has any sum or product with one. Random number generators are full of them.
"""

import re
from pathlib import Path

LIBRARY = Path(__file__).with_name("long_long.cl")
PAIR = "<2 x i64>"
TYPE = re.compile(r'(?<![\w.%@"-])i128\b')

_VALUE = r"(%[\w.]+|-?\d+|undef|poison)"
_BINARY = re.compile(rf"(\w+) (?:(\w+) )*?i128 {_VALUE}, {_VALUE}")
_CAST = re.compile(r"(\w+) (?:n\w+ )*(\w+) (\S+) to (\w+)")
_INSTRUCTION = re.compile(
    rf"^ +(%[\w.]+) = (.*?{TYPE.pattern}.*?)((?:, !\w+ !\d+)*)$", re.MULTILINE
)
_CONSTANT = re.compile(rf"({TYPE.pattern}(?: noundef)? )(-?\d+)")
_FUNCTION = re.compile(r"(?m)^(define|declare) .*?(@\S+?\().*(?:(?<=\{)\n(?s:.*?)^\})?")
_CALLED = ("add", "sub", "mul", "udiv", "urem", "sdiv", "srem", "shl", "lshr", "ashr")


def without_long_long(text: str, library: str) -> str:
    """`library` is long_long.cl as LLVM's text. Its functions are inlined, and so have the line of
    the operation that they stand for."""
    text = _INSTRUCTION.sub(_rewritten, re.sub(r" range\(i128 [^)]*\)", "", text))
    text = TYPE.sub(PAIR, _CONSTANT.sub(lambda found: found[1] + _pair(found[2]), text))
    for function in _FUNCTION.finditer(re.sub(r" #\d+|,? ![\w.]+ !\d+", "", library)):
        if function[1] == "define":
            head, body = function[0].split(" {\n", 1)
            text += f"\ndefine internal {head[head.index('spir_func') :]} alwaysinline {{\n{body}"
        elif function[2] not in re.findall(r"(?m)^declare .*?(@\S+?\()", text):
            text += f"\n{function[0]}"
    return text


def _rewritten(instruction: re.Match[str]) -> str:
    result, code, place = instruction.groups()
    made = _steps(code, before := f"%wide.{result[1:]}")
    names = [before, result][-len(made) :]
    return "\n".join(f"  {name} = {each}{place}" for name, each in zip(names, made, strict=True))


def _steps(code: str, before: str) -> list[str]:
    """One instruction, or two of which the second knows the first's result as `before`."""
    if binary := _BINARY.fullmatch(code):
        op, test, a, b = binary[1], binary[2], _pair(binary[3]), _pair(binary[4])
        if op == "icmp":
            compared = _call("i32", "scompare" if test[0] == "s" else "ucompare", PAIR, a, b)
            return [compared, f"icmp {test.replace('u', 's')} i32 {before}, 0"]
        return [_call(PAIR, op, PAIR, a, b) if op in _CALLED else f"{op} {PAIR} {a}, {b}"]
    if cast := _CAST.fullmatch(code):
        op, source, value, target = cast.groups()
        if op in ("zext", "sext", "fptoui", "fptosi"):
            how, middle = ("fpext", "double") if op[0] == "f" else (op, "i64")
            return [_cast(how, source, value, middle), _call(PAIR, op, middle, before)]
        if op in ("uitofp", "sitofp"):
            converted = _call("double", op, PAIR, _pair(value))
            return [converted, _cast("fptrunc", "double", before, target)]
        if op == "trunc":
            return [f"extractelement {PAIR} {value}, i32 0", _cast(op, "i64", before, target)]
    if code.startswith("phi"):
        return [re.sub(r"(?<=\[ )-?\d+", lambda number: _pair(number[0]), code)]
    return [code]


def _call(result: str, name: str, kind: str, *arguments: str) -> str:
    given = ", ".join(f"{kind} {each}" for each in arguments)
    return f"call spir_func {result} @lanescope_{name}({given})"


def _pair(value: str) -> str:
    if not value.lstrip("-").isdecimal():
        return value
    high, low = divmod(int(value) % (1 << 128), 1 << 64)
    return f"<i64 {low}, i64 {high}>"


def _cast(op: str, source: str, value: str, target: str) -> str:
    return f"{'bitcast' if source == target else op} {source} {value} to {target}"
