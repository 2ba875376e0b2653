"""The task's settings. The defaults are the paper's protocol."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.catalogue import DATASETS, KnownDatasetSettings
from dcrf_bench.settings.experiment import ComparisonSettings, ExperimentSettings
from dcrf_bench.settings.fields import Count, Name, Number, Positive, Settings, Whole, one_of
from dcrf_bench.settings.run import (
    BaseRunSettings,
    ConditionSettings,
    LoopSettings,
    ScoringSettings,
    SystemChoice,
)

# Below 0 dB the target would no longer be the louder voice.
Decibels = Annotated[Number, Field(ge=0, le=120)]
BackgroundDecibels = Annotated[Number, Field(ge=-20, le=120)]
RoomSeconds = Annotated[Positive, Field(le=10)]
Share = Annotated[Number, Field(ge=0, le=1)]


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("expected [lowest, highest]")
    return bounds


class MixingSettings(Settings):
    rms: Positive = 0.1
    """Every mixture is brought to this level, so that recording gain cannot matter."""
    compression: Positive = 10.0
    """The model sees log(1 + compression · magnitude)."""


class ModelSettings(SystemChoice):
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


class TrainingSettings(LoopSettings):
    segment_seconds: Positive = 10.0
    """Length of a segment."""
    sir_db: tuple[Decibels, Decibels] = (0.0, 40.0)
    """Each segment's signal-to-interference ratio is uniform in this range."""
    validation_sir_db: Decibels = 5.0
    """The ratio of the validation mixtures."""

    _in_order = field_validator("sir_db")(_ordered)


class AugmentationSettings(Settings):
    shift_semitones: Annotated[Whole, Field(ge=0, le=12)] = 0
    """Copies of each training song are up to this many semitones higher or lower. Labels move."""
    detune_cents: Annotated[Number, Field(ge=0, le=50)] = 0.0
    """The copies are also up to this far out of tune."""
    reverb: Share = 0.0
    """The share of the copies that are played in a room."""
    reverb_seconds: tuple[RoomSeconds, RoomSeconds] = (0.2, 1.5)
    """A room's reverberation time is uniform in this range."""
    copies: Annotated[Count, Field(le=100)] = 6
    """How many such copies are cached. A segment comes from any of them, or from the original."""
    noise: Share = 0.0
    """The share of the training segments that get pink noise."""
    percussion: Share = 0.0
    """The share that get a drum pattern."""
    background_db: tuple[BackgroundDecibels, BackgroundDecibels] = (0.0, 30.0)
    """How far each lies below the target is uniform in this range."""

    _in_order = field_validator("reverb_seconds", "background_db")(_ordered)

    @property
    def backgrounds(self) -> dict[str, float]:
        shares = {"noise": self.noise, "percussion": self.percussion}
        return {name: share for name, share in shares.items() if share}


class Alteration(Settings):
    """What is done to a test song's audio."""

    reverb_seconds: RoomSeconds | None = None
    """Play each track in a room with this reverberation time."""
    shift_semitones: Annotated[Number, Field(ge=-12, le=12)] = 0.0
    """Resample to this much higher. Labels move by the nearest whole number."""
    background: Literal["noise", "percussion"] | None = None
    """Add pink noise, or a drum pattern."""
    one_register: bool = False
    """Move each track by whole octaves to the song's middle, so that the voices often cross."""


class Condition(ConditionSettings, Alteration):
    dataset: Annotated[str, one_of(DATASETS)] | None = None
    """Test on this dataset's test songs. Unset: on those of the run's own."""
    interferers: Annotated[Whole, Field(ge=0, le=3)] = 1
    """Other voices, equally loud. The ratio is that of the target to their summed energies."""
    background_db: BackgroundDecibels = 10.0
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
    def least_voices(self) -> int:
        return self.interferers + 1

    @property
    def alteration(self) -> dict[str, Any]:
        values = self.model_dump(include=set(Alteration.model_fields))
        return {} if values == Alteration().model_dump() else values


class EvaluationSettings(ScoringSettings):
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


class RatioComparisonSettings(ComparisonSettings):
    sir_db: Annotated[tuple[Decibels, ...], Field(min_length=1)] = (5.0,)
    """The ratios at which each pair is compared. Holm's correction covers them all."""


class RatioExperimentSettings(ExperimentSettings):
    headline_db: Decibels | None = None
    """The ratio that its answer quotes. Unset: the tested one nearest to validation's."""
    compare: RatioComparisonSettings | None = None
    """The pairs of variants to judge. Unset: the report's usual ones."""


class RunSettings(BaseRunSettings):
    dataset: KnownDatasetSettings = KnownDatasetSettings()
    features: FeatureSettings = FeatureSettings()
    mixing: MixingSettings = MixingSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    augmentation: AugmentationSettings = AugmentationSettings()
    evaluation: EvaluationSettings = EvaluationSettings()

    @property
    def least_voices(self) -> int:
        return 2

    @property
    def training_copies(self) -> list[dict[str, Any]]:
        """Copy 0 is the song as it is. Each has a track for each background."""
        wanted = self.augmentation
        shared: dict[str, Any] = {"backgrounds": list(wanted.backgrounds)}
        if not (wanted.shift_semitones or wanted.detune_cents or wanted.reverb):
            return [shared | {"copy": 0}] if wanted.backgrounds else []
        drawn = wanted.model_dump(mode="json", exclude={"noise", "percussion", "background_db"})
        others = [shared | {"copy": copy + 1, "drawn": drawn} for copy in range(wanted.copies)]
        return [shared | {"copy": 0}, *others]

    @property
    def gamma(self) -> float:
        """The temperature now: `evaluation` is at its defaults while a run is trained."""
        return self.evaluation.gamma or self.model.gamma

    def as_tested(self) -> Self:
        evaluation = self.evaluation.model_copy(update={"gamma": self.gamma})
        return self.model_copy(update={"evaluation": evaluation})

    def check_within(self, experiment: Any) -> None:
        ratios = self.evaluation.sir_db
        if experiment.headline_db not in (None, *ratios):
            raise InputError(f"headline_db: {experiment.headline_db:g} is not in evaluation.sir_db")
        for ratio in experiment.compare.sir_db if experiment.compare else []:
            if ratio not in ratios:
                raise InputError(f"compare.sir_db: {ratio:g} is not in evaluation.sir_db")
        for name, condition in self.evaluation.conditions.items():
            if condition.decoder != "own" and not self.system.has_chain:
                raise InputError(
                    f"evaluation.conditions.{name}.decoder: "
                    f"{self.model.temporal} has no chain to decode"
                )
