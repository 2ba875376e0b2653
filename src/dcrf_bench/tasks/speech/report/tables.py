"""An experiment's tables. Rates are in per cent."""

from typing import Any

import numpy as np
import pandas as pd

from dcrf_bench.report.blocks import LOWEST, Table
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.intervals import Difference
from dcrf_bench.report.tables import number_table, spread_table, with_sign
from dcrf_bench.tasks.speech.report.rates import EDITS, compared, difference, pooled


def rate_table(experiment: Experiment) -> Table:
    rows = experiment.every_test
    rows = rows.assign(System=rows.label, wer=100 * rows.wer)
    caption = f"Test word error rate in per cent, by language model, {experiment.averaging}."
    if (rows.groupby("label").seed.nunique() < rows.seed.nunique()).any():
        caption += " A GMM-HMM has no random start, so it has one run."
    name, digits = f"{experiment.name}.wer", dict.fromkeys(rows.tested, 1)
    return spread_table(
        name, caption, experiment.data, rows, "System", "tested", digits, "wer", LOWEST
    )


def error_table(experiment: Experiment, speakers: pd.DataFrame, tested: str) -> Table:
    rows, tests = [], experiment.every_test[experiment.every_test.tested == tested]
    for label, runs in tests.groupby("label", sort=False):
        own = speakers[(speakers.tested == tested) & (speakers.label == label)]
        rate = pooled(own.errors, own.words)
        rows.append(
            {"System": label, "Rate": 100 * rate.mean}
            | {"From": 100 * np.maximum(rate.low, 0), "To": 100 * rate.high}
            | {kind.capitalize(): 100 * (runs[kind] / runs.words).mean() for kind in EDITS}
            | {"Weight; penalty": ", ".join(_weights(runs))}
        )
    caption = (
        f"The word error rate with “{tested}”, its 95% interval over the test speakers, and its "
        "three kinds of error, in per cent of the words said. The last column has each seed's "
        "language-model weight and word penalty."
    )
    values, name = pd.DataFrame(rows), f"{experiment.name}.errors.{tests.condition.iloc[0]}"
    formats = dict.fromkeys(values, "{:.1f}")
    return number_table(name, caption, experiment.data, values, formats, {"Rate": LOWEST})


def difference_table(experiment: Experiment, speakers: pd.DataFrame) -> Table | None:
    found = [
        {"Comparison": f"{first} less {second}", "tested": tested, "cell": in_points(gap)}
        | {key: 100 * getattr(gap, key) for key in ("mean", "low", "high")}
        for first, second in compared(experiment)
        for tested in speakers.tested.unique()
        if (gap := difference(speakers, tested, first, second))
    ]
    if not found:
        return None
    values = pd.DataFrame(found)
    cells = values.pivot(index="Comparison", columns="tested", values="cell")
    shown = cells.reindex(index=values.Comparison.unique(), columns=values.tested.unique())
    caption = (
        "Differences in word error rate, in points, with 95% intervals over the test speakers. "
        "Below 0, the first system makes fewer errors. A speaker's errors are a mean over the "
        "seeds. The intervals are not corrected for their number."
    )
    shown = shown.fillna("–").rename_axis(columns=None).reset_index()
    name = f"{experiment.name}.differences"
    return Table(name, caption, experiment.data, shown, values.drop(columns="cell"))


def cost_table(experiment: Experiment, runs: dict[str, dict[str, Any]]) -> Table:
    rows = []
    for label, group in experiment.validation.groupby("label", sort=False):
        records = pd.DataFrame([runs[name] for name in group.run])
        row = {
            "System": label,
            "Validation rate": 100 * group.wer.mean(),
            "Parameters": records.total_parameters.mean(),
            "Graph states": group.states.mean(),
            "Training (s)": records.seconds.median(),
            "Training (MB)": records.peak_megabytes.max(),
        }
        for costs in records.get("costs", pd.Series()).dropna()[:1]:
            steps = costs["transform_real_time_factor"], costs["decoding_real_time_factor"]
            row |= {"Real-time factor": sum(steps), "Decoding (MB)": costs["decoding_megabytes"]}
        rows.append(row)
    caption = (
        "Validation and costs, with the dataset's language model, on one core. Training includes "
        "the runs that a system starts from, and its memory is the peak of the whole process."
    )
    values = pd.DataFrame(rows).dropna(axis="columns", how="all")
    if "Real-time factor" in values:
        caption += (
            " The real-time factor is the time from audio to words over the length of the audio. "
            "Decoding's memory is what it adds to the model and the compiled graph."
        )
    formats = dict.fromkeys(values, "{:,.0f}")
    formats |= {"Validation rate": "{:.1f}", "Real-time factor": "{:.4f}"}
    best = dict.fromkeys(values.columns[1:], LOWEST)
    return number_table(f"{experiment.name}.costs", caption, experiment.data, values, formats, best)


def in_points(gap: Difference) -> str:
    mean, low, high = (with_sign(100 * value, 1) for value in gap[:3])
    return f"{mean} ({low} to {high})"


def _weights(runs: pd.DataFrame) -> list[str]:
    pairs = zip(runs.lm_weight, runs.word_penalty, strict=True)
    return [f"({weight:g}; {penalty:g})".replace("-", "−") for weight, penalty in pairs]
