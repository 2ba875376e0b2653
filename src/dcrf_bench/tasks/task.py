"""What a task declares. The harness trains, tests, compares and reports from that alone.

A task's code stands in a few modules, so that each job loads, and takes its id from, only what it
runs. mypy holds each of them against its protocol here.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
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

    from dcrf_bench.report.declaration import Report
    from dcrf_bench.results.example import SoundExample
    from dcrf_bench.training.progress import TrainingData

Values = dict[str, Any]


class SongFiles(NamedTuple):
    """The cached features of a run's songs."""

    train: list[Path]
    validation: list[Path]
    copies: Sequence[list[Path]] = ()  # the training songs in each of `settings.training_copies`


class Evaluation(NamedTuple):
    # Each has `split`, the task's conditions, its measure, `counts`, and its items as rows.
    scores: list[Values]
    frames: Mapping[str, np.ndarray] = {}  # a value for each frame of each item, for `export`
    transitions: Mapping[str, float] = {}  # measures of the model itself


class TimedSteps(NamedTuple):
    seconds: float  # of the audio that both steps work on
    transform: Callable[[], object]  # from audio to features
    decode: Callable[[], object]  # from there to the answer


class TrainedRun(NamedTuple):
    id: str
    variant: str
    settings: Any
    weights: Path
    train: list[Path]
    first_test_song: Path
    evaluation: Path  # the file of its scores


class TaskModule(Protocol):
    __name__: str  # from which its source is found, for the ids of the jobs that call it


class FeaturesModule(TaskModule, Protocol):
    def cache(self, song: str, tracks: list[Any], features: Values, path: Path, /) -> None:
        """Write all that training and testing need of one song, as an .npz file."""


class BatchesModule(TaskModule, Protocol):
    def load(self, settings: Any, songs: SongFiles, device: torch.device, /) -> TrainingData:
        """Load the songs that a run is trained and validated on."""


class EvaluationModule(TaskModule, Protocol):
    def evaluate(
        self,
        system: Any,
        settings: Any,
        validation: list[Path],
        tests: Mapping[str, list[Path]],
        device: torch.device,
    ) -> Evaluation:
        """Score the validation songs, and the songs of each of `evaluation.conditions`."""

    def timed_steps(self, system: Any, settings: Any, song: Path, /) -> TimedSteps:
        """Return what `costs: true` times."""


class ReportModule(TaskModule, Protocol):
    REPORT: Report


class AlterationsModule(TaskModule, Protocol):
    def cache(self, original: Path, alteration: Values, features: Values, path: Path) -> None:
        """Write a song's features again, for a condition's `alteration` or a training copy."""


class IllustrationsModule(TaskModule, Protocol):
    def arrays(self, shown: list[TrainedRun], every: list[TrainedRun]) -> Values:
        """Return what the report draws beyond the tables. `shown` are the leading first seeds."""

    def example(self) -> SoundExample:
        """Render a mixture to be played, whatever the study's data, with its right answer."""

    def answer(self, example: SoundExample, system: Any, run: TrainedRun) -> np.ndarray | None:
        """Return the system's pitches in that mixture, or None if it is not to be heard."""


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    own_settings: type[BaseRunSettings]
    systems: Mapping[str, SystemEntry]
    roles: Mapping[str, SystemEntry]  # the system around a user's model, by its role
    measure: Measure
    features: FeaturesModule
    batches: BatchesModule
    evaluation: EvaluationModule
    report: ReportModule | None = None
    alterations: AlterationsModule | None = None
    illustrations: IllustrationsModule | None = None
    # From a run's settings and one of its scores, further columns for that row of metrics.csv.
    columns: Callable[[Any, Values], Values] = lambda settings, score: {}
    metric_name: Callable[[Any], str] | None = None  # replaces the usual `name_in_mlflow`
    conditions: tuple[str, ...] = ("condition",)  # with `split`, these tell two scores apart
    items: str = "items"  # what is scored one by one; names their table
    item_names: tuple[str, ...] = ("song",)  # the columns that tell its rows apart
    experiment: type[ExperimentSettings] = ExperimentSettings

    @cached_property
    def settings(self) -> type[BaseRunSettings]:
        """Return its settings, which then know its systems and its measure."""
        joined = _joined("RunSettings", (self.own_settings,), {})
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

    def name_in_mlflow(self, row: Any) -> str:
        """Return what MLflow calls the measure in this row of metrics.csv."""
        usual = f"{row.condition}/{row.split}_{self.measure.name}"
        return self.metric_name(row) if self.metric_name else usual

    @property
    def declared_report(self) -> Report:
        """Return what its report is made from. Without a module `report`, all is by default."""
        from dcrf_bench.report.declaration import Report

        return self.report.REPORT if self.report else Report(self.systems, [self.measure])


def _joined(name: str, bases: tuple[Any, ...], fields: Values) -> Any:
    return create_model(name, __base__=bases, **fields)
