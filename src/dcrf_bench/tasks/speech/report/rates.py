"""Word error rates and their differences, with intervals over speakers."""

import numpy as np
import pandas as pd

from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.intervals import Difference, paired_difference

EDITS = ["substitutions", "deletions", "insertions"]


def by_speaker(experiment: Experiment, utterances: pd.DataFrame) -> pd.DataFrame:
    """The `words` and `errors` of each `tested`, `label` and `song`, as means over the seeds."""
    keys, rows = ["evaluation", "split", "condition"], ["tested", "label", "song"]
    scored = experiment.every_test[[*keys, "label", "tested", "seed"]].merge(utterances, on=keys)
    scored["errors"] = scored[EDITS].sum(axis="columns")
    sums = scored.groupby([*rows, "seed"], sort=False)[["words", "errors"]].sum()
    return sums.groupby(rows, sort=False).mean().reset_index()


def pooled(errors: pd.Series, words: pd.Series) -> Difference:
    """Errors over words, with the t interval of a ratio. It takes two speakers.

    A speaker's share in its variance is how many errors they have beyond those that the rate
    predicts from their words.
    """
    rate = errors.sum() / words.sum()
    if len(errors) < 2:
        return Difference(rate, np.nan, np.nan, np.nan)
    linear = rate + (errors - rate * words) / words.mean()
    return paired_difference(linear.to_numpy(), np.arange(len(errors)))


def difference(speakers: pd.DataFrame, tested: str, first: str, second: str) -> Difference | None:
    """The first's rate less the second's. None unless they were tested on the same speakers."""
    rows = speakers[speakers.tested == tested].set_index("song").sort_index()
    ours, theirs = rows[rows.label == first], rows[rows.label == second]
    if len(ours) < 2 or not ours.words.equals(theirs.words):
        return None
    return pooled(ours.errors - theirs.errors, ours.words)


def compared(experiment: Experiment) -> list[tuple[str, str]]:
    """Each variant with the one that it starts from, or else the first; and with the row above."""
    labels = experiment.labels
    systems = [each["settings"]["model.temporal"] for each in experiment.variants.values()]
    pairs = []
    for place, label in enumerate(labels[1:], start=1):
        origin = experiment.naming.systems[systems[place]].load().starts_from
        base = systems.index(origin) if systems[:place].count(origin) == 1 else 0
        pairs += [(label, labels[base]), (label, labels[place - 1])]
    return list(dict.fromkeys(pairs))
