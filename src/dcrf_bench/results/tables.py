"""A finished study's result files, from which the report and MLflow are made."""

import gzip
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dcrf_bench.common.errors import DamagedFile, InputError
from dcrf_bench.common.files import (
    file_checksum,
    is_damaged,
    not_a_formula,
    read_result,
    write_bytes,
)
from dcrf_bench.results.format1.contents import is_whole, summary_of
from dcrf_bench.settings.systems import Measure


def table_files(items: str) -> dict[str, str]:
    """Return each table's file. `items` names what the task scores one by one, such as pairs."""
    plain = {name: f"{name}.csv" for name in ("metrics", "curves", "trials", "toy")}
    return plain | {"items": f"{items}.csv.gz"}


@dataclass(frozen=True)
class Results:
    folder: Path
    summary: dict[str, Any]  # study.json

    @classmethod
    def load(cls, folder: Path) -> "Results":
        """Open a folder of results of any format, and refuse one that is not whole."""
        if not (folder / "study.json").is_file():
            raise InputError(f"{folder} holds no finished study: it has no study.json")
        stored = read_result(folder / "study.json")
        results = cls(folder, stored if "task" in stored else summary_of(stored))
        for name in table_files(results.summary["items"]).values():
            if not (folder / name).is_file():
                raise InputError(f"{folder} is not whole: it has no {name}")
            expected = results.summary.get("files", {}).get(name)
            if is_damaged(folder / name) or expected not in (None, file_checksum(folder / name)):
                raise DamagedFile(folder / name)
        return results

    @property
    def measure(self) -> Measure:
        return Measure(**self.summary["measure"])

    @property
    def score_keys(self) -> list[str]:
        """Return the columns that join a row of `metrics` to its `items`."""
        return ["evaluation", "split", *self.summary["conditions"]]

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return self._table("metrics")

    @cached_property
    def items(self) -> pd.DataFrame:
        return self._table("items")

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
        """Return the arrays behind the examples. Shared results have none, as they hold weights."""
        path = self.folder / "illustrations.npz"
        if not path.exists():
            return {}
        if is_damaged(path):
            raise DamagedFile(path)
        with np.load(path) as arrays:
            return {name: array for name, array in arrays.items() if name != "id"}

    def _table(self, name: str) -> pd.DataFrame:
        path = self.folder / table_files(self.summary["items"])[name]
        # An experiment may be called "null" or "001".
        text = dict.fromkeys(self.summary["text_columns"], str)
        table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
        for column in table.columns.intersection(list(text)):
            table[column] = table[column].str.removeprefix("'")
        if "files" not in self.summary and not is_whole(name, table, self.summary):
            raise DamagedFile(path)
        return table


def write_table(path: Path, table: pd.DataFrame) -> list[str]:
    """Write a table as CSV, and return the names of the columns that hold text."""
    texts = [name for name in table if any(isinstance(cell, str) for cell in table[name])]
    safe = table.assign(**{name: table[name].map(not_a_formula) for name in texts})
    text = safe.to_csv(index=False).encode()
    # With no time in its header, equal tables give equal files.
    write_bytes(path, gzip.compress(text, mtime=0) if path.suffix == ".gz" else text)
    return texts
