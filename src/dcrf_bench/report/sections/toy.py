"""The three decoders on a toy chain."""

from typing import Any

import pandas as pd

from dcrf_bench.report.page import EXAMPLES, Section
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.tables import HIGHEST, Column, Table

ROWS = {
    ("crf", "frame"): "CRF: per-frame maximum",
    ("crf", "marginals"): "CRF: marginals",
    ("crf", "viterbi"): "CRF: Viterbi",
    ("true", "marginals"): "True model: marginals",
    ("true", "viterbi"): "True model: Viterbi",
    ("truth", "truth"): "The hidden states",
}
COLUMNS = {  # each with its heading, its digits and its best value
    "frames_right": ("Frames right", 3, HIGHEST),
    "sequences_right": ("Sequences right", 3, HIGHEST),
    "flips": ("Flips", 1, 0),
    "stickiness": ("Stickiness", 3, 0),
}


def toy(study: ReportedStudy) -> Section | None:
    """Return the section on the toy chains, if the study has any."""
    if not (settings := study.results.summary["toy"]):
        return None
    results = study.results.toy
    named = [ROWS.get(key) for key in zip(results.model, results.decoder, strict=True)]
    results = results.assign(label=named).dropna(subset="label")
    section = Section("toy.chain", "A toy chain", _finding(settings, results), group=EXAMPLES)
    section.details.append(
        "No audio here: a hidden Markov model emits noisy symbols, and a CRF is trained on its "
        "labelled samples by the negative log-likelihood. The true model bounds what can be had: "
        "in expectation no decoder gets more frames right than its marginals, or more whole "
        "sequences than its Viterbi path. Flips are counted over all the test sequences."
    )
    for name, chain in settings["chains"].items():
        rows = results[results.chain == name].groupby("label", sort=False)[list(COLUMNS)]
        means, deviations = rows.mean(), rows.std()
        columns = [Column("Decoder", list(means.index))] + [
            Column(heading, means[key].tolist(), digits, best, deviations[key].tolist())
            for key, (heading, digits, best) in COLUMNS.items()
        ]
        scaled = f" × {chain['transition_scale']:g}" if chain["transition_scale"] != 1 else ""
        caption = (
            f"{chain['title'] or name}: {chain['states']} states that stay with probability "
            f"{chain['stay']:g}, {2 * chain['states']} symbols, learned transitions{scaled}, "
            f"{chain['train_sequences']} training and {chain['test_sequences']} test sequences of "
            f"length {chain['length']}. Mean ± standard deviation over {settings['seeds']} seeds."
        )
        data, unranked = "a simulated chain", (ROWS["truth", "truth"],)
        section.details.append(Table(f"toy.chain.{name}", caption, data, columns, unranked))
    return section


def _finding(settings: dict[str, Any], results: pd.DataFrame) -> str:
    own = results[(results.chain == next(iter(settings["chains"]))) & (results.model == "crf")]
    means = own.groupby("label")[["frames_right", "sequences_right"]].mean()
    frames, sequences = (name.removeprefix("CRF: ") for name in means.idxmax())
    return (
        f"On a simulated chain, a CRF's best decoder for single frames is “{frames}”. "
        f"For whole sequences it is “{sequences}”."
    )
