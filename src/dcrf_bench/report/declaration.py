"""What a task declares about its report. All that it leaves out has a default."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from dcrf_bench.settings.systems import Measure, SystemEntry

if TYPE_CHECKING:
    import pandas as pd

    from dcrf_bench.report.experiment import Experiment
    from dcrf_bench.report.page import Section
    from dcrf_bench.report.pictures import Panel
    from dcrf_bench.report.study import ReportedStudy


class Term(NamedTuple):
    """A word that the page explains in the first section that uses it."""

    name: str
    meaning: str
    pattern: str = ""  # a regular expression that finds it, if its name does not


class ConditionNames:
    """How a task names its tests. By default, each test condition is one test, under its title."""

    def titles(self, experiment: Experiment, rows: pd.DataFrame) -> pd.Series:
        """Return the title of the test in each of these rows of metrics.csv."""
        return rows.condition_title

    def headline(self, experiment: Experiment) -> str:
        """Return the title of the test that sentences quote."""
        return experiment.tests.test.iloc[0]

    def compared(self, experiment: Experiment) -> list[str]:
        """Return the titles of the tests in which the pairs of `compare` are judged."""
        rows, names = experiment.tests, experiment.declared["compare"].get("conditions")
        if not names:
            return [experiment.headline]
        return list(rows.test[rows.condition.isin(names)].unique())

    def tables(self, experiment: Experiment) -> dict[str, dict[str, str]]:
        """Share the tests out among tables, and give each the heading of its column.

        A key is what a table's tests have in common, such as "5 dB". The headline's table is first.
        """
        return {"": {test: test for test in experiment.tests.test}}

    def phrase(self, test: str) -> str:
        """Return a test's title as the start of a sentence."""
        return f"In the condition “{test}”"


@dataclass(frozen=True)
class Report:
    """The tables, intervals, verdicts, costs and searches follow from these facts."""

    systems: Mapping[str, SystemEntry]
    measures: Sequence[Measure]  # in the order of their table, with the task's own among them

    question: str = "Does a differentiable Viterbi layer (dCRF) help?"
    introduction: str = ""  # the task, for a reader who has just opened the page
    summary: str = ""  # the task in a sentence or two, for captions that must stand alone
    terms: Sequence[Term] = ()  # one replaces a common term of the same name
    setting_names: Mapping[str, str] = field(default_factory=dict)  # by dotted key
    citation: str = ""

    unit: str = "song"  # what the data are split by, and differences are paired over
    dataset_units: Mapping[str, str] = field(default_factory=dict)  # a better word, by dataset
    conditions: ConditionNames = field(default_factory=ConditionNames)
    why_untested: str = ""  # said of a condition that has no score

    crfs: Sequence[str] = ("dcrf", "dcrf_tuned")  # the systems that the question is about
    baselines: Sequence[str] = ("none",)  # they are set against the first of these that is there
    aliases: Mapping[str, str] = field(default_factory=dict)  # the module behind another name

    # The rest is for what only this task can say.
    additions: Sequence[Callable[[Section, Experiment], None]] = ()  # to each experiment's section
    sections: Sequence[Callable[[ReportedStudy], Section | None]] = ()
    cautions: Callable[[Experiment], Iterable[str]] | None = None  # said beside a claim
    notice: Callable[[Experiment], str] | None = None  # on the leading one, above the contents
    advice: Callable[[ReportedStudy], str] | None = None  # replaces "the best on validation"
    run_panels: Callable[[ReportedStudy, str], list[Panel]] | None = None  # for MLflow
    # From a run's record. Runs with equal values share one transform of the audio, and its time.
    transform_of: Callable[[Mapping[str, Any]], str] | None = None
