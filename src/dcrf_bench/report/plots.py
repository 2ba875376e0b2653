"""Line plots that several sections use."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from dcrf_bench.report.blocks import Picture
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.style import palette, panels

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
    figure, (left, right) = panels(1, 2, 3.8)
    test = experiment.test
    lines(left, test, "sir_db", "accuracy", marker="o")
    left.set(xlabel=SIR_AXIS, ylabel="Test accuracy", title=f"Accuracy ({experiment.data})")
    reference = experiment.labels[0]
    baseline = test[test.label == reference].groupby("sir_db").accuracy.mean()
    gain = test.assign(gain=test.accuracy - test.sir_db.map(baseline))
    lines(right, gain, "sir_db", "gain", marker="o", legend=False)
    right.set(
        xlabel=SIR_AXIS, ylabel="Difference in accuracy", title=f"Difference from “{reference}”"
    )
    caption = f"Test accuracy against the target's lead in level, {experiment.averaging}."
    return Picture(f"{experiment.name}.sir", caption, figure)


def learning_curves(experiment: Experiment, ordered: bool = False) -> Picture:
    figure, (left, right) = panels(1, 2, 3.6)
    lines(left, experiment.curves, "epoch", "loss", ordered)
    left.set(xlabel="Epoch", ylabel="Loss", title=f"Training loss ({experiment.data})")
    left.set_ylim(bottom=0)
    lines(right, experiment.curves, "epoch", "validation_accuracy", ordered, legend=False)
    right.set(xlabel="Epoch", ylabel="Accuracy", title="Validation accuracy")
    caption = f"Learning curves, {experiment.averaging}. Each run keeps its best validated epoch."
    return Picture(f"{experiment.name}.learning", caption, figure)
