"""What each search tried and chose."""

import re
from collections.abc import Mapping
from functools import partial

import pandas as pd

from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.looks import Look, of_others
from dcrf_bench.report.page import METHOD, Section
from dcrf_bench.report.pictures import Axes, Panel, Picture
from dcrf_bench.report.plots import log_scale
from dcrf_bench.report.sections.provenance import warn_of_mixed_runs
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.tables import Column, Table
from dcrf_bench.report.wording import counted, gap_text, heading_of, listed, scale_of


def searches(study: ReportedStudy) -> Section | None:
    """Return the table of all the study's searches, with a row for each searched setting."""
    trials, measure, rows, datasets = study.results.trials, study.measure, [], set()
    for (name, variant), tried in trials.groupby(["experiment", "variant"], sort=False):
        chosen, scores = tried[tried.chosen].iloc[0], tried[measure.validation]
        datasets.add(DATASETS[study.runs[chosen.runs.split()[0]]["settings"]["dataset.name"]].title)
        rest = re.sub(r"^default$|model\.temporal=[^,]*(, )?", "", variant).strip(", ")
        system = ", ".join(filter(None, [study.system_title(chosen.temporal), rest]))
        for key, bounds in study.results.summary["experiments"][name]["search"].items():
            searched = study.setting_name(key), f"{bounds['low']:g} to {bounds['high']:g}"
            covered = f"{tried[key].min():.3g} to {tried[key].max():.3g}"
            outcome = (
                covered,
                f"{chosen[key]:.3g}",
                end_of(tried, key),
                len(tried),
                scores.min(),
                scores.max(),
            )
            rows.append((system.replace("split.fold=", "fold "), *searched, *outcome))
    if not rows:
        return None
    *texts, counts, lowest, highest = zip(*rows, strict=True)
    title, unit = f"validation {heading_of(measure)}", study.leading.unit
    columns = [
        *map(Column, ("System", "Setting", "Range", "Tried", "Chosen", "At an end"), texts),
        Column("Trials", counts, digits=0),
        Column.of(measure, f"Lowest {title}", lowest, best=0),
        Column.of(measure, f"Highest {title}", highest, best=0),
    ]
    caption = f"Each search, its choice, and the scores of its trials. No trial saw a test {unit}."
    table = Table("the.searches", caption, " and ".join(sorted(datasets)), columns)
    finding = f"Each search made its choice on the validation {unit}s alone."
    if at_ends := sum(map(bool, texts[-1])):
        finding += (
            f" Of {counted(len(rows), 'choice')}, {at_ends} took the least or the greatest value "
            "that was tried, so a better one may lie beyond."
        )
    section = Section("the.searches", "How each system was tuned", finding, [], [table], METHOD)
    warn_of_mixed_runs(section, study, " ".join(trials.runs).split())
    return section


def end_of(trials: pd.DataFrame, key: str) -> str | None:
    """Say which end of the values that it tried a search chose, if it chose one."""
    ends = {trials[key].min(): "least", trials[key].max(): "greatest"}
    return ends.get(trials[key][trials.chosen].iloc[0])


def add_search(section: Section, experiment: Experiment) -> None:
    """If the experiment tests its own search, show the trials and what their choice changed."""
    if experiment.declared["use_tuned"]:
        section.about += " A system that has a search takes what that chose on validation."
    if not experiment.search:
        return
    study, measure = experiment.study, experiment.measure
    trials = study.results.trials[study.results.trials.experiment == experiment.name]
    ranges = listed(
        f"{study.setting_name(key)} from {bounds['low']:g} to {bounds['high']:g}"
        for key, bounds in experiment.search.items()
    )
    method = (
        f"Optuna searched {ranges} in {counted(trials.trial.nunique(), 'trial')}. A trial's score "
        f"is its best validation {measure.title}, with "
        f"{counted(len(trials.runs.iloc[0].split()), 'seed')}. The search never sees the test "
        f"{experiment.unit}s. Its choice was then trained with every seed and tested."
    )
    section.finding = _what_the_choices_change(experiment) or section.finding
    section.blocks += [method, _picture(experiment, trials)]


def _what_the_choices_change(experiment: Experiment) -> str:
    measure, findings = experiment.measure, []
    means = experiment.means() if experiment.headline else {}
    pairs: dict[str, dict[bool, str]] = {}
    for variant in experiment.by_label.values():
        searched = repr([variant.case, variant.changes])
        pairs.setdefault(searched, {})[variant.tuned] = variant.label
    for before, after in ((each[False], each[True]) for each in pairs.values() if len(each) == 2):
        same = experiment.by_label[before].settings == experiment.by_label[after].settings
        if same and not experiment.cross_validated:
            findings.append(f"No trial scored better than “{before}”.")
        elif before in means and after in means:
            change = gap_text(measure, means[after] - means[before], signed=True)
            findings.append(
                f"{experiment.where}, the search's choice, “{after}”, changes test "
                f"{measure.title} by {change}."
            )
    return " ".join(findings)


def _picture(experiment: Experiment, trials: pd.DataFrame) -> Picture:
    measure, looks = experiment.measure, of_others(trials.variant.unique())
    points = trials.assign(score=scale_of(measure) * trials[measure.validation])
    logarithmic = {"trial": False} | {key: each["log"] for key, each in experiment.search.items()}
    panels = [
        Panel(
            partial(_trials, points[["variant", key, "score", "chosen"]], key, log, looks),
            x="Trial" if key == "trial" else experiment.study.setting_name(key),
            y=f"Validation {heading_of(measure)}",
        )
        for key, log in logarithmic.items()
    ]
    caption = f"Every trial. The chosen one is ringed. Data: {experiment.data}."
    return Picture(f"{experiment.name}.trials", caption, panels, looks)


def _trials(
    points: pd.DataFrame, key: str, log: bool, looks: Mapping[str, Look], axes: Axes
) -> None:
    for variant, rows in points.groupby("variant"):
        axes.plot(rows[key], rows.score, linestyle="", **looks[str(variant)]._asdict())
    chosen = points[points.chosen]
    axes.plot(chosen[key], chosen.score, "ko", markersize=9, fillstyle="none", markeredgewidth=0.7)
    if log:
        log_scale(axes, "x")
    else:
        axes.locator_params(axis="x", nbins=6, integer=key == "trial")
