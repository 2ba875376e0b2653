"""The committed results, as the report reads them."""

from copy import deepcopy
from functools import cache
from pathlib import Path

from dcrf_bench.report.compose import compose
from dcrf_bench.report.tables import Table
from dcrf_bench.results.tables import Results
from dcrf_bench.workflow.rules.report import reported

FOLDER = Path(__file__).parents[2] / "results/reference"
STUDIES = ["bach10", "fair_bach10", "melody", "ensemble", "an4", "fair_an4"]


@cache
def results_of(study):
    return Results.load(FOLDER / study)


@cache
def page_of(study):
    return compose(reported(results_of(study)))


def tables_in(*sections):
    blocks = (block for section in sections for block in section.everything)
    return {block.name: block for block in blocks if isinstance(block, Table)}


def texts_of(table):
    """Return each row's cells by heading, under the row's name."""
    rows = ([text for text, _ in row] for row in table.cells)
    return {row[0]: dict(zip(table.headings, row, strict=True)) for row in rows}


def changed(study, name, **declared):
    """Return an experiment of a reference, as if it had been declared otherwise."""
    stored = results_of(study)
    summary = stored.summary | {"experiments": deepcopy(stored.summary["experiments"])}
    summary["experiments"][name].update(declared)
    results = Results(stored.folder, summary)
    vars(results).update(metrics=stored.metrics, items=stored.items)
    return next(each for each in reported(results).experiments if each.name == name)
