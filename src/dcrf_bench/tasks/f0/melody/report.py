"""What the melody task declares about its report, and its picture of the ratio."""

from dcrf_bench.report.declaration import ConditionNames, Report, Term
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import Section
from dcrf_bench.report.pictures import Panel, Picture
from dcrf_bench.report.plots import lines
from dcrf_bench.report.wording import capitalised
from dcrf_bench.settings.systems import Measure
from dcrf_bench.tasks.f0.melody.task import TASK
from dcrf_bench.tasks.f0.settings import NOTE_MEASURES, NOTE_TERM

RAW_PITCH = Measure("raw_pitch_accuracy", "raw pitch accuracy", own_table=True)
MEASURES = (
    Measure("voicing_recall", "voicing recall"),
    Measure("voicing_false_alarm", "voicing false alarm", higher_is_better=False),
    RAW_PITCH,
    Measure("raw_chroma_accuracy", "raw chroma accuracy"),
    TASK.measure,
    *NOTE_MEASURES,
)
TERMS = (
    Term(
        "Overall accuracy",
        "the share of all frames that have the right pitch, within half a semitone, or are rightly "
        "a rest. It is a mean over clips.",
    ),
    Term(
        "Raw pitch accuracy", "the same for the lead's sounding frames, whatever is said of rests."
    ),
    Term("Raw chroma accuracy", "raw pitch accuracy that forgives a wrong octave."),
    Term(*NOTE_TERM),
    Term("Voicing recall", "the share of sung frames, and false alarm of rests, taken as sung."),
    Term(
        "Ratio in dB",
        "how much more energy the whole lead has than its band. Noise and percussion are rendered, "
        "by default as loud as the lead, and by the same generators as in training.",
        r"\d dB",
    ),
    Term(
        "The network",
        "all models trained here share it. It hears at least half a second to each side, and "
        "remembers the strongest candidates within four seconds. So even “No module” has context.",
        "No module",
    ),
    Term(
        "SwiftF0 and CREPE",
        "published neural pitch trackers, as their makers trained them. An outside tracker's "
        "voicing threshold is chosen for each condition, on the validation songs, where those can "
        "be mixed in that way. The models trained here keep 0.5 in all.",
        "SwiftF0|CREPE|pYIN",
    ),
)


class Accompaniments(ConditionNames):
    def headline(self, experiment: Experiment) -> str:
        """Return the title of the test that is most like validation."""
        rows, ratio = experiment.tests, experiment.settings["training.validation_sir_db"]
        apart = (rows.sir_db - ratio).abs().fillna(1e3) + 1e3 * (rows["over"] != "band")
        return rows.test[apart.idxmin()]

    def phrase(self, test: str) -> str:
        if test == "0 dB":
            return "With the band as loud as the lead"
        return (
            f"With the lead {test} above its band" if test.endswith(" dB") else super().phrase(test)
        )


def add_ratio_picture(section: Section, experiment: Experiment) -> None:
    """Draw accuracy against how far the lead lies above its band."""
    own = [name for name, way in experiment.conditions.items() if not way["dataset"]]
    rows, looks = experiment.tests, experiment.looks()
    rows = rows[(rows["over"] == "band") & rows.condition.isin(own)]
    if rows.sir_db.nunique() > 1 and len(looks) > 1:
        x = "Lead over band (dB)"
        panels = [
            Panel(lines(rows, "sir_db", each.name, looks), x=x, y=capitalised(each.title))
            for each in (TASK.measure, RAW_PITCH)
        ]
        caption = (
            f"Test accuracy against the ratio, {experiment.over_runs}. "
            f"Data: {experiment.data}.{experiment.left_out}"
        )
        section.blocks.append(Picture(f"{experiment.name}.ratio", caption, panels, looks))


REPORT = Report(
    TASK.systems,
    MEASURES,
    question="Does a differentiable Viterbi layer (dCRF) help to follow a melody over a band?",
    introduction="A small network hears a lead, such as a singer, over an accompaniment. Every "
    "20 ms it gives the lead's pitch, or says that the lead rests.",
    summary="The task is a lead's pitch, within half a semitone, or its rest, over an "
    "accompaniment. A ratio in dB is how much louder the lead is.",
    terms=TERMS,
    dataset_units={"mir1k": "singer", "songs": "singer"},
    conditions=Accompaniments(),
    why_untested="A band needs backing among the test songs, and nothing is added to a ready mix.",
    additions=[add_ratio_picture],
)
