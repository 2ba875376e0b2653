"""MLflow's API has no call to move a store, or to save a view of the table of runs."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

VIEW_TAG, VIEW_QUERY = "mlflow.sharedViewState.dcrf-bench", "viewStateShareKey=dcrf-bench"


def relocate(database: Path, folder: str, uri: str) -> None:
    """Point every absolute path that passes through a folder of this name to `uri`."""
    with closing(sqlite3.connect(database)) as store, store:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            for (old,) in store.execute(f"SELECT {column} FROM {table}").fetchall():
                _, ours, rest = old.rpartition(f"/{folder}/")
                if ours and (new := f"{uri}/{rest}") != old:
                    store.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (new, old))


def view(metrics: Sequence[str]) -> str:
    """Return the value of `VIEW_TAG`. MLflow's own view cuts names short, and shows no score."""
    columns = [f"metrics.`{name}`" for name in metrics]
    widths = {"attributes.`Run Name`": 330, "runDateAndNestInfo": 150, "duration": 80}
    widths |= {column: 40 + 7 * len(name) for column, name in zip(columns, metrics, strict=True)}
    # A width counts only for a column whose place is given.
    state = {"selectedColumns": columns, "columnOrder": list(widths), "columnWidths": widths}
    return json.dumps(state)
