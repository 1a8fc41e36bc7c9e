"""Where the time goes, the steady state, triage, and names fit to show."""

from dataclasses import replace

import numpy as np
import pytest

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.profile import profile
from lanescope.diagnose.steady import steady_state
from lanescope.diagnose.triage import triage, within
from lanescope.evidence.checks import CheckOutcome
from lanescope.trace.api_trace import CallKind, Calls, CommandFlag, CommandKind, Commands
from lanescope.trace.model import Names, Source, Trace
from lanescope.trace.stacks import Frames
from lanescope.wording.names import short

KERNEL, READ = CommandKind.KERNEL, CommandKind.READ


def trace_of(commands, calls=()):
    """A command is (kind, name, start, end, call), and a call (kind, name, start, end, line)."""
    names = Names()

    def rows(items, last):
        keys = ("kind", "name", "start_ns", "end_ns", last)
        return [dict(zip(keys, (a, names[b], *c), strict=False)) for a, b, *c in items]

    commands = Commands.from_rows(rows(commands, "call"))
    calls = Calls.from_rows(rows(calls, "frame"))
    # Frame N is a library's, called from the user's line N, which is frame N + 10.
    own = np.arange(20) >= 10
    frames = Frames(
        caller=np.where(own, -1, np.arange(20) + 10),
        file=np.where(own, names["main.c"], names["library.c"]),
        line=np.arange(20) % 10,
        is_own=own,
    )
    return Trace(Source.RECORDED, names=list(names), commands=commands, calls=calls, frames=frames)


RUN = trace_of(
    [(KERNEL, "blur", 120, 200, 2), (KERNEL, "sum", 190, 210, 3), (READ, "read", 205, 230, 3)],
    [
        (CallKind.BUILD, "build", 0, 100, 1),
        (CallKind.ALLOCATE, "allocate", 100, 107, 2),
        (CallKind.ENQUEUE, "enqueue", 110, 112, 3),
        (CallKind.ENQUEUE, "enqueue", 112, 113, 4),
        (CallKind.FINISH, "finish", 115, 240, 5),
    ],
)


def test_the_activities_add_up_to_the_run():
    assert profile(RUN).activities_ns == {
        "kernels": 90,
        "transfers": 20,
        "building": 100,
        "allocating": 7,
        "waits": 15,
        "host": 8,
    }
    part = profile(RUN, (50, 150))
    assert (part.activities_ns["building"], part.activities_ns["kernels"]) == (50, 30)
    assert [(each.name, each.time_ns, each.share) for each in part.kernels] == [("blur", 30, 1)]
    assert profile(RUN, (900, 999)).total_ns == profile(Trace(Source.RECORDED)).total_ns == 0


def test_a_call_that_blocks_on_its_command_is_a_wait():
    trace = trace_of([(READ, "read", 60, 70, 0)], [(CallKind.ENQUEUE, "read", 0, 100, 1)])
    blocking = trace.commands.replace(
        flags=np.array([CommandFlag.BLOCKING], trace.commands.flags.dtype)
    )
    assert profile(trace).ranked_activities == [("host", 90), ("transfers", 10)]
    assert profile(replace(trace, commands=blocking)).ranked_activities[0] == ("waits", 90)


def test_kernels_and_lines_by_falling_time():
    found = profile(RUN)
    assert [(each.name, each.share) for each in found.kernels] == [("blur", 0.8), ("sum", 0.2)]
    assert [(s.host.file, s.host.line, s.time_ns, s.mostly) for s in found.call_sites] == [
        ("main.c", 1, 100, "build"),
        ("main.c", 3, 82, "blur"),
        ("main.c", 4, 41, "read"),
        ("main.c", 5, 15, "finish"),
        ("main.c", 2, 7, "allocate"),
    ]


def test_commands_that_overlap_count_once_for_their_line():
    launches = [(KERNEL, "k", 10 + i, 100 + i, i) for i in range(4)]
    run = trace_of(launches, [(CallKind.ENQUEUE, "enqueue", i, i + 1, 3) for i in range(4)])
    (site,) = profile(run).call_sites
    assert (site.calls, site.call_ns, site.device_ns) == (4, 4, 93)
    assert steady_state(run) is None


