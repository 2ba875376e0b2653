"""Gather a study's runs into tidy tables."""

from collections import defaultdict
from typing import Any

import pandas as pd

from dcrf_bench.files import read_json, write_json, write_text
from dcrf_bench.planning.identity import digest
from dcrf_bench.planning.plan import Plan, Result
from dcrf_bench.results import COLUMNS, FORMAT
from dcrf_bench.settings.jobs import CollectJob
from dcrf_bench.settings.keys import flatten, unread_settings

Row = dict[str, Any]


def run(job: CollectJob) -> None:
    plan = Plan(job.study)
    tables: dict[str, list[Row]] = defaultdict(list)
    summary: Row = {"format": FORMAT, "study": job.study.study, "experiments": {}, "data": {}}
    summary["leading_experiment"] = job.study.leading_experiment
    records: dict[str, Row] = {}
    pairs: dict[str, list[Row]] = {}

    for name in job.study.enabled:
        experiment = job.study.experiments[name]
        variants = {}
        for result in plan.results(name):
            record = records.setdefault(result.run.id, read_json(result.run.output))
            conditions = read_json(result.evaluation.output)
            tables["metrics"] += [_metric(result, record, condition) for condition in conditions]
            pairs[result.evaluation.id] = [
                {"evaluation": result.evaluation.id, "split": condition["split"]} | pair
                for condition in conditions
                for pair in condition["pairs"]
            ]
            settings = result.variant.settings
            manifest = plan.planner.manifest(settings.dataset, settings.split).model_dump()
            summary["data"][digest(manifest)] = manifest
            variants[result.name] = {
                "changes": result.variant.changes,
                "tuned": result.tuned,
                "data": digest(manifest),
                "settings": flatten(settings) | {"dataset.root": None},
            }
        summary["experiments"][name] = {
            "title": experiment.title or name,
            "grid": list(experiment.grid),
            "search": experiment.tune.model_dump()["search"] if experiment.tune else {},
            "variants": variants,
        }
        for search in plan.searches(name):
            for number, (trial, score) in enumerate(zip(search.trials, search.scores, strict=True)):
                records |= {path.parent.name: read_json(path) for path in trial.runs}
                row = {
                    "experiment": name,
                    "variant": search.variant.name,
                    "search": search.id,
                    "trial": number,
                    "validation_accuracy": score,
                    "chosen": number == search.best,
                    "runs": " ".join(path.parent.name for path in trial.runs),
                }
                tables["trials"].append(row | trial.point)

    tables["pairs"] = [row for rows in pairs.values() for row in rows]
    for name, record in records.items():
        tables["curves"] += [{"run": name} | point for point in record.pop("curve")]
    for name, columns in COLUMNS.items():
        table = pd.DataFrame(tables[name]) if tables[name] else pd.DataFrame(columns=columns)
        write_text(job.folder / f"{name}.csv", table.to_csv(index=False))
    write_json(job.output, summary | {"runs": records})


def _metric(result: Result, record: Row, condition: Row) -> Row:
    settings = result.variant.settings
    has_gamma = "model.gamma" not in unread_settings(settings.model.temporal)
    decode_gamma = settings.evaluation.gamma or settings.model.gamma
    return {
        "experiment": result.experiment,
        "variant": result.name,
        "dataset": settings.dataset.name,
        "temporal": settings.model.temporal,
        "gamma": settings.model.gamma if has_gamma else None,
        "decode_gamma": decode_gamma if has_gamma else None,
        "seed": result.run.seed,
        "split": condition["split"],
        "sir_db": condition["sir_db"],
        "accuracy": condition["accuracy"],
        "active_frames": sum(pair["active"] for pair in condition["pairs"]),
        "pairs_left_out": sum(pair["active"] == 0 for pair in condition["pairs"]),
        "parameters": record["parameters"],
        "total_parameters": record["total_parameters"],
        "run": result.run.id,
        "evaluation": result.evaluation.id,
    }
