"""Words come last: `render` turns the records of `lanescope.evidence` into sentences.

Each module of `evidence` has one of the same name here, which is imported below so that it
registers its sentences. `dialects`, `phrases` and `units` are what those share.
"""

from lanescope.wording import (  # noqa: F401
    checks,
    differences,
    kernel,
    kernel_faults,
    kernel_races,
    marks,
    problems,
    queues,
    refusals,
    reruns,
    saved,
    verdicts,
)
from lanescope.wording.renderer import Words, render

__all__ = ["Words", "render"]
