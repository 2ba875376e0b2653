"""A finished study's result files, from which the report and MLflow are made."""

import gzip
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcrf_bench.errors import InputError
from dcrf_bench.files import FORMAT, is_damaged, read_json, write_bytes

FILES = {
    "metrics": "metrics.csv",
    "pairs": "pairs.csv.gz",
    "curves": "curves.csv",
    "trials": "trials.csv",
    "toy": "toy.csv",
}
# Of the tables that can have no rows.
COLUMNS = {
    "trials": ["experiment", "variant", "search", "trial", "validation_accuracy", "chosen", "runs"],
    "toy": ["chain", "seed", "model", "decoder"],
}
# The columns of `metrics` that describe a run's transitions, with their titles.
STRUCTURE = {
    "effective_rank": "Effective rank",
    "sparsity": "Sparsity",
    "toeplitz_distance": "Distance from Toeplitz",
}
_TEXT = (
    *("experiment", "variant", "temporal", "dataset", "condition", "search", "run", "runs"),
    *("song", "target", "interferer", "target_voice", "interferer_voice", "chain", "model"),
)


@dataclass(frozen=True)
class Results:
    folder: Path
    summary: dict[str, Any]  # study.json

    @classmethod
    def load(cls, folder: Path) -> "Results":
        if not (folder / "study.json").is_file():
            raise InputError(f"{folder} holds no finished study: it has no study.json")
        if is_damaged(folder / "study.json"):
            raise InputError(
                f"{folder / 'study.json'} is damaged. Run the study again, to rebuild it"
            )
        summary = read_json(folder / "study.json")
        if summary["format"] != FORMAT:
            raise InputError(
                f"{folder} has result format {summary['format']}, and this release reads {FORMAT}"
            )
        return cls(folder, summary)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return self._table("metrics")

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return self._table("pairs")

    @cached_property
    def curves(self) -> pd.DataFrame:
        return self._table("curves")

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self._table("trials")

    @cached_property
    def toy(self) -> pd.DataFrame:
        return self._table("toy")

    def illustrations(self) -> dict[str, np.ndarray]:
        """Empty for shared results: these arrays hold weights, and a stretch of the data."""
        path = self.folder / "illustrations.npz"
        if not path.exists():
            return {}
        with np.load(path) as arrays:
            return dict(arrays)

    def _table(self, name: str) -> pd.DataFrame:
        path = self.folder / FILES[name]
        if not path.is_file():
            raise InputError(f"{self.folder} is not whole: it has no {path.name}")
        # An experiment may be called "null" or "001".
        text = dict.fromkeys(_TEXT, str)
        table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
        for column in table.columns.intersection(_TEXT):
            table[column] = table[column].str.removeprefix("'")
        return table


def write_table(folder: Path, name: str, rows: list[dict[str, Any]]) -> None:
    table = pd.DataFrame(rows) if rows else pd.DataFrame(columns=COLUMNS[name])
    for column in table.columns.intersection(_TEXT):
        table[column] = table[column].map(not_a_formula)
    text, path = table.to_csv(index=False).encode(), folder / FILES[name]
    # With no time in its header, equal tables give equal files.
    write_bytes(path, gzip.compress(text, mtime=0) if path.suffix == ".gz" else text)


def not_a_formula(value: object) -> object:
    """Text that a spreadsheet would run gets an apostrophe, as does text that starts with one."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r'")) else value
