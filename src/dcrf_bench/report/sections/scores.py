"""An experiment's scores: the tables of every measure, and who leads where."""

from collections.abc import Mapping
from dataclasses import replace
from math import nan

import pandas as pd

from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.report import plots
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import CONDITIONS, Section
from dcrf_bench.report.pictures import Picture
from dcrf_bench.report.tables import Column, Table
from dcrf_bench.report.wording import capitalised, heading_of, listed, scale_of, score_text
from dcrf_bench.settings.systems import Measure

MOST_TESTS_IN_DETAIL, MOST_MEASURES_IN_SIGHT = 3, 5
USERS_DATA = "custom", "speech"  # each of these names can stand for several datasets


def add_scores(section: Section, experiment: Experiment) -> None:
    """Add the tables of every measure. The first is the task's own measure at the headline."""
    report, tested = experiment.report, set(experiment.tests.condition)
    if missing := [way["title"] for key, way in experiment.conditions.items() if key not in tested]:
        section.blocks.append(f"Not tested: {', '.join(missing)}. {report.why_untested}")
    if not tested:
        section.finding = "No test could be made."
        return
    section.finding = ranking(experiment)
    section.blocks.append(leading_table(experiment))
    side_by_side = _measures_tables(experiment)
    known = experiment.tests.dropna(axis="columns", how="all")
    few = sum(each.name in known for each in report.measures) <= MOST_MEASURES_IN_SIGHT
    (section.blocks if experiment.leads and few else section.details).extend(side_by_side[:1])
    own_tables = (each for each in report.measures if each.own_table and each.name in known)
    tables = [
        score_table(experiment, measure, tests, shared)
        for measure in dict.fromkeys([experiment.measure, *own_tables])
        for shared, tests in experiment.test_tables.items()
    ]
    section.details += [*side_by_side[1:], *tables[1:]]
    tests = experiment.main_tests
    _add_changes(section, experiment, tests)
    if experiment.tests.condition[experiment.tests.test.isin(tests)].nunique() > 1:
        hardest = _hardest_condition(experiment)
        if section.group == CONDITIONS:
            section.finding, hardest = hardest or section.finding, ""
        place = section.blocks if section.group == CONDITIONS else section.details
        place += [hardest, _conditions_picture(experiment, tests)]


def ranking(experiment: Experiment) -> str:
    """Name the best, the next and the last variant in the headline's test."""
    measure, means = experiment.measure, experiment.best_first(experiment.means())
    if means.empty:
        return f"{experiment.where}, there is nothing to score."
    if means.min() == means.max():
        who = f"“{means.index[0]}”" if len(means) == 1 else "every system"
        score = score_text(measure, means.max())
        return f"{experiment.where}, {who} scores {score} in {measure.title}."
    best, *others = (f"“{label}” ({score_text(measure, mean)})" for label, mean in means.items())
    last = f", and last {others[-1]}" * (len(others) > 1)
    return f"{experiment.where}, {best} has the best {measure.title}. Next is {others[0]}{last}."


def leading_table(experiment: Experiment) -> Table:
    """Return the table of the headline's test, with each variant's size and validation score."""
    measure, labels = experiment.measure, experiment.labels
    shared, tests = next(iter(experiment.test_tables.items()))
    table = score_table(experiment, measure, tests, shared)
    sizes = experiment.validation.groupby("label").parameters.first().reindex(labels)
    scores = experiment.validation.groupby("label")[measure.name].agg(["mean", "std"])
    validation = Column.of(measure, "Validation", *scores.reindex(labels).to_numpy().T)
    table.columns += [
        replace(validation, quantity=capitalised(heading_of(measure))),
        Column("Parameters", sizes.tolist(), digits=0),
    ]
    if experiment.cross_validated:
        table.caption += " Validation is over folds and seeds."
    whole = experiment.validation.parameters == experiment.validation.total_parameters
    if whole.all():
        table.caption += " Parameters are those of the whole system."
    else:
        table.caption += " Parameters are those of the temporal module, without the front end."
        table.caption += " A system of another design is counted whole." * bool(whole.any())
    return table


def score_table(
    experiment: Experiment, measure: Measure, tests: Mapping[str, str], shared: str = ""
) -> Table:
    """Return one measure of each variant in these tests, which have `shared` in common."""
    spread, quantity = experiment.spread(measure), f"Test {heading_of(measure)}"
    quantity += f" at {shared}" * bool(shared)
    columns = []
    for test, heading in tests.items():
        cells = (spread.get((test, label), (nan, nan)) for label in experiment.labels)
        columns.append(Column.of(measure, heading, *zip(*cells, strict=True), quantity=quantity))
    caption = f"{quantity}, {experiment.averaging(measure)}."
    if not experiment.cross_validated and any(
        count == 1 < experiment.seeds for count in experiment.validation.label.value_counts()
    ):
        caption += " A row with no deviation has one run."
    parts = [experiment.name, measure.name, shared.replace(" ", "")]
    if shared and measure == experiment.measure:
        del parts[1]
    name = ".".join(filter(None, parts))
    return Table(name, caption, experiment.data, [Column("System", experiment.labels), *columns])


