"""What the wrong frames of the leading experiment have in common."""

from functools import partial

import numpy as np
import pandas as pd

from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import CONDITIONS, Section
from dcrf_bench.report.pictures import Axes, Panel, Picture
from dcrf_bench.report.plots import lines
from dcrf_bench.report.study import ReportedStudy

MOST_MAPS, MOST_VOICES = 6, 8
VOICE_ORDER = "SATB"
ON_MEASURES = (
    "Each experiment has a table of the other measures. There, a wrong frame has the interferer's "
    "pitch class, or else lies a semitone from the target's, or is otherwise wrong. Frames in "
    "which both voices share a class are easy, so accuracy is also given without them. A note is "
    "right if all its frames are. A flip is one frame that differs from its two equal neighbours, "
    "and stickiness is the share of neighbouring frames with one label. The note error rate counts "
    "the edits between the true melody and the output's. Every stray frame is an inserted note, so "
    "it can pass 1."
)


def errors(study: ReportedStudy) -> Section:
    """Return the section on the kinds of error, and on where they lie."""
    experiment = study.leading
    rows = experiment.headline_rows
    sums = rows.groupby("label", sort=False)[["wrong_interferer", "active", "correct"]].sum()
    shares = (sums.wrong_interferer / (sums.active - sums.correct)).dropna().sort_values()
    ends = dict.fromkeys(shares.index[[0, -1]] if len(shares) else [])
    between = " to ".join(f"{shares[label]:.0%} for “{label}”" for label in ends)
    between = f"from {between}" if len(ends) > 1 else between
    finding = f"the share of wrong frames that name the interferer's note is {between}"
    finding = f"{experiment.where}, {finding if ends else 'no frame is wrong'}."
    section = Section("the.errors", "What the errors are", finding, group=CONDITIONS)
    section.question = "What goes wrong in the frames that are lost?"
    section.about, section.rendered = experiment.about, experiment.rendered
    section.details = [ON_MEASURES, _by_onset(experiment), *_by_voice(experiment)]
    return section


def _by_onset(experiment: Experiment) -> Picture:
    rows, looks = experiment.headline_rows, experiment.looks()
    groups = [name for name in rows if name.startswith("onset_") and "correct" not in name]
    limits = [name.removeprefix("onset_") for name in groups[:-1]]
    names = [*map("{}–{}".format, ["0", *limits], limits), f">{limits[-1]}"]
    shares = (rows[groups].sum() / rows.active.sum()).tolist()
    ticks = {float(at): f"{name}\n({shares[at]:.0%})" for at, name in enumerate(names)}
    points = pd.concat(
        rows[["label"]].assign(place=place, right=rows[f"{group}_correct"] / rows[group])
        for place, group in enumerate(groups)
    )
    panel = Panel(
        lines(points, "place", "right", looks, ticks=ticks),
        f"{experiment.headline} ({experiment.data})",
        "Milliseconds from the target's nearest onset (and share of frames)",
        "Test accuracy",
        below=0.3,
    )
    caption = f"Accuracy by distance from a note onset, {experiment.over_runs}."
    return Picture("errors.by.onset", caption + experiment.left_out, [panel], looks, 2.3)


def _by_voice(experiment: Experiment) -> list[Picture]:
    results, rows = experiment.study.results, experiment.headline_rows
    shown = rows[rows.label.isin(experiment.drawn[:MOST_MAPS])]
    counts = shown[[*results.score_keys, "label"]].merge(results.items, on=results.score_keys)
    groups = ["label", "target_voice", "interferer_voice"]
    sums = counts.groupby(groups, sort=False)[["correct", "active"]].sum()
    accuracy = (sums.correct / sums.active).dropna()
    voices = accuracy.index.unique("target_voice")
    if not 0 < len(voices) <= MOST_VOICES:  # a solo has no interferer
        return []
    panels = []
    for label in accuracy.index.unique("label"):
        table = accuracy[label].unstack()
        table = table.sort_index(key=_by_register).sort_index(axis=1, key=_by_register)
        left = 0.12 + 0.06 * min(max(map(len, voices)), 12)
        panels.append(
            Panel(partial(_map, table, accuracy.min()), label, "Interferer", "Target", left)
        )
    caption = f"{experiment.where}, test accuracy by pair of voices. Seeds are pooled."
    caption += " S, A, T and B are soprano, alto, tenor and bass." * (
        set(voices) <= set(VOICE_ORDER)
    )
    return [Picture("errors.by.voice", f"{caption} Data: {experiment.data}.", panels, height=1.3)]


def _map(table: pd.DataFrame, lowest: float, axes: Axes) -> None:
    axes.pcolormesh(table, cmap="Blues", vmin=min(lowest, 0.99), vmax=1)
    for (row, column), value in np.ndenumerate(table.to_numpy()):
        if not np.isnan(value):
            colour = "white" if value > min(lowest, 0.99) * 0.4 + 0.6 else "black"
            axes.text(
                column + 0.5, row + 0.5, f"{value:.2f}", color=colour, ha="center", va="center"
            )
    for axis, names in ((axes.xaxis, table.columns), (axes.yaxis, table.index)):
        axis.set_ticks(np.arange(len(names)) + 0.5, [name[:12] for name in names])
    axes.invert_yaxis()
    axes.grid(False)


def _by_register(voices: pd.Index) -> pd.Index:
    return voices.map(lambda voice: f"{VOICE_ORDER.find(voice)}{voice}")
