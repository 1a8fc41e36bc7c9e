"""A saving is no more than the time that there is, and its schedule could be run."""

from lanescope.diagnose.what_if import what_if
from lanescope.trace.api_trace import CallKind, CommandKind, Program
from tests.diagnose.script import MS, Script, ns, only


def test_hold_ups_at_one_time_are_saved_once():
    script = Script()
    slow = script.kernel(script.queue(), 1, 51, writes=["shared"])
    for i in range(4):
        queue = script.queue()
        script.kernel(queue, 51, 52, after=[slow], reads=["shared"])
        script.kernel(queue, 52, 92, writes=[f"out{i}"])
    finding = only(script.findings(), "head-of-line")
    assert what_if(script.trace(), finding).saving_ns <= finding.saving_ns <= 92 * MS


def test_building_once_does_not_shorten_what_ran_beside_the_builds():
    script = Script()
    queue = script.queue()
    for _ in range(4):
        script.call("clBuildProgram", CallKind.BUILD, script.now + 10, program=0)
        script.add(CommandKind.KERNEL, queue, script.now + 0.001, script.now + 6.001)
    trace = script.trace(programs=[Program("abc")])
    schedule = what_if(trace, only(script.findings(programs=trace.programs), "repeated-build"))
    assert schedule.rows == 1
    assert ns(11.9) < schedule.saving_ns <= ns(12)


def test_not_waiting_saves_none_of_the_builds_between_kernels():
    script = Script()
    queue = script.queue()
    for i in range(6):
        script.call("clBuildProgram", CallKind.BUILD, script.now + 50, program=0)
        script.kernel(queue, script.now + 0.01, script.now + 10, writes=[f"out{i}"])
        script.finish(queue, script.now + 10)
    trace = script.trace(programs=[Program("abc")])
    finding = only(script.findings(programs=trace.programs), "host-sync")
    assert ns(49) < what_if(trace, finding).saving_ns <= finding.saving_ns < ns(51)
