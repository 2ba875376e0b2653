"""This task's terms."""

from dcrf_bench.report.page import Term
from dcrf_bench.report.terms import SHARED

TASK_IN_A_SENTENCE = (
    "The task is the pitch of each of two to four voices, within half a semitone. Multi-pitch F "
    "ignores which voice has a pitch, and voice accuracy does not."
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
        "the share of the voices' sounding frames in which the right voice has the right pitch.",
    ),
    *SHARED,
    Term(
        "The network",
        "all models trained here share it. Within each frame, a CRF across the voices keeps them "
        "in order. It hears 0.3 s to each side, so even “No module” has some context.",
        "No module",
    ),
    Term(
        "Basic Pitch",
        "a published neural transcriber, as its makers trained it. It names no voices.",
    ),
)
ON_DATA = {
    "quartets": "Rendered quartets are played by a synthesiser and a SoundFont, or built from "
    "single notes of real singers.",
    "bach10": "Bach10 is recorded, and its chorales 04 to 10 were used to design the network.",
}


def where(title: str) -> str:
    return f"On the test “{title}”"
