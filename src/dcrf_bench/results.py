"""A finished study's result files, from which the report and MLflow are made."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcrf_bench.errors import InputError
from dcrf_bench.files import read_json

FORMAT = 1
# The columns that a table has even when it has no rows.
COLUMNS = {
    "metrics": ["experiment", "variant", "temporal", "seed", "split", "sir_db", "accuracy", "run"],
    "pairs": ["evaluation", "split", "song", "target", "interferer", "sir_db", "correct", "active"],
    "curves": ["run", "epoch", "step", "loss", "validation_accuracy", "lr"],
    "trials": ["experiment", "variant", "search", "trial", "validation_accuracy", "chosen", "runs"],
}
_TEXT = ("experiment", "variant", "temporal", "dataset", "song", "search", "run", "runs")


@dataclass(frozen=True)
class Results:
    folder: Path
    summary: dict[str, Any]  # study.json
    metrics: pd.DataFrame
    curves: pd.DataFrame
    trials: pd.DataFrame

    @classmethod
    def load(cls, folder: Path) -> "Results":
        if not (folder / "study.json").is_file():
            raise InputError(f"{folder} holds no finished study: it has no study.json")
        summary = read_json(folder / "study.json")
        if summary["format"] != FORMAT:
            raise InputError(
                f"{folder} has result format {summary['format']}, and this release reads {FORMAT}"
            )
        tables = {
            # An experiment may be called "null" or "001".
            name: pd.read_csv(
                folder / f"{name}.csv",
                dtype=dict.fromkeys(_TEXT, str),
                keep_default_na=False,
                na_values=[""],
            )
            for name in ("metrics", "curves", "trials")
        }
        return cls(folder, summary, **tables)

    def illustrations(self) -> dict[str, np.ndarray]:
        """Empty for shared results: these arrays hold weights, and a stretch of the data."""
        path = self.folder / "illustrations.npz"
        if not path.exists():
            return {}
        with np.load(path) as arrays:
            return dict(arrays)
