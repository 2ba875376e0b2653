"""This task's terms."""

from dcrf_bench.report.page import Term
from dcrf_bench.report.terms import SHARED

TASK_IN_A_SENTENCE = (
    "The task is a lead's pitch, within half a semitone, or its rest, over an accompaniment. "
    "A ratio in dB is how much louder the lead is."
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
    Term(
        "Ratio in dB",
        "how much more energy the whole lead has than its band. Noise and percussion are rendered, "
        "by default as loud as the lead, and by the same generators as in training.",
        r"\d dB",
    ),
    *SHARED,
    Term(
        "The network",
        "all models trained here share it. It hears half a second to each side, and remembers the "
        "strongest candidates within four seconds. So even “No module” has context.",
        "No module",
    ),
    Term(
        "SwiftF0 and CREPE",
        "published neural pitch trackers, as their makers trained them.",
        "SwiftF0|CREPE",
    ),
)
ON_DATA = {"mir1k": "In MIR-1K, a song is all the clips of one singer."}


def where(title: str) -> str:
    if title == "0 dB":
        return "With the band as loud as the lead"
    return (
        f"With the lead {title} above its band"
        if title.endswith(" dB")
        else f"In the condition “{title}”"
    )
