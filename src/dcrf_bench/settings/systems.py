"""How a task names its systems, and the measure by which they are chosen."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self


@dataclass(frozen=True)
class ModuleEntry:
    """How a built-in temporal module is built."""

    target: str  # "module:Class"
    settings: Mapping[str, str] = field(default_factory=dict)  # the dotted key of each argument
    options: Mapping[str, Any] = field(default_factory=dict)  # further arguments, with their values

    def load(self) -> Any:
        return pkgutil.resolve_name(self.target)


@dataclass(frozen=True, eq=False)
class SystemEntry:
    """A value of `model.temporal`: all that planning needs to know of a system, without torch."""

    title: str
    target: str = ""  # "module:Class" of its `System`
    # The settings, by key or by section, that mean nothing to the systems that do not list them.
    reads: tuple[str, ...] = ()
    module: ModuleEntry | None = None
    decoder: str = "own"  # if it does not read `model.decoder`
    starts_from: str | None = None  # the system whose trained weights it takes over
    seeded: bool = True  # False if every seed would give the same run
    learns: bool = True  # False if it is only validated and tested
    has_chain: bool = False  # a test condition can decode it in several ways
    needs_audio: bool = False  # beside the cached features
    shipped: bool = False  # it is the model that comes with the package
    oracle: bool = False  # it reads the labels at test
    uses_gpu: bool = True
    packages: tuple[str, ...] = ()  # that a plain install lacks
    note: str = ""  # for an outside system: what it was trained on, in a sentence for the report
    reserved: bool = True  # no model of a user may have its name

    def load(self) -> Any:
        return pkgutil.resolve_name(self.target)

    @cached_property
    def all_reads(self) -> tuple[str, ...]:
        """Return what the system reads, with what its module is given."""
        return (*self.reads, *(self.module.settings.values() if self.module else ()))

    @property
    def from_files(self) -> bool:
        """Tell whether its answers are read, so that it can be neither timed nor played."""
        return "evaluation.answers" in self.reads

    @property
    def sources(self) -> list[str]:
        """Return the Python modules that hold its classes."""
        return [each.target.partition(":")[0] for each in (self, self.module) if each]

    def varied(
        self,
        title: str = "",
        reads: tuple[str, ...] = (),
        settings: Mapping[str, str] | None = None,
        **options: Any,
    ) -> Self:
        """Return this row with more arguments for its module: from settings, or with values."""
        assert self.module
        given = {**self.module.settings, **(settings or {})}, {**self.module.options, **options}
        module = ModuleEntry(self.module.target, *given)
        return replace(self, title=title or self.title, reads=(*self.reads, *reads), module=module)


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

    def stored(self) -> dict[str, Any]:
        """Return what study.json holds of it. The rest only says how a report shows it."""
        return {key: getattr(self, key) for key in ("name", "title", "higher_is_better", "worst")}

    def merit(self, score: Any) -> Any:
        """Return a score, or a column of them, with the sign that makes higher better."""
        return score if self.higher_is_better else -score
