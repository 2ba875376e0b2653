"""Turn shared result tables back into finished jobs, so that a study can go on from them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import write_result, write_text
from dcrf_bench.results.tables import Results
from dcrf_bench.workflow.jobs import CostJob, EvaluateJob, Job, TrainJob


def restore(results: Results, folder: Path) -> int:
    """Write the jobs that `folder` lacks, and return how many. Nothing is overwritten."""
    written = 0
    for job, name, content in [*_runs(results), *_evaluations(results)]:
        path = folder / job.patterns[0].format(id=name)
        if not path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{results.folder} names a job {name!r}, which is no id")
        if not path.exists():
            write_result(path, content | {"id": name, "restored": True})
            written += 1
    for search in results.trials.search.unique():  # so that each goes on as it began
        write_text(folder / "proposals" / f"{Path(search).name}-restored", "")
    return written


def _runs(results: Results) -> Iterator[tuple[type[Job], str, Any]]:
    curves = results.curves
    for name, record in results.summary["runs"].items():
        curve = _records(curves[curves.run == name].drop(columns="run"))
        own = {key: value for key, value in record.items() if key not in ("costs", "weights")}
        yield TrainJob, name, own | {"curve": curve}
        if costs := record.get("costs"):
            yield CostJob, costs["id"], costs


def _evaluations(results: Results) -> Iterator[tuple[type[Job], str, Any]]:
    keys, summary = results.score_keys, results.summary
    metrics = results.metrics.drop_duplicates(keys)
    of_the_model = summary["model_measures"]
    counts = [
        name for name in metrics.loc[:, "evaluation":].columns[1:] if name not in of_the_model
    ]
    texts = results.items.columns.intersection(summary["text_columns"])
    items = results.items.fillna(dict.fromkeys(texts, ""))
    groups = items.groupby(keys).indices
    for name, rows in metrics.groupby("evaluation", sort=False):
        scores = []
        for row in _records(rows):
            own = items.iloc[groups.get(tuple(row[key] for key in keys), [])].drop(columns=keys)
            scores.append(
                {key: row[key] for key in (*keys[1:], results.measure.name)}
                | {"counts": {key: row[key] for key in counts}, summary["items"]: _records(own)}
            )
        transitions = {key: row[key] for key in of_the_model if row.get(key) is not None}
        yield EvaluateJob, name, {"transitions": transitions, "scores": scores}


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return rows of plain values, with None in an empty cell."""
    return table.astype(object).where(table.notna(), None).to_dict("records")
