"""This task's terms, and what must be said beside a claim about some of its systems."""

from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import Term
from dcrf_bench.report.terms import SHARED

TASK_IN_A_SENTENCE = (
    "The task is to name the pitch class of the louder of two voices. Accuracy is the share of "
    "its sounding frames that are right, and a ratio in dB is how much louder it is."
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
        "how much more energy the target has than the interferer. At 0 dB neither is louder.",
        r"\d dB",
    ),
    *SHARED,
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
    Term(
        "Cross-validation",
        "the songs are parted into folds, and each fold is tested by models trained on the others.",
    ),
    Term("GMM-HMM", "a hidden Markov model that scores each pitch by a mixture of Gaussians."),
    Term("DNN-HMM", "a hidden Markov model that scores each pitch by a neural network."),
    Term(
        "MMI and sMBR", "two ways to train that network further, on whole sequences.", r"\bMMI|sMBR"
    ),
    Term("Temperature, γ", "how soft the dCRF is. Near 0 it gives the single best path.", "γ"),
    Term("Θ", "the dCRF's output: the probability of each pitch in each frame."),
    Term("Front end", "the convolution that scores each frequency bin as a pitch.", "front.end"),
    Term("Oracle", "a model that is told something that no real system would know."),
)


def cautions(experiment: Experiment) -> list[str]:
    systems, on_bach10 = set(experiment.systems), "bach10" in set(experiment.metrics.dataset)
    found = []
    if any("hmm" in name and name in experiment.naming.systems for name in systems):
        found.append(
            "An HMM is trained on labels with their octaves, which the paper's modules never see."
        )
    if "dcrf_streams" in systems and on_bach10:
        found += [
            "“dCRF streams” was designed on seven of Bach10's ten chorales, 04 to 10.",
            "In Bach10 a voice is always one instrument, which may flatter that model.",
        ]
    return found
