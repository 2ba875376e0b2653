"""The transitions that the dCRF layers learned."""

from functools import partial

import numpy as np
import pandas as pd

from dcrf_bench.common.figure_style import octave_ticks
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import EXAMPLES, Section
from dcrf_bench.report.pictures import Axes, Panel, Picture
from dcrf_bench.report.plots import lines
from dcrf_bench.report.sections.curves import along, sweep_panels, swept_setting
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.tables import Column, Table
from dcrf_bench.report.wording import listed

OCTAVE, MOST_MATRICES = 12, 3
MOVE, MOVE_TICKS = (
    "Move (semitones)",
    {float(n): f"{n}".replace("-", "−") for n in range(-12, 13, 4)},
)
STRUCTURE = {  # the columns of metrics.csv that describe a run's transitions
    "effective_rank": "Effective rank",
    "sparsity": "Sparsity",
    "toeplitz_distance": "Distance from Toeplitz",
}
ON_STRUCTURE = (
    "The transition scores are measured less their mean. Effective rank is the exponential of the "
    "entropy of their singular values. Sparsity is the share of moves with under 1% of the weight "
    "of their row's best. The distance is to the nearest Toeplitz matrix, as a share of the norm. "
    "All three include what is left of the random start."
)


def transitions(study: ReportedStudy) -> Section | None:
    """Return the section on the learned transitions, if the results hold any over bins."""
    experiment, arrays = study.leading, study.illustrations
    runs = experiment.metrics[["variant", "label", "run"]].drop_duplicates()
    runs = runs.loc[[f"transitions/{run}" in arrays for run in runs.run]]
    runs = runs[runs.label.isin(runs.label.unique()[:MOST_MATRICES])]
    states = [experiment.variants[name].settings["model.states"] for name in runs.variant]
    if (runs := runs.loc[[each == "bins" for each in states]]).empty:
        return None
    matrices, profiles = [], []
    for label, seeds in runs.groupby("label", sort=False):
        resolution = experiment.by_label[label].settings["features.bins_per_semitone"]
        weights = [arrays[f"transitions/{run}"] for run in seeds.run]
        matrices.append(_matrix_panel(weights[0], resolution, f"{label} ({experiment.data})"))
        profiles += [_profile(weight, resolution).assign(label=label) for weight in weights]
    profile, steps = pd.concat(profiles, ignore_index=True), arrays["intervals"]
    looks = {key: look for key, look in experiment.looks().items() if key in set(runs.label)}
    scores = lines(profile, "semitones", "score", looks, ticks=MOVE_TICKS)
    panels = [
        Panel(scores, f"Transition profile ({experiment.data})", MOVE, "Score − that of staying"),
        Panel(partial(_played_moves, steps), "Training melodies", MOVE, "Share of pitch changes"),
    ]
    caption = (
        f"Transition score by the size of the move, {experiment.over_runs}, and the moves "
        "that the training melodies take. A full matrix is averaged along its diagonals."
    )
    title, finding = "What the transitions learned", _favourite_moves(profile, steps)
    section = Section("learned.transitions", title, finding, group=EXAMPLES)
    section.rendered = experiment.rendered
    section.details = [
        "A transition score rewards or penalises a move from one frequency bin to another "
        "between two frames. The full matrix has a score for every pair of bins. The "
        "Toeplitz one has a score for each size of move, wherever it starts.",
        "Why can octaves score so well, which melodies seldom leap? The output is pooled over "
        "octaves, and the labels have none, so the loss cannot tell such a move from staying. "
        "And a note's harmonics make the bins an octave apart score alike, so a path loses "
        "little by the move. It is not a fact about the music.",
        Picture(
            "transition_matrices",
            "The first seed's transition scores after training, less their median.",
            matrices,
            height=2.5,
        ),
        Picture("transition_profile", caption, panels, looks),
    ]
    return section


