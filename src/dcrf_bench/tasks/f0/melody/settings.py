"""The task's settings."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from dcrf_bench.datasets.catalogue import DATASETS, KnownDatasetSettings
from dcrf_bench.settings.fields import Name, Positive, Settings, Share, in_order, one_of
from dcrf_bench.settings.run import ConditionSettings
from dcrf_bench.tasks.f0.settings import (
    Decibels,
    F0Settings,
    RemixLoopSettings,
    Semitones,
    TrackerSettings,
    TrackerTestSettings,
)

LEADS: tuple[str, ...] = "any", "voice"


class LeadDatasetSettings(KnownDatasetSettings):
    name: Annotated[str, one_of(DATASETS)] = "mir1k"
    """`mir1k`, `custom` for your own recordings, or a dataset of the paper's task as solos."""
    root: str | None = None
    """Its folder or manifest. Unset: `MIR1K_PATH`, or that dataset's variable."""
    labels: Literal["hertz"] = "hertz"  # type: ignore[assignment]


class LeadSettings(TrackerSettings):
    singers: bool = True
    """It also learns a second answer, which follows only singers and serves `--lead voice`."""


class RemixingSettings(RemixLoopSettings):
    sir_db: tuple[Decibels, Decibels] = (-6.0, 8.0)
    """How far a recorded lead lies above its accompaniment is uniform in this range."""
    validation_sir_db: Decibels = 0.0
    """The ratio of the validation mixtures."""

    _in_order = field_validator("sir_db")(in_order)


class VarietySettings(Settings):
    instruments: Share = 0.17
    """The share of training segments whose lead is a rendered instrument, from C1 to C8."""
    drones: Share = 0.12
    """The share that is one pitch alone, held or repeated; or hum, which must be told from that."""
    guitars: Share = 0.3
    """The share of instruments that are overdriven, as a guitar that could pass for a voice."""
    quiet_parts: Share = 0.3
    """The share of segments of which a part is up to 45 dB quieter."""
    alone: Share = 0.13
    """The share with no accompaniment. For instruments it is three times this."""
    noise: Share = 0.08
    """The share whose accompaniment is pink noise or drums."""
    pauses: Share = 0.16
    """The share whose lead is silenced, for a while or throughout."""
    distortion: Share = 0.12
    """The share whose lead is distorted."""
    rooms: Share = 0.3
    """The share whose lead is played in a room."""
    shift_semitones: Semitones = 4.0
    """Recordings are played up to this much higher or lower, and so faster or slower."""


class MelodyCondition(ConditionSettings):
    over: Literal["band", "noise", "percussion", "nothing", "own"] = "band"
    """What is added to each lead: recorded backing, pink noise, a drum pattern, or nothing.
    `own` adds only a lead's own backing, and is the default for a test set or a `root`."""
    sir_db: Decibels = 0.0
    """How far the energy of the whole lead lies above that."""
    lead: Literal["any", "voice"] = "any"
    """With `voice`, a model that has `model.singers` follows only a singer. Others ignore it."""

    @model_validator(mode="before")
    @classmethod
    def _every_clip_by_default(cls, given: Any) -> Any:
        dataset = given.get("dataset") if isinstance(given, dict) else None
        test_sets = [name for name, entry in DATASETS.items() if entry.test_set]
        return (
            {"over": "own"} | given if isinstance(dataset, dict) or dataset in test_sets else given
        )


class MelodyTestSettings(TrackerTestSettings):
    conditions: dict[Name, MelodyCondition] = Field(
        default={
            **{
                f"band{ratio}": MelodyCondition(title=f"{ratio} dB".replace("-", "−"), sir_db=ratio)
                for ratio in (-5, 0, 5, 10, 20)
            },
            "alone": MelodyCondition(title="Alone", over="nothing"),
            "noise": MelodyCondition(title="Pink noise", over="noise"),
            "percussion": MelodyCondition(title="Percussion", over="percussion"),
        },
        min_length=1,
    )
    """The ways in which each run is tested, by name."""


class YinSettings(Settings):
    lowest_hz: Annotated[Positive, Field(ge=35, le=200)] = 75.0
    """`pyin`: the lowest pitch that it considers."""
    highest_hz: Annotated[Positive, Field(ge=400, le=4200)] = 900.0
    """The highest."""
    threshold: Annotated[Positive, Field(lt=1)] = 0.1
    """The mean of the beta distribution over YIN's thresholds."""


class OutsideSettings(Settings):
    lowest_hz: Annotated[Positive, Field(ge=35, le=200)] | None = None
    """SwiftF0 and CREPE: the lowest pitch that they consider. Unset: the lowest that they know."""
    highest_hz: Annotated[Positive, Field(ge=400, le=4200)] | None = None
    """The highest."""
    viterbi: bool = False
    """CREPE answers with the best path, as torchcrepe advises, and not with each frame's peak."""


class MelodySettings(F0Settings):
    dataset: LeadDatasetSettings = LeadDatasetSettings()
    model: LeadSettings = LeadSettings()
    training: RemixingSettings = RemixingSettings()
    augmentation: VarietySettings = VarietySettings()
    evaluation: MelodyTestSettings = MelodyTestSettings()
    pyin: YinSettings = YinSettings()
    outside: OutsideSettings = OutsideSettings()
