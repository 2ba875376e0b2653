"""How well each voice is followed."""

from dcrf_bench.common.figure_style import legend_below, panels
from dcrf_bench.report.blocks import Picture
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.plots import dots
from dcrf_bench.tasks.f0.ensemble.settings import MOST_VOICES

MEASURES = {"f_measure": "multi-pitch F", "voice_accuracy": "voice accuracy"}
VOICES = {f"voice{number}_accuracy": str(number) for number in range(1, MOST_VOICES + 1)}


def headline(experiment: Experiment) -> str:
    return experiment.every_test.tested.iloc[0]


def voices_picture(experiment: Experiment) -> Picture | None:
    experiment, choice = experiment.drawable()
    rows, title = experiment.every_test, headline(experiment)
    rows = rows[rows.tested == title].rename(columns=VOICES)
    long = rows.melt("label", list(VOICES.values()), "voice", "share").dropna()
    if long.label.nunique() < 2:
        return None
    figure, (axes,) = panels(1, 1, 3.8)
    dots(axes, long, "voice", "share", experiment.looks)
    axes.set(xlabel="Voice accuracy", ylabel="Voice, from the highest", title=title)
    legend_below(axes)
    caption = f"Each voice's accuracy in the condition “{title}”, {experiment.averaging}.{choice}"
    return Picture(f"{experiment.name}.voices", caption, figure)
