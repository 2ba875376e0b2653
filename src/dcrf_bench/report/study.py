"""A study's results as the report reads them, with the words for its systems and settings."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dcrf_bench.common.errors import TOO_HIGH
from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.report.declaration import Report
from dcrf_bench.report.experiment import SYSTEM, Experiment, ratio_counts
from dcrf_bench.report.looks import Look, of_systems
from dcrf_bench.results.tables import Results
from dcrf_bench.settings.run import BUILT_IN

_SETTING_NAMES = {
    "model.gamma": "γ",
    "evaluation.gamma": "decoding γ",
    "training.lr": "learning rate",
    "training.transition_lr_factor": "rate factor",
}


class ReportedStudy:
    """A study's results, read with its task's declaration."""

    def __init__(self, results: Results, report: Report) -> None:
        self.results, self.report = results, report
        declared = (each for each in report.measures if each.name == results.measure.name)
        self.measure = next(declared, results.measure)
        self.runs: dict[str, dict[str, Any]] = results.summary["runs"]
        records = self.runs.values()
        self._systems = {record["settings"][SYSTEM] for record in records}
        self.own = {record["settings"][SYSTEM] for record in records if record.get("role")}

    @cached_property
    def experiments(self) -> list[Experiment]:
        """Return the experiments that were tested, with the leading one first."""
        summary = self.results.summary
        leading = Experiment(self, summary["leading_experiment"])
        names = [name for name, declared in summary["experiments"].items() if declared["variants"]]
        others = (Experiment(self, name, leading) for name in names if name != leading.name)
        return [leading, *others]

    @property
    def leading(self) -> Experiment:
        return self.experiments[0]

    @cached_property
    def illustrations(self) -> dict[str, np.ndarray]:
        return self.results.illustrations()

    def system_title(self, name: str) -> str:
        """Return a system's title. A user's model goes by its name, unless that is a title."""
        ours = {key: entry.title for key, entry in self.report.systems.items()}
        if name in ours and name not in self.own:
            return ours[name]
        return f"{name} (yours)" if name in map(ours.get, self._systems - self.own) else name

    def is_module(self, name: str) -> bool:
        """Tell whether a system is the task's network under a temporal module, ours or a user's."""
        if name in self.own:
            records = (each for each in self.runs.values() if each["settings"][SYSTEM] == name)
            return next(records)["role"] == "temporal"
        row = self.report.systems.get(name)
        return bool(row and row.module and not (row.shipped or row.oracle))

    @cached_property
    def system_looks(self) -> dict[str, Look]:
        """Return the look of each of the study's systems, by its title."""
        looks = of_systems([*sorted(self.own), *sorted(self._systems - self.own)])
        return {self.system_title(name): looks[name] for name in self._systems}

    @property
    def overrated(self) -> list[str]:
        """Return the checks' sentences on models that were tested on songs that they had seen."""
        return [f"{each}." for each in self.results.summary["remarks"] if TOO_HIGH in each]

    def setting_name(self, key: str) -> str:
        section, _, name = key.partition(".")
        names = {"split.train_songs": f"training {self.report.unit}s"} | _SETTING_NAMES
        plain = name.replace("_", " ") if section in ("model", "training", "split") else key
        plain = re.sub(r"^(tcn|lstm)\b", lambda module: module[0].upper(), plain)
        return self.report.setting_names.get(key) or names.get(key, plain)

    def describe(self, values: Mapping[str, Any], rounded: Iterable[str] = ()) -> list[str]:
        """Put each setting in words, the system first, with three digits for those in `rounded`."""
        parts: list[str] = []
        for key, value in values.items():
            if key == SYSTEM:
                parts.insert(0, self.system_title(value))
            elif (key, value) == ("model.front_end", BUILT_IN):
                parts.append("built-in front end")
            elif key == "dataset.name":
                parts.append(f"trained on {DATASETS[value].title}")
            elif isinstance(value, float):
                parts.append(f"{self.setting_name(key)} = {value:.{3 if key in rounded else 12}g}")
            else:
                text = str(value).lower() if isinstance(value, bool) else value
                parts.append(f"{self.setting_name(key)} = {'unset' if value is None else text}")
        return parts

    @cached_property
    def identities(self) -> pd.DataFrame:
        """Return each experiment's variants, with their `identity` and their number of `seeds`."""
        metrics = self.results.metrics
        rows = metrics[metrics.split == "validation"].sort_values("seed", kind="stable")
        found = rows.groupby(["experiment", "variant"]).agg(
            run=("run", "first"), score=(self.measure.name, "first"), seeds=("seed", "nunique")
        )
        return found.assign(identity=found.run + found.score.map(" {:.6f}".format))

    @cached_property
    def unit_scores(self) -> pd.DataFrame:
        """Return the `score` and `weight` of each `unit`, such as a song, in each stored test."""
        measure, keys = self.measure, self.results.score_keys
        items = self.results.items.rename(columns={self.results.summary["item_names"][0]: "unit"})
        ratio = ratio_counts(items, measure)
        if "unit" not in items or (ratio is None and measure.name not in items):
            return items[keys][:0].assign(unit="", score=np.nan, weight=np.nan)
        groups = [items[key] for key in (*keys, "unit")]
        if ratio is None:
            scores, weights = items[measure.name].groupby(groups, sort=False).mean(), 1.0
        else:
            above, below = (counts.groupby(groups, sort=False).sum() for counts in ratio)
            scores, weights = above / below, below if measure.weighted else 1.0
        return pd.DataFrame({"score": scores, "weight": weights}).dropna().reset_index()
