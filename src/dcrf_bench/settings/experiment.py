"""An experiment: how it varies the shared settings, and what is asked of its results."""

from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from dcrf_bench.settings.fields import Count, Name, Number, Settings


class Range(Settings):
    low: Number
    """The least value to try."""
    high: Number
    """The greatest."""
    log: bool = True
    """Search on a logarithmic scale."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and self.low <= 0:
            raise ValueError("low must be above 0 on a logarithmic scale")
        return self


class Tuning(Settings):
    search: Annotated[dict[str, Range], Field(min_length=1)]
    """Numeric settings, each with its range."""
    trials: Count = 12
    """Trials in all. Raising it continues the search."""
    seeds: Count = 2
    """A trial's score is its best validation score, averaged over this many seeds."""
    trials_at_once: Count = 2
    """Trials that are proposed together, and so can train side by side."""
    spread: bool = True
    """The first four trials are spread over the ranges. False draws them at random."""
    test: bool = True
    """False only searches, for another experiment's `use_tuned`."""


class ComparisonSettings(Settings):
    pairs: Annotated[list[tuple[Any, Any]], Field(min_length=1)]
    """Each pair [A, B] is two values of one key of the grid, or two cases. It gives A − B."""
    conditions: Annotated[list[Name], Field(min_length=1)] | None = None
    """The test conditions in which each pair is judged. Unset: the one that sentences quote."""

    @field_validator("pairs", mode="before")
    @classmethod
    def _nested(cls, pairs: Any) -> Any:
        if isinstance(pairs, list) and not all(isinstance(pair, list | tuple) for pair in pairs):
            raise ValueError("expected a list of pairs, such as [[dcrf_t, none]]")
        return pairs


class ExperimentSettings(Settings):
    title: str | None = None
    """Its heading in the report."""
    question: str | None = None
    """Stands for it in the report's contents, and heads its finding."""
    set: dict[str, Any] = Field(default_factory=dict)
    """Settings that all its runs share."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    """Settings with several values. Each combination is a variant."""
    cases: dict[Annotated[str, Field(min_length=1)], dict[str, Any]] = Field(default_factory=dict)
    """Variants that no grid gives, each a title with its settings. They override `set`."""
    tune: Tuning | None = None
    """Adds, beside each variant, one whose settings Optuna has chosen on validation."""
    use_tuned: list[Name] = Field(default_factory=list)
    """Earlier experiments. Each variant takes what they chose for its system."""
    use_best: list[Name] = Field(default_factory=list)
    """Earlier searches over a grid. Each variant of their system takes the best one's settings."""
    compare: ComparisonSettings | None = None
    """The pairs of variants to judge. Unset: the report's usual ones."""
    costs: bool = False
    """Also measure each variant's real-time factor and memory."""
    seeds: Count | None = None
    """Unset: the study's `seeds`."""
