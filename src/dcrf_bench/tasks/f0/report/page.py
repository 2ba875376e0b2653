"""The sections of the report, and what its opening says."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dcrf_bench.report.blocks import Picture, Section, Table
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.listening import listening
from dcrf_bench.report.naming import Naming
from dcrf_bench.report.page import ABLATIONS, EXAMPLES, MAIN, Page, Term
from dcrf_bench.report.plots import learning_curves
from dcrf_bench.report.provenance import provenance, with_caution
from dcrf_bench.report.searches import searches
from dcrf_bench.report.tables import spread_table
from dcrf_bench.report.wording import listed
from dcrf_bench.results.tables import Results
from dcrf_bench.tasks.f0.report import differences
from dcrf_bench.tasks.f0.report.opening import opening
from dcrf_bench.tasks.f0.report.sizes import size_table


class Layout(NamedTuple):
    """What a task's report has of its own."""

    template: Path
    naming: Naming
    measures: Mapping[str, str]  # the columns that get a table, with their names in a sentence
    headline: Callable[[Experiment], str]  # the title of the condition that the answer quotes
    picture: Callable[[Experiment], Picture | None]
    why_untested: str
    on_thresholds: str
    where: Callable[[str], str]  # a condition's title as the start of a sentence
    task: str  # in a sentence
    terms: tuple[Term, ...]
    on_data: Mapping[str, str]  # what must be said of a dataset, by its name


def compose_page(results: Results, layout: Layout) -> Page:
    summary = results.summary
    tested = [name for name, declared in summary["experiments"].items() if declared["variants"]]
    names = dict.fromkeys([summary["leading_experiment"], *tested])
    experiments = [Experiment.of(results, name, layout.naming) for name in names]
    leading = experiments[0]
    sections: list[Section | None] = []
    for experiment in experiments:
        section = _section(results, experiment, layout)
        main = experiment is leading or experiment.declared["question"]
        section.group, section.folded = MAIN if main else ABLATIONS, experiment is not leading
        sections.append(section)
    if heard := listening(results, leading):
        sections.append(replace(heard, group=EXAMPLES, rendered=True))
    sections += [searches(results, layout.naming), provenance(results)]
    first = None
    if len(leading.every_test):
        title = layout.headline(leading)
        first = opening(leading, results.items, title, layout.where(title))
        datasets = dict.fromkeys(manifest["dataset"] for manifest in summary["data"].values())
        first.cautions += filter(None, map(layout.on_data.get, datasets))
    found = list(filter(None, sections))
    return Page(layout.template, leading.data, found, {}, first, layout.task, layout.terms)


def _section(results: Results, experiment: Experiment, layout: Layout) -> Section:
    section = Section(
        experiment.name, experiment.title, [], question=experiment.declared["question"]
    )
    section.about, section.rendered = experiment.about, experiment.rendered
    tested, ways = set(experiment.every_test.condition), experiment.conditions
    if missing := [way["title"] for name, way in ways.items() if name not in tested]:
        section.blocks.append(f"Not tested: {', '.join(missing)}. {layout.why_untested}")
    if tested:
        title, gaps = layout.headline(experiment), differences.over_songs(experiment, results.items)
        section.answer = _answer(experiment, title, layout) + differences.answer(
            experiment, gaps, title
        )
        if gaps.empty and len(experiment.variants) > 1:
            section.answer += " An interval of the difference needs at least two test songs."
        drawn = [layout.picture(experiment), differences.table(experiment, gaps)]
        section.blocks += [*_tables(experiment, layout), *filter(None, drawn)]
    rows = (layout.naming.systems.get(name) for name in experiment.metrics.temporal.unique())
    if origins := [text for row in rows if row and (text := getattr(row.load(), "trained_on", ""))]:
        section.blocks.append(" ".join([*origins, layout.on_thresholds]))
    section.blocks.append(size_table(experiment, results.summary["runs"]))
    learning = experiment.only(experiment.curves.dropna(subset="loss").label)
    if learning.variants and (curves := learning_curves(learning)):
        section.blocks.append(curves)
    if tables := [block for block in section.blocks if isinstance(block, Table)]:
        tables[0].headline = experiment.name == results.summary["leading_experiment"]
    return with_caution(section, results, experiment.metrics.run)


def _answer(experiment: Experiment, title: str, layout: Layout) -> str:
    rows = experiment.every_test
    means = rows[rows.tested == title].groupby("label", sort=False)[list(layout.measures)].mean()
    best = means[experiment.measure.name].idxmax()
    values = listed(
        f"{value:.3f} in {layout.measures[str(name)]}"
        for name, value in means.loc[best].dropna().items()
    )
    verb = "leads, with" if len(means) > 1 else "scores"
    return f"In the condition “{title}”, “{best}” {verb} {values}."


def _tables(experiment: Experiment, layout: Layout) -> list[Table]:
    rows = experiment.every_test.rename(columns={"label": "System"})
    return [
        spread_table(
            f"{experiment.name}.{name}",
            f"Test {title} in each condition, {experiment.averaging}.",
            experiment.data,
            rows,
            "System",
            "tested",
            value=name,
        )
        for name, title in layout.measures.items()
        if rows[name].notna().any()
    ]
