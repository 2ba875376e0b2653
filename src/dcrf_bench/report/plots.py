"""Line plots that several sections use."""

import textwrap

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from dcrf_bench.report.blocks import Picture
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.style import legend_below, palette, panels

SIR_AXIS = "Signal-to-interference ratio (dB)"


def lines(
    axes: Axes, data: pd.DataFrame, x: str, y: str, ordered: bool = False, **options: object
) -> None:
    """A line for each label, with a band of one standard deviation over seeds."""
    options.setdefault("palette", palette(data.label.nunique(), ordered))
    sns.lineplot(data, x=x, y=y, hue="label", errorbar="sd", ax=axes, **options)
    if legend := axes.get_legend():
        legend.set_title("")


def accuracy_against_sir(experiment: Experiment) -> Picture:
    experiment, choice = experiment.drawable()
    figure, (left, right) = panels(1, 2, 4.2)
    test = experiment.test
    lines(left, test, "sir_db", "accuracy", marker="o")
    left.set(xlabel=SIR_AXIS, ylabel="Test accuracy", title=f"Accuracy ({experiment.data})")
    reference = experiment.labels[0]
    baseline = test[test.label == reference].groupby("sir_db").accuracy.mean()
    gain = test.assign(gain=test.accuracy - test.sir_db.map(baseline))
    lines(right, gain, "sir_db", "gain", marker="o", legend=False)
    title = textwrap.fill(f"Difference from “{reference}”", 50)
    right.set(xlabel=SIR_AXIS, ylabel="Difference in accuracy", title=title)
    legend_below(left)
    caption = f"Test accuracy against the target's lead in level, {experiment.averaging}."
    return Picture(f"{experiment.name}.sir", caption + choice, figure)


def learning_curves(experiment: Experiment, ordered: bool = False) -> Picture:
    experiment, choice = experiment.drawable()
    figure, (left, right) = panels(1, 2, 4.0)
    lines(left, experiment.curves, "epoch", "loss", ordered)
    left.set(xlabel="Epoch", ylabel="Loss", title=f"Training loss ({experiment.data})")
    left.set_ylim(bottom=0)
    lines(right, experiment.curves, "epoch", "validation_accuracy", ordered, legend=False)
    right.set(xlabel="Epoch", ylabel="Accuracy", title="Validation accuracy")
    legend_below(left)
    caption = f"Learning curves, {experiment.averaging}. Each run keeps its best validated epoch."
    systems = {variant["settings"]["model.temporal"] for variant in experiment.variants.values()}
    if "dcrf_streams" in systems and len(systems) > 1:
        caption += " The two-stream model has a loss of its own, so compare it by accuracy."
    return Picture(f"{experiment.name}.learning", caption + choice, figure)