def add_structure(section: Section, experiment: Experiment) -> None:
    """If the training data grow, show what that does to the structure of the transitions."""
    key, rows = "split.train_songs", experiment.headline_rows
    known = {
        name: title for name, title in STRUCTURE.items() if name in rows.dropna(axis=1, how="all")
    }
    if key not in experiment.grid or not known:
        return
    means = rows.groupby("label", sort=False)[list(known)].mean()
    columns = [Column("System", list(means.index))] + [
        Column(title, means[name].tolist(), 1 if name == "effective_rank" else 3)
        for name, title in known.items()
    ]
    name, caption = f"{experiment.name}.structure", "The structure of the learned transitions"
    table = Table(name, f"{caption}, as means over the seeds.", experiment.data, columns)
    section.blocks += [ON_STRUCTURE, table]
    if swept_setting(experiment) == key:
        looks = experiment.looks(along(experiment, rows, key).label.unique())
        panels = sweep_panels(experiment, key, rows, known)
        section.blocks.append(Picture(name, f"{caption}, {experiment.averaging()}.", panels, looks))


def panels_of_run(study: ReportedStudy, run: str) -> list[Panel]:
    """Return the picture of a run's transitions, if the results hold them."""
    weight = study.illustrations.get(f"transitions/{run}")
    resolution = study.runs[run]["settings"]["features.bins_per_semitone"]
    return [] if weight is None else [_matrix_panel(weight, resolution, "Transitions")]


def as_matrix(weight: np.ndarray) -> np.ndarray:
    """Return transitions as a full matrix, also if they have one score for each diagonal."""
    if weight.ndim == 2:
        return weight
    return np.lib.stride_tricks.sliding_window_view(weight, (len(weight) + 1) // 2)[::-1]


def _matrix_panel(weight: np.ndarray, bins_per_semitone: int, title: str) -> Panel:
    return Panel(partial(_matrix, weight, bins_per_semitone), title, "To", "From", left=0.25)


def _matrix(weight: np.ndarray, bins_per_semitone: int, axes: Axes) -> None:
    # Adding a constant to every transition changes nothing, so only differences are shown.
    matrix = as_matrix(weight) - np.median(as_matrix(weight))
    limit = np.abs(matrix).max() or 1
    image = axes.imshow(matrix, origin="lower", cmap="RdBu_r", vmin=-limit, vmax=limit)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(*octave_ticks(len(matrix), bins_per_semitone))
    axes.set_anchor("W")
    axes.grid(False)
    axes.figure.colorbar(image, cax=axes.inset_axes((1.04, 0, 0.04, 1))).outline.set_visible(False)


def _played_moves(steps: np.ndarray, axes: Axes) -> None:
    moves = np.arange(-OCTAVE, OCTAVE + 1)
    shares = (steps[:, None] == moves).sum(0) / max(len(steps), 1)
    axes.vlines(moves, 0, shares, color="#555555", linewidth=4.5)
    axes.set_xticks(list(MOVE_TICKS), MOVE_TICKS.values())


def _profile(weight: np.ndarray, bins_per_semitone: int) -> pd.DataFrame:
    """Return the mean score of each move of up to an octave, less that of staying."""
    matrix = as_matrix(weight)
    reach = min(OCTAVE * bins_per_semitone + 1, len(matrix) - 1)
    moves = np.arange(-reach, reach + 1)
    scores = np.array([matrix.diagonal(move).mean() for move in moves])
    return pd.DataFrame({"semitones": moves / bins_per_semitone, "score": scores - scores[reach]})


def _favourite_moves(profile: pd.DataFrame, steps: np.ndarray) -> str:
    whole = profile[(profile.semitones % 1 == 0) & profile.semitones.abs().between(1, OCTAVE)]
    whole, by_size = whole.assign(size=whole.semitones.abs().astype(int)), dict[int, list[str]]()
    for label, rows in whole.groupby("label", sort=False):
        by_size.setdefault(rows.groupby("size").score.mean().idxmax(), []).append(f"“{label}”")

    def move(size: int) -> str:
        return {1: "one semitone", OCTAVE: "an octave"}.get(size, f"{size} semitones")

    found = [f"{move(size)} for {listed(labels)}" for size, labels in by_size.items()]
    text = f"Of all changes of note, the best scored is {', and '.join(found)}."
    if len(played := pd.Series(np.abs(steps)).mode()):
        text += f" The training melodies most often move by {move(played[0])}."
    return text
