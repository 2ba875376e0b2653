"""What the paper's task declares about its report. The other files are its own sections."""

from collections.abc import Mapping
from typing import Any

from dcrf_bench.report.declaration import Report, Term
from dcrf_bench.settings.systems import Measure
from dcrf_bench.tasks.louder_voice.report import paper, ratios, remarks, streams, transitions
from dcrf_bench.tasks.louder_voice.report.errors import errors
from dcrf_bench.tasks.louder_voice.report.example import example
from dcrf_bench.tasks.louder_voice.task import TASK


def _rate(title: str, count: str, per: str, **options: Any) -> Measure:
    """Declare a ratio of counts. Unless the options say otherwise, a lower one is better."""
    options = {"higher_is_better": False} | options
    return Measure(f"{count} / {per}", title, numerator=count, denominator=per, **options)


MEASURES = (
    TASK.measure,
    _rate("interferer's class", "wrong_interferer", "active"),
    _rate("a semitone off", "wrong_semitone", "active"),
    _rate("otherwise wrong", "active - correct - wrong_interferer - wrong_semitone", "active"),
    _rate("right, without shared classes", "unshared_correct", "unshared", higher_is_better=True),
    _rate("notes right", "notes_correct", "notes", higher_is_better=True),
    _rate("flips in 1,000 frames", "1000 * flips", "active", digits=2),
    _rate("stickiness", "stays", "neighbours", ranked=False),
    _rate("stickiness of the truth", "true_stays", "neighbours", ranked=False),
    _rate("substituted notes", "substitutions", "melody_notes"),
    _rate("deleted notes", "deletions", "melody_notes"),
    _rate("inserted notes", "insertions", "melody_notes"),
    _rate("note error rate", "substitutions + deletions + insertions", "melody_notes"),
)
TERMS = (
    Term(
        "Accuracy",
        "the share of the target's sounding frames with the right pitch class, which is the note "
        "without its octave. The target is the voice that is louder over the whole recording, "
        "and the interferer is the other.",
    ),
    Term(
        "Ratio in dB",
        "the signal-to-interference ratio (SIR), or how much more energy the target has than the "
        "interferer. At 0 dB neither is louder.",
        r"\d dB",
    ),
    Term("dCRF-T", "a dCRF whose transitions depend only on the size of the move (Toeplitz)."),
    Term(
        "Band start",
        "the transitions start by favouring small moves. Otherwise they start at random.",
    ),
    Term(
        "dCRF streams",
        "our own model. Two dCRF-T layers follow the upper and the lower voice. A gate then "
        "answers with the stream that has more energy over the whole recording.",
    ),
    Term("GMM-HMM", "a hidden Markov model that scores each pitch by a mixture of Gaussians."),
    Term("DNN-HMM", "a hidden Markov model that scores each pitch by a neural network."),
    Term(
        "MMI and sMBR", "two ways to train that network further, on whole sequences.", r"\bMMI|sMBR"
    ),
    Term("Temperature, γ", "how soft the dCRF is. Near 0 it gives the single best path.", "γ"),
    Term("Θ", "the dCRF's output: the probability of each pitch in each frame."),
    Term("Oracle", "a model that is told something that no real system would know."),
)


def _transform_of(record: Mapping[str, Any]) -> str:
    """Describe a run's input. pYIN and a user's model of audio have no constant-Q transform."""
    settings = record["settings"]
    on_audio = settings["model.temporal"] == "pyin" or record.get("role") == "audio"
    return repr([on_audio, *(settings[key] for key in settings if key.startswith("features."))])


REPORT = Report(
    TASK.systems,
    MEASURES,
    question="Does a differentiable Viterbi layer (dCRF) help to follow the louder of two "
    "instruments?",
    introduction="A small network hears two voices, one of them some decibels (dB) louder, and "
    "names that one's note in every frame. A dCRF joins its scores over time by scoring whole "
    "paths of notes; “No module” is the network alone.",
    summary="The task is to name the pitch class of the louder of two voices. Accuracy is the "
    "share of its sounding frames that are right, and a ratio in dB is how much louder it is.",
    terms=TERMS,
    citation=f"The experiment follows {paper.CITATION}.",
    dataset_units=dict.fromkeys(["bach10", "choralebricks"], "chorale"),
    conditions=ratios.Ratios(),
    crfs=("dcrf", "dcrf_t", "dcrf_t_band", "dcrf_tuned"),
    additions=[
        remarks.add_remarks,
        ratios.add_ratio_picture,
        paper.add_published,
        streams.add_credit,
        transitions.add_structure,
    ],
    sections=[ratios.robustness, errors, transitions.transitions, example, streams.streams],
    cautions=remarks.cautions,
    notice=paper.departures,
    advice=remarks.advice,
    run_panels=transitions.panels_of_run,
    transform_of=_transform_of,
)
