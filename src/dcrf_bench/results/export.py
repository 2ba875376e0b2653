"""An experiment's counts for each item, and frame predictions, as plain tables."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcrf_bench.common.errors import DamagedFile, InputError
from dcrf_bench.common.files import is_damaged, not_a_formula
from dcrf_bench.common.outputs import Output, head
from dcrf_bench.results.tables import Results


def export(
    results: Results,
    path: Path,
    experiment: str | None,
    frames: bool,
    where: Mapping[str, float],
    force: bool = False,
) -> int:
    """Write a row for each item, or for each frame of each item, and return how many."""
    experiment = experiment or results.summary["leading_experiment"]
    runs = results.metrics[results.metrics.experiment == experiment]
    if runs.empty:
        known = ", ".join(results.metrics.experiment.unique())
        raise InputError(f"{experiment!r} is not a tested experiment; there are {known}")
    for column, value in where.items():
        if column not in runs:
            raise InputError(f"the tests of this study's task have no {column} to choose by")
        if value not in (tested := sorted(runs[column].unique())):
            listed = ", ".join(f"{each:g}" for each in tested)
            raise InputError(f"{experiment} was not tested at {column} {value:g}, but at {listed}")
    header = b"variant,seed,split,"
    output = Output(
        path, "export", force, lambda old: head(old).startswith(header), only_if_equal=True
    )
    count = 0
    with output.open() as file:
        for number, table in enumerate(_tables(results, experiment, runs, frames)):
            chosen = table[(table[list(where)] == list(where.values())).all(axis="columns")]
            file.write(chosen.to_csv(index=False, header=not number).encode())
            count += len(chosen)
    return count


def _tables(
    results: Results, experiment: str, runs: pd.DataFrame, frames: bool
) -> Iterator[pd.DataFrame]:
    variants = results.summary["experiments"][experiment]["variants"]
    by_evaluation = results.items.groupby("evaluation")
    columns = ["variant", "seed", *results.items.columns.drop("evaluation")]
    for run in runs[["variant", "seed", "evaluation"]].drop_duplicates().itertuples():
        items = by_evaluation.get_group(run.evaluation).assign(variant=run.variant, seed=run.seed)
        items = items[columns].map(not_a_formula)
        if not frames:
            yield items.drop(columns="frames", errors="ignore")
            continue
        stored = results.folder / "evaluations" / f"{run.evaluation}.npz"
        if not stored.is_file():
            raise InputError(f"{stored} is missing; shared results hold no frame predictions")
        if is_damaged(stored):
            raise DamagedFile(stored)
        settings = variants[run.variant]["settings"]
        places = np.concatenate([np.arange(length) for length in items.frames])
        seconds = places * settings["features.hop"] / settings["features.sample_rate"]
        names = items[["variant", "seed", *results.score_keys[1:], *results.summary["item_names"]]]
        with np.load(stored) as arrays:
            values = {name: _column(array) for name, array in arrays.items()}
        yield names.loc[names.index.repeat(items.frames)].assign(time=seconds.round(6), **values)


def _column(array: np.ndarray) -> Any:
    """Return an array as a column, in which a negative label is a rest and so an empty cell."""
    return pd.arrays.IntegerArray(array, array < 0) if array.dtype.kind == "i" else array
