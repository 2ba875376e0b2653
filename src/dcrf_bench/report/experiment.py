"""One experiment's results, with its variants named for a reader."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from dcrf_bench.results import Results
from dcrf_bench.settings.catalogue import DATASETS, TEMPORAL_MODULES

PAPER_RATIOS = (20.0, 10.0, 5.0, 2.0)


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    grid: list[str]
    search: dict[str, dict[str, Any]]
    variants: dict[str, dict[str, Any]]  # by name, each with its `label`
    metrics: pd.DataFrame  # with a `label` column
    curves: pd.DataFrame  # likewise

    @classmethod
    def of(cls, results: Results, name: str) -> "Experiment":
        stored = results.summary["experiments"][name]
        variants = {
            key: variant | {"label": _label(variant, list(stored["search"]))}
            for key, variant in stored["variants"].items()
        }
        metrics = results.metrics[results.metrics.experiment == name]
        metrics = metrics.assign(label=[variants[key]["label"] for key in metrics.variant])
        curves = metrics[["label", "run"]].drop_duplicates().merge(results.curves, on="run")
        return cls(
            name, stored["title"], stored["grid"], stored["search"], variants, metrics, curves
        )

    @property
    def labels(self) -> list[str]:
        return [variant["label"] for variant in self.variants.values()]

    @property
    def settings(self) -> dict[str, Any]:
        """Those of the first variant."""
        return next(iter(self.variants.values()))["settings"]

    @property
    def data(self) -> str:
        return " and ".join(DATASETS[name].title for name in self.metrics.dataset.unique())

    @property
    def test(self) -> pd.DataFrame:
        return self.metrics[self.metrics.split == "test"]

    @property
    def validation(self) -> pd.DataFrame:
        return self.metrics[self.metrics.split == "validation"]

    @property
    def ratios(self) -> list[float]:
        """The paper's ratios that were tested; failing those, all that were."""
        tested = sorted(self.test.sir_db.unique(), reverse=True)
        return [ratio for ratio in tested if ratio in PAPER_RATIOS] or tested

    @property
    def main_ratio(self) -> float:
        """The ratio that sentences quote: the tested one nearest to validation's."""
        wanted = self.settings["training.validation_sir_db"]
        return min(self.test.sir_db.unique(), key=lambda ratio: abs(ratio - wanted))

    @property
    def averaging(self) -> str:
        seeds = self.metrics.seed.nunique()
        return f"mean ± standard deviation over {seeds} seeds" if seeds > 1 else "one seed"

    def test_means(self, sir_db: float) -> pd.Series:
        """By label, in the order of the variants."""
        return self.test[self.test.sir_db == sir_db].groupby("label", sort=False).accuracy.mean()


def setting_name(key: str) -> str:
    return {"model.gamma": "γ", "evaluation.gamma": "decoding γ"}.get(key, key)


def _label(variant: dict[str, Any], searched: list[str]) -> str:
    values = variant["changes"] | {key: variant["settings"][key] for key in searched}
    parts = []
    for key, value in values.items():
        if key == "model.temporal":
            parts.append(TEMPORAL_MODULES[value].title if value in TEMPORAL_MODULES else value)
        elif isinstance(value, float):
            parts.append(f"{setting_name(key)} = {value:.{3 if key in searched else 12}g}")
        else:
            parts.append(f"{setting_name(key)} = {'unset' if value is None else value}")
    label = ", ".join(parts) or "Default settings"
    if searched:
        label += " (tuned)" if variant["tuned"] else " (untuned)"
    return label
