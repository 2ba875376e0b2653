"""A study: shared run settings, and experiments that vary them."""

import difflib
import itertools
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from dcrf_bench.errors import InputError
from dcrf_bench.settings.catalogue import TEMPORAL_MODULES
from dcrf_bench.settings.run import Count, Number, RunSettings, Section

MOST_RUNS = 20_000
# Names become folders and file names.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=60)]


class Range(Section):
    low: Number
    high: Number
    log: bool = True
    """Search on a logarithmic scale."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and self.low <= 0:
            raise ValueError("low must be above 0 on a logarithmic scale")
        return self


class Tuning(Section):
    search: Annotated[dict[str, Range], Field(min_length=1)]
    """Real-valued settings, each with its range."""
    trials: Count = 12
    """Trials in all. Raising it continues the search."""
    seeds: Count = 2
    """A trial's score is its best validation accuracy, averaged over this many seeds."""
    trials_at_once: Count = 2
    """Trials that are proposed together, and so can train side by side."""


class Experiment(Section):
    title: str | None = None
    """Its heading in the report."""
    set: dict[str, Any] = Field(default_factory=dict)
    """Settings that all its runs share."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    """Settings with several values. Each combination is a variant."""
    tune: Tuning | None = None
    """Adds, beside each variant, one whose settings Optuna has chosen on validation."""
    seeds: Count | None = None
    """Unset: the study's `seeds`."""


@dataclass(frozen=True)
class Variant:
    changes: dict[str, Any]  # what sets it apart within its experiment
    settings: RunSettings

    @property
    def name(self) -> str:
        parts = (f"{key}={_short(value)}" for key, value in self.changes.items())
        return ", ".join(parts) or "default"


class Study(RunSettings):
    study: Name = "demo"
    """Outputs go to `results/<study>` and `reports/<study>`."""
    seeds: Count = 5
    """Each variant is trained with the seeds 0, 1, 2 and so on."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU where there is one."""
    jobs_per_gpu: Count = 2
    """Jobs that may share one GPU."""
    enabled: Annotated[list[Name], Field(min_length=1)]
    """The experiments to run."""
    experiments: dict[Name, Experiment]

    @property
    def leading_experiment(self) -> str:
        """The first that compares temporal modules, or else the first of all."""
        grids = {name: self.experiments[name].grid for name in self.enabled}
        return next((name for name in grids if "model.temporal" in grids[name]), self.enabled[0])

    def variants(self, name: str) -> list[Variant]:
        experiment = self.experiments[name]
        shared = RunSettings(**{key: getattr(self, key) for key in RunSettings.model_fields})
        variants = []
        for values in itertools.product(*experiment.grid.values()):
            point = dict(zip(experiment.grid, values, strict=True))
            settings = changed(shared, experiment.set | point)
            checked = flatten(settings)
            variants.append(Variant({key: checked[key] for key in point}, settings))
        return variants

    def seeds_of(self, name: str) -> range:
        return range(self.experiments[name].seeds or self.seeds)


def flatten(settings: RunSettings) -> dict[str, Any]:
    """The settings by dotted key, such as `model.gamma`."""
    return {
        f"{section}.{key}": value
        for section, values in settings.model_dump(mode="json").items()
        for key, value in values.items()
    }


def changed(settings: RunSettings, changes: Mapping[str, Any]) -> RunSettings:
    """A checked copy with new values at dotted keys."""
    content = settings.model_dump()
    for key, value in changes.items():
        section, _, name = key.partition(".")
        if name not in content.get(section, {}):
            raise InputError(f"{key}: {_unknown(key)}")
        content[section][name] = value
    try:
        return RunSettings.model_validate(content)
    except ValidationError as error:
        raise InputError(_explain(error)) from None


def unread_settings(temporal: str) -> set[str]:
    """The settings that belong to other temporal modules."""
    owned = {key for module in TEMPORAL_MODULES.values() for key in module.reads}
    return owned - set(TEMPORAL_MODULES[temporal].reads)


def load_study(config: Mapping[str, Any]) -> Study:
    """Check a whole configuration, and every run that it leads to."""
    try:
        study = Study.model_validate(config)
    except ValidationError as error:
        raise InputError(_explain(error)) from None
    if study.study.lower() == "reference":
        raise InputError("study: the name 'reference' is kept for the committed results")
    for name in study.enabled:
        if name not in study.experiments:
            known = ", ".join(study.experiments)
            raise InputError(f"enabled: there is no experiment {name!r}; there are {known}")
        if study.enabled.count(name) > 1:
            raise InputError(f"enabled: {name!r} is listed twice")
        try:
            _check_experiment(study, name)
        except InputError as error:
            raise InputError(f"experiments.{name}: {error}") from None
    return study


def _check_experiment(study: Study, name: str) -> None:
    experiment = study.experiments[name]
    search = experiment.tune.search if experiment.tune else {}
    keys = [*experiment.set, *experiment.grid, *search]
    for key in keys:
        if keys.count(key) > 1:
            raise InputError(f"{key} stands in more than one of set, grid and tune")
    runs = experiment.seeds or study.seeds
    if experiment.tune:
        runs = 2 * runs + experiment.tune.trials * experiment.tune.seeds
    runs *= math.prod(len(values) for values in experiment.grid.values())
    if runs > MOST_RUNS:
        raise InputError(f"it expands to {runs:,} runs, and the limit is {MOST_RUNS:,}")

    variants = study.variants(name)
    if len({variant.name for variant in variants}) < len(variants):
        raise InputError("grid: a value is listed twice")
    for key in [*experiment.grid, *search]:
        if all(key in unread_settings(variant.settings.model.temporal) for variant in variants):
            raise InputError(f"{key} has no effect on this experiment's temporal module")
    for key, bounds in search.items():
        if key.startswith("evaluation.") or key == "training.validation_sir_db":
            raise InputError(f"{key} cannot be tuned: it sets how a model is scored, not trained")
        for variant, bound in itertools.product(variants, (bounds.low, bounds.high)):
            if not isinstance(flatten(changed(variant.settings, {key: bound}))[key], float):
                raise InputError(f"{key} cannot be tuned: it is not real-valued; use a grid")


def _short(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value)


def _unknown(key: str) -> str:
    known = list(flatten(RunSettings()))
    if key in RunSettings.model_fields:
        return f"name one setting in it, such as {next(k for k in known if k.startswith(key))}"
    # Each setting can be found by its whole key, or by its last part alone.
    spellings = {name.rpartition(".")[2]: name for name in reversed(known)}
    spellings |= {name: name for name in [*known, *Study.model_fields] if name != key}
    close = difflib.get_close_matches(key, spellings, n=1)
    return "unknown setting" + (f"; did you mean {spellings[close[0]]}?" if close else "")


def _explain(error: ValidationError) -> str:
    lines = []
    for problem in error.errors():
        key = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            message = "unknown setting" if key.startswith("experiments.") else _unknown(key)
        elif not isinstance(problem["input"], Mapping):
            message += f" (got {problem['input']!r})"
        lines.append(f"{key}: {message}")
    return "\n".join(lines)
