"""The task's settings."""

from typing import Annotated, Literal

from pydantic import Field

from dcrf_bench.datasets.catalogue import DATASETS, KnownDatasetSettings
from dcrf_bench.settings.fields import Count, Name, Number, Settings, Share, one_of
from dcrf_bench.settings.run import ConditionSettings
from dcrf_bench.tasks.f0.settings import F0Settings, Semitones, TrackerSettings, TrackerTestSettings

FEWEST_VOICES, MOST_VOICES = 2, 4


class StemDatasetSettings(KnownDatasetSettings):
    name: Annotated[str, one_of(DATASETS)] = "quartets"
    """`quartets`, `bach10`, `choralebricks`, or `custom` for your own stems."""
    root: str | None = None
    """Its SoundFont, folder or manifest. Unset: `SOUNDFONT_PATH`, or that dataset's variable."""
    labels: Literal["hertz"] = "hertz"  # type: ignore[assignment]


class VoiceSettings(TrackerSettings):
    by_height: bool = True
    """It finds pitches by height, and a chain gives them to voices. False: it names the voices."""


class RoomSettings(Settings):
    fewer_voices: Share = 0.3
    """The share of training batches that have fewer voices than the songs."""
    rooms: Share = 0.5
    """The share of training segments that are played in a room."""
    pauses: Share = 0.45
    """The share in which some voices, or all, are silenced for a while."""
    shift_semitones: Semitones = 5.0
    """A segment is played up to this much higher or lower, and so faster or slower."""
    level_db: Annotated[Number, Field(ge=0, le=20)] = 3.0
    """The standard deviation of a voice's gain."""


class EnsembleCondition(ConditionSettings):
    voices: Annotated[Count, Field(ge=FEWEST_VOICES, le=MOST_VOICES)] | None = None
    """Mix this many of each song's voices, chosen by its name. Unset: all, up to four."""
    takes: str = ""
    """Mix only the tracks that have this in their names."""
    reverb_seconds: Annotated[Number, Field(ge=0, le=5)] = 0.0
    """Play the mixture in a room whose reverberation, as strong as the direct sound, lasts this."""
    rest_seconds: Annotated[Number, Field(ge=0, le=60)] = 0.0
    """Silence one voice for this long, then none, then two, then none, and so on."""

    @property
    def least_voices(self) -> int:
        return self.voices or FEWEST_VOICES


class EnsembleTestSettings(TrackerTestSettings):
    conditions: dict[Name, EnsembleCondition] = Field(
        default={"whole": EnsembleCondition(title="All voices")}, min_length=1
    )
    """The ways in which each run is tested, by name."""


class EnsembleSettings(F0Settings):
    dataset: StemDatasetSettings = StemDatasetSettings()
    model: VoiceSettings = VoiceSettings()
    augmentation: RoomSettings = RoomSettings()
    evaluation: EnsembleTestSettings = EnsembleTestSettings()

    @property
    def least_voices(self) -> int:
        return FEWEST_VOICES
