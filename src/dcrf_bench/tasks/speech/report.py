"""What the speech task declares about its report, and its views of the speakers."""

from dcrf_bench.report.declaration import ConditionNames, Report, Term
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.intervals import LEVEL, paired_difference
from dcrf_bench.report.page import Section
from dcrf_bench.report.pictures import Picture
from dcrf_bench.report.plots import dots
from dcrf_bench.report.tables import Column, Table
from dcrf_bench.settings.systems import Measure
from dcrf_bench.tasks.speech.task import TASK

MOST_SPEAKERS_DRAWN = 16
WER = TASK.measure
MEASURES = (
    WER,
    WER._replace(name="substitution_rate", title="substitutions", numerator="substitutions"),
    WER._replace(name="deletion_rate", title="deletions", numerator="deletions"),
    WER._replace(name="insertion_rate", title="insertions", numerator="insertions"),
    Measure("states", "graph states", ranked=False, digits=0),
)
TERMS = (
    Term(
        "Word error rate",
        "the fewest words that must be substituted, deleted or inserted to turn what was said into "
        "what was heard, over the words said. It is pooled over all speakers.",
    ),
    Term(
        "Monophone GMM-HMM",
        "a hidden Markov model with three states for each phone, or speech sound. A mixture of "
        "Gaussians scores each state. It learns from transcripts alone, with no random start.",
    ),
    Term(
        "Triphone GMM-HMM",
        "the same, with states that depend on the phones before and after. A decision tree ties "
        "those that sound alike.",
    ),
    Term("DNN-HMM", "a time-delay network scores the tied states, in place of the Gaussians."),
    Term(
        "MMI and sMBR",
        "two ways to train that network further, on whole utterances. MMI makes the transcript "
        "likelier than other words. sMBR lowers the expected number of wrong frames.",
        r"\bMMI|sMBR",
    ),
    Term(
        "dCRF",
        "the differentiable Viterbi layer. Halfway up the network it scores whole paths of phones, "
        "and hands each phone's probability to the layers above. A second loss trains it too.",
    ),
    Term("Softmax", "the control: the same layer and loss, but each moment is judged alone."),
    Term(
        "Language model",
        "the probability of each word after those before it. The given one is the dataset's. The "
        "training bigram is counted from the training transcripts.",
    ),
)


class LanguageModels(ConditionNames):
    def phrase(self, test: str) -> str:
        return f"With “{test}”"


def add_speakers(section: Section, experiment: Experiment) -> None:
    """Add each rate's interval over the speakers, its decoding weights, and each speaker's rate."""
    rows = []
    for (test, label), runs in experiment.tests.groupby(["test", "label"], sort=False):
        own = experiment.units[(experiment.units.test == test) & (experiment.units.label == label)]
        if len(own) > 1:
            rate = paired_difference(*own[["score", "fold", "weight"]].to_numpy(float).T)
            pairs = zip(runs.lm_weight, runs.word_penalty, strict=True)
            weights = ", ".join(f"({weight:g}; {penalty:g})" for weight, penalty in pairs)
            ends = max(rate.low, 0), rate.high
            rows.append((label, test, rate.mean, ends, weights.replace("-", "−")))
    if not rows:
        return
    labels, tests, rates, intervals, chosen = zip(*rows, strict=True)
    columns = [
        Column("System", labels),
        Column("Test", tests),
        Column.of(WER, "Word error rate (%)", rates, intervals=intervals, best=0),
        Column("Weight; penalty", chosen),
    ]
    caption = (
        f"Each rate with its {LEVEL:.0%} interval over the test speakers, and each run's "
        "language-model weight and word penalty."
    )
    section.details.append(Table(f"{experiment.name}.errors", caption, experiment.data, columns))
    speakers, looks = experiment.units, experiment.looks()
    speakers = speakers[speakers.test == experiment.headline]
    if experiment.leads and speakers.unit.nunique() <= MOST_SPEAKERS_DRAWN:
        axis = "Word error rate (%)"
        panel, height = dots(speakers, "unit", "score", looks, axis, experiment.data, scale=100)
        caption = f"{experiment.where}, each test speaker's rate, as a mean over the seeds."
        name = f"{experiment.name}.speakers"
        section.details.append(Picture(name, caption + experiment.left_out, [panel], looks, height))


REPORT = Report(
    TASK.systems,
    MEASURES,
    question="Does a differentiable Viterbi layer (dCRF) help to recognise speech?",
    introduction="A classic recogniser turns speech into words. The dCRF sits in the middle of its "
    "network, and follows the phones. The measure is the word error rate: the words that are "
    "wrong, missing or added, for each word that was said.",
    summary="The task is to write down the words of an utterance. Weights and penalties are chosen "
    "on validation speakers.",
    terms=TERMS,
    unit="speaker",
    conditions=LanguageModels(),
    crfs=("dcrf", "dnn_dcrf", "dcrf_tuned"),
    baselines=("none", "dnn", "dnn_softmax"),
    aliases={"dnn_softmax": "none", "dnn_dcrf": "dcrf"},
    additions=[add_speakers],
)
