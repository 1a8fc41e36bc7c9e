"""Compiles a file again and again, each time without the host code that clang found fault with."""

import re
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from lanescope.spirv.cuda.coverage import left_out
from lanescope.spirv.cuda.host_code import File, Piece
from lanescope.spirv.llvm.debug import Place
from lanescope.spirv.tools import Finished
from lanescope.trace.errors import InputError

TEXT_NAME = "source"  # under which clang is to be given the preprocessed text
LAUNCH_FILE = "the launch's kernel"  # in place of a file's name
_DIAGNOSTIC = re.compile(r"(?m)^(.*?):(\d+):(\d+): (?:fatal )?(error|note): (.*)")
_ABOUT_A_NAME = re.compile(r"use of undeclared|unknown|no |out-of-line")
_OF_THE_HOST = re.compile(r"(identifier|named|name) '(cout|cerr|cin|endl|s?rand|vector|string)'")
_HOST_CALLED = "not viable: call to __host__ function from __"
_ERRORS_SHOWN = 5


class _Error(NamedTuple):
    line: int  # in the preprocessed text
    column: int
    message: str
    advice: str = ""


_Errors = list[tuple[_Error, list[Piece]]]  # each with the pieces around it


class Build:
    def __init__(
        self,
        compile_text: Callable[[str], Finished],
        file: File,
        places: list[Place],
        sources: dict[str, str],
    ) -> None:
        self._compile, self._file, self._places, self._sources = compile_text, file, places, sources
        self._causes: dict[Piece, _Error] = {}  # of each declaration that was taken out

    def device_code(self) -> str:
        """LLVM's text. Raises InputError with the errors in the device code."""
        while True:  # Each round takes something out, or raises.
            text = self._file.text()
            finished = self._compile(text.encode("latin-1").decode(errors="replace"))
            if not finished.returncode:
                return finished.stdout.decode("latin-1")
            log = finished.stderr.decode(errors="replace")
            if not (errors := _errors_in(log)):
                raise InputError(log[:1000])
            starts = [0, 0, *accumulate(len(line) + 1 for line in text.split("\n"))]
            around = [self._file.pieces_at(starts[e.line] + e.column - 1) for e in errors]
            self._mend(list(zip(errors, around, strict=True)))

    def _mend(self, errors: _Errors) -> None:
        """The host's errors come first, for the device's may follow from them."""
        if self._drop_constructors(errors):
            return
        errors = [(error, [e for e in around if not e.is_shared]) for error, around in errors]
        if not (self._cut_host_code(errors) or self._drop_what_is_not_covered(errors)):
            every = (each for error, _ in errors for each in (self._cause_of(error), error))
            shown = list(dict.fromkeys(map(self._describe, every)))[:_ERRORS_SHOWN]
            raise InputError("\n".join(shown))

    def _drop_constructors(self, errors: _Errors) -> bool:
        variables = {
            each
            for error, around in errors
            for each in around
            if each.is_shared and each.instead and "initialization is not" in error.message
        }
        for each in variables:
            each.replaced = each.instead.pop()
        return bool(variables)

    def _cut_host_code(self, errors: _Errors) -> bool:
        hosts: dict[Piece, _Error] = {}
        unread: set[Piece] = set()  # functions that clang could not make out, for a parameter
        for error, around in errors:
            open_to_change = [each for each in around if each.instead]
            if open_to_change and not any(each.is_device or each in unread for each in around):
                hosts.setdefault(open_to_change[0], error)
                unread.update(around[1:2] if around[0].is_parameter else ())
        hosts = {piece: error for piece, error in hosts.items() if piece not in unread}
        # A launch may be at fault only because something before it is.
        hosts = {piece: error for piece, error in hosts.items() if not piece.launches} or hosts
        for piece, error in hosts.items():
            piece.replaced = piece.instead.pop(0)
            if not piece.replaced:
                self._causes[piece] = self._cause_of(error)
        return bool(hosts)

    def _drop_what_is_not_covered(self, errors: _Errors) -> bool:
        not_covered: dict[Piece, _Error] = {}
        for error, around in errors:
            cause = self._cause_of(error)
            if around and around[0].instead and left_out(cause.message):
                not_covered.setdefault(around[0], cause)
        for piece, cause in not_covered.items():
            piece.replaced, self._causes[piece] = piece.instead.pop(0), cause
        return bool(not_covered)

    def _cause_of(self, error: _Error) -> _Error:
        """An error about a name that we took out stems from that declaration's."""
        names = set(re.findall(r"\w+", " ".join(re.findall(r"'(.*?)'", error.message))))
        if left_out(error.message) or not _ABOUT_A_NAME.match(error.message):
            return error
        causes = (why for piece, why in self._causes.items() if names & self._file.names_in(piece))
        return next(causes, error)

    def _describe(self, error: _Error) -> str:
        file, line = self._places[min(error.line, len(self._places)) - 1]
        if file == LAUNCH_FILE:
            return f"{file}: error: {error.message}"
        text = "".join(self._sources.get(file, "").split("\n")[line - 1 : line]).rstrip()
        message = error.message[:300] + error.advice
        return f"{file}:{line}:{error.column}: error: {message}\n{text[:200]}".rstrip()

    def kernels_left_out(self, compiled: set[str]) -> dict[str, str]:
        """Each one's name, and why."""
        found = {}
        for piece in self._file.declarations:
            if not piece.is_kernel or piece.name in compiled:
                continue
            if cause := self._causes.get(piece):
                file, line = self._places[cause.line - 1]
                why = f"{file}:{line}: Lanescope's CUDA does not cover {left_out(cause.message)}"
                found[piece.name] = why
            elif piece.is_template:
                found.setdefault(
                    piece.name,
                    f"{piece.name} is a template, and no launch that we could follow gives its "
                    f"arguments; give them in the kernel's name, as in {piece.name}<float, 256>",
                )
        return found


def _errors_in(log: str) -> list[_Error]:
    """One that is in our headers is put at the first note that is in the source."""
    errors, pending = list[_Error](), ""
    for file, line, column, kind, message in _DIAGNOSTIC.findall(log):
        pending = message if kind == "error" else pending
        if pending and file == TEXT_NAME:
            advice = ""
            if _OF_THE_HOST.search(pending):
                pending, advice = pending.partition("; did")[0], " (only host code can use it)"
            errors.append(_Error(int(line), int(column), pending, advice))
            pending = ""
        elif errors and file == TEXT_NAME and _HOST_CALLED in message:
            errors[-1] = errors[-1]._replace(advice=" (it is a host function: mark it __device__)")
    return errors
