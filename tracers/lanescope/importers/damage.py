"""Counts what an import drops or repairs."""

from collections import Counter

from lanescope.evidence.problems import ImportDamage
from lanescope.trace.api_trace import Problem

Damage = Counter[type[ImportDamage]]


def as_problems(damage: Damage) -> list[Problem]:
    kinds = ImportDamage.__subclasses__()
    return [Problem.of(kind(int(damage[kind]))) for kind in kinds if damage[kind]]
