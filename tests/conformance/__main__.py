"""Runs the public test suites of Oclgrind, Talvos and Amber, and ggml's kernels, from checkouts.

python -m tests.conformance --oclgrind PATH --talvos PATH --ggml PATH --amber PATH
                            [--images DRIVER ...] [--build-options=-O2] [--only TEXT] [--engines]
"""

import argparse
import sys
import traceback
from contextlib import nullcontext
from pathlib import Path

from tests.conformance import amber, ggml, images, oclgrind, talvos
from tests.oracles.drivers import DRIVERS
from tests.sim.core.parity import engines_compared


def failure_of(suite, path, args):
    try:
        with engines_compared() if args.engines else nullcontext():
            return suite.failure(path, args.build_options)
    except AssertionError as error:
        return f"the engines differ: {traceback.extract_tb(error.__traceback__)[-1].line} {error}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oclgrind", type=Path, help="a checkout of jrprice/Oclgrind")
    parser.add_argument("--talvos", type=Path, help="a checkout of talvos/talvos")
    parser.add_argument("--ggml", type=Path, help="a checkout of ggml-org/ggml")
    parser.add_argument("--amber", type=Path, help="a checkout of google/amber")
    parser.add_argument(
        "--images", nargs="+", choices=DRIVERS, default=[], help="hold ours to theirs"
    )
    parser.add_argument("--build-options", default="", help="added to each OpenCL test's own")
    parser.add_argument("--only", default="", help="run the tests whose paths hold this")
    parser.add_argument("--engines", action="store_true", help="also hold the two to each other")
    args = parser.parse_args()
    suites = {
        "Oclgrind": (oclgrind, args.oclgrind),
        "Talvos": (talvos, args.talvos),
        "ggml": (ggml, args.ggml),
        "Amber": (amber, args.amber),
    }
    if not (args.oclgrind or args.talvos or args.ggml or args.amber or args.images):
        parser.error("give a checkout of at least one suite, or a driver")
    totals = []
    for name, (suite, checkout) in suites.items():
        if checkout is None:
            continue
        tests = [path for path in suite.tests(checkout) if args.only in str(path)]
        if not tests:
            parser.error(f"{checkout} holds no such tests of {name}")
        passed = 0
        for path in tests:
            if failure := failure_of(suite, path, args):
                print(f"FAILED {name} {path.parent.name}/{path.stem}: {failure}", file=sys.stderr)
            passed += not failure
        totals.append((name, passed, len(tests)))
    for driver in args.images:
        totals.append((f"Images on {driver}", *images.totals(driver, args.build_options)))
    print("| Suite | Passed | Of |\n|---|---|---|")
    for total in totals:
        print("| {} | {} | {} |".format(*total))
    return int(any(passed < count for _, passed, count in totals))


if __name__ == "__main__":
    sys.exit(main())
