"""What a task gives the harness: a few facts, and modules with fixed names in its folder.

They are separate modules so that each job loads, and takes its id from, only what it runs.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import GenericAlias
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from pydantic import Field, create_model

from dcrf_bench.settings.experiment import ExperimentSettings
from dcrf_bench.settings.fields import Name
from dcrf_bench.settings.run import BaseRunSettings
from dcrf_bench.settings.study import Study
from dcrf_bench.settings.systems import Measure, SystemEntry

if TYPE_CHECKING:
    import numpy as np
    import torch

    from dcrf_bench.datasets.tracks import Recording
    from dcrf_bench.report.declaration import Report
    from dcrf_bench.results.example import SoundExample
    from dcrf_bench.training.own_probe import Probed
    from dcrf_bench.training.progress import TrainingData

Values = dict[str, Any]


class Evaluation(NamedTuple):
    # Each has `split`, the task's conditions, its measure, `counts`, and its items as rows.
    scores: list[Values]
    frames: Mapping[str, np.ndarray] = {}  # a value for each frame of each item, for `export`
    transitions: Mapping[str, float] = {}  # measures of the model itself


class TrainedRun(NamedTuple):
    id: str
    variant: str
    settings: Any
    weights: Path
    train: list[Path]
    first_test_song: Path
    evaluation: Path  # the file of its scores


class FeaturesModule(Protocol):
    def cache(self, song: str, tracks: list[Recording], features: Values, path: Path) -> None:
        """Write all that training and testing need of one song, as an .npz file."""


class BatchesModule(Protocol):
    def load(
        self,
        settings: Any,
        train: list[Path],
        validation: list[Path],
        device: torch.device,
        *copies: list[Path],
    ) -> TrainingData:
        """`copies` has the training songs again for each of the settings' `training_copies`."""


class EvaluationModule(Protocol):
    def evaluate(
        self,
        system: Any,
        settings: Any,
        validation: list[Path],
        tests: Mapping[str, list[Path]],
        device: torch.device,
    ) -> Evaluation:
        """`tests` has the songs of each of `evaluation.conditions`."""


class ColumnsModule(Protocol):
    def of_score(self, settings: Any, score: Values) -> Values:
        """What a row of metrics.csv has beside the score and its counts."""

    def metric_name(self, row: Any) -> str:
        """What MLflow calls the measure in this row of metrics.csv."""


class AlterationsModule(Protocol):
    """Needed only if a condition has an `alteration`, or training has copies."""

    def cache(self, original: Path, alteration: Values, features: Values, path: Path) -> None: ...


class CostsModule(Protocol):
    """Needed only for `costs: true`."""

    def steps(
        self, system: Any, settings: Any, song: Path
    ) -> tuple[float, Callable[[], object], Callable[[], object]]:
        """The seconds of some audio, a call that transforms it, and a call that decodes it."""


class ProbingModule(Protocol):
    """Needed only if the task has `roles`."""

    def probe(self, settings: Any) -> Probed:
        """Try a user's model. Raises an explained error, or says what it found."""


class IllustrationsModule(Protocol):
    """Needed only if the report draws more than the tables hold, or plays an example."""

    def arrays(self, shown: list[TrainedRun], every: list[TrainedRun]) -> Values:
        """`shown` is the first seed of the leading experiment."""

    def example(self) -> SoundExample:
        """A mixture that is rendered, whatever the study's data, and its right answer."""

    def answer(self, example: SoundExample, system: Any, run: TrainedRun) -> np.ndarray | None:
        """Its pitch lines in that mixture, or None if it is not to be heard."""


@dataclass(frozen=True)
class Task:
    package: str
    own_settings: type[BaseRunSettings]
    systems: Mapping[str, SystemEntry]
    roles: Mapping[str, SystemEntry]  # the wrapper of a user's model in each
    measure: Measure
    conditions: tuple[str, ...] = ("condition",)  # with `split`, these tell two scores apart
    items: str = "items"  # what is scored one by one; names their table
    item_names: tuple[str, ...] = ("song",)  # the columns that tell its rows apart
    experiment: type[ExperimentSettings] = ExperimentSettings

    @property
    def name(self) -> str:
        return self.package.rpartition(".")[2]

    @cached_property
    def settings(self) -> type[BaseRunSettings]:
        """Its own settings, joined by the sections that its systems declare."""
        classes = (entry.load() for entry in self.systems.values())
        sections: Values = {k: (v, v()) for system in classes for k, v in system.sections.items()}
        joined = _joined("RunSettings", (self.own_settings,), sections)
        joined.task_name, joined.measure = self.name, self.measure
        joined.systems, joined.roles = self.systems, self.roles
        return joined

    @cached_property
    def defaults(self) -> BaseRunSettings:
        return self.settings.model_validate({})

    @cached_property
    def study(self) -> type[Study]:
        described = {name: field.description for name, field in Study.model_fields.items()}
        experiments = GenericAlias(dict, (Name, self.experiment))
        fields: Values = {
            "task": (str, Field(self.name, description=described["task"])),
            "experiments": (experiments, Field(description=described["experiments"])),
        }
        joined = _joined("Study", (self.settings, Study), fields)
        joined.run_settings = self.settings
        return joined

    def has(self, module: str) -> bool:
        return find_spec(f"{self.package}.{module}") is not None

    def _module(self, name: str) -> Any:
        return import_module(f"{self.package}.{name}")

    @property
    def features(self) -> FeaturesModule:
        return self._module("features")

    @property
    def batches(self) -> BatchesModule:
        return self._module("batches")

    @property
    def evaluation(self) -> EvaluationModule:
        return self._module("evaluation")

    @property
    def columns(self) -> ColumnsModule:
        return self._module("columns")

    @property
    def report(self) -> Report:
        """Return the `REPORT` of its module `report`. Without one, it gets the common report."""
        from dcrf_bench.report.declaration import Report

        if self.has("report"):
            return self._module("report").REPORT
        return Report(self.systems, [self.measure])

    @property
    def alterations(self) -> AlterationsModule:
        return self._module("alterations")

    @property
    def costs(self) -> CostsModule:
        return self._module("costs")

    @property
    def probing(self) -> ProbingModule:
        return self._module("probing")

    @property
    def illustrations(self) -> IllustrationsModule:
        return self._module("illustrations")


def _joined(name: str, bases: tuple[Any, ...], fields: Values) -> Any:
    return create_model(name, __base__=bases, **fields)
