"""Gather a study's runs into tidy tables."""

import gzip
from collections import defaultdict
from typing import Any

import pandas as pd

from dcrf_bench.files import read_json, replacing, write_json
from dcrf_bench.planning.identity import digest
from dcrf_bench.planning.plan import Plan, Result
from dcrf_bench.results import COLUMNS, FILES, FORMAT
from dcrf_bench.settings.jobs import CollectJob
from dcrf_bench.settings.keys import flatten, unread_settings
from dcrf_bench.settings.run import DatasetSettings, SplitSettings

Row = dict[str, Any]


class Collection:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.tables: dict[str, list[Row]] = defaultdict(list)
        self.runs: dict[str, Row] = {}
        self.data: dict[str, Row] = {}
        self.evaluations: set[str] = set()

    def experiment(self, name: str) -> Row:
        """Take in an experiment's results, and describe it."""
        experiment = self.plan.study.experiments[name]
        variants = {result.name: self._result(result) for result in self.plan.results(name)}
        self._trials(name)
        return {
            "title": experiment.title or name,
            "question": experiment.question,
            "headline_db": experiment.headline_db,
            "grid": list(experiment.grid),
            "search": experiment.tune.model_dump()["search"] if experiment.tune else {},
            "use_tuned": experiment.use_tuned,
            "compare": experiment.compare and experiment.compare.model_dump(),
            "costs": experiment.costs,
            "variants": variants,
        }

    def _result(self, result: Result) -> Row:
        """Take in one seed of a variant, and describe the variant."""
        record = self.runs.setdefault(result.run.id, read_json(result.run.output))
        if result.cost:
            record["costs"] = read_json(result.cost.output) | {"id": result.cost.id}
        evaluation = read_json(result.evaluation.output)
        for score in evaluation["scores"]:
            self.tables["metrics"].append(
                _metric(result, record, score) | evaluation["transitions"]
            )
            if result.evaluation.id not in self.evaluations:
                keys = {key: score[key] for key in ("split", "condition", "sir_db")}
                keys = {"evaluation": result.evaluation.id} | keys
                self.tables["pairs"] += [keys | pair for pair in score["pairs"]]
        self.evaluations.add(result.evaluation.id)
        settings = result.variant.settings
        data = self._data(settings.dataset, settings.split)
        for condition in settings.evaluation.conditions.values():
            self._data(*self.plan.planner.tested_on(settings, condition))
        return {
            "changes": result.variant.changes,
            "case": result.variant.case,
            "tuned": result.tuned,
            "data": data,
            "settings": flatten(settings) | {"dataset.root": None},
        }

    def _data(self, dataset: DatasetSettings, split: SplitSettings) -> str:
        manifest = self.plan.planner.manifest(dataset, split).model_dump()
        self.data[digest(manifest)] = manifest
        return digest(manifest)

    def _trials(self, experiment: str) -> None:
        for search in self.plan.searches(experiment):
            for number, (trial, score) in enumerate(zip(search.trials, search.scores, strict=True)):
                for path in trial.runs:
                    self.runs.setdefault(path.parent.name, read_json(path))
                row = {
                    "experiment": experiment,
                    "variant": search.variant.name,
                    "temporal": search.variant.settings.model.temporal,
                    "search": search.id,
                    "trial": number,
                    "validation_accuracy": score,
                    "chosen": number == search.best,
                    "runs": " ".join(path.parent.name for path in trial.runs),
                }
                self.tables["trials"].append(row | trial.point)


def run(job: CollectJob) -> None:
    study, plan = job.study, Plan(job.study)
    collection = Collection(plan)
    experiments = {name: collection.experiment(name) for name in study.enabled}
    tables = collection.tables
    for name, record in collection.runs.items():
        tables["curves"] += [{"run": name} | point for point in record.pop("curve")]
    tables["toy"] = read_json(plan.toy.output) if plan.toy else []
    for name, file in FILES.items():
        table = pd.DataFrame(tables[name]) if tables[name] else pd.DataFrame(columns=COLUMNS[name])
        text = table.to_csv(index=False).encode()
        with replacing(job.folder / file) as scratch:
            # With no time in its header, equal tables give equal files.
            scratch.write_bytes(gzip.compress(text, mtime=0) if file.endswith(".gz") else text)
    summary = {
        "format": FORMAT,
        "study": study.study,
        "leading_experiment": study.leading_experiment,
        "experiments": experiments,
        "toy": study.toy and study.toy.model_dump(),
        "data": collection.data,
        "runs": collection.runs,
    }
    write_json(job.output, summary)


def _metric(result: Result, record: Row, score: Row) -> Row:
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
        **{key: score[key] for key in ("split", "condition", "sir_db", "accuracy")},
        "pairs_left_out": sum(pair["active"] == 0 for pair in score["pairs"]),
        "parameters": record["parameters"],
        "total_parameters": record["total_parameters"],
        "run": result.run.id,
        "evaluation": result.evaluation.id,
        **score["counts"],
    }
