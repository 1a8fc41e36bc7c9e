"""What mending a line would save."""

from lanescope.diagnose.kernel.findings import kernel_findings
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
