"""A kernel that does not build: the line at fault, and what to do about it."""

import re
from dataclasses import dataclass

_LONGEST_MESSAGE = 400
_ADVICE = {
    r"undeclared identifier": (
        "Every name must be declared before it is used, with a type: `int i = get_global_id(0);`. "
        "Check the spelling too."
    ),
    r"expected ';'": "Every statement ends with a semicolon.",
    r"expected '[)}\]]'": "A bracket that was opened has not been closed.",
    r"implicit declaration|undeclared function": (
        "No function has that name. A work-item asks for its place with `get_global_id(0)`, "
        "`get_local_id(0)` and `get_group_id(0)`."
    ),
    r"must reside in": (
        "A kernel's pointer must say which memory it points to: `global` for a buffer, `local` for "
        "memory that one work-group shares."
    ),
    r"read-only variable|cannot assign to variable .* const": (
        "That memory is declared `const` or `constant`, so the kernel may only read it."
    ),
    r"'__local' variable cannot have an initializer": (
        "A work-group shares its local memory, so no one work-item can initialise it. Store to it, "
        "and then call `barrier`."
    ),
    r"too (few|many) arguments|no matching function": (
        "Check the number and types of the arguments. `get_global_id` takes a dimension, 0 to 2, "
        "and `barrier` takes a fence, such as `CLK_LOCAL_MEM_FENCE`."
    ),
    r"has no component": "An id has three components: 0 is x, 1 is y and 2 is z.",
    r"has no value here|is not defined|never defined": (
        "In SPIR-V each %name is given its value once, on a line `%name = ...` before its uses."
    ),
}
_CUDA_ADVICE = {
    r"undeclared identifier": (
        "Every name must be declared before it is used, with a type: `int i = threadIdx.x;`. "
        "Check the spelling too."
    ),
    r"initialization is not supported for __shared__": (
        "A block shares this memory, so no one thread can initialise it. Store to it, and then "
        "call `__syncthreads()`."
    ),
    r"__host__ (function|variable)": (
        "A kernel can use only functions and variables that are marked `__device__`."
    ),
    r"variable.length array|constant expression": (
        "An array's size must be a constant. For one chosen at launch, use `extern __shared__`."
    ),
}


@dataclass(frozen=True)
class Complaint:
    message: str
    line: int | None = None
    advice: str = ""
    lines: frozenset[int] = frozenset()  # of every error, this one's too

    @property
    def text(self) -> str:
        return f"Line {self.line}: " * bool(self.line) + self.message[:_LONGEST_MESSAGE]


def complaint_about(error: str, file: str) -> Complaint:
    """Reads a build's error for its first mention of a line of `file`, or else takes it all."""
    place = rf"(?:^|[\s:/]){re.escape(file)}:(?P<line>\d+):(?:\d+:)?[ \t]*"
    mentions = re.finditer(place + r"(?:(?:fatal )?error:\s*)?(?P<what>.*)", error, re.MULTILINE)
    errors = [each for each in mentions if not each["what"].startswith(("note:", "warning:"))]
    message = errors[0]["what"] if errors else error
    known = _ADVICE | _CUDA_ADVICE if file.endswith(".cu") else _ADVICE
    advice = next((words for sign, words in known.items() if re.search(sign, message)), "")
    if "get_global_id" in advice and not file.endswith((".cl", ".clcpp")):
        advice = ""
    if not errors:
        return Complaint(message, None, advice)
    lines = frozenset(int(each["line"]) for each in errors)
    return Complaint(message, int(errors[0]["line"]), advice, lines)
