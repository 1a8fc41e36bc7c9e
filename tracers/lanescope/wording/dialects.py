"""What each API and language calls things. docs/glossary.md sets them side by side."""

from collections.abc import Mapping
from typing import NamedTuple


class Dialect(NamedTuple):
    name: str
    work_item: str = "work-item"
    subgroup: str = "subgroup"
    work_group: str = "work-group"
    compute_unit: str = "compute unit"
    local_memory: str = "local memory"
    queue: str = "queue"

    def choose(self, texts: Mapping["Dialect", str]) -> str:
        """Its own text, or else `GENERIC`'s. HIP's is CUDA's, with its own prefix."""
        if self == HIP and HIP not in texts and CUDA in texts:
            return texts[CUDA].replace("cuda", "hip").replace("CUDA", "HIP")
        return texts[self] if self in texts else texts[GENERIC]


GENERIC = Dialect("")
OPENCL = Dialect("OpenCL")
LEVEL_ZERO = Dialect("Level Zero")
CUDA = Dialect("CUDA", "thread", "warp", "block", "SM", "shared memory", "stream")
HIP = Dialect("HIP", "thread", "wavefront", "block", "compute unit", "shared memory", "stream")
GLSL = Dialect("GLSL", "invocation", work_group="workgroup", local_memory="shared memory")

DIALECTS = {each.name: each for each in (OPENCL, LEVEL_ZERO, CUDA, HIP, GLSL)}


def dialect_of(api: str) -> Dialect:
    """For a device's `api`, or a kernel's language."""
    return DIALECTS.get(api, GENERIC)


def dialect_of_function(function: str) -> Dialect:
    """For a call that no device goes with, such as a build."""
    return {"cl": OPENCL, "ze": LEVEL_ZERO}.get(function[:2], GENERIC)
