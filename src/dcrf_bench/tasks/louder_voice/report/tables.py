"""Tables of accuracy at each ratio."""

from dataclasses import replace

import pandas as pd

from dcrf_bench.report.blocks import HIGHEST, Table
from dcrf_bench.report.tables import spread_cell
from dcrf_bench.tasks.louder_voice.report import published
from dcrf_bench.tasks.louder_voice.report.experiment import RatioExperiment

Spread = tuple[float | None, float | None]  # mean, standard deviation


def accuracy_table(experiment: RatioExperiment) -> Table:
    """Each variant's validation accuracy, and its test accuracy at each ratio."""
    validation = {label: _spread(experiment.validation, label) for label in experiment.labels}
    ratios = ", ".join(f"{ratio:g}" for ratio in experiment.validation.sir_db.unique())
    columns = {("Validation", f"{ratios} dB"): validation} | _test_columns(experiment, "Test")
    caption = f"{experiment.quantity}, and the same on validation, {experiment.averaging}."
    return _table(experiment, "Variant", caption, columns)


def paper_tables(experiment: RatioExperiment) -> list[Table]:
    """The modules' figures, and those that the paper gives for them. The first's CSV has both."""
    same_data = set(experiment.metrics.dataset) == {"choralebricks"}
    heading = "Published (ChoraleBricks)" if same_data else "Published (other data: ChoraleBricks)"
    ours = _test_columns(experiment, f"This study ({experiment.data})")
    modules = {v["label"]: v["settings"]["model.temporal"] for v in experiment.variants.values()}
    theirs: dict[tuple[str, str], dict[str, Spread]] = {
        (heading, f"{ratio:g} dB"): {
            label: published.ACCURACY.get(module, {}).get(ratio, (None, None))
            for label, module in modules.items()
        }
        for ratio in experiment.ratios
    }
    caption = (
        f"Test accuracy, {experiment.averaging}. Parameters are those of the temporal module. A "
        "model without the paper's front end is counted whole."
    )
    both = _table(experiment, "Module", caption, ours | theirs)
    caution = (
        "The paper's split of the songs is unknown, so its test songs may differ from ours."
        if same_data
        else "They are from other recordings: compare the order of the modules, not the levels."
    )
    caption = (
        f"The accuracies that the paper gives. {caution} A dash is a figure that the paper does "
        "not have, or that we lack."
    )
    in_paper = [module in published.ACCURACY for module in modules.values()]
    shown = both.shown.loc[in_paper, [("", "Module"), *theirs]]
    values = _table(experiment, "Module", "", theirs).values
    assert values is not None
    return [
        replace(both, shown=both.shown.drop(columns=list(theirs))),
        Table(
            f"{experiment.name}.published",
            caption,
            "ChoraleBricks",
            shown,
            values[in_paper],
            both.best,
        ),
    ]


def _test_columns(
    experiment: RatioExperiment, heading: str
) -> dict[tuple[str, str], dict[str, Spread]]:
    test = experiment.test
    return {
        (heading, f"{ratio:g} dB"): {
            label: _spread(test[test.sir_db == ratio], label) for label in experiment.labels
        }
        for ratio in experiment.ratios
    }


def _spread(metrics: pd.DataFrame, label: str) -> Spread:
    accuracy = metrics.accuracy[metrics.label == label]
    return accuracy.mean(), accuracy.std()


def _table(
    experiment: RatioExperiment,
    first: str,
    caption: str,
    columns: dict[tuple[str, str], dict[str, Spread]],
) -> Table:
    labels = experiment.labels
    parameters = experiment.metrics.groupby("label").parameters.first()[labels].tolist()
    shown = {("", first): labels, ("", "Parameters"): [f"{count:,}" for count in parameters]}
    values: dict[str, list] = {first: labels, "Parameters": parameters}
    for heading, cells in columns.items():
        shown[heading] = [
            spread_cell(*cells[label], signed=bool(experiment.reference)) for label in labels
        ]
        name = " ".join(heading).strip()
        values[f"{name} mean"] = [cells[label][0] for label in labels]
        values[f"{name} sd"] = [cells[label][1] for label in labels]
    name, best = f"{experiment.name}.accuracy", dict.fromkeys(columns, HIGHEST)
    return Table(name, caption, experiment.data, pd.DataFrame(shown), pd.DataFrame(values), best)
