"""One mixture, seen through each model and through the bare layer."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from dcrf_bench.common.figure_style import PITCH_CLASSES, octave_ticks
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import EXAMPLES, Section
from dcrf_bench.report.pictures import Axes, Panel, Picture
from dcrf_bench.report.study import ReportedStudy

ACCENT = "#d55e00"


def example(study: ReportedStudy) -> Section | None:
    """Return the section on the first test mixture, if the results hold its arrays."""
    experiment, arrays = study.leading, study.illustrations
    if "mixture" not in arrays:
        return None
    (song, target, interferer), truth = arrays["mixture"], arrays["truth"]
    outputs = {experiment.variants[key].label: x for key, x in _named(arrays, "output/").items()}
    wrong = {label: (truth >= 0) & (output.argmax(1) != truth) for label, output in outputs.items()}
    best, active = min(wrong, key=lambda label: wrong[label].sum()), (truth >= 0).sum()
    finding = (
        f"In this one excerpt, “{best}” gets the fewest frames wrong: "
        f"{wrong[best].sum()} of {active}."
    )
    rate, right = frame_rate(experiment), truth[:, None] == np.arange(12)
    panels = [
        _bins(experiment, arrays["spectrogram"], f"Mixture ({experiment.data})", "magma", None),
        Panel(partial(_classes, right, np.full(len(truth), np.nan), rate), "Truth", left=0.3),
    ]
    for label, output in outputs.items():
        draw = partial(_classes, output, np.where(wrong[label], truth, np.nan), rate)
        panels.append(Panel(draw, f"{label}: {wrong[label].sum()} of {active} wrong", left=0.3))
    caption = (
        "The spectrogram, the target's pitch class, and each model's probabilities (black is 1), "
        "over seconds. Orange marks the true class in the frames that a model gets wrong."
    )
    section = Section("one.mixture", "One mixture", finding, group=EXAMPLES)
    section.rendered = experiment.rendered
    section.details = [
        f"This is the start of the first test pair, not a chosen one: {song}, with {target} "
        f"{float(arrays['sir_db']):g} dB above {interferer}. Each model is the first seed.",
        Picture("mixture", caption, panels, height=1.15),
    ]
    if "viterbi" in arrays:
        label = experiment.variants[str(arrays["front_end_of"])].label
        section.details += [
            "The next figure shows the layer on its own. It takes the front-end scores of the "
            f"model “{label}” on the same mixture, and a hand-set band as its "
            "transitions: staying is free, and a move costs more with each bin, up to a limit. "
            "As γ falls, the layer's output Θ closes in on the Viterbi path. The model "
            "was trained on pitch classes, so its path may lie octaves away from the melody.",
            _temperatures(experiment, arrays),
        ]
    return section


def frame_rate(experiment: Experiment) -> float:
    return experiment.settings["features.sample_rate"] / experiment.settings["features.hop"]


def draw_roll(
    values: np.ndarray, rate: float, colours: str, highest: float | None, axes: Axes
) -> None:
    """Draw an array of frames by pitches as an image, over seconds."""
    frames, rows = values.shape
    extent = (-0.5 / rate, (frames - 0.5) / rate, -0.5, rows - 0.5)
    image = axes.imshow(values.T, colours, origin="lower", aspect="auto", extent=extent)
    image.set(clim=(0, highest), interpolation="nearest" if rows == 12 else "auto")
    axes.grid(False)
    axes.spines[:].set_visible(True)


def _temperatures(experiment: Experiment, arrays: Mapping[str, np.ndarray]) -> Picture:
    thetas = {f"Θ at γ = {gamma}": theta for gamma, theta in _named(arrays, "band/").items()}
    thetas["Viterbi path"] = arrays["viterbi"][:, None] == np.arange(arrays["spectrogram"].shape[1])
    panels = [
        _bins(experiment, np.sqrt(theta.astype(float)), title, "Greys", 1)
        for title, theta in thetas.items()
    ]
    caption = (
        f"Θ under a hand-set band, over seconds ({experiment.data}). The shade is the square root "
        "of the probability, so that faint values show; black is 1."
    )
    return Picture("temperatures", caption, panels, height=1.6)


def _named(arrays: Mapping[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}


def _bins(
    experiment: Experiment, values: np.ndarray, title: str, colours: str, highest: float | None
) -> Panel:
    ticks = octave_ticks(values.shape[1], experiment.settings["features.bins_per_semitone"])
    roll = partial(draw_roll, values, frame_rate(experiment), colours, highest)
    return Panel(partial(_with_ticks, roll, *ticks), title, left=0.3)


def _with_ticks(draw: partial[None], places: list[int], names: list[str], axes: Axes) -> None:
    draw(axes)
    axes.set_yticks(places, names)


def _classes(values: np.ndarray, missed: np.ndarray, rate: float, axes: Axes) -> None:
    draw_roll(values, rate, "Greys", 1, axes)
    axes.plot(np.arange(len(missed)) / rate, missed, "s", markersize=1.2, color=ACCENT)
    axes.set_yticks(range(0, 12, 3), PITCH_CLASSES[::3])
