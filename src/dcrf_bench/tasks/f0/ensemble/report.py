"""What the ensemble task declares about its report, and its picture of the voices."""

from dcrf_bench.report.declaration import Report, Term
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import Section
from dcrf_bench.report.pictures import Picture
from dcrf_bench.report.plots import dots
from dcrf_bench.settings.systems import Measure
from dcrf_bench.tasks.f0.ensemble.settings import MOST_VOICES
from dcrf_bench.tasks.f0.ensemble.task import TASK
from dcrf_bench.tasks.f0.settings import NOTE_MEASURES, NOTE_TERM

VOICES = {f"voice{number}_accuracy": f"voice {number}" for number in range(1, MOST_VOICES + 1)}
MEASURES = (
    TASK.measure,
    Measure("voice_accuracy", "voice accuracy", own_table=True),
    Measure("precision", "precision"),
    Measure("recall", "recall"),
    Measure("resting_f_measure", "F where a voice rests"),
    Measure("resting_too_many", "share with too many voices there", higher_is_better=False),
    *NOTE_MEASURES,
    *(Measure(name, f"accuracy of {voice}") for name, voice in VOICES.items()),
)
TERMS = (
    Term(
        "Multi-pitch F",
        "the harmonic mean of precision and recall over all pitches, whichever voice has them. "
        "A pitch is right within half a semitone, and a unison counts twice. It is a mean "
        "over clips.",
    ),
    Term(
        "Voice accuracy",
        "the share of the voices' sounding frames in which the right voice has the right pitch. "
        "Voice 1 is the highest.",
    ),
    Term(*NOTE_TERM),
    Term(
        "The network",
        "all models trained here share it. Within each frame, a CRF across the voices keeps them "
        "in order. It hears at least 0.3 s to each side, so even “No module” has some context.",
        "No module",
    ),
    Term(
        "Basic Pitch",
        "a published neural transcriber, as its makers trained it. It names no voices. No "
        "threshold was chosen on a test song.",
    ),
)
ON_DATA = {
    "quartets": "Rendered quartets are played by a synthesiser and a SoundFont, or built from "
    "single notes of real singers.",
    "bach10": "Bach10 is recorded, and its chorales 04 to 10 were used to design the network.",
}


def add_voices_picture(section: Section, experiment: Experiment) -> None:
    """Draw how well each voice is followed in the headline's test."""
    rows = experiment.headline_rows.rename(columns=VOICES)
    rows = rows.melt("label", list(VOICES.values()), "voice", "share").dropna()
    looks = {label: look for label, look in experiment.looks().items() if label in set(rows.label)}
    if len(looks) > 1:
        panel, height = dots(rows, "voice", "share", looks, "Voice accuracy", experiment.headline)
        caption = (
            f"Each voice's accuracy, from the highest, {experiment.over_runs}.{experiment.left_out}"
        )
        section.details.append(
            Picture(f"{experiment.name}.voices", caption, [panel], looks, height)
        )


REPORT = Report(
    TASK.systems,
    MEASURES,
    question="Does a differentiable Viterbi layer (dCRF) help to follow each voice of a quartet?",
    introduction="A small network hears two to four voices, and is told their most. Every 20 ms it "
    "gives each one's pitch, or says that it rests. Multi-pitch F is 1 if it finds every pitch and "
    "no other.",
    summary="The task is the pitch of each of two to four voices, within half a semitone. "
    "Multi-pitch F ignores which voice has a pitch, and voice accuracy does not.",
    terms=TERMS,
    setting_names={f"thresholds.{name}": f"{name} threshold" for name in ("onset", "frame")},
    dataset_units=dict.fromkeys(["quartets", "bach10", "choralebricks"], "chorale"),
    why_untested="No test song has enough voices with those takes.",
    additions=[add_voices_picture],
    cautions=lambda experiment: filter(None, map(ON_DATA.get, experiment.datasets)),
)
