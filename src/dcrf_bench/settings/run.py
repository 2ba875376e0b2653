"""Every setting of one run. The defaults are the paper's protocol."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from dcrf_bench.settings.catalogue import DATASETS, TEMPORAL_MODULES

LOWEST_HZ = 440 * 2 ** (-45 / 12)  # C1, the centre of bin 0


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _one_of(table: Mapping[str, object]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in table:
            raise ValueError(f"expected one of {', '.join(table)}")
        return name

    return AfterValidator(check)


# YAML reads `yes` and `off` as booleans, which would otherwise pass for 1 and 0.
Number = Annotated[float, BeforeValidator(_not_boolean)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Positive = Annotated[Number, Field(gt=0)]
Count = Annotated[Whole, Field(ge=1)]
# Below 0 dB the target would no longer be the louder voice.
Decibels = Annotated[Number, Field(ge=0, le=120)]


class Section(BaseModel):
    """A group of settings that refuses unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class DatasetSettings(Section):
    name: Annotated[str, _one_of(DATASETS)] = "rendered"
    """`rendered`, `bach10` or `choralebricks`."""
    root: str | None = None
    """The dataset's folder. Unset: `BACH10_PATH` or `CHORALEDB_PATH`."""
    labels: Literal["notes", "f0"] = "notes"
    """Label frames from note annotations, or from F0 rounded to a semitone."""
    url: str = "https://zenodo.org/records/20849469/files/01_AudioAndAnnotations.zip"
    """Where ChoraleBricks is downloaded from when no folder is named."""
    md5: Annotated[str, Field(pattern="^[0-9a-f]{32}$")] = "297f56cd78be1b3277a437c7206cfb7c"
    """The checksum of that download."""


class SplitSettings(Section):
    train: tuple[str, ...] | None = None
    """Song ids. Unset: every song that is in no other split."""
    validation: tuple[str, ...] | None = None
    """Song ids. Unset: the first song by id after the test songs."""
    test: tuple[str, ...] | None = None
    """Song ids. Unset: the first three by id that are in no other list."""

    @model_validator(mode="after")
    def _each_song_once(self) -> Self:
        lists = {name: songs for name, songs in self if songs is not None}
        for name, songs in lists.items():
            if not songs:
                raise ValueError(f"split.{name} is empty")
        for song, times in Counter(song for songs in lists.values() for song in songs).items():
            if times > 1:
                where = " and ".join(f"split.{name}" for name in lists if song in lists[name])
                raise ValueError(f"song {song!r} is listed {times} times, in {where}")
        return self


class FeatureSettings(Section):
    sample_rate: Count = 16_000
    """Audio is resampled to this rate, in Hz."""
    hop: Count = 320
    """Samples between frames."""
    bins: Count = 207
    """Constant-Q bins, upwards from C1 (32.7 Hz)."""
    bins_per_semitone: Count = 3
    """Frequency resolution."""

    @property
    def frame_rate(self) -> float:
        return self.sample_rate / self.hop

    @model_validator(mode="after")
    def _bins_fit(self) -> Self:
        octave = 12 * self.bins_per_semitone
        if self.bins < octave:
            raise ValueError(f"features.bins must cover an octave, which is {octave} bins")
        # Two bins of room for the highest filter's bandwidth.
        if (self.bins + 2) / octave > 20 or (
            LOWEST_HZ * 2 ** ((self.bins + 2) / octave) > self.sample_rate / 2
        ):
            raise ValueError("features.bins reaches past half of features.sample_rate")
        return self


class MixingSettings(Section):
    rms: Positive = 0.1
    """Every mixture is brought to this level, so that recording gain cannot matter."""
    compression: Positive = 10.0
    """The model sees log(1 + compression · magnitude)."""


class ModelSettings(Section):
    temporal: Annotated[str, _one_of(TEMPORAL_MODULES)] = "dcrf_t"
    """`none`, `bilstm`, `dcrf` (full matrix) or `dcrf_t` (Toeplitz)."""
    gamma: Positive = 1.0
    """The dCRF's temperature."""
    transition_start: Literal["normal", "zeros", "band"] = "normal"
    """Initial transitions: standard normal, zeros, or a hand-set band that favours staying."""
    learn_transitions: bool = True
    """False keeps the transitions at their start."""
    lstm_units: Count = 50
    """Units in each direction of the BiLSTM."""
    pooling_grid: Literal["centred", "upward"] = "centred"
    """A semitone is bins 3k-1, 3k, 3k+1 (`centred`) or 3k, 3k+1, 3k+2 (`upward`)."""
    renormalise: bool = True
    """Make the 12 pooled values sum to 1 before the loss."""


class TrainingSettings(Section):
    epochs: Count = 500
    """Length of training."""
    passes_per_epoch: Count = 1
    """How often each training track is the target in one epoch."""
    batch_size: Count = 8
    """Segments in a step."""
    segment_seconds: Positive = 10.0
    """Length of a segment."""
    sir_db: tuple[Decibels, Decibels] = (0.0, 40.0)
    """Each segment's signal-to-interference ratio is uniform in this range."""
    lr: Positive = 0.001
    """Adam's learning rate."""
    transition_lr_factor: Positive = 100.0
    """Transitions learn at this multiple of `lr`."""
    weight_decay: Annotated[Number, Field(ge=0)] = 0.0
    """Adam's weight decay."""
    clip_norm: Positive | None = None
    """Clip the gradient to this norm. Unset: no clipping."""
    plateau_epochs: Count = 100
    """After this many epochs without a better validation accuracy, the rates are cut."""
    plateau_factor: Annotated[Positive, Field(le=1)] = 0.3
    """The rates are then multiplied by this."""
    validate_every: Count = 10
    """Epochs between validations. The best validated epoch is the model that is kept."""
    validation_sir_db: Decibels = 5.0
    """The ratio of the validation mixtures."""

    @field_validator("sir_db")
    @classmethod
    def _ordered(cls, bounds: tuple[float, float]) -> tuple[float, float]:
        if bounds[0] > bounds[1]:
            raise ValueError("expected [lowest, highest]")
        return bounds


class EvaluationSettings(Section):
    sir_db: Annotated[tuple[Decibels, ...], Field(min_length=1)] = (
        0.0,
        2.0,
        5.0,
        10.0,
        15.0,
        20.0,
        30.0,
        40.0,
    )
    """The ratios at which every test pair is mixed."""
    gamma: Positive | None = None
    """Decode a trained dCRF at this temperature. Unset: `model.gamma`."""

    @field_validator("sir_db")
    @classmethod
    def _sorted(cls, ratios: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(ratios)))


class RunSettings(Section):
    """What an experiment's `set`, `grid` and `tune` can change."""

    dataset: DatasetSettings = DatasetSettings()
    split: SplitSettings = SplitSettings()
    features: FeatureSettings = FeatureSettings()
    mixing: MixingSettings = MixingSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
