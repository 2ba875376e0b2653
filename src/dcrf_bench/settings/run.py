"""The settings that a run of any task has. A task adds its own, and so do its systems."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, field_validator, model_validator

from dcrf_bench.settings.experiment import ExperimentSettings
from dcrf_bench.settings.fields import Count, Name, Number, Positive, Settings
from dcrf_bench.settings.own_models import OwnModel
from dcrf_bench.settings.systems import Measure, SystemEntry

S = TypeVar("S", bound=Settings)


class DatasetSettings(Settings):
    """A dataset's module may declare further keys."""

    model_config = ConfigDict(extra="allow")

    name: str = "rendered"
    root: str | None = None
    """Its folder or manifest. Unset: `BACH10_PATH`, `CHORALEDB_PATH` or `DCRF_DATA_PATH`."""
    labels: Literal["notes", "f0", "hertz", "words"] = "notes"  # `hertz` is unrounded F0
    url: str | None = None
    """Where it is downloaded from when no folder is named. Unset: from its makers."""
    md5: Annotated[str, Field(pattern="^[0-9a-f]{32}$")] | None = None
    """The checksum of that download. Unset: that of the release in [Datasets](datasets.md)."""

    def own(self, kind: type[S]) -> S:
        given = self.model_extra or {}
        return kind.model_validate({key: given[key] for key in given if key in kind.model_fields})


class SplitSettings(Settings):
    train: tuple[str, ...] | None = None
    """Song ids. Unset: every song that is in no other split."""
    validation: tuple[str, ...] | None = None
    """Song ids. Unset: a tenth of the songs, next by id after the test songs."""
    test: tuple[str, ...] | None = None
    """Song ids. Unset: three tenths of the songs, the first by id that are in no other list."""
    fold: Count | None = None
    """Test on this fold of a cross-validation, counted from 1, in place of the three lists."""
    folds: Annotated[Count, Field(ge=2)] = 5
    """How many folds the songs are cut into."""
    train_songs: Count | None = None
    """Train on only the first so many training songs by id, with epochs as long as before."""

    @model_validator(mode="after")
    def _each_song_once(self) -> Self:
        lists = {name: songs for name, songs in self if isinstance(songs, tuple)}
        if self.fold is not None and lists:
            raise ValueError(f"split.fold shares out the songs itself; unset split.{min(lists)}")
        if self.fold is not None and self.fold > self.folds:
            raise ValueError(f"split.fold is {self.fold}, but split.folds is {self.folds}")
        for name, songs in lists.items():
            if not songs:
                raise ValueError(f"split.{name} is empty")
        for song, times in Counter(song for songs in lists.values() for song in songs).items():
            if times > 1:
                where = " and ".join(f"split.{name}" for name in lists if song in lists[name])
                raise ValueError(f"song {song!r} is listed {times} times, in {where}")
        return self


class SystemChoice(Settings):
    temporal: str
    """The system that is trained and tested."""


class LoopSettings(Settings):
    epochs: Count = 500
    """Length of training."""
    segments_per_epoch: Count | None = None
    """The training tracks take turns. Unset: as many segments as tracks."""
    batch_size: Count = 8
    """Segments in a step."""
    lr: Positive = 0.001
    """Adam's learning rate."""
    transition_lr_factor: Positive = 100.0
    """Transitions learn at this multiple of `lr`."""
    weight_decay: Annotated[Number, Field(ge=0)] = 0.0
    """Adam's weight decay."""
    clip_norm: Positive | None = None
    """Clip the gradient to this norm. Unset: no clipping."""
    schedule: Literal["plateau", "linear"] = "plateau"
    """`linear`: the rates rise over the first 5% of the steps, and fall to 0 over the last 70%."""
    plateau_epochs: Count = 100
    """After this many epochs without a better validation score, the rates are cut."""
    plateau_factor: Annotated[Positive, Field(le=1)] = 0.3
    """The rates are then multiplied by this."""
    validate_every: Count = 10
    """Epochs between validations. The best validated epoch is the model that is kept."""

    @model_validator(mode="after")
    def _plateau_is_used(self) -> Self:
        for key in ("plateau_epochs", "plateau_factor") if self.schedule != "plateau" else ():
            if getattr(self, key) != LoopSettings.model_fields[key].default:
                raise ValueError(f"{key} needs `schedule: plateau`")
        return self


