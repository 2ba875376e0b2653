"""The task's settings. The defaults are the paper's protocol."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.catalogue import KnownDatasetSettings
from dcrf_bench.settings.experiment import ComparisonSettings, ExperimentSettings
from dcrf_bench.settings.fields import (
    Count,
    Name,
    Number,
    Positive,
    Settings,
    Share,
    Whole,
    in_order,
)
from dcrf_bench.settings.run import (
    BaseRunSettings,
    ConditionSettings,
    LoopSettings,
    ScoringSettings,
)
from dcrf_bench.temporal.catalogue import BandSettings, ModuleSettings

# Below 0 dB the target would no longer be the louder voice.
Decibels = Annotated[Number, Field(ge=0, le=120)]
BackgroundDecibels = Annotated[Number, Field(ge=-20, le=120)]
RoomSeconds = Annotated[Positive, Field(le=10)]


class MixingSettings(Settings):
    rms: Positive = 0.1
    """Every mixture is brought to this level, so that recording gain cannot matter."""
    compression: Positive = 10.0
    """The model sees log(1 + compression · magnitude)."""


class ModelSettings(ModuleSettings):
    temporal: str = "dcrf_t"
    """A temporal module, `dcrf_t` (Toeplitz), `dcrf_streams`, a classic system, or yours."""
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

    _in_order = field_validator("sir_db")(in_order)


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

    _in_order = field_validator("reverb_seconds", "background_db")(in_order)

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
    interferers: Annotated[Whole, Field(ge=0, le=3)] = 1
    """Other voices, equally loud. The ratio is that of the target to their summed energies."""
    background_db: BackgroundDecibels = 10.0
    """How far the background lies below the target."""
    piece_seconds: Annotated[Positive, Field(ge=0.1)] | None = None
    """Decode in pieces of this length. Unset: whole tracks."""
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


class BinBandSettings(BandSettings):
    cost_per_bin: Positive = 1.0
    """What a move costs for each bin that it crosses."""


class StreamsSettings(Settings):
    count: Annotated[Count, Field(le=2)] = 2
    """`dcrf_streams`: two streams and a gate, or one stream alone."""
    tracker: Literal["crf", "none", "bilstm"] = "crf"
    """What follows a voice through time: a dCRF-T, nothing, or a BiLSTM."""
    start: Literal["harmonic", "random"] = "harmonic"
    """Its templates start as harmonic series, or at random as the paper's front end does."""
    supervision: Literal["target", "side", "both_voices"] = "target"
    """Trained on the target's labels; also on which voice is upper; also on the interferer's."""

    @model_validator(mode="after")
    def _sides_need_two(self) -> Self:
        if self.count == 1 and self.supervision != "target":
            raise ValueError(f"streams.supervision: {self.supervision} needs two streams")
        return self


class PyinSettings(Settings):
    window_seconds: Annotated[Positive, Field(ge=0.03, le=0.5)] = 0.093
    """The length of pYIN's analysis window."""
    threshold: Annotated[Positive, Field(lt=1)] = 0.1
    """The mean of the beta distribution over YIN's thresholds."""
    octaves_per_second: Annotated[Positive, Field(ge=5, le=100)] = 35.92
    """The fastest change of pitch that it allows."""
    resolution: Annotated[Positive, Field(ge=0.05, le=1)] = 0.1
    """Semitones between its pitch states."""


class GmmSettings(Settings):
    components: Annotated[Count, Field(le=256)] = 4
    """Gaussians in each pitch state."""
    variance_floor: Positive = 0.1
    """The least variance, as a share of the mean variance of a bin in the training mixtures."""
    acoustic_scale: Positive = 0.1
    """Log-likelihoods are multiplied by this for decoding."""
    epochs: Count = 16
    """The training mixtures are those of this many epochs."""
    iterations: Annotated[Whole, Field(ge=0)] = 4
    """Baum-Welch iterations after the start from labels. The best validated one is kept."""


class DnnSettings(Settings):
    units: Count = 64
    """Channels in each hidden layer of the time-delay network."""
    acoustic_scale: Positive = 1.0
    """Its log posteriors, less the log priors, are multiplied by this."""


class FineTuningSettings(Settings):
    lr: Positive = 0.0003
    """Adam's learning rate for MMI and sMBR."""
    epochs: Count = 100
    """Length of the fine-tuning."""
    acoustic_scale: Positive = 0.3
    """Takes the place of `dnn_hmm.acoustic_scale`, in the loss and in decoding."""


class RunSettings(BaseRunSettings):
    dataset: KnownDatasetSettings = KnownDatasetSettings()
    features: FeatureSettings = FeatureSettings()
    mixing: MixingSettings = MixingSettings()
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    augmentation: AugmentationSettings = AugmentationSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    streams: StreamsSettings = StreamsSettings()
    band: BinBandSettings = BinBandSettings()
    pyin: PyinSettings = PyinSettings()
    gmm_hmm: GmmSettings = GmmSettings()
    dnn_hmm: DnnSettings = DnnSettings()
    fine_tuning: FineTuningSettings = FineTuningSettings()

    @property
    def least_voices(self) -> int:
        return 2

    @property
    def training_copies(self) -> list[dict[str, Any]]:
        """Return the copies, of which the first is the song as it is."""
        wanted = self.augmentation
        shared: dict[str, Any] = {"backgrounds": list(wanted.backgrounds)}
        if not (wanted.shift_semitones or wanted.detune_cents or wanted.reverb):
            return [shared | {"copy": 0}] if wanted.backgrounds else []
        drawn = wanted.model_dump(mode="json", exclude={"noise", "percussion", "background_db"})
        others = [shared | {"copy": copy + 1, "drawn": drawn} for copy in range(wanted.copies)]
        return [shared | {"copy": 0}, *others]

    @property
    def extra_inputs(self) -> int:
        """Return how many values the BiLSTM reads in each frame, beside the scores."""
        return self.features.bins if self.model.lstm_context else 0

    @property
    def learns_transitions(self) -> bool:
        return self.model.transitions == "learned"

    @property
    def gamma(self) -> float:
        """Return the temperature now: `evaluation` is at its defaults while a run is trained."""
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
        super().check_within(experiment)
