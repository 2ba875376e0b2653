"""An experiment's results as the report reads them: its variants are named rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.report.looks import Look, of_others
from dcrf_bench.report.wording import counted, listed, over_seeds
from dcrf_bench.settings.systems import Measure

if TYPE_CHECKING:
    from dcrf_bench.report.study import ReportedStudy

SYSTEM, FOLD = "model.temporal", "split.fold"
MOST_DRAWN = 8
_RENDERED = {"rendered", "quartets"}  # datasets
_NOT_OF_A_MODEL = "evaluation.", "split.", "dataset.", "training.validate_every"


@dataclass(frozen=True)
class ReportedVariant:
    label: str  # the folds of a cross-validation share one
    changes: dict[str, Any]  # its values in the grid, but for its fold
    case: str | None
    tuned: bool
    data: str  # the id of its songs and their split
    settings: dict[str, Any]
    identity: str | None  # two variants with one first run and validation score are the same

    @property
    def system(self) -> str:
        return self.settings[SYSTEM]


class Experiment:
    """One experiment's results. Each table that it gives has the column `label`."""

    def __init__(self, study: "ReportedStudy", name: str, leading: "Experiment | None" = None):
        self.study, self.report, self.measure = study, study.report, study.measure
        self.name, self._leading = name, leading or self
        self.declared: dict[str, Any] = study.results.summary["experiments"][name]
        self.title: str = self.declared["title"]
        self.search: dict[str, dict[str, Any]] = self.declared["search"]
        stored = self.declared["variants"]
        self.cross_validated = len({each["changes"].get(FOLD) for each in stored.values()}) > 1
        pooled = [FOLD] if self.cross_validated else []
        self.grid: list[str] = [key for key in self.declared["grid"] if key not in pooled]
        self.variants = {key: self._variant(key, each) for key, each in stored.items()}
        if leading and not self.cross_validated:
            self._tell_apart_from(leading)
        self.by_label: dict[str, ReportedVariant] = {}
        for variant in self.variants.values():
            self.by_label.setdefault(variant.label, variant)
        self.labels = list(self.by_label)
        self.systems = list(dict.fromkeys(variant.system for variant in self.variants.values()))
        self.settings = self.by_label[self.labels[0]].settings  # those of the first variant
        self._spreads: dict[Measure, dict[tuple[str, str], tuple[float, float]]] = {}

    def _variant(self, name: str, stored: Mapping[str, Any]) -> ReportedVariant:
        changes = {key: stored["changes"][key] for key in self.grid}
        identity = self.study.identities.identity.get((self.name, name))
        facts = {key: stored[key] for key in ("case", "tuned", "data", "settings")}
        variant = ReportedVariant("", changes, identity=identity, **facts)
        return replace(variant, label=self.label_of(variant))

    def label_of(self, variant: ReportedVariant, without: str = "") -> str:
        """Name a variant by all that varies, or else by its system."""
        values = {key: value for key, value in variant.changes.items() if key != without}
        if not self.cross_validated:  # there, each fold has a choice of its own
            values |= {key: variant.settings[key] for key in self.search}
        parts = [variant.case or "", *self.study.describe(values, self.search)]
        label = ", ".join(filter(None, parts)) or self.study.system_title(variant.system)
        return label + (" (tuned)" if variant.tuned else " (untuned)") * bool(self.search)

    def _tell_apart_from(self, leading: "Experiment") -> None:
        """Where the leading experiment has another model of the same label, add what differs."""
        for name, variant in self.variants.items():
            other = leading.by_label.get(variant.label)
            if other and other.identity != variant.identity:
                changes = {
                    key: value
                    for key, value in variant.settings.items()
                    if value != other.settings.get(key, value)
                    and not key.startswith(_NOT_OF_A_MODEL)
                }
                label = ", ".join([variant.label, *self.study.describe(changes, changes)])
                self.variants[name] = replace(variant, label=label)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """Return its rows of metrics.csv, with a column for each measure that they can give."""
        rows = self.study.results.metrics
        rows = rows[rows.experiment == self.name]
        variants = [self.variants[name] for name in rows.variant]
        added: dict[str, Any] = {
            "label": [variant.label for variant in variants],
            "fold": [variant.settings.get(FOLD) or 0 for variant in variants],
        }
        for measure in self.report.measures:
            if measure.name not in rows and (ratio := ratio_counts(rows, measure)):
                added[measure.name] = ratio[0] / ratio[1].where(ratio[1] > 0)
        return pd.concat([rows, pd.DataFrame(added, index=rows.index)], axis="columns")

    @cached_property
    def validation(self) -> pd.DataFrame:
        return self.metrics[self.metrics.split == "validation"]

    @cached_property
    def conditions(self) -> dict[str, dict[str, Any]]:
        """Return the settings of each test condition by its name. Each has a title."""
        return {
            name: condition | {"title": condition["title"] or name}
            for variant in self.variants.values()
            for name, condition in variant.settings["evaluation.conditions"].items()
        }

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Return the rows of all its tests. The column `test` has their titles."""
        rows, conditions = self.metrics[self.metrics.split == "test"], self.conditions
        # A stored evaluation may hold the same conditions in another order.
        rows = rows.iloc[rows.condition.map(list(conditions).index).argsort(kind="stable")]
        rows = rows.assign(condition_title=[conditions[name]["title"] for name in rows.condition])
        return rows.assign(test=self.report.conditions.titles(self, rows))

    @cached_property
    def headline(self) -> str:
        """Return the title of the test that sentences quote, or nothing if none could be made."""
        return self.report.conditions.headline(self) if len(self.tests) else ""

    @cached_property
    def headline_rows(self) -> pd.DataFrame:
        return self.tests[self.tests.test == self.headline]

    @property
    def leads(self) -> bool:
        return self is self._leading

    @cached_property
    def test_tables(self) -> dict[str, dict[str, str]]:
        """Return the tests of each table, as the task shares them out."""
        return self.report.conditions.tables(self)

    @property
    def main_tests(self) -> dict[str, str]:
        """Return the tests in the headline's table, each with its heading."""
        return next(iter(self.test_tables.values()))

    @property
    def where(self) -> str:
        """Return the headline's test as the start of a sentence."""
        return self.report.conditions.phrase(self.headline)

    @cached_property
    def units(self) -> pd.DataFrame:
        """Return each variant's `score` on each `unit` in each `test`, as a mean over its runs."""
        keys = self.study.results.score_keys
        tested_on = self.tests.condition.map(lambda name: self.conditions[name]["dataset"])
        runs = self.tests[[*keys, "label", "test", "fold"]].assign(
            dataset=tested_on.fillna(self.tests.dataset)
        )
        scores = runs.merge(self.study.unit_scores, on=keys)
        groups = scores.groupby(["label", "test", "dataset", "unit"], sort=False, as_index=False)
        return groups.agg(score=("score", "mean"), weight=("weight", "mean"), fold=("fold", "min"))

    def samples(self, measure: Measure | None = None) -> pd.DataFrame:
        """Return the `score`s that a table sums up, of runs or of a cross-validation's units."""
        measure = measure or self.measure
        if self._by_unit(measure):
            return self.units
        scores = self.tests.get(measure.name, np.nan)
        return self.tests[["label", "test"]].assign(score=scores, weight=1.0).dropna(subset="score")

    @property
    def over_runs(self) -> str:
        """Say how a line or a dot sums up a variant's runs."""
        if self.cross_validated:
            return "mean ± standard deviation over folds and seeds"
        return over_seeds(self.seeds)

    def averaging(self, measure: Measure | None = None) -> str:
        """Say how `spread` sums up a measure."""
        if self._by_unit(measure or self.measure):
            return f"mean ± standard deviation over {self.unit}s"
        return self.over_runs

    def _by_unit(self, measure: Measure) -> bool:
        return self.cross_validated and measure == self.measure and len(self.units) > 0

    def spread(self, measure: Measure) -> dict[tuple[str, str], tuple[float, float]]:
        """Return the mean and standard deviation of a measure, by test and label."""
        if measure not in self._spreads:
            rows = self.samples(measure)
            groups = rows.assign(part=rows.score * rows.weight).groupby(["test", "label"])
            means, deviations = groups.part.sum() / groups.weight.sum(), groups.score.std()
            cells = zip(means, deviations, strict=True)
            self._spreads[measure] = dict(zip(means.index, cells, strict=True))
        return self._spreads[measure]

    def means(self, test: str = "", measure: Measure | None = None) -> pd.Series:
        """Return each variant's mean, by default in the headline's test and the task's measure."""
        spread, test = self.spread(measure or self.measure), test or self.headline
        found = {label: spread[test, label][0] for label in self.labels if (test, label) in spread}
        return pd.Series(found, dtype=float)

    @cached_property
    def validated(self) -> pd.Series:
        """Return each variant's mean score on validation."""
        return self.validation.groupby("label", sort=False)[self.measure.name].mean()

    def best_first(self, scores: pd.Series) -> pd.Series:
        return scores.sort_values(ascending=not self.measure.higher_is_better, kind="stable")

    @cached_property
    def seeds(self) -> int:
        return self.metrics.seed.nunique()

    @cached_property
    def datasets(self) -> list[str]:
        """Return the names of the datasets that it was trained or tested on."""
        names = [*self.metrics.dataset, *(way["dataset"] for way in self.conditions.values())]
        return [name for name in dict.fromkeys(names) if name]

    @property
    def data(self) -> str:
        return listed([DATASETS[name].title for name in self.datasets])

    @property
    def splits(self) -> set[str]:
        """Return the ids of its data, which differ if the songs or their split differ."""
        return {variant.data for variant in self.variants.values()}

    @property
    def rendered(self) -> bool:
        return not _RENDERED.isdisjoint(self.datasets)

    @cached_property
    def judged_tests(self) -> list[str]:
        """Return the titles of the tests in which winners are named."""
        declared = self.declared["compare"] and self.headline
        return self.report.conditions.compared(self) if declared else [self.headline]

    @cached_property
    def unit(self) -> str:
        """Return the word for what its verdicts are paired over."""
        return self.unit_in(self.judged_tests)

    def unit_in(self, tests: Iterable[str]) -> str:
        datasets = set(self.units.dataset[self.units.test.isin(list(tests))]) or self.datasets
        words = {self.report.dataset_units.get(name, self.report.unit) for name in datasets}
        return words.pop() if len(words) == 1 else self.report.unit

    @property
    def about(self) -> str:
        titles = "; ".join(map(self.study.system_title, self.systems))
        folds = f" in {self.metrics.fold.nunique()} folds" * self.cross_validated
        models = "Models" if len(self.systems) > 1 else "Model"
        return f"{models}: {titles}. Data: {self.data}{folds}, {counted(self.seeds, 'seed')}."

    @cached_property
    def drawn(self) -> list[str]:
        """Return the labels that a figure has room for: the first, and the best on validation."""
        if len(self.labels) <= MOST_DRAWN + 3:
            return self.labels
        best = self.best_first(self.validated.iloc[1:]).index[: MOST_DRAWN - 1]
        return [self.labels[0], *(label for label in self.labels if label in best)]

    @property
    def left_out(self) -> str:
        """Return what a figure's caption must say if some variants are not drawn."""
        return (
            f" Of {len(self.labels)} variants, these are the first and the {MOST_DRAWN - 1} best "
            "on validation."
        ) * (self.drawn != self.labels)

    def looks(self, labels: Iterable[str] | None = None) -> dict[str, Look]:
        """Return a look for each label, by default the drawn ones.

        A variant looks like its system if it is that system, under whatever label.
        """
        wanted = self.drawn if labels is None else list(labels)
        titles = {each.identity: each.label for each in self._leading.variants.values()}
        found: dict[str, Look] = {}
        for label in wanted:
            variant = self.by_label.get(label)
            name = titles.get(variant.identity, label) if variant and variant.identity else label
            if variant and label.startswith(f"{self.study.system_title(variant.system)}, "):
                alone = [each.system for each in self.by_label.values()].count(variant.system) == 1
                name = self.study.system_title(variant.system) if alone else name
            look = self.study.system_looks.get(label) or self.study.system_looks.get(name)
            if look and look not in found.values():
                found[label] = look
        found |= of_others((label for label in wanted if label not in found), found.values())
        return {label: found[label] for label in wanted}


def ratio_counts(rows: pd.DataFrame, measure: Measure) -> tuple[pd.Series, pd.Series] | None:
    """Return a ratio's two counts in each row, or None if the rows do not hold them."""
    if not measure.denominator:
        return None
    columns = {name: rows[name] for name in rows if name in measure.numerator + measure.denominator}
    try:
        above, below = (
            columns[text] if text in columns else pd.eval(text, resolvers=[columns])
            for text in (measure.numerator, measure.denominator)
        )
    except pd.errors.UndefinedVariableError:
        return None
    return above, below
