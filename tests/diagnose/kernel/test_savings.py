"""What mending a line would save."""

from dataclasses import replace

import numpy as np

from lanescope.diagnose.kernel.findings import kernel_findings
from lanescope.diagnose.triage import slight_launches, triage
from lanescope.trace.model import Source
from tests.replay.kernels import run, zeros


def test_a_line_is_not_credited_with_that_of_its_number_in_another_file():
    def savings(other_line):
        source = f"""#line 5 "a.h"
            int one(global int *a, int i) {{ return a[32 * i]; }}
            #line {other_line} "b.h"
            int other(global int *a, int i) {{ return a[32 * i + 16]; }}
            #line 20 "k.cl"
            kernel void k(global int *a, global int *out) {{
                int i = get_global_id(0); out[i] = one(a, i) + other(a, i);
            }}"""
        found = kernel_findings(run(source, 256, 64, buffers=zeros(8192, "a", "out")))
        return [each.saving_ns for each in found if each.kind == "uncoalesced"]

    assert savings(5) == (apart := savings(6)) and len(apart) == 2 and all(apart)


def test_what_is_folded_whatever_it_would_save_need_not_be_modelled():
    kernel = "kernel void %s(global int *a) { a[32 * get_global_id(0)] = 1; }\n"
    launches = [{"kernel": "long_one"}, {"kernel": "brief"}]
    source = kernel % "long_one" + kernel % "brief"
    trace = run(source, 8192, 64, buffers=zeros(1 << 18, "a"), dispatch=launches)
    long_one, brief = (each.command for each in trace.dispatches)
    assert slight_launches(trace, 10**12) == set()  # Its times are not measured.

    start_ns = trace.commands.start_ns
    end_ns = start_ns + np.where(np.arange(len(start_ns)) == long_one, 10**6, 10**3)
    trace = replace(trace, source=Source.RECORDED, commands=trace.commands.replace(end_ns=end_ns))
    assert slight_launches(trace, 10**6) == {brief}
    every, some = (kernel_findings(trace, unmodelled=each) for each in ((), {brief}))
    assert {each.kernel for each in every if each.saving_ns} == {"long_one", "brief"}
    assert {each.kernel for each in some if each.saving_ns} == {"long_one"}
    a, b = (
        [(g.first.id, g.at_stake_ns) for g in triage(trace, n, 10**6).shown] for n in (every, some)
    )
    assert a == b != []
