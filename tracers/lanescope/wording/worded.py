"""A result that puts itself into words."""

from lanescope.evidence import Caveat, Evidence
from lanescope.wording.dialects import Dialect
from lanescope.wording.renderer import Words, render


class Worded:
    """For a dataclass that has these three fields."""

    evidence: Evidence
    caveats: list[Caveat]
    dialect: Dialect

    def words(self, dialect: Dialect | None = None) -> Words:
        return render(self.evidence, self.caveats, dialect or self.dialect)

    @property
    def title(self) -> str:
        return self.words().title

    @property
    def message(self) -> str:
        return self.words().message

    @property
    def fix(self) -> str:
        """Empty where there is nothing to advise."""
        return self.words().fix
