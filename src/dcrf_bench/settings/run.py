"""Every setting of one run. The defaults are the paper's protocol."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from dcrf_bench.settings.baselines import (
    BandSettings,
    DnnSettings,
    FineTuningSettings,
    GmmSettings,
    PyinSettings,
)
from dcrf_bench.settings.catalogue import DATASETS, OWN_MODELS, TEMPORAL_MODULES, Temporal
from dcrf_bench.settings.fields import (
    Count,
    Decibels,
    Name,
    Number,
    Positive,
    Section,
    Whole,
    one_of,
)
from dcrf_bench.settings.own_models import OwnModel
from dcrf_bench.settings.streams import StreamsSettings

LOWEST_PITCH = 24  # C1, the centre of bin 0
LOWEST_HZ = 440 * 2 ** ((LOWEST_PITCH - 69) / 12)


class DatasetSettings(Section):
    name: Annotated[str, one_of(DATASETS)] = "rendered"
    """`rendered`, `bach10`, `choralebricks`, or `custom` for your own recordings."""
    root: str | None = None
    """Its folder or manifest. Unset: `BACH10_PATH`, `CHORALEDB_PATH` or `DCRF_DATA_PATH`."""
    labels: Literal["notes", "f0"] = "notes"
    """Label frames from note annotations, or from F0 rounded to a semitone."""
    least_agreement: Annotated[Number, Field(ge=0, le=1)] = 0.5
    """`custom`: labels are refused if a pitch tracker agrees in a smaller share of frames."""
    url: str = "https://zenodo.org/records/20849469/files/01_AudioAndAnnotations.zip"
    """Where ChoraleBricks is downloaded from when no folder is named: release 1.1.0."""
    md5: Annotated[str, Field(pattern="^[0-9a-f]{32}$")] = "297f56cd78be1b3277a437c7206cfb7c"
    """The checksum of that download."""


class SplitSettings(Section):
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
    temporal: str = "dcrf_t"
    """`none`, `bilstm`, `dcrf`, `dcrf_t` (Toeplitz), `dcrf_streams`, a classic system, or yours."""
    states: Literal["bins", "classes"] = "bins"
    """The temporal module works on the frequency bins, or on scores pooled to 12 classes."""
    gamma: Positive = 1.0
    """The dCRF's temperature."""
    transitions: Literal["learned", "band", "counted"] = "learned"
    """Learned, or fixed: as a hand-set band that favours staying, or counted from the labels."""
    transition_start: Literal["normal", "zeros", "band", "counted"] = "normal"
    """Where learned transitions start. `normal` is standard normal."""
    lstm_units: Count = 50
    """Units in each direction of the BiLSTM."""
    lstm_context: bool = False
    """The BiLSTM also reads the mean spectrum of the whole recording."""
    pooling_grid: Literal["centred", "upward"] = "centred"
    """A semitone is bins 3k-1, 3k, 3k+1 (`centred`) or 3k, 3k+1, 3k+2 (`upward`)."""
    renormalise: bool = True
    """Make the 12 pooled values sum to 1 before the loss."""


class TrainingSettings(Section):
    epochs: Count = 500
    """Length of training."""
    segments_per_epoch: Count | None = None
    """The training tracks take turns as the target. Unset: as many segments as tracks."""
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


class Alteration(Section):
    """What is done to a test song's audio."""

    reverb_seconds: Annotated[Positive, Field(le=10)] | None = None
    """Play each track in a room with this reverberation time."""
    shift_semitones: Annotated[Number, Field(ge=-12, le=12)] = 0.0
    """Resample to this much higher. Labels move by the nearest whole number."""
    background: Literal["noise", "percussion"] | None = None
    """Add pink noise, or a drum pattern."""
    one_register: bool = False
    """Move each track by whole octaves to the song's middle, so that the voices often cross."""


