"""What each variant takes to train and to run."""

from typing import Any

import pandas as pd

from dcrf_bench.report.blocks import HIGHEST, LOWEST, Table
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.tables import number_table

WHOLE = ("Parameters", "Training (s)", "Times real time")


def size_table(experiment: Experiment, runs: dict[str, dict[str, Any]]) -> Table:
    rows = []
    for label, group in experiment.validation.groupby("label", sort=False):
        records = pd.DataFrame([runs[name] for name in group.run])
        costs: dict[str, float] = next(
            filter(None, (runs[name].get("costs") for name in group.run)), {}
        )
        factor = costs.get("decoding_real_time_factor")
        rows.append(
            {
                "System": label,
                f"Validation {experiment.measure.title}": group[experiment.measure.name].mean(),
                "Parameters": records.total_parameters.mean(),
                "Training (s)": records.seconds.median(),
                "Times real time": 1 / factor if factor else None,
            }
        )
    caption = (
        "Validation and costs. Times are processor time on one core. Training includes validation "
        "and any run that a system starts from, but not its search."
    )
    values = pd.DataFrame(rows).dropna(axis="columns", how="all")
    best = {name: LOWEST if name in WHOLE[:2] else HIGHEST for name in values.columns[1:]}
    formats = dict.fromkeys(WHOLE, "{:,.0f}")
    return number_table(f"{experiment.name}.costs", caption, experiment.data, values, formats, best)
