"""Versions side by side as text and as JSON, for the terminal and for notebooks."""

from html import escape
from typing import Any

from lanescope.diagnose.cost import sentences
from lanescope.diagnose.cost.kernel import KernelCost
from lanescope.diagnose.cost.versions import Version, counters_among, differences, limits_among
from lanescope.wording import html
from lanescope.wording.units import duration, percentage

Rows = list[list[str]]


class Versions(list[Version]):
    """A list that shows itself."""

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"name": each.name, **each.kernel.to_json(), "against": change and change.to_json()}
            for each, change in zip(self, differences(self), strict=True)
        ]

    def __repr__(self) -> str:
        return "\n".join(
            f"{each.name}: {duration(each.time_ns)} modelled, bound by {each.kernel.cost.bound_by}"
            for each in self
        )

    def _repr_html_(self) -> str:
        rows = [row for part in figures(self).values() for row in part]
        paragraphs = (
            f"<p><b>{escape(each.name)}</b><br>{'<br>'.join(map(escape, said))}</p>"
            for each, said in zip(self, remarks(self), strict=True)
        )
        names = ["", *(each.name for each in self)]
        return html.table(basis(self), rows, names) + "".join(paragraphs)


def figures(versions: list[Version]) -> dict[str, Rows]:
    """Under each heading, rows of a title and then a cell for each version."""
    kernels = [each.kernel for each in versions]
    first = kernels[0]
    times = [
        ["modelled", *(duration(each.cost.time_ns) for each in kernels)],
        ["measured", *(duration(k.measured.time_ns) if k.measured else "" for k in kernels)],
        ["bound by", *map(sentences.limit_name, kernels)],
        ["errors", *(str(len(each.errors) or "") for each in kernels)],
    ]
    limits = [
        [
            sentences.limit_name(first, limit),
            *(duration(k.cost.limits.get(limit, 0)) for k in kernels),
        ]
        for limit in limits_among(versions)
    ]
    counters = [
        [each.title(first.dialect), *(each.show(k.counters[each.key]) for k in kernels)]
        for each in counters_among(kernels)
    ]
    return {
        "Time": [row for row in times if any(row[1:])],
        "Limits, each alone": limits,
        "Counters": counters,
    }


def remarks(versions: list[Version]) -> list[list[str]]:
    """Sentences on each version: what is doubtful, how it differs, and where its time goes."""
    return [
        [
            said
            for said in (
                sentences.doubts(version.kernel),
                difference and f"{sentences.verdict(difference)}. {sentences.reason(difference)}",
                *_costliest(version.kernel),
            )
            if said
        ]
        for version, difference in zip(versions, differences(versions), strict=True)
    ]


def basis(versions: list[Version]) -> str:
    """Where the times come from."""
    kernels = [each.kernel for each in versions]
    models = dict.fromkeys(f"{k.device} ({sentences.model_standing(k)})" for k in kernels)
    devices = dict.fromkeys(k.measured.device for k in kernels if k.measured)
    said = f"Times, instructions and traffic are modelled on {' and '.join(models)}."
    return said + (f" Measured times are of {' and '.join(devices)}." if devices else "")


def _costliest(kernel: KernelCost) -> list[str]:
    lines = [
        f"Line {each.line} takes {percentage(each.share)}: `{each.text}`"
        for each in kernel.lines[:1]
    ]
    return lines + [
        f"{each.title}: mending it {sentences.saving(each)}."
        for each in kernel.waste[:2]
        if each.saving_ns
    ]
