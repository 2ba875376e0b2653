"""How a score is laid out in metrics.csv, and named in MLflow."""

from typing import Any

from dcrf_bench.tasks.f0.melody.settings import MelodySettings


def of_score(settings: MelodySettings, score: dict[str, Any]) -> dict[str, Any]:
    if score["split"] == "validation":
        return {"over": None, "sir_db": settings.training.validation_sir_db}
    way = settings.evaluation.conditions[score["condition"]]
    return {"over": way.over, "sir_db": None if way.over == "nothing" else way.sir_db}


def metric_name(row: Any) -> str:
    return f"{row.condition}/{row.split}_overall_accuracy"
