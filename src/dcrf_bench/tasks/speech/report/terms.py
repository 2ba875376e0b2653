"""This task's terms."""

from dcrf_bench.report.page import Term

TASK_IN_A_SENTENCE = (
    "The task is to write down the words of an utterance. Weights and penalties are chosen on "
    "validation speakers."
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
        "Gaussians scores each state. It learns from transcripts alone.",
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
    Term("Seed", "one repeat of a training run, from another random start.", r"\bseeds?\b"),
    Term(
        "Validation",
        "speakers who are kept out of training and of the test. Every choice is made on them.",
    ),
    Term("Epoch", "one pass over the training utterances.", r"\bepochs?\b"),
)