class Condition(Alteration):
    """One way to test a trained model."""

    title: str | None = None
    """Its name in the report."""
    dataset: Annotated[str, one_of(DATASETS)] | None = None
    """Test on this dataset's test songs. Unset: on those of the run's own."""
    interferers: Annotated[Whole, Field(ge=0, le=3)] = 1
    """Other voices, equally loud. The ratio is that of the target to their summed energies."""
    background_db: Annotated[Number, Field(ge=-20, le=120)] = 10.0
    """How far the background lies below the target."""
    piece_seconds: Annotated[Positive, Field(ge=0.1)] | None = None
    """Decode in pieces of this length. Unset: whole tracks."""
    decoder: Literal["own", "frame", "marginals", "viterbi"] = "own"
    """Decode a chain's scores by per-frame maximum, by marginals or by Viterbi."""
    lead_passes: bool = False
    """Target and interferer change places halfway, and the truth follows the louder."""
    frames: Literal["all", "crossed", "unison", "octave", "target_louder", "interferer_louder"] = (
        "all"
    )
    """Score only the frames of this kind."""

    @model_validator(mode="after")
    def _level_of_something(self) -> Self:
        usual = Condition.model_fields["background_db"].default
        if self.background is None and self.background_db != usual:
            raise ValueError("background_db needs `background: noise` or `percussion`")
        return self

    @model_validator(mode="after")
    def _of_a_pair(self) -> Self:
        if (self.lead_passes or self.frames != "all") and self.interferers != 1:
            raise ValueError("lead_passes and frames need exactly one interferer")
        if self.lead_passes and self.background:
            raise ValueError("lead_passes cannot be combined with a background")
        return self

    @property
    def needs_audio(self) -> bool:
        return self.lead_passes or self.frames.endswith("louder")

    @property
    def alteration(self) -> Alteration:
        return Alteration(**{name: getattr(self, name) for name in Alteration.model_fields})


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
    gate_seconds: Positive | None = None
    """The gate of a trained `dcrf_streams` hears this long a window. Unset: the whole recording."""
    conditions: dict[Name, Condition] = Field(default={"clean": Condition()}, min_length=1)
    """The ways in which each run is tested, by name. Others are compared with the first."""

    @field_validator("sir_db")
    @classmethod
    def _sorted(cls, ratios: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(ratios)))

    @field_validator("conditions")
    @classmethod
    def _titled_apart(cls, conditions: dict[str, Condition]) -> dict[str, Condition]:
        titles = Counter(condition.title or name for name, condition in conditions.items())
        title, times = titles.most_common(1)[0]
        if times > 1:
            raise ValueError(f"{times} conditions have the title {title!r}")
        return conditions


class RunSettings(Section):
    """What an experiment's `set`, `grid` and `tune` can change."""

    dataset: DatasetSettings = DatasetSettings()
    split: SplitSettings = SplitSettings()
    features: FeatureSettings = FeatureSettings()
    mixing: MixingSettings = MixingSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    streams: StreamsSettings = StreamsSettings()
    band: BandSettings = BandSettings()
    pyin: PyinSettings = PyinSettings()
    gmm_hmm: GmmSettings = GmmSettings()
    dnn_hmm: DnnSettings = DnnSettings()
    fine_tuning: FineTuningSettings = FineTuningSettings()
    models: dict[Name, OwnModel] = Field(default_factory=dict)

    @property
    def system(self) -> Temporal:
        name = self.model.temporal
        return OWN_MODELS[self.models[name].role] if name in self.models else TEMPORAL_MODULES[name]

    @model_validator(mode="after")
    def _known_system(self) -> Self:
        if taken := self.models.keys() & {*TEMPORAL_MODULES, *RunSettings.model_fields}:
            raise ValueError(f"models.{min(taken)}: that name is taken; choose another")
        known = [*TEMPORAL_MODULES, *self.models]
        if self.model.temporal not in known:
            raise ValueError(
                f"model.temporal: expected one of {', '.join(known)} (got {self.model.temporal!r})"
            )
        return self
