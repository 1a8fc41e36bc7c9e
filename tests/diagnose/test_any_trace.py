"""Whatever a trace holds, the rules, the causes and the schedules give sane answers."""

import numpy as np
import orjson
import pytest

from lanescope.diagnose.causes import causes_of
from lanescope.diagnose.findings import all_findings, overlap_verdict
from lanescope.diagnose.summary import summarise
from lanescope.diagnose.what_if import what_if
from lanescope.trace.api_trace import NO_TIME, CallKind, CommandFlag, CommandKind
from lanescope.trace.model import Source
from tests.diagnose.script import Script, kinds

# The later ones have rare shapes, such as a host that waits for a slow marker.
SEEDS = [*range(100), 526, 881, 986, 2241, 3017, 3580, 4119, 4812, 5001, 16509]
KINDS = [CommandKind.KERNEL] * 12 + list(CommandKind)


def random_script(random):
    """A run that could have happened: commands go in turn, each after it was submitted."""
    source = random.choice([Source.RECORDED, Source.RECORDED, Source.IMPORTED])
    script = Script(
        "Level Zero", random.integers(3), int(random.choice([0, 2, 64])), Source(source)
    )
    for _ in range(random.integers(1, 4)):
        script.queue([True, False, None][random.integers(3)], [None, 0, 1][random.integers(3)])
    end, finishes = 0, random.random() ** 3
    for row in range(random.integers(1, 14)):
        queue, kind = random.integers(len(script.queues)), KINDS[random.integers(len(KINDS))]
        queued = round(script.now * 1e6)
        start = max(end, script.now + 0.002) + random.choice([0, 0, 0, 0.01, 30])
        end = start + random.choice([0, 0.003, 1, 10, 10])
        more = {
            "after": random.integers(row, size=random.integers(2)) if row else [],
            "reads": [f"b{random.integers(12)}"],
            "writes": [f"b{random.integers(12)}"],
            "queued_ns": queued,
            "submitted_ns": round(start * 1e6),
            "flags": random.choice([0] * 6 + [CommandFlag.HOST_SCOPE_EVENT, CommandFlag.BLOCKING]),
        }
        if kind == CommandKind.KERNEL:
            script.kernel(queue, start, end, groups=random.choice([0, 1, 1, 1, 99]), **more)
        else:
            script.add(kind, queue, start, end, **more)
        if random.random() < finishes:
            script.finish(queue, end)
        if random.random() < 0.1:
            script.call("allocate", CallKind.ALLOCATE, script.now + 40)
    return script


def damage(script, random):
    """Blanks or scrambles cells, as a file that was cut short or a driver that lies would."""
    for row in script.commands + script.calls + script.waits + script.uses:
        for key in row:
            if random.random() < 0.08:
                if key.endswith("_ns"):
                    row[key] = random.choice([NO_TIME, 0, random.integers(10**8)])
                elif key in ("on", "command"):
                    row[key] = random.integers(-1, len(script.commands))
                elif key in ("queue", "call", "shape", "name", "thread", "buffer"):
                    row[key] = -1


@pytest.mark.parametrize("damaged", [False, True])
def test_random_runs(damaged):
    seen = set()
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        script = random_script(random)
        if damaged:
            damage(script, random)
        trace = script.trace()
        found, causes = all_findings(trace), causes_of(trace)
        overlap_verdict(trace, found)
        orjson.dumps([summarise(trace).to_json(), *(finding.to_json() for finding in found)])
        for command in range(len(trace.commands)):
            assert orjson.loads(orjson.dumps(causes.explain(command).to_json()))["message"], seed
        assert (np.diff(trace.commands.start_ns[causes.critical_path().commands]) >= 0).all(), seed
        for finding in found:
            seen.add(finding.kind)
            if schedule := what_if(trace, finding):
                assert finding.saving_ns >= 0, seed
                assert damaged or 0 <= schedule.saving_ns <= finding.saving_ns, (seed, finding.kind)
    assert len(seen) >= 8


def test_a_launch_of_absurd_size_keeps_its_pointers_range():
    script = Script()
    queue = script.queue()
    for i in range(3):
        script.kernel(queue, i + 1, i + 2, groups=2**63 - 1, group=1, writes=[("pool", 64 * i, 0)])
    assert "unordered-access" not in kinds(script.findings())
