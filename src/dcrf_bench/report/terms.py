"""The terms that the reports of all tasks use."""

from dcrf_bench.report.declaration import Report, Term


def terms_of(report: Report, unit: str) -> list[Term]:
    """Return the task's own terms, and the common ones that it does not replace."""
    common = [
        Term("No module", "the network alone. A temporal module would join its scores over time."),
        Term("BiLSTM", "a recurrent network that reads the scores forwards and backwards."),
        Term("TCN", "a temporal convolutional network, whose layers reach ever further in time."),
        Term("Transformer", "a network in which each frame attends to other frames."),
        Term(
            "dCRF",
            "the differentiable Viterbi layer. It scores whole paths of states, with a learned "
            "transition score for each move, and the network is trained through it.",
        ),
        Term(
            "Tuned dCRF",
            "the dCRF with an objective, a scale of its transitions and a band that may follow the "
            "audio, as the study sets them or chooses them on validation.",
        ),
        Term(
            "No module + Viterbi",
            "the trained network alone, decoded afterwards along its best path. The study sets "
            "what a move costs, or chooses it on validation.",
        ),
        Term(
            "Front end",
            "the network before the temporal module, which scores each state in each frame.",
            "front end =|built-in front end",
        ),
        Term(
            "Objective",
            "what training lowers: the cross-entropy of the module's “output”, of the front end's "
            "“scores”, or of “both”; or the CRF's negative log “likelihood” of the true paths.",
            "objective =",
        ),
        Term(
            "Decoder",
            "how the answer is read off: in the module's “own” way, or as the best score in each "
            "“frame”, the best of the “marginals”, or the best path (“viterbi”).",
            "decoder =",
        ),
        Term("Seed", "one repeat of a training run, from another random start.", r"\bseeds?\b"),
        Term(
            "Validation",
            f"{unit}s that are kept out of training and of the test. Every choice is made on them.",
        ),
        Term(
            "Cross-validation",
            f"the {unit}s are parted into folds, and each fold is tested by models trained "
            "on the others.",
        ),
        Term("Epoch", "one round of training examples.", r"\bepochs?\b"),
        Term("pYIN", "a classic pitch tracker for one voice. It learns nothing."),
    ]
    own = {term.name for term in report.terms}
    return [*report.terms, *(term for term in common if term.name not in own)]
