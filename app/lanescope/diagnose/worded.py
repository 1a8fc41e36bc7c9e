"""A finding that its rule has worded itself, for the rules that have no evidence record yet."""

from typing import Any

from lanescope.diagnose.finding import Confidence, Finding, Severity
from lanescope.evidence import Evidence


class WordedFinding(Finding):
    kind: str = ""
    confidence: Confidence = Confidence.PROVEN
    title: str = ""
    message: str = ""
    fix: str = ""
    details: Any = None

    def __init__(
        self,
        kind: str,
        severity: Severity,
        confidence: Confidence,
        title: str,
        message: str,
        fix: str,
        *rest: Any,
        details: dict[str, Any] | None = None,
        **named: Any,
    ) -> None:
        super().__init__(Evidence(), severity, [], Finding.dialect, *rest, **named)
        self.kind, self.confidence, self.details = kind, confidence, details or {}
        self.title, self.message, self.fix = title, message, fix
