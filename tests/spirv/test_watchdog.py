"""A few lines can expand into any amount of work for our own translation."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lanescope.spirv import tools, watchdog
from lanescope.spirv.compilers import compile_program
from lanescope.spirv.opencl.translating import translate
from lanescope.trace.errors import InputError

# It takes a pointer, so each of its hundred million scalars would be a parameter.
HUGE_STRUCT = "struct S { int *p, a[100000000]; }; __global__ void k(S s) {}"


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(watchdog, "MOST_OBJECTS", 16384)
    with pytest.raises(InputError, match=r"too large to translate in about 1(\.0)? MiB.*macros"):
        compile_program(HUGE_STRUCT, "k.cu")


def test_time_is_bounded_on_any_thread(monkeypatch):
    monkeypatch.setattr(tools, "TIMEOUT_S", 0)
    text = f"@table = addrspace(1) global [9999999 x i32] [{'i32 1, ' * 999_999}i32 1]"
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(InputError, match="too large to translate in 0 s"):
            pool.submit(translate, text).result(60)
        assert pool.submit(translate, "").result(60)


def test_structs_that_are_deep_or_long_cost_little():
    nested = "".join(f"struct S{n + 1} {{ S{n} inner; }};" for n in range(40))
    source = f"struct S0 {{ int a; }}; {nested} struct Long {{ int a[100000000]; }};"
    source += "__global__ void k(S40 *out, Long unused) { out[0] = out[1]; }"
    assert compile_program(source, "k.cu").entry_point("k")
