"""The settings that a run of any task has. A task adds its own."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from dcrf_bench.common.errors import InputError
from dcrf_bench.settings.experiment import ExperimentSettings
from dcrf_bench.settings.fields import Count, Name, Number, Positive, Settings
from dcrf_bench.settings.own_models import OwnModel
from dcrf_bench.settings.systems import Measure, SystemEntry

S = TypeVar("S", bound=Settings)
Decoder = Literal["own", "frame", "marginals", "viterbi"]
BUILT_IN, SHIPPED, START_FROM = "built_in", "shipped", "training.start_from"
DECODING_SCALE = "model.decoding_scale"
SHIPPED_FOLDER = Path(__file__).parents[1] / "prediction/shipped"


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
    front_end: str = BUILT_IN
    """What stands before a temporal module: the task's network, or a model of yours."""
    objective: Literal["output", "scores", "both", "likelihood"] = "output"
    """Cross-entropy of the module's `output`, the front end's `scores` or `both`; or the CRF's."""
    decoder: Decoder = "own"
    """The module's `own` way; or the best of each `frame`, `marginals` or `viterbi`."""
    decoding_scale: Positive = 1.0
    """A trained dCRF's transition scores are multiplied by this. Nothing is trained again."""


class LoopSettings(Settings):
    start_from: Annotated[str, Field(min_length=1)] | None = None
    """[Fine-tune](evaluation.md#fine-tuning) the `shipped` model, or the model in this file."""
    epochs: Count = 500
    """Length of training."""
    segments_per_epoch: Count | None = None
    """The training tracks take turns. Unset: as many segments as tracks."""
    batch_size: Count = 8
    """Segments in a step."""
    lr: Positive = 0.001
    """Adam's learning rate."""
    optimizer: Literal["adam", "muon"] = "adam"
    """`muon` makes each hidden layer's update orthogonal, and leaves the rest to Adam."""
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
    dataset: str | dict[str, Any] | None = None
    """Test on this dataset: a name, or `{name: custom, root: ...}`. Unset: on the run's own."""
    songs: Literal["test", "others", "all"] = "test"
    """Of another dataset, `others` or `all` can be tested too. With a `root`, `all` by default."""
    decoder: Decoder = "own"
    """Decode a trained chain in another way than `model.decoder`, with no new training."""

    @model_validator(mode="before")
    @classmethod
    def _whole_by_default(cls, given: Any) -> Any:
        dataset = given.get("dataset") if isinstance(given, dict) else None
        if isinstance(dataset, dict) and "name" not in dataset:
            raise ValueError("its dataset needs a name, as in {name: custom, root: manifest.csv}")
        return (
            {"songs": "all"} | given if isinstance(dataset, dict) and "root" in dataset else given
        )

    @property
    def dataset_keys(self) -> dict[str, Any]:
        """Return the keys of its dataset, of which a name alone is the short form."""
        return {"name": self.dataset} if isinstance(self.dataset, str) else self.dataset or {}

    @property
    def dataset_name(self) -> str | None:
        """Return what stands for its dataset in ids and results, which hold no paths."""
        return self.dataset_keys.get("name")

    def tests_on(self, dataset: DatasetSettings) -> bool:
        """Return whether it names these files, or no others."""
        usual = {"name": dataset.name, "root": dataset.root}
        return all(self.dataset_keys.get(key, usual[key]) == usual[key] for key in usual)

    @property
    def least_voices(self) -> int:
        """Return the fewest voices that a test song must have."""
        return 1

    @property
    def splits(self) -> tuple[str, ...]:
        """Return the parts of its dataset whose songs are tested."""
        others = ("validation", "train")
        return {"test": ("test",), "others": others, "all": ("test", *others)}[self.songs]

    @property
    def alteration(self) -> dict[str, Any]:
        """Return what is done to a song's audio, whose features are then cached apart."""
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

    # The task fills these in.
    task_name: ClassVar[str]
    systems: ClassVar[Mapping[str, SystemEntry]]
    roles: ClassVar[Mapping[str, SystemEntry]]  # the system around a user's model, by its role
    measure: ClassVar[Measure]

    dataset: DatasetSettings = DatasetSettings()
    split: SplitSettings = SplitSettings()
    features: Settings = Settings()
    model: SystemChoice
    training: LoopSettings = LoopSettings()
    evaluation: ScoringSettings = ScoringSettings()
    models: dict[Name, OwnModel] = Field(default_factory=dict)

    @property
    def system(self) -> SystemEntry:
        if (own := self.models.get(self.model.temporal)) is None:
            row = self.systems[self.model.temporal]
            rescaled = DECODING_SCALE in row.all_reads and self.model.decoding_scale != 1
            return _rescaled(row) if rescaled else row
        role = self.roles[own.role]
        return _frozen(role, own.role == "temporal", own.every_seed) if own.frozen else role

    @property
    def origin(self) -> dict[str, Any]:
        """Return the changes that give the run whose weights this one takes over, if it has one."""
        if DECODING_SCALE in self.system.all_reads and not self.system.learns:
            return {DECODING_SCALE: 1.0}
        return {"model.temporal": name} if (name := self.system.starts_from) else {}

    @property
    def objective(self) -> str:
        return self.model.objective if "model.objective" in self.system.reads else "output"

    @property
    def decoder(self) -> str:
        return self.model.decoder if "model.decoder" in self.system.reads else self.system.decoder

    @property
    def own_models(self) -> dict[str, OwnModel]:
        """Return the user's models that this run is built from, by name."""
        names = [self.model.temporal]
        if "model.front_end" in self.system.reads and self.model.front_end != BUILT_IN:
            names.append(self.model.front_end)
        return {name: self.models[name] for name in names if name in self.models}

    @property
    def reads(self) -> tuple[str, ...]:
        """Return those of the settings that only some systems read, which this run does."""
        reads = self.system.all_reads
        if self.decoder == "viterbi" and not self.system.has_chain:
            reads += self.systems["none_viterbi"].all_reads
        return reads + ("training.transition_lr_factor",) * bool(self.own_models)

    @property
    def start_file(self) -> Path | None:
        """Return the model's file that this run takes its first weights from, if it has one."""
        name = self.training.start_from if START_FROM in self.reads else None
        name = SHIPPED if self.system.shipped else name
        return self._model_file(name) if name else None

    def _model_file(self, name: str) -> Path:
        shipped = SHIPPED_FOLDER / f"{self.task_name}.safetensors"
        return shipped if name == SHIPPED else Path(name).expanduser()

    @property
    def training_copies(self) -> list[dict[str, Any]]:
        """Return the alterations of each training song that are cached for it to learn from."""
        return []

    @property
    def least_voices(self) -> int:
        """Return the fewest voices that any song must have."""
        return 1

    @classmethod
    def sections(cls) -> list[str]:
        fields = cls.model_fields.items()
        return [name for name, field in fields if isinstance(field.default, Settings)]

    def as_tested(self) -> Self:
        """Return these settings in one spelling, so that equal tests get one id."""
        return self

    def check_within(self, experiment: ExperimentSettings) -> None:
        """Raise an InputError if this variant cannot run, or does not suit its experiment."""
        if missing := [name for name in self.system.packages if not find_spec(name)]:
            raise InputError(
                f"model.temporal: {self.model.temporal} needs {' and '.join(missing)}. In a "
                "checkout, `make install` does it; elsewhere, see “Install” in docs/first-study.md"
            )
        if (start := self.training.start_from) and not self._model_file(start).is_file():
            lack = "this task ships no model" if start == SHIPPED else "there is no such file"
            raise InputError(f"{START_FROM}: {lack} (got {start!r})")
        for name, condition in self.evaluation.conditions.items():
            if condition.decoder != "own" and not self.system.has_chain:
                raise InputError(
                    f"evaluation.conditions.{name}.decoder: {self.model.temporal} has no chain to "
                    "decode. `model.decoder` gives any temporal module one"
                )

    @model_validator(mode="after")
    def _known_system(self) -> Self:
        reserved = [name for name, system in self.systems.items() if system.reserved]
        if taken := self.models.keys() & {*reserved, *self.sections()}:
            raise ValueError(f"models.{min(taken)}: that name is taken; choose another")
        roles = [*self.roles, *["front_end"] * ("temporal" in self.roles)]
        for name, model in self.models.items():
            if not roles:
                raise ValueError(f"models.{name}: this task takes no models of your own")
            _expect(f"models.{name}.role", model.role, roles)
        front_ends = [name for name, model in self.models.items() if model.role == "front_end"]
        systems = [*self.systems, *(name for name in self.models if name not in front_ends)]
        if self.model.temporal in front_ends:
            raise ValueError(
                f"model.temporal: {self.model.temporal} is a front end; name it in model.front_end"
            )
        _expect("model.temporal", self.model.temporal, systems)
        _expect("model.front_end", self.model.front_end, [BUILT_IN, *front_ends])
        return self

    @model_validator(mode="after")
    def _known_test_songs(self) -> Self:
        for name, condition in self.evaluation.conditions.items():
            key = f"evaluation.conditions.{name}"
            try:
                type(self.dataset).model_validate(condition.dataset_keys)
            except ValidationError as error:
                fault = error.errors()[0]
                inner = [*fault["loc"]] if isinstance(condition.dataset, dict) else []
                cause = fault["msg"].removeprefix("Value error, ")
                cause = "unknown setting" if fault["type"] == "extra_forbidden" else cause
                where = ".".join(map(str, [key, "dataset", *inner]))
                raise ValueError(f"{where}: {cause} (got {fault['input']!r})") from None
            if condition.tests_on(self.dataset) and condition.songs != "test":
                raise ValueError(
                    f"{key}: `songs: {condition.songs}` would test a run of {self.dataset.name} "
                    "on its own training songs"
                )
        return self


def _expect(key: str, value: str, known: list[str]) -> None:
    if value not in known:
        raise ValueError(
            f"{key}: expected one of {', '.join(dict.fromkeys(known))} (got {value!r})"
        )


@cache
def _rescaled(row: SystemEntry) -> SystemEntry:
    """Return a dCRF's row for a run that only decodes a trained one at another scale."""
    return replace(row, reads=tuple(key for key in row.reads if key != START_FROM), learns=False)


@cache
def _frozen(role: SystemEntry, is_temporal: bool, every_seed: bool) -> SystemEntry:
    """Return a role for a model that is not trained. A module takes the front end of `none`."""
    return replace(
        role,
        reads=tuple(key for key in role.reads if key not in ("model.objective", START_FROM)),
        learns=False,
        starts_from="none" if is_temporal else None,
        seeded=every_seed or is_temporal,
    )
