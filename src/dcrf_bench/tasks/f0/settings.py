"""The settings and the rows that the tasks of F0 have in common."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from dcrf_bench.common.errors import InputError
from dcrf_bench.settings.experiment import ExperimentSettings
from dcrf_bench.settings.fields import Count, Name, Number, Positive, Settings, Share
from dcrf_bench.settings.run import SHIPPED, BaseRunSettings, LoopSettings, ScoringSettings
from dcrf_bench.settings.systems import Measure, ModuleEntry, SystemEntry
from dcrf_bench.temporal.catalogue import BandSettings, ModuleSettings, module_rows

Decibels = Annotated[Number, Field(ge=-30, le=120)]
Semitones = Annotated[Number, Field(ge=0, le=12)]
NETWORK_KEYS = "model.units", "model.phrase_units", "model.onsets"


class FrameSettings(Settings):
    sample_rate: Literal[16_000] = 16_000
    hop: Literal[320] = 320


class TrackerSettings(ModuleSettings):
    temporal: str = "dcrf"
    """A temporal module, an outside tracker, or yours."""
    units: Count = 32
    """The width of the network that scores the pitches."""
    phrase_units: Annotated[int, Field(ge=0)] = 48
    """The width of its further layers, which hear more than a second to each side. 0: none."""
    onsets: bool = True
    """It also learns where notes start, from the audio whose notes are known."""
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
    bfloat16: bool = False
    """Train the network in this precision, which is quicker where the processor has it."""


class TrackerTestSettings(ScoringSettings):
    answers: dict[Name, str] = Field(default_factory=dict)
    """For the row `answers`: the folder of another tool's files, by the name of their condition."""
    least_confidence: Share = 0.0
    """In those files, F0 with a confidence under this is a rest."""


class NoteThresholds(Settings):
    onset: Annotated[Positive, Field(lt=1)] = 0.5
    """`basic_pitch`: the threshold at which a note begins."""
    frame: Annotated[Positive, Field(lt=1)] = 0.3
    """The threshold above which it goes on."""


class F0Settings(BaseRunSettings):
    features: FrameSettings = FrameSettings()
    model: TrackerSettings = TrackerSettings()
    training: RemixLoopSettings = RemixLoopSettings()
    band: PitchBandSettings = PitchBandSettings()
    evaluation: TrackerTestSettings = TrackerTestSettings()
    thresholds: NoteThresholds = NoteThresholds()

    def check_within(self, experiment: ExperimentSettings) -> None:
        super().check_within(experiment)
        # With other widths, oneDNN's dilated convolutions give wrong gradients.
        if self.training.bfloat16 and (self.model.units % 16 or self.model.phrase_units % 16):
            raise InputError(
                "training.bfloat16 needs model.units and model.phrase_units to be multiples of 16"
            )
        folders, known = self.evaluation.answers, self.evaluation.conditions
        if self.system.from_files and not folders:
            raise InputError("evaluation.answers: name a condition and its folder of answers")
        for name, folder in folders.items() if self.system.from_files else ():
            if name not in known:
                raise InputError(f"evaluation.answers: {name!r} is not one of {', '.join(known)}")
            if not Path(folder).is_dir():
                raise InputError(f"evaluation.answers.{name}: {folder!r} is not a folder")


NOTE_MEASURES = (
    Measure("note_f_measure", "note F", own_table=True),
    Measure("note_f_measure_with_offsets", "note F with offsets"),
    Measure("repeated_note_recall", "recall of repeated notes"),
)
NOTE_TERM = (
    "Note F",
    "the harmonic mean of precision and recall over notes. A note is right if its pitch is, and "
    "it starts within 50 ms. With offsets, it must also end within a fifth of its length.",
    "[Nn]ote F",
)


def network_rows(network: SystemEntry) -> dict[str, SystemEntry]:
    """Return a network under each temporal module and as shipped, Basic Pitch, and given answers.

    Its `dcrf` has a score for each size of move.
    """
    rows, costs = module_rows(network), PitchBandSettings.model_fields
    return rows | {
        **{
            name: rows[name].varied(settings={"gamma": "model.gamma"}, toeplitz=True, start="band")
            for name in ("dcrf", "dcrf_tuned")
        },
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
        "basic_pitch": outside_row(
            "Basic Pitch",
            f"{__package__}.basic_pitch:BasicPitchTracker",
            "Basic Pitch 0.4.0 was trained on GuitarSet, iKala, MAESTRO, MedleyDB and Slakh. Its "
            "notes are scored. It is told no number of voices, names none, and has no unisons.",
            reads=("thresholds",),
            packages=("basic_pitch", "onnxruntime"),
            reserved=False,
        ),
        "answers": outside_row(
            "Given answers",
            f"{__package__}.answer_row:AnswerFiles",
            "Given answers are files that another tool wrote. What it heard, and what it was "
            "trained on, is not known here.",
            reads=("evaluation.answers", "evaluation.least_confidence"),
            reserved=False,
        ),
    }


def outside_row(title: str, target: str, note: str, **facts: Any) -> SystemEntry:
    return SystemEntry(
        title, target, learns=False, seeded=False, uses_gpu=False, note=note, **facts
    )
