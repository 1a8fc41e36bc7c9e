"""The samples that come with Lanescope. sample_traces/README.md describes their files."""

import filecmp
from dataclasses import dataclass
from pathlib import Path

from lanescope.trace.input import read_toml

GROUPS = ("Inside a kernel", "Measured on a GPU", "Queues", "Bugs in a kernel", "Two drivers")


@dataclass(frozen=True)
class Sample:
    path: Path
    title: str
    summary: str
    group: str
    order: int
    made_on: str
    finding: str  # the kind that it opens with
    step: int | None  # where it opens
    repaired: Path | None
    compare_with: Path | None
    view: str = ""  # that it opens on


def sample_folder() -> Path:
    """In a wheel it is inside the package, and in a checkout at the root."""
    package = Path(__file__).parent.parent
    installed = package / "sample_traces"
    return installed if installed.is_dir() else package.parent.parent / "sample_traces"


def samples() -> list[Sample]:
    traces = sorted(sample_folder().glob("*.lanescope"))
    found = [_read(path) for path in traces if path.with_suffix(".toml").exists()]
    places = {group: place for place, group in enumerate(GROUPS)}
    return sorted(found, key=lambda each: (places.get(each.group, len(places)), each.order))


def sample_at(path: Path) -> Sample | None:
    """The sample that this file is, or is a copy of."""
    own = sample_folder() / path.name
    is_listed = path.suffix == ".lanescope" and own.is_file() and own.with_suffix(".toml").is_file()
    return _read(own) if is_listed and filecmp.cmp(own, path) else None


def launch_of_sample(trace: Path | None) -> Path | None:
    """The launch file that a simulated sample was made from."""
    if trace is None or trace.parent != sample_folder() or not trace.with_suffix(".toml").exists():
        return None
    words = read_toml(trace.with_suffix(".toml")).get("remake", "").split()
    return trace.parent / words[2] if words[:2] == ["lanescope", "sim"] else None


def _read(path: Path) -> Sample:
    about = read_toml(path.with_suffix(".toml"))

    def other(key: str) -> Path | None:
        return path.with_stem(about[key]) if key in about else None

    return Sample(
        path,
        about.get("title", path.stem),
        about.get("summary", ""),
        about.get("group", "Others"),
        about.get("order", 0),
        about.get("made_on", ""),
        about.get("finding", ""),
        about.get("step"),
        other("repaired"),
        other("compare_with"),
        about.get("view", ""),
    )
