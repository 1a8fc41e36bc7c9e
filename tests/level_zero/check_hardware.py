"""Checks Level Zero capture on this machine's own GPU, and prints a table to attach to a report.

Each test program runs untraced and then recorded. It checks its own results both times, and the
trace must hold every kernel that it ran, with believable times.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from lanescope.trace.errors import InputError
from tests.level_zero.support import (
    NEWEST,
    ORDINARY,
    ask,
    engines,
    record,
    run,
    scenario,
    with_modules,
)

UNSUPPORTED = 77
CHECKS = [
    *ORDINARY,
    *NEWEST,
    "crowd",
    "tiny-appends",
    "tiny-executions",
    "capture",
    "pointers",
    "overlap",
]
OWN_DRIVER = {"driver": {}, "status": None}


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


def recorded(command, folder, options=None):
    """Skipped if the program fails even untraced."""
    plain = run(command, folder, **OWN_DRIVER)
    if plain.status:
        prefix = "not supported" if plain.status == UNSUPPORTED else "fails untraced too"
        raise Skipped(f"{prefix}: {plain.output.strip()}")
    done = record(command, folder, options, **OWN_DRIVER)
    if done.status or done.kernels_run != plain.kernels_run:
        raise Failed(f"the program behaved differently: {done.output.strip()}")
    if done.problems:
        raise Failed("; ".join(done.problems))
    return done


def check_scenario(name, folder):
    done = recorded(scenario(name, 2000 if name.startswith("tiny") else 6), folder)
    timed = int(done.trace.commands.timed()[done.kernels].sum())
    if timed != done.kernels_run:
        raise Failed(f"{timed} of {done.kernels_run} kernels have times")
    device = done.trace.devices[0]
    return f"{timed} kernels on {device.name}, clock within {device.clock_error_ns} ns"


def check_capture(folder):
    trace = recorded(scenario("pile-up"), folder, {"capture": ["*"]}).trace
    after = [int(capture.snapshots[0].after.view("i4")[0]) for capture in trace.captures]
    if after != [11 * i + step for i in range(5) for step in (1, 11)]:
        raise Failed(f"the captured values are wrong: {after}")
    return f"{len(after)} launches captured with the right contents"


def check_pointers(folder):
    done = recorded(with_modules("pointers", "pointers.cl"), folder, {"capture": ["*"]})
    (row,) = ask("replay", done.path, "-o", folder / "replayed.lanescope", "--json")
    if row["verdict"] != "identical":
        raise Failed(row["message"])
    return "memory behind pointers is captured, and its replay is identical"


def check_overlap(folder):
    """Not a verdict on the driver: it shows what serialises kernels here."""
    together = {}
    for form in ("one-index", "two-indexes", "device-scope", "host-scope"):
        done = recorded(engines(form), folder)
        commands, rows = done.trace.commands, done.kernels
        together[form] = (commands.start_ns[rows[1:]] < commands.end_ns[rows[:-1]]).any()
    if together["device-scope"] and not together["two-indexes"]:
        raise Failed("kernels overlap with the program's events, but not with the tracer's")
    return ", ".join(
        f"{form} {'overlaps' if yes else 'is serial'}" for form, yes in together.items()
    )


def check(name, folder):
    try:
        special = {"capture": check_capture, "pointers": check_pointers, "overlap": check_overlap}
        return "passed", special[name](folder) if name in special else check_scenario(name, folder)
    except Skipped as reason:
        return "skipped", str(reason)
    except (Failed, AssertionError) as reason:
        return "FAILED", str(reason)
    except subprocess.TimeoutExpired as error:
        return "FAILED", f"it hung for {error.timeout} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=" ".join(CHECKS))
    names = parser.parse_args().checks or CHECKS
    if unknown := set(names) - set(CHECKS):
        parser.error(f"there is no check called {unknown.pop()}")
    verdicts = []
    with tempfile.TemporaryDirectory() as scratch:
        try:
            trial = run(scenario("synchronous"), Path(scratch), **OWN_DRIVER)
        except (InputError, OSError, subprocess.CalledProcessError) as error:
            parser.exit(2, f"It needs cc, libze-dev, clang and llvm-spirv: {error}\n")
        if trial.status:
            parser.exit(2, f"No Level Zero GPU works here: {trial.output}")
        print("| Check | Verdict | |\n|---|---|---|")
        for name in names:
            verdict, detail = check(name, Path(scratch))
            verdicts.append(verdict)
            print(f"| {name} | {verdict} | {' '.join(detail.split())} |", flush=True)
    return int("FAILED" in verdicts or "passed" not in verdicts)


if __name__ == "__main__":
    sys.exit(main())
