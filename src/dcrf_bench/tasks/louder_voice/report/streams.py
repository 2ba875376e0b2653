"""The two-stream model: what it does on one mixture, and which of its parts does the work."""

from functools import partial

import numpy as np
import pandas as pd

from dcrf_bench.audio.grid import LOWEST_PITCH
from dcrf_bench.common.figure_style import octave_ticks
from dcrf_bench.report.experiment import Experiment, ReportedVariant
from dcrf_bench.report.looks import Look
from dcrf_bench.report.page import EXAMPLES, Section
from dcrf_bench.report.pictures import Axes, Panel, Picture
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.wording import with_sign
from dcrf_bench.tasks.louder_voice.report.example import draw_roll, frame_rate

MOMENT_SECONDS = 0.2
VOICES = {"Target": Look("#882255"), "Interferer": Look("#999933")}
SUMS = {f"Over {MOMENT_SECONDS:g} s": Look("#aaaaaa"), "Summed so far": Look("black")}


def add_credit(section: Section, experiment: Experiment) -> None:
    """Weigh the CRF against the gate, if the experiment takes each of them out."""
    means, window = experiment.means(), "evaluation.gate_seconds"
    variants = [each for each in experiment.by_label.values() if each.system == "dcrf_streams"]
    if not variants or variants[0].settings[window]:
        return
    whole = variants[0].settings

    def changing_only(key: str) -> list[ReportedVariant]:
        return [v for v in variants if {k for k in whole if v.settings[k] != whole[k]} == {key}]

    no_crf = [
        v for v in changing_only("streams.tracker") if v.settings["streams.tracker"] == "none"
    ]
    local = sorted(changing_only(window), key=lambda variant: variant.settings[window])
    if no_crf and local:
        crf, gate = (means[variants[0].label] - means[v.label] for v in (no_crf[0], local[0]))
        more, less = ("gate", "CRF") if gate > crf else ("CRF", "gate")
        section.finding = (
            f"More of the gain comes from the {more} than from the {less}. {experiment.where}, the "
            f"CRF is worth {with_sign(crf)} of accuracy, and a gate that hears the whole recording "
            f"{with_sign(gate)}."
        )


def streams(study: ReportedStudy) -> Section | None:
    """Return the section on both streams in one mixture, if the results hold their arrays."""
    experiment, arrays = study.leading, study.illustrations
    if "streams/thetas" not in arrays:
        return None
    (song, target, interferer), share = arrays["mixture"], float(arrays["streams/upper_share"])
    text = (
        f"This is the whole first test pair, not a chosen one: {song}, with {target} "
        f"{float(arrays['streams/sir_db']):g} dB above {interferer}. The gate gives the upper "
        f"stream a weight of {share:.2f}. The model was trained on the target's pitch classes "
        "alone, so nothing told it a note's octave, or what the other voice plays."
    )
    rate, pitches = frame_rate(experiment), arrays["streams/pitches"]
    panels = [
        Panel(
            partial(_stream, theta, pitches, rate), f"{side} stream ({experiment.data})", "Time (s)"
        )
        for side, theta in zip(("Upper", "Lower"), arrays["streams/thetas"], strict=True)
    ]
    gate = partial(_gate, arrays["streams/energies"], float(arrays["streams/bias_db"]), rate)
    panels.append(Panel(gate, "Gate", "Time (s)", "Upper over lower (dB)", left=0.275))
    caption = (
        "Each stream's Θ (black is 1) over the two true voices, and the ratio of the energies "
        "under the streams. The gate takes the sum at the end; above 0 it picks the upper stream."
    )
    picture = Picture("streams", caption, panels, VOICES | SUMS, height=1.9)
    side = "upper" if share > 0.5 else "lower"
    finding = f"On one mixture, the gate of “dCRF streams” takes the {side} voice for the louder."
    section = Section("two.streams", "Two streams on one mixture", finding, [], [text, picture])
    section.group, section.rendered = EXAMPLES, experiment.rendered
    return section


def _stream(theta: np.ndarray, pitches: np.ndarray, rate: float, axes: Axes) -> None:
    draw_roll(theta, rate, "Greys", 1, axes)
    times = np.arange(len(theta)) / rate
    for line, look in zip(
        np.ma.masked_less(pitches, 0) - LOWEST_PITCH, VOICES.values(), strict=True
    ):
        axes.fill_between(times, line - 1.2, line + 1.2, step="mid", fc=look.color, alpha=0.3)
    axes.set_yticks(*octave_ticks(theta.shape[1], 1))


def _gate(energies: np.ndarray, bias_db: float, rate: float, axes: Axes) -> None:
    frames = pd.DataFrame(energies.T.astype(float))
    moment = frames.rolling(max(1, round(MOMENT_SECONDS * rate)), 1, center=True).mean()
    for summed, look in zip((moment, frames.cumsum()), SUMS.values(), strict=True):
        upper, lower = 10 * np.log10(summed.to_numpy().T.clip(min=1e-9))
        axes.plot(frames.index / rate, upper - lower + bias_db, color=look.color)
    axes.axhline(0, color="black", linewidth=0.5)
    axes.set_ylim(-10, 10)
