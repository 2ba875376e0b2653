"""The settings that the tasks of F0 have in common."""

from typing import Annotated, Any, Literal

from pydantic import Field

from dcrf_bench.settings.fields import Count, Number, Positive, Settings
from dcrf_bench.settings.run import BaseRunSettings, LoopSettings, SystemChoice

Decibels = Annotated[Number, Field(ge=-30, le=120)]
Share = Annotated[Number, Field(ge=0, le=1)]
Semitones = Annotated[Number, Field(ge=0, le=12)]


class FrameSettings(Settings):
    sample_rate: Literal[16_000] = 16_000
    hop: Literal[320] = 320


class TrackerSettings(SystemChoice):
    temporal: str = "dcrf"
    """`none`, `bilstm`, `none_viterbi`, `dcrf`, an outside tracker, or yours."""
    units: Count = 32
    """The width of the network that scores the pitches."""
    gamma: Positive = 1.0
    """The dCRF's temperature."""
    lstm_units: Count = 32
    """Units in each direction of the BiLSTM."""


class RemixLoopSettings(LoopSettings):
    epochs: Count = 10
    """Length of training."""
    segments_per_epoch: Count | None = 400
    """Each is a new mixture."""
    batch_size: Count = 4
    """Segments in a step."""
    lr: Positive = 0.004
    """Adam's highest learning rate."""
    transition_lr_factor: Positive = 5.0
    """Transitions learn at this multiple of `lr`."""
    clip_norm: Positive | None = 1.0
    """Clip the gradient to this norm."""
    schedule: Literal["plateau", "linear"] = "linear"
    """The rates rise over the first 5% of the steps and fall over the last 70%; or `plateau`."""
    validate_every: Count = 5
    """Epochs between validations. The best validated epoch is the model that is kept."""
    segment_seconds: Positive = 2.0
    """Length of a segment."""


class F0Settings(BaseRunSettings):
    features: FrameSettings = FrameSettings()
    model: TrackerSettings = TrackerSettings()
    training: RemixLoopSettings = RemixLoopSettings()

    def check_within(self, experiment: Any) -> None:
        self.system.check_installed()
