"""Each job is described by one of these classes. Its id is a digest of all that it depends on."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, SerializeAsAny, ValidationInfo

from dcrf_bench.common.files import read_result, write_result
from dcrf_bench.datasets.manifest import SongEntry
from dcrf_bench.settings.experiment import Range
from dcrf_bench.settings.run import BaseRunSettings, DatasetSettings, SplitSettings
from dcrf_bench.settings.study import Study
from dcrf_bench.settings.toy import ToySettings
from dcrf_bench.tasks.registry import task_named
from dcrf_bench.tasks.task import Task

STARTED = "started"
RESULT_TEXT = "result.txt"  # beside a report, so that the terminal needs no library to show it


def _of_its_task(kind: str) -> BeforeValidator:
    def validate(value: Any, info: ValidationInfo) -> Any:
        return getattr(task_named(info.data["task_name"]), kind).model_validate(value)

    return BeforeValidator(validate)


TaskSettings = Annotated[SerializeAsAny[BaseRunSettings], _of_its_task("settings")]
TaskStudy = Annotated[SerializeAsAny[Study], _of_its_task("study")]


@cache  # since a large plan asks for each path many times
def _paths(folder: Path, patterns: tuple[str, ...], name: str) -> tuple[Path, ...]:
    return tuple(folder / pattern.format(id=name) for pattern in patterns)


class Job(BaseModel):
    rule: ClassVar[str]  # its rule, and its module in dcrf_bench.workflow.rules
    patterns: ClassVar[tuple[str, ...]]  # where its outputs lie under `folder`

    folder: Path
    id: str = ""
    task_name: str | None = None
    parts: dict[str, str] = {}  # the marks of the source that its id stands for

    @property
    def task(self) -> Task:
        return task_named(self.task_name)

    @property
    def output(self) -> Path:
        return self.outputs[0]

    @property
    def outputs(self) -> tuple[Path, ...]:
        return _paths(self.folder, self.patterns, self.id)

    @property
    def announcement(self) -> Path:
        """Return the file from which `dcrf-bench ui` learns that a training or test has begun."""
        return self.folder / STARTED / self.rule / self.id

    @property
    def failure(self) -> Path:
        """Return the file that tells `dcrf-bench ui` why the job's last attempt failed."""
        return self.folder / STARTED / "failed" / self.id

    def finish(self, result: dict[str, Any]) -> None:
        write_result(self.output, {"id": self.id} | result)

    @property
    def inputs(self) -> list[Path]:
        return []

    @property
    def weights_used(self) -> Path | None:
        """Return the weights that it tests or starts from."""
        return None


class DownloadJob(Job):
    rule = "download"
    patterns = ("{id}.complete",)

    dataset: DatasetSettings

    @property
    def root(self) -> Path:
        return self.folder / self.id


class CheckJob(Job):
    rule = "check"
    patterns = ("checks/{id}.json",)

    study: TaskStudy


class ManifestJob(Job):
    rule = "manifest"
    patterns = ("manifests/{id}.json",)

    dataset: DatasetSettings
    split: SplitSettings | None


class FeaturesJob(Job):
    rule = "features"
    patterns = ("features/{id}.npz",)

    dataset: DatasetSettings
    song: SongEntry
    features: dict[str, Any]


class AlterJob(Job):
    rule = "alter"
    patterns = ("altered/{id}.npz",)

    original: Path
    alteration: dict[str, Any]
    features: dict[str, Any]

    @property
    def inputs(self) -> list[Path]:
        return [self.original]


class NetworkJob(Job):
    """This job runs a network. Where it runs is no part of its id."""

    settings: TaskSettings
    device: str
    jobs_per_gpu: int
    validation: list[Path]


class TrainJob(NetworkJob):
    rule = "train"
    patterns = ("runs/{id}/run.json", "runs/{id}/weights.pt")

    seed: int = 0
    workers: int = 0  # its spare cores, which move no number
    train: list[Path]
    copies: list[list[Path]] = []  # the training songs again, in each alteration
    songs: dict[str, list[str]]  # the names of those for training and validation
    parent: Path | None = None  # the run.json of the run that it starts from
    start_digest: str | None = None  # of the model's file that it starts from

    @property
    def weights(self) -> Path:
        return self.outputs[1]

    @property
    def checkpoint(self) -> Path:
        """Return its checkpoint. It is no output, since Snakemake deletes those of a failed job."""
        return self.output.with_name("checkpoint.pt")

    @property
    def weights_used(self) -> Path | None:
        return self.parent and self.parent.with_name(self.weights.name)

    @property
    def inputs(self) -> list[Path]:
        parent = filter(None, [self.weights_used])
        return [*self.train, *self.validation, *(p for copy in self.copies for p in copy), *parent]


class EvaluateJob(NetworkJob):
    rule = "evaluate"
    patterns = ("evaluations/{id}.json", "evaluations/{id}.npz")

    weights: Path
    tests: dict[str, list[Path]]  # by condition

    @property
    def frames(self) -> Path:
        return self.outputs[1]

    @property
    def first_song(self) -> Path:
        return next(iter(self.tests.values()))[0]

    @property
    def weights_used(self) -> Path:
        return self.weights

    @property
    def inputs(self) -> list[Path]:
        tests = dict.fromkeys(path for paths in self.tests.values() for path in paths)
        return [self.weights, *self.validation, *tests]


class CostJob(Job):
    rule = "cost"
    patterns = ("costs/{id}.json",)

    settings: TaskSettings
    weights: Path
    song: Path

    @property
    def weights_used(self) -> Path:
        return self.weights

    @property
    def inputs(self) -> list[Path]:
        return [self.weights, self.song]


class ToyJob(Job):
    rule = "toy"
    patterns = ("toy/{id}.json",)

    toy: ToySettings


class Trial(BaseModel):
    point: dict[str, int | float]
    runs: list[Path]  # the run.json of each seed


class ProposeJob(Job):
    rule = "propose"
    patterns = ("proposals/{id}.json",)

    search_id: str
    search: dict[str, Range]
    whole: list[str]  # the searched settings that take whole numbers
    untuned: dict[str, int | float | None]
    earlier: list[Trial]
    count: int
    spread: bool

    @property
    def inputs(self) -> list[Path]:
        return [run for trial in self.earlier for run in trial.runs]


class CollectJob(Job):
    rule = "collect"
    patterns = ("study.json",)

    study: TaskStudy


class IllustrateJob(CollectJob):
    rule = "illustrate"
    patterns = ("illustrations.npz",)


class ReportJob(Job):
    rule = "report"

    report: Path  # its folder


class OverviewJob(ReportJob):
    rule = "overview"
    patterns = (".in-overview",)


class TrackJob(Job):
    rule = "track"
    patterns = (".tracked",)


class DivergenceJob(Job):
    rule = "divergence"
    patterns = (".no-divergence",)


def _kinds(kind: type[Job]) -> list[type[Job]]:
    return [each for child in kind.__subclasses__() for each in (child, *_kinds(child))]


JOBS = {job.rule: job for job in _kinds(Job) if "rule" in vars(job)}


def divergence(of_run: Path) -> str | None:
    """Return why a finished run diverged, if it did. It takes any file of the run's folder."""
    return read_result(of_run.with_name("run.json")).get("diverged")
