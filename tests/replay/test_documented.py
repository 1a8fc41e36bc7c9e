import doctest

from tests.support import ROOT, SAMPLES


def test_the_examples_of_the_python_api_run_as_written(monkeypatch):
    monkeypatch.chdir(SAMPLES)
    failed, tried = doctest.testfile(str(ROOT / "docs/python-api.md"), module_relative=False)
    assert (failed, tried > 20) == (0, True)