def test_a_kernel_names_the_line_that_launches_most_of_it():
    launches = [(KERNEL, "a", 0, 30, 0), (KERNEL, "a", 30, 50, 1), (KERNEL, "a", 50, 70, 1)]
    trace = trace_of(launches, [(CallKind.ENQUEUE, "enqueue", 0, 1, line) for line in (3, 4)])
    assert [(each.host.line, each.lines) for each in profile(trace).kernels] == [(4, 2)]
    assert [(each.host.line, each.lines) for each in profile(trace, (0, 9)).kernels] == [(3, 1)]
    assert profile(trace, (900, 999)).kernels == []


def test_a_stack_that_is_a_circle_has_no_line():
    assert Frames(caller=[1, 0, 0], is_own=[False, False, True]).own().tolist() == [-1, -1, 2]


@pytest.mark.parametrize(
    ("before", "body", "passes", "after"),
    [("ab", "cde", 5, "f"), ("", "k", 9, ""), ("x", "aaaab", 4, "y"), ("zzzz", "abacad", 3, "ab")],
)
def test_the_steady_state_is_the_main_loop_less_its_first_pass(before, body, passes, after):
    names = before + body * passes + after
    loop = steady_state(trace_of([(KERNEL, c, 10 * n, 10 * n + 5) for n, c in enumerate(names)]))
    assert (loop.commands, loop.passes) == (len(body), passes - 1)
    assert loop.from_ns == 10 * (len(before) + len(body)) - 5
    assert loop.to_ns - loop.from_ns == 10 * len(body) * (passes - 1)


@pytest.mark.parametrize("names", ["", "abcdef", "abab", "abacad"])
def test_no_loop_has_no_steady_state(names):
    assert steady_state(trace_of([(KERNEL, c, n, n + 1) for n, c in enumerate(names)])) is None


def test_triage_ranks_by_measured_time_and_folds_only_what_cannot_matter():
    trace = trace_of([(KERNEL, "a", 0, 300), (KERNEL, "b", 300, 999), (KERNEL, "c", 999, 1000)])
    evidence = CheckOutcome(**dict.fromkeys(CheckOutcome.__struct_fields__, 0) | {"gaps": ()})

    def found(command, line):
        name = trace.command_name(command)
        return Finding(evidence, Severity.WARNING, commands=[command], kernel=name, lines=[line])

    a, b, b_again, c = found(0, 1), found(1, 1), found(1, 2), found(2, 1)
    error, known = replace(c, severity=Severity.ERROR), replace(a, accepted=True)
    sorted_out = triage(trace, [a, c, b, known, b_again, error], 1000)
    assert [each.findings for each in sorted_out.shown] == [[error], [b, b_again], [a]]
    assert (sorted_out.slight[0].findings, sorted_out.accepted[0].findings) == ([c], [known])
    assert within(trace, [a, b, c], (0, 300)) == [a]


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("blur", "blur"),
        ("spin(float*, int)", "spin(float*, int)"),
        ("_Z6matmulILi16EEvPKfS1_Pfi", "matmul<16>"),
        ("_ZTSN5dpctl6tensor7kernels10add_kernelIffLj4EEE", "add_kernel<float, float, 4u>"),
        ("_ZTSN4sycl3_V16detail19__pf_kernel_wrapperI4FillEE", "Fill"),
        ("_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_EUlvE0_", "main::{lambda#1}::{lambda#2}"),
        ("_Z1BIfEP7_cl_memRSt6vectorIT_SaIS3_EEm", "B<float>"),
        ("_Znot_mangled", "_Znot_mangled"),
        (
            "void at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl<at::native::"
            "AddFunctor<float>>, std::array<char*, 3ul>>(int, float)",
            "elementwise_kernel<128, 2, gpu_kernel_impl<…>, array<…>>",
        ),
        ("x" * 99, "x" * 59 + "…"),
    ],
)
def test_a_name_is_shortened_for_showing(raw, shown):
    assert short(raw) == shown