def _measures_tables(experiment: Experiment) -> list[Table]:
    """Return all measures side by side: in the headline's test, and then in other conditions.

    Of many conditions, only the first on each dataset gets such a table, and the first in which
    a further measure is defined.
    """
    rows, measures = experiment.tests, experiment.report.measures
    # A measure that is newer than the results keeps its column. One that is never defined has none.
    lacking = [each.title for each in measures if each.name not in rows]
    measures = [each for each in measures if each.name not in rows or rows[each.name].count()]
    conditions = dict(zip(rows.test, rows.condition, strict=True))
    few, shown = len(experiment.conditions) <= MOST_TESTS_IN_DETAIL, dict[str, str]()
    for test in (experiment.headline, *experiment.main_tests):
        dataset = str(experiment.conditions[conditions[test]]["dataset"])
        shown.setdefault(conditions[test] if few or dataset in USERS_DATA else dataset, test)
    for each in (each for each in measures if each.name in rows):
        defined = rows.test[rows[each.name].notna()]
        if not defined.isin(shown.values()).any():
            shown.setdefault(conditions[defined.iloc[0]], defined.iloc[0])
    tables: list[Table] = []
    for test in shown.values() if len(measures) > 1 else ():
        columns = [Column("System", experiment.labels)]
        for each in measures:
            means = experiment.means(test, each).reindex(experiment.labels)
            if means.count() or each.name not in rows:
                columns.append(Column.of(each, capitalised(heading_of(each)), means))
        caption = f"{experiment.report.conditions.phrase(test)}, the mean of each measure."
        if lacking:
            caption += f" These results were stored without {listed(lacking)}."
        name = f"{experiment.name}.measures{f'.{conditions[test]}' * bool(tables)}"
        data = own = listed([DATASETS[each].title for each in experiment.metrics.dataset.unique()])
        if tested_on := experiment.conditions[conditions[test]]["dataset"]:
            data = f"{DATASETS[tested_on].title} in the test, and {own} in the rest of the study"
        tables.append(Table(name, caption, data, columns))
    return tables


def _add_changes(section: Section, experiment: Experiment, tests: Mapping[str, str]) -> None:
    """If another experiment has a variant with more seeds, say why its scores differ there."""
    known, measure = experiment.study.identities, experiment.measure
    most, own = known.groupby("identity").seeds.max(), known.loc[experiment.name]
    fewer = own.index[own.seeds < own.identity.map(most)]
    if fewer.empty or experiment.cross_validated:
        return
    reference = next(each.label for name, each in experiment.variants.items() if name in fewer)
    section.about += (
        f" “{reference}” has more seeds elsewhere on this page, so its means differ there."
    )
    scores = experiment.tests.pivot(index=["test", "seed"], columns="label", values=measure.name)
    if len(scores.columns) < 2 or reference not in scores:
        return
    others = [label for label in experiment.labels if label != reference]
    changes = scores.sub(scores[reference], axis="index").reindex(columns=others).groupby("test")
    means, deviations = changes.mean(), changes.std()
    quantity = f"Change in test {heading_of(measure)}"
    columns = [
        Column.of(measure, title, means.loc[t], deviations.loc[t], signed=True, quantity=quantity)
        for t, title in tests.items()
    ]
    names = Column("Comparison", [f"{label} − {reference}" for label in others])
    caption = f"{quantity}, paired by seed, {experiment.averaging()}."
    table = Table(f"{experiment.name}.changes", caption, experiment.data, [names, *columns])
    section.details.append(table)


def _hardest_condition(experiment: Experiment) -> str:
    """Say which test loses most against the headline, and how the best and worst fare there."""
    measure = experiment.measure
    shared, tests = next(iter(experiment.test_tables.items()))
    table = pd.DataFrame({heading: experiment.means(test) for test, heading in tests.items()})
    first = tests[experiment.headline]
    others = [heading for heading in table if heading != first]
    losses = measure.merit(table[others].rsub(table[first], axis="index")).mean().dropna()
    if losses.empty:
        return ""
    hardest = losses.idxmax()
    there = table[[first, hardest]].dropna()
    changes = [
        "“{}” goes from {} to {}".format(label, *(score_text(measure, x) for x in there.loc[label]))
        for label in dict.fromkeys(experiment.best_first(there[hardest]).index[[0, -1]])
    ]
    start = f"at {shared}, " * bool(shared)
    start += f"“{first}” is set against {'the hardest other condition, ' * (len(others) > 1)}"
    return f"{capitalised(start)}“{hardest}”. There, {', and '.join(changes)}."


def _conditions_picture(experiment: Experiment, tests: Mapping[str, str]) -> Picture:
    measure, looks, rows = experiment.measure, experiment.looks(), experiment.samples()
    axis = f"Test {heading_of(measure)}"
    rows = rows.assign(test=rows.test.map(tests)).dropna(subset="test")
    title = next(iter(experiment.test_tables))
    panel, height = plots.dots(rows, "test", "score", looks, axis, title, scale_of(measure))
    caption = f"{axis} in each condition, {experiment.averaging()}. Data: {experiment.data}."
    name = f"{experiment.name}.conditions"
    return Picture(name, caption + experiment.left_out, [panel], looks, height)
