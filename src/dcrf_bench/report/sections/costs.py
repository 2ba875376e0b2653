"""What each variant takes to train and to run."""

from collections.abc import Mapping
from functools import lru_cache, partial
from math import nan
from typing import Any

import pandas as pd

from dcrf_bench.report.experiment import SYSTEM, Experiment
from dcrf_bench.report.looks import Look
from dcrf_bench.report.page import Section
from dcrf_bench.report.pictures import Axes, Panel, Picture
from dcrf_bench.report.plots import log_scale
from dcrf_bench.report.tables import LOWEST, Column, Table
from dcrf_bench.report.wording import heading_of, scale_of

WHOLE, DECODING = "Real-time factor", "Of it, decoding"
DIGITS = {"Parameters": 0, "Training (s)": 0, "Training (MB)": 0}
DIGITS |= {WHOLE: 4, DECODING: 5, "Decoding (MB)": 1}
AXES = {"Parameters": "Parameters", "Training (s)": "Training time (s)", WHOLE: WHOLE}


@lru_cache(maxsize=256)
def costs_of(experiment: Experiment) -> pd.DataFrame:
    """Return each label's costs, under their headings. One that nothing has is left out."""
    by_label = experiment.validation.groupby("label", sort=False).run
    costs = pd.DataFrame({label: _of_runs(experiment, list(runs)) for label, runs in by_label}).T
    transforms = costs.pop("transform")
    costs = costs.astype(float)
    # Systems with one input share one transform, so its timings differ only by noise.
    costs[WHOLE] = costs[WHOLE].groupby(transforms).transform("median") + costs[DECODING]
    if (costs[WHOLE] - costs[DECODING]).max() < 1e-6:  # the task times no features apart
        del costs[DECODING]
    return costs.dropna(axis="columns", how="all")


def add_costs(section: Section, experiment: Experiment) -> None:
    """Add the table of costs. With `costs: true` it lies in sight, and has a picture."""
    costs = costs_of(experiment)
    caption = (
        "What each system costs, in processor time on one core. Parameters are all that it learns "
        "or counts. Training includes validation and any run that it starts from, but not its "
        "search, and its memory is the peak of the whole process."
    )
    if WHOLE in costs:
        caption += (
            " The real-time factor is the time from audio to the answer, over the length of the "
            "audio. Decoding's memory is what it adds."
        )
        caption += " Decoding is the part after the features." * (DECODING in costs)
    caption = f"{caption} {mixed_commits(experiment)}".strip()
    columns = [Column(name, costs[name].tolist(), DIGITS[name], LOWEST) for name in costs]
    columns.insert(0, Column("System", list(costs.index)))
    table = Table(f"{experiment.name}.costs", caption, experiment.data, columns)
    if not experiment.declared["costs"]:
        section.details.append(table)
        return
    section.blocks.append(table)
    if len(costs) > 1 and experiment.headline:
        section.details.append(_picture(experiment, costs))


def _of_runs(experiment: Experiment, runs: list[str]) -> dict[str, Any]:
    """Return one variant's costs. Only one of its seeds is timed as it decodes."""
    records = [experiment.study.runs[run] for run in runs]
    trained = pd.DataFrame(records, columns=["total_parameters", "seconds", "peak_megabytes"])
    timed: dict[str, float] = next((each["costs"] for each in records if "costs" in each), {})
    transform_of = experiment.report.transform_of
    system = experiment.report.systems.get(records[0]["settings"][SYSTEM])
    if system and not (system.learns or system.starts_from or records[0].get("role")):
        trained[["seconds", "peak_megabytes"]] = nan  # it was trained elsewhere, or not at all
    return {
        "Parameters": trained.total_parameters.mean(),
        "Training (s)": trained.seconds.median(),
        "Training (MB)": trained.peak_megabytes.median(),
        WHOLE: timed.get("transform_real_time_factor"),
        DECODING: timed.get("decoding_real_time_factor"),
        "Decoding (MB)": timed.get("decoding_megabytes"),
        "transform": transform_of(records[0]) if transform_of else runs[0],
    }


def _picture(experiment: Experiment, costs: pd.DataFrame) -> Picture:
    measure, looks = experiment.measure, experiment.looks()
    scores, axis = scale_of(measure) * experiment.means(), f"Test {heading_of(measure)}"
    panels = [
        Panel(partial(_against_cost, costs[name], scores, looks), x=title, y=axis)
        for name, title in AXES.items()
        if name in costs
    ]
    caption = (
        f"{experiment.where}, test {measure.title} against cost. A system is left out of a panel "
        f"in which it has no cost. Data: {experiment.data}.{experiment.left_out}"
    )
    return Picture(f"{experiment.name}.costs", caption, panels, looks)


def _against_cost(
    costs: pd.Series, scores: pd.Series, looks: Mapping[str, Look], axes: Axes
) -> None:
    shown = [label for label in looks if costs[label] > 0 and label in scores]
    for label in shown:
        axes.plot(costs[label], scores[label], markersize=5, **looks[label]._asdict())
    if shown:
        log_scale(axes, "x")


def mixed_commits(experiment: Experiment) -> str:
    """Return a warning if the times of training are not all those of one commit."""
    runs = map(experiment.study.runs.__getitem__, experiment.validation.run)
    mixed = len({run["commit"] for run in runs if run["steps"]}) > 1
    return "The runs were trained at different commits, whose speed may differ." * mixed
