"""Runs the public test suites of Oclgrind and Talvos, from a checkout of each.

python -m tests.conformance --oclgrind PATH --talvos PATH [--build-options=-O2] [--only TEXT]
"""

import argparse
import sys
from pathlib import Path

from tests.conformance import oclgrind, talvos


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--oclgrind", type=Path, help="a checkout of jrprice/Oclgrind")
    parser.add_argument("--talvos", type=Path, help="a checkout of talvos/talvos")
    parser.add_argument("--build-options", default="", help="added to each OpenCL test's own")
    parser.add_argument("--only", default="", help="run the tests whose paths hold this")
    args = parser.parse_args()
    suites = {"Oclgrind": (oclgrind, args.oclgrind), "Talvos": (talvos, args.talvos)}
    if not (args.oclgrind or args.talvos):
        parser.error("give a checkout of at least one suite")
    totals = []
    for name, (suite, checkout) in suites.items():
        if checkout is None:
            continue
        tests = [path for path in suite.tests(checkout) if args.only in str(path)]
        if not tests:
            parser.error(f"{checkout} holds no such tests of {name}")
        passed = 0
        for path in tests:
            if failure := suite.failure(path, args.build_options):
                print(f"FAILED {name} {path.parent.name}/{path.stem}: {failure}", file=sys.stderr)
            passed += not failure
        totals.append((name, passed, len(tests)))
    print("| Suite | Passed | Of |\n|---|---|---|")
    for total in totals:
        print("| {} | {} | {} |".format(*total))
    return int(any(passed < count for _, passed, count in totals))


if __name__ == "__main__":
    sys.exit(main())
