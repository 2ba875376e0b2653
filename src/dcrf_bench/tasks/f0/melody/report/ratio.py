"""Accuracy against how far the lead lies above its band."""

from dcrf_bench.common.figure_style import legend_below, panels
from dcrf_bench.report.blocks import Picture
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.plots import lines

MEASURES = {"overall_accuracy": "overall accuracy", "raw_pitch_accuracy": "raw pitch accuracy"}
RATIO_AXIS = "Lead over band (dB)"


def headline(experiment: Experiment) -> str:
    """The title of the tested condition that is most like validation's."""
    rows, ratio = experiment.every_test, experiment.settings["training.validation_sir_db"]
    apart = (rows.sir_db - ratio).abs().fillna(1e3) + 1e3 * (rows["over"] != "band")
    return rows.tested[apart.idxmin()]


def ratio_picture(experiment: Experiment) -> Picture | None:
    experiment, choice = experiment.drawable()
    rows = experiment.every_test
    own = [name for name, way in experiment.conditions.items() if not way["dataset"]]
    rows = rows[(rows["over"] == "band") & rows.condition.isin(own)]
    if rows.sir_db.nunique() < 2 or len(experiment.variants) < 2:
        return None
    figure, both = panels(1, 2, 4.2, sharey=True)
    for axes, (name, title) in zip(both, MEASURES.items(), strict=True):
        lines(axes, rows, "sir_db", name, experiment.looks)
        axes.set(
            xlabel=RATIO_AXIS,
            ylabel="Share of frames",
            title=f"{title.capitalize()} ({experiment.data})",
        )
        axes.set_xticks(rows.sir_db.unique())
    legend_below(both[0])
    caption = f"Test accuracy against the ratio, {experiment.averaging}.{choice}"
    return Picture(f"{experiment.name}.ratio", caption, figure)