class ConditionSettings(Settings):
    """One way to test a trained model."""

    title: str | None = None
    """Its name in the report."""
    dataset: str | None = None
    """Test on this dataset's test songs. Unset: on those of the run's own."""

    @property
    def least_voices(self) -> int:
        """In each test song."""
        return 1

    @property
    def splits(self) -> tuple[str, ...]:
        """Those of its dataset whose songs are tested."""
        return ("test",)

    @property
    def alteration(self) -> dict[str, Any]:
        """What is done to a song's audio, whose features are then cached apart. Empty: nothing."""
        return {}


class ScoringSettings(Settings):
    conditions: Mapping[Name, ConditionSettings] = Field(
        default={"clean": ConditionSettings()}, min_length=1
    )
    """The ways in which each run is tested, by name. Others are compared with the first."""

    @field_validator("conditions")
    @classmethod
    def _titled_apart(cls, conditions: Mapping[str, Any]) -> Mapping[str, Any]:
        titles = Counter(condition.title or name for name, condition in conditions.items())
        title, times = titles.most_common(1)[0]
        if times > 1:
            raise ValueError(f"{times} conditions have the title {title!r}")
        return conditions


class BaseRunSettings(Settings):
    """What an experiment's `set`, `grid` and `tune` can change."""

    # From the task, when it joins its systems' sections to its own.
    task_name: ClassVar[str]
    systems: ClassVar[Mapping[str, SystemEntry]]
    roles: ClassVar[Mapping[str, SystemEntry]]  # the wrapper of a user's model in each
    measure: ClassVar[Measure]

    dataset: DatasetSettings = DatasetSettings()
    split: SplitSettings = SplitSettings()
    features: Settings = Settings()
    model: SystemChoice
    training: LoopSettings = LoopSettings()
    evaluation: ScoringSettings = ScoringSettings()
    models: dict[Name, OwnModel] = Field(default_factory=dict)

    @property
    def system(self) -> Any:
        """The class of its system, which is a `training.system.System`."""
        if (own := self.models.get(self.model.temporal)) is None:
            return self.systems[self.model.temporal].load()
        role = self.roles[own.role].load()
        return role.frozen(own.every_seed) if own.frozen else role

    @property
    def training_copies(self) -> list[dict[str, Any]]:
        """The alterations of each training song that are cached for it to learn from."""
        return []

    @property
    def least_voices(self) -> int:
        """In every song."""
        return 1

    @classmethod
    def sections(cls) -> list[str]:
        fields = cls.model_fields.items()
        return [name for name, field in fields if isinstance(field.default, Settings)]

    def section(self, kind: type[S]) -> S:
        """One that a system declares."""
        return next(values for values in vars(self).values() if isinstance(values, kind))

    def as_tested(self) -> Self:
        """In one spelling, so that equal tests get one id."""
        return self

    def check_within(self, experiment: ExperimentSettings) -> None:
        """Raise an InputError if this variant does not suit its experiment."""

    @model_validator(mode="after")
    def _known_system(self) -> Self:
        if taken := self.models.keys() & {*self.systems, *self.sections()}:
            raise ValueError(f"models.{min(taken)}: that name is taken; choose another")
        for name, model in self.models.items():
            if not self.roles:
                raise ValueError(f"models.{name}: this task takes no models of your own")
            if model.role not in self.roles:
                roles = ", ".join(self.roles)
                raise ValueError(
                    f"models.{name}.role: expected one of {roles} (got {model.role!r})"
                )
        known = [*self.systems, *self.models]
        if self.model.temporal not in known:
            raise ValueError(
                f"model.temporal: expected one of {', '.join(known)} (got {self.model.temporal!r})"
            )
        return self
