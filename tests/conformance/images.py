"""Every kind of image and every format that a driver offers, with every sampler."""

import tempfile
from pathlib import Path

from lanescope.trace.images import ImageKind
from tests.oracles import images


def totals(driver, build_options):
    """Prints the cases in which the driver disagrees. Gives how many agree, and of how many."""
    formats = (("RGBA", "FLOAT"), ("BGRA", "UNORM_INT8"), ("RG", "SIGNED_INT16"))
    chosen = [images.image_of(kind, *each) for kind in ImageKind for each in formats]
    chosen = dict.fromkeys([*chosen, *images.every_format()])
    cases = [case for each in chosen for case in images.cases_of(each)]
    with tempfile.TemporaryDirectory() as folder:
        results = images.run_on_driver(driver, cases, Path(folder), timeout=3600)
    offered = [pair for pair in zip(cases, results, strict=True) if pair[1] is not None]
    judged = [pair for pair in offered if not images.is_drivers_fault(driver, pair[0])]
    print(f"{driver}: {len(offered) - len(judged)} cases are left out, which it is known to fail")
    passed = 0
    for case, result in judged:
        if found := images.disagreement(case, result, build_options):
            print(f"FAILED {driver} {case.name}: {found}")
        passed += not found
    return passed, len(judged)
