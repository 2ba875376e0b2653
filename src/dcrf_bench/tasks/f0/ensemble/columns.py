"""How a score is laid out in metrics.csv, and named in MLflow."""

from typing import Any

from dcrf_bench.tasks.f0.ensemble.settings import EnsembleSettings


def of_score(settings: EnsembleSettings, score: dict[str, Any]) -> dict[str, Any]:
    way = settings.evaluation.conditions[score["condition"]] if score["split"] == "test" else None
    return {"tested_on": (way and way.dataset_name) or settings.dataset.name}


def metric_name(row: Any) -> str:
    return f"{row.condition}/{row.split}_f_measure"
