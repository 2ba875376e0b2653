"""The settings and the rows that the tasks of F0 have in common."""

from typing import Annotated, Any, Literal

from pydantic import Field

from dcrf_bench.settings.fields import Count, Number, Positive, Settings
from dcrf_bench.settings.run import SHIPPED, BaseRunSettings, LoopSettings
from dcrf_bench.settings.systems import ModuleEntry, SystemEntry
from dcrf_bench.temporal.catalogue import BandSettings, ModuleSettings, module_rows

Decibels = Annotated[Number, Field(ge=-30, le=120)]
Semitones = Annotated[Number, Field(ge=0, le=12)]


class FrameSettings(Settings):
    sample_rate: Literal[16_000] = 16_000
    hop: Literal[320] = 320


class TrackerSettings(ModuleSettings):
    temporal: str = "dcrf"
    """A temporal module, an outside tracker, or yours."""
    units: Count = 32
    """The width of the network that scores the pitches."""
    gamma: Positive = 1.0
    """The dCRF's temperature."""


class PitchBandSettings(BandSettings):
    cost_per_state: Positive = 0.5
    """What a move costs for each third of a semitone."""
    rest_cost: Positive = 3.0
    """What it costs to start or end a rest."""
    sounding_bonus: Positive = 1.0
    """Added to each pitch's score, since a note's probability is shared by several states."""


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
    band: PitchBandSettings = PitchBandSettings()


def network_rows(network: SystemEntry) -> dict[str, SystemEntry]:
    """Return a network under each temporal module, and as it is shipped.

    Its `dcrf` has a score for each size of move.
    """
    rows, costs = module_rows(network), PitchBandSettings.model_fields
    return rows | {
        "dcrf": rows["dcrf"].varied(settings={"gamma": "model.gamma"}, toeplitz=True, start="band"),
        "none_viterbi": rows["none_viterbi"].varied(settings={key: f"band.{key}" for key in costs}),
        SHIPPED: SystemEntry(
            "Shipped model",
            f"{network.target}.as_shipped",
            module=ModuleEntry("dcrf_bench.temporal.dcrf:Dcrf"),
            shipped=True,
            learns=False,
            seeded=False,
            has_chain=True,
            note="The shipped model is not trained here.",
            reserved=False,
        ),
    }


def outside_row(title: str, target: str, note: str, **facts: Any) -> SystemEntry:
    return SystemEntry(
        title, target, learns=False, seeded=False, uses_gpu=False, note=note, **facts
    )
