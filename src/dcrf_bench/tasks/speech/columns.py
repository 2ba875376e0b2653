"""How a score is laid out in metrics.csv, and named in MLflow."""

from typing import Any

from dcrf_bench.tasks.speech.settings import SpeechSettings


def of_score(settings: SpeechSettings, score: dict[str, Any]) -> dict[str, Any]:
    if score["split"] == "validation":
        return {"language_model": "arpa"}
    return {"language_model": settings.evaluation.conditions[score["condition"]].language_model}


def metric_name(row: Any) -> str:
    return f"{row.condition}/{row.split}_wer"
