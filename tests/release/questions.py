"""The commands whose answers the first release gave, in tests/fixtures/release/answers.json.gz."""

import io
import json
from contextlib import chdir, redirect_stdout

from lanescope.cli.main import main
from tests.support import ROOT

FIXTURES = ROOT / "tests" / "fixtures"


def answer(question):
    """`question` is a command line with no quoting, whose paths lead from the fixtures."""
    with chdir(FIXTURES), redirect_stdout(io.StringIO()) as printed:
        assert main([*question.split(), "--json"]) in (0, 1), question
    return json.loads(printed.getvalue())
