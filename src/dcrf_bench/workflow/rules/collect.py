"""Gather a study's runs into tidy tables."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import pandas as pd

from dcrf_bench.common.digests import digest
from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import file_checksum, read_result
from dcrf_bench.results.tables import table_files, write_table
from dcrf_bench.settings.keys import flatten
from dcrf_bench.workflow.jobs import CollectJob, divergence
from dcrf_bench.workflow.needs import DataUse, tested_on
from dcrf_bench.workflow.plan import Plan, VariantRun

Row = dict[str, Any]


class Collection:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.task = plan, plan.planner.task
        self.model_measures: dict[str, None] = {}
        self.tables: dict[str, list[Row]] = defaultdict(list)
        self.runs: dict[str, Row] = {}
        self.data: dict[str, Row] = {}
        self.evaluations: set[str] = set()
        self.diverged: list[Row] = []

    def experiment(self, name: str) -> Row:
        """Take in an experiment's results, and describe it."""
        experiment = self.plan.study.experiments[name]
        results = self.plan.results(name)
        finished = [row for row in results if self._has_result(row.run.output, name, row.name)]
        variants = {result.name: self._result(result) for result in finished}
        self._trials(name)
        searched = any(search.choice for search in self.plan.searches(name))
        # A variant whose every seed diverged leaves nothing to pair with.
        whole = len(variants) == len({result.name for result in results})
        return {
            **experiment.model_dump(exclude={"set", "cases", "tune", "seeds"}),
            "title": experiment.title or name,
            "grid": list(experiment.grid),
            "search": experiment.tune.model_dump()["search"]
            if experiment.tune and searched
            else {},
            "compare": experiment.compare.model_dump() if experiment.compare and whole else None,
            "variants": variants,
        }

    def _has_result(self, run: Path, experiment: str, variant: str, trial: bool = False) -> bool:
        if cause := divergence(run):
            names = {"run": run.parent.name, "experiment": experiment, "variant": variant}
            self.diverged.append(names | {"trial": trial, "cause": cause})
        return not cause

    def _result(self, result: VariantRun) -> Row:
        """Take in one seed of a variant, and describe the variant."""
        record = self.runs.setdefault(result.run.id, read_result(result.run.output))
        parent = result.run.parent
        if parent and parent.exists() and not result.run.settings.system.learns:  # for its curve
            self.runs.setdefault(parent.parent.name, read_result(parent))
        if result.cost:
            record["costs"] = read_result(result.cost.output) | {"id": result.cost.id}
        evaluation = read_result(result.evaluation.output)
        self.model_measures |= dict.fromkeys(evaluation["transitions"])
        for score in evaluation["scores"]:
            keys = {key: score[key] for key in ("split", *self.task.conditions)}
            metric = self._metric(result, record, keys, score)
            self.tables["metrics"].append(metric | evaluation["transitions"])
            if result.evaluation.id not in self.evaluations:
                keys = {"evaluation": result.evaluation.id} | keys
                self.tables["items"] += [keys | item for item in score[self.task.items]]
        self.evaluations.add(result.evaluation.id)
        settings = result.variant.settings
        data = self._data(DataUse(settings.dataset, settings.split))
        values: Row = flatten(settings) | {"dataset.root": None, "dataset.url": None}
        for name, folder in values.get("evaluation.answers", {}).items():
            values["evaluation.answers"][name] = Path(folder).name
        for name, condition in settings.evaluation.conditions.items():
            self._data(tested_on(self.plan.study, settings, condition))
            values["evaluation.conditions"][name]["dataset"] = condition.dataset_name
        return {
            "changes": result.variant.changes,
            "case": result.variant.case,
            "tuned": result.tuned,
            "data": data,
            "settings": values,
        }

    def _metric(self, result: VariantRun, record: Row, keys: Row, score: Row) -> Row:
        settings = result.variant.settings
        return {
            "experiment": result.experiment,
            "variant": result.name,
            "dataset": settings.dataset.name,
            "temporal": settings.model.temporal,
            "seed": result.run.seed,
            **keys,
            self.task.measure.name: score[self.task.measure.name],
            **self.task.columns(settings, score),
            "parameters": record["parameters"],
            "total_parameters": record["total_parameters"],
            "run": result.run.id,
            "evaluation": result.evaluation.id,
            **score["counts"],
        }

    def _data(self, use: DataUse) -> str:
        """Take in a dataset's songs. Of one that the run was not trained on, only the tested."""
        manifest = self.plan.planner.manifest(use.dataset, use.split).model_dump()
        if use.trained_on:
            tested = (song for song in manifest["songs"] if song["split"] in use.tested)
            manifest["songs"] = [song | {"split": "test"} for song in tested]
        self.data[digest(manifest)] = manifest
        return digest(manifest)

    def _trials(self, experiment: str) -> None:
        for search in self.plan.searches(experiment):
            for number, (trial, score) in enumerate(zip(search.trials, search.scores, strict=True)):
                for path in trial.runs:
                    if self._has_result(
                        path, experiment, f"trial {number}", trial=bool(search.choice)
                    ):
                        self.runs.setdefault(path.parent.name, read_result(path))
                if not search.choice:
                    continue
                row = {
                    "experiment": experiment,
                    "variant": search.variant.name,
                    "temporal": search.variant.settings.model.temporal,
                    "search": search.id,
                    "trial": number,
                    self.task.measure.validation: score,
                    "chosen": number == search.best,
                    "runs": " ".join(path.parent.name for path in trial.runs),
                }
                self.tables["trials"].append(row | trial.point)


def run(job: CollectJob) -> None:
    study, plan = job.study, Plan.again(job)
    collection = Collection(plan)
    experiments = {name: collection.experiment(name) for name in study.enabled}
    tested = [
        name for name in [study.leading_experiment, *experiments] if experiments[name]["variants"]
    ]
    if not tested:
        names = ", ".join(each["run"] for each in collection.diverged)
        raise InputError(f"every tested run diverged, so there is nothing to report: {names}")
    tables = collection.tables
    for name, record in collection.runs.items():
        for each in (record, record.get("costs", {})):
            each.pop("restored", None)
        record.pop("id", None)
        tables["curves"] += [{"run": name} | point for point in record.pop("curve")]
    tables["toy"] = read_result(plan.toy.output)["rows"] if plan.toy else []
    task, files, texts = job.task, table_files(job.task.items), []
    headers = {  # of the tables that can have no rows
        "trials": [
            "experiment",
            "variant",
            "search",
            "trial",
            task.measure.validation,
            "chosen",
            "runs",
        ],
        "toy": ["chain", "seed", "model", "decoder"],
    }
    for name, file in files.items():
        table = pd.DataFrame(tables[name]) if tables[name] else pd.DataFrame(columns=headers[name])
        texts += write_table(job.folder / file, table)
    summary = {
        "task": task.name,
        "measure": task.measure.stored(),
        "conditions": task.conditions,
        "items": task.items,
        "item_names": task.item_names,
        "model_measures": list(collection.model_measures),
        "text_columns": sorted(set(texts)),
        "study": study.study,
        "leading_experiment": tested[0],
        "experiments": experiments,
        "toy": study.toy and study.toy.model_dump(),
        "data": collection.data,
        "runs": collection.runs,
        "diverged": collection.diverged,
        "remarks": plan.remarks(),
        "files": {name: file_checksum(job.folder / name) for name in files.values()},
    }
    job.finish(summary)
