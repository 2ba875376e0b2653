"""The task's settings, with a section for each kind of recogniser."""

from importlib.util import find_spec
from typing import Annotated, Literal

from pydantic import Field

from dcrf_bench.common.errors import InputError
from dcrf_bench.settings.experiment import ExperimentSettings
from dcrf_bench.settings.fields import Count, Name, Number, Positive, Settings
from dcrf_bench.settings.run import (
    BaseRunSettings,
    ConditionSettings,
    DatasetSettings,
    LoopSettings,
    ScoringSettings,
)
from dcrf_bench.temporal.catalogue import BandSettings, ModuleSettings

Grammar = Literal["arpa", "bigram"]


class SpeechDatasetSettings(DatasetSettings):
    model_config = Settings.model_config

    name: Literal["an4", "speech"] = "an4"
    """`an4`, or `speech` for a folder of your own."""
    root: str | None = None
    """Its folder. Unset: `AN4_PATH` or `DCRF_DATA_PATH`."""
    labels: Literal["words"] = "words"
    url: None = None
    md5: None = None


class FrontEndSettings(Settings):
    sample_rate: Literal[16_000] = 16_000
    hop: Literal[160] = 160


class RecogniserChoice(ModuleSettings):
    temporal: str = "dnn"
    """`monophone`, `triphone`, `dnn`, `dnn_mmi` or `dnn_smbr`; or a temporal module, or yours."""


class UtteranceLoopSettings(LoopSettings):
    epochs: Count = 40
    """Length of a network's training."""
    segments_per_epoch: Count | None = None
    """Utterances in an epoch. Unset: each training utterance once."""
    batch_size: Count = 8
    """Utterances in a step."""
    lr: Positive = 0.003
    """Adam's learning rate."""
    transition_lr_factor: Positive = 10.0
    """The dCRF's transitions learn at this multiple of `lr`."""
    clip_norm: Positive | None = 2.0
    """Clip the gradient to this norm. Unset: no clipping."""
    schedule: Literal["plateau", "linear"] = "linear"
    """`linear`: the rates rise over the first 5% of the steps, and fall to 0 over the last 70%."""
    bfloat16: bool = False
    """Train the network in this precision, which is quicker where the processor has it."""


class PerturbationSettings(Settings):
    speeds: tuple[Annotated[Number, Field(ge=0.5, le=2)], ...] = (0.85, 0.92, 1.08, 1.15)
    """A network hears each utterance as it is, or played at one of these speeds."""
    masked_bands: Annotated[int, Field(ge=0, le=20)] = 10
    """Two stretches of up to so many filter banks are hidden from it in training."""


class DecodingSettings(Settings):
    lm_weights: Annotated[tuple[Positive, ...], Field(min_length=1)] = (3, 5, 8, 12, 17, 24)
    """The language model's weight is chosen from these, on the validation speakers."""
    word_penalties: Annotated[tuple[Number, ...], Field(min_length=1)] = (0, -8, 8)
    """So is the cost of each word, for a test. Validation during training takes the first."""


class LanguageModelChoice(ConditionSettings):
    language_model: Grammar = "arpa"
    """`arpa` is the dataset's own. `bigram` is counted from the training transcripts."""


class RecognitionSettings(ScoringSettings):
    conditions: dict[Name, LanguageModelChoice] = Field(
        default={
            "arpa": LanguageModelChoice(title="Given language model"),
            "bigram": LanguageModelChoice(title="Training bigram", language_model="bigram"),
        },
        min_length=1,
    )
    """The ways in which each run is tested, by name."""


class MonophoneSettings(Settings):
    iterations: Count = 18
    """Rounds of Baum-Welch. The Gaussians are split in the first two thirds."""
    components: Count = 12
    """The most Gaussians for one state."""


class TriphoneSettings(MonophoneSettings):
    iterations: Count = 12
    """Rounds of Baum-Welch after the tying."""
    components: Count = 6
    """The most Gaussians for one tied state."""
    states: Count = 300
    """The trees stop growing at so many tied states in all. Each phone has at least three."""


class NetworkSettings(Settings):
    width: Count = 192
    """Units in each of its six hidden layers."""
    dropout: Annotated[Number, Field(ge=0, lt=1)] = 0.1
    """The share of them that are silenced in training."""


class PhoneLayerSettings(Settings):
    gamma: Positive = 1.0
    """The temperature of the dCRF, or of the softmax in its place."""
    loss_weight: Annotated[Number, Field(ge=0)] = 0.3
    """The weight of a second loss, which holds that layer's output to the aligned phones."""


class SequenceSettings(Settings):
    epochs: Count = 3
    """Length of sequence training. Each epoch is validated."""
    lr: Positive = 0.0002
    """Adam's learning rate for it."""
    lm_weight: Positive = 6.0
    """The unigram's weight. It is the temperature too, so that wrong paths keep some chance."""
    frame_loss_weight: Annotated[Number, Field(ge=0)] = 0.02
    """The weight of the cross-entropy that is kept beside it, against overfitting."""


class SpeechSettings(BaseRunSettings):
    dataset: SpeechDatasetSettings = SpeechDatasetSettings()
    features: FrontEndSettings = FrontEndSettings()
    model: RecogniserChoice = RecogniserChoice()
    training: UtteranceLoopSettings = UtteranceLoopSettings()
    augmentation: PerturbationSettings = PerturbationSettings()
    decoding: DecodingSettings = DecodingSettings()
    evaluation: RecognitionSettings = RecognitionSettings()
    monophone: MonophoneSettings = MonophoneSettings()
    triphone: TriphoneSettings = TriphoneSettings()
    network: NetworkSettings = NetworkSettings()
    phone_layer: PhoneLayerSettings = PhoneLayerSettings()
    band: BandSettings = BandSettings()
    sequence: SequenceSettings = SequenceSettings()

    def check_within(self, experiment: ExperimentSettings) -> None:
        super().check_within(experiment)
        if missing := [
            name for name in ("kaldifst", "kaldilm", "rapidfuzz") if not find_spec(name)
        ]:
            raise InputError(
                f"task: speech needs {', '.join(missing)}. Install dcrf-bench with its extra "
                "`speech`; in a checkout, `make install` does it"
            )
