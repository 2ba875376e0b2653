"""How a task names its systems, and the measure by which they are chosen."""

import pkgutil
from functools import cache
from typing import Any, NamedTuple


class SystemEntry(NamedTuple):
    """A value of `model.temporal`. Its class declares all else, beside its code."""

    title: str
    target: str  # "module:Class"

    @property
    def module(self) -> str:
        return self.target.partition(":")[0]

    def load(self) -> Any:
        return _resolve(self.target)


class Measure(NamedTuple):
    """A number that a task reports. Its first one chooses epochs, trials and `predict`'s run.

    With a `denominator`, it is a ratio of counts, which are summed over items such as clips.
    Without one, it is the mean of the items' values under its `name`.
    """

    name: str
    title: str  # as it stands within a sentence
    higher_is_better: bool = True
    worst: float = 0.0  # what a search is told of a trial that diverged
    numerator: str = ""  # a count, or a sum such as "deletions + insertions"
    denominator: str = ""
    weighted: bool = False  # in a comparison, a song or speaker weighs as much as its denominator
    ranked: bool = True  # False if neither direction is better
    percent: bool = False
    digits: int = 3
    own_table: bool = False  # it gets a table of every test condition, as the first one does

    @property
    def validation(self) -> str:
        """Return its key in a run's record, which is also its column in curves and trials."""
        return f"validation_{self.name}"

    def merit(self, score: Any) -> Any:
        """Return a score, or a column of them, with the sign that makes higher better."""
        return score if self.higher_is_better else -score


@cache
def _resolve(target: str) -> Any:
    return pkgutil.resolve_name(target)
