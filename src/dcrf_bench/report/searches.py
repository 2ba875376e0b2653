"""The searches that only serve other experiments."""

import re

import pandas as pd

from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.report.blocks import Section, Table
from dcrf_bench.report.naming import Naming
from dcrf_bench.report.page import METHOD
from dcrf_bench.report.provenance import with_caution
from dcrf_bench.results.tables import Results


def searches(results: Results, naming: Naming) -> Section | None:
    experiments = results.summary["experiments"]
    used = {name for experiment in experiments.values() for name in experiment["use_tuned"]}
    used |= {name for name, experiment in experiments.items() if not experiment["variants"]}
    rows, datasets = [], set()
    trials = results.trials[results.trials.experiment.isin(used)]
    for (name, variant), tried in trials.groupby(["experiment", "variant"], sort=False):
        chosen = tried[tried.chosen].iloc[0]
        record = results.summary["runs"][chosen.runs.split()[0]]
        datasets.add(DATASETS[record["settings"]["dataset.name"]].title)
        scores = tried[results.measure.validation]
        fold = re.search(r"split\.fold=(\d+)", variant)
        summary = {
            "System": naming.system(chosen.temporal) + (f", fold {fold[1]}" if fold else ""),
            "Trials": str(len(tried)),
            f"Validation {results.measure.title}": f"{scores.min():.3f} to {scores.max():.3f}",
        }
        for key, bounds in experiments[name]["search"].items():
            searched = f"{bounds['low']:g} to {bounds['high']:g}"
            values = {
                "Setting": naming.setting(key),
                "Range": searched,
                "Chosen": f"{chosen[key]:.3g}",
            }
            rows.append(summary | values)
    if not rows:
        return None
    caption = (
        f"Each search, its worst and best trial, and its choice. No trial saw a test {naming.song}."
    )
    table = Table("the.searches", caption, " and ".join(sorted(datasets)), pd.DataFrame(rows))
    finding = f"Each search made its choice on the validation {naming.song}s alone."
    section = Section(
        "the.searches", "How each system was tuned", [table], finding, group=METHOD, folded=True
    )
    return with_caution(section, results, " ".join(trials.runs).split())
