"""The first variant against each other one, with an interval over the test songs."""

import numpy as np
import pandas as pd

from dcrf_bench.report.blocks import Table
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.intervals import LEVEL, Difference, paired_difference
from dcrf_bench.report.wording import interval, listed


def over_songs(
    experiment: Experiment, clips: pd.DataFrame, first: str | None = None
) -> pd.DataFrame:
    """A row for each other variant and condition in which it shares two songs with the first."""
    keys = ["evaluation", "split", "condition"]
    scored = experiment.every_test[[*keys, "label", "tested"]].merge(clips, on=keys)
    first = first or experiment.labels[0]
    others = [label for label in experiment.labels if label != first]
    rows = []
    for title, group in scored.groupby("tested", sort=False):
        means = group.pivot_table(experiment.measure.name, "song", "label")
        means = means.reindex(columns=experiment.labels)
        for label in others:
            if len(gaps := (means[first] - means[label]).dropna()) > 1:
                found = paired_difference(gaps.to_numpy(), np.arange(len(gaps)))
                rows.append((label, title, len(gaps), *found))
    columns = ["label", "tested", "songs", *Difference._fields]
    return pd.DataFrame(rows, columns=columns).drop(columns="p")


def table(experiment: Experiment, gaps: pd.DataFrame) -> Table | None:
    if gaps.empty:
        return None
    cells = gaps.assign(cell=_in_words(gaps)).pivot(index="tested", columns="label", values="cell")
    shown = cells.reindex(index=gaps.tested.unique(), columns=gaps.label.unique()).fillna("–")
    caption = (
        f"The {experiment.measure.title} of {experiment.labels[0]} less that of each other row, "
        f"with a {LEVEL:.0%} t interval over the test songs. A song's score is the mean of its "
        "clips and of the seeds. The intervals are not corrected for their number."
    )
    shown = shown.rename_axis(index="Condition", columns=None).reset_index()
    return Table(f"{experiment.name}.differences", caption, experiment.data, shown, gaps)


def answer(experiment: Experiment, gaps: pd.DataFrame, title: str) -> str:
    """What the intervals over songs show, in one condition."""
    quoted, sentences = gaps[gaps.tested == title], ""
    for verb, own in (("ahead of", quoted[quoted.low > 0]), ("behind", quoted[quoted.high < 0])):
        if len(own):
            names = listed(f"“{label}”" for label in own.label)
            sentences += f" Over songs, “{experiment.labels[0]}” is clearly {verb} {names}."
    return sentences or " No difference from the first row is clear over songs." * (len(quoted) > 0)


def _in_words(gaps: pd.DataFrame) -> list[str]:
    return [interval(*row) for row in gaps[["mean", "low", "high"]].to_numpy()]
