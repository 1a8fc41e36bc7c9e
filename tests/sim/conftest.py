import pytest

from lanescope.spirv.blame import TRACEBACKS


@pytest.fixture(autouse=True)
def bugs_are_not_refusals(monkeypatch):
    monkeypatch.setenv(TRACEBACKS, "1")
