"""Whether an experiment's temporal modules were trained and tuned alike, and for long enough."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from math import nan
from typing import Any, NamedTuple

import pandas as pd

from dcrf_bench.report.comparisons import Comparison, differences, judged
from dcrf_bench.report.experiment import SYSTEM, Experiment
from dcrf_bench.report.page import MAIN, RIVALS, Section
from dcrf_bench.report.sections.curves import late_gains
from dcrf_bench.report.sections.searches import end_of
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.report.tables import Column, Table
from dcrf_bench.report.wording import gap_text, listed

NO_MODULE, EPOCHS = "none", "training.epochs"
COUNTS = {
    "seeds": "Seeds",
    "steps": "Steps",
    "training_trials": "Trials of training",
    "decoding_trials": "Trials of decoding",
}


class Effort(NamedTuple):
    """How one row was reached."""

    seeds: int
    steps: float
    training_trials: int
    decoding_trials: float  # NaN if it has no chain, and so nothing to tune there
    second_half_gain: float  # on validation
    at_ends: list[str]  # the settings whose best value is the least or greatest that was tried
    ways: int  # of training it, of which it is the best


def modules_of(experiment: Experiment) -> dict[str, str]:
    """Return the label of each temporal module's first variant, if "no module" is among others."""
    found: dict[str, str] = {}
    for label, variant in experiment.by_label.items():
        if experiment.study.is_module(variant.system) and label in experiment.validated:
            found.setdefault(experiment.report.aliases.get(variant.system, variant.system), label)
    return found if NO_MODULE in found and len(found) > 1 else {}


def gains_of(experiment: Experiment) -> list[Comparison]:
    """Judge each module against no module, with Holm's correction for these pairs alone."""
    if not (experiment.headline and (labels := modules_of(experiment))):
        return []
    pairs = [(labels[each], labels[NO_MODULE]) for each in labels if each != NO_MODULE]
    return judged(experiment, differences(experiment, [experiment.headline], pairs))


@lru_cache(maxsize=256)
def efforts(experiment: Experiment) -> dict[str, Effort]:
    """Return how each of its modules was reached, by label."""
    return {label: _effort(experiment, label) for label in modules_of(experiment).values()}


@lru_cache(maxsize=16)
def doubling_gains(study: ReportedStudy) -> pd.Series:
    """Return each run's gain on validation over the same run with half the epochs, if it has one.

    Under a schedule that lowers the rate, a run's own curve overstates this.
    """
    curves, lengths = study.results.curves, {}
    best = study.measure.merit(curves[study.measure.validation]).groupby(curves.run).max()
    for run, record in study.runs.items():
        if record["steps"] and run in best:
            others = record["settings"] | {EPOCHS: None, "training.validate_every": None}
            recipe = record["seed"], repr(sorted(others.items()))
            lengths[recipe, record["settings"].get(EPOCHS, 0) or nan] = run
    halves = {run: lengths.get((recipe, epochs / 2)) for (recipe, epochs), run in lengths.items()}
    return pd.Series({run: best[run] - best[half] for run, half in halves.items() if half})


def _effort(experiment: Experiment, label: str) -> Effort:
    study, system = experiment.study, experiment.by_label[label].system
    rows = experiment.validation[experiment.validation.label == label]
    # A run that only decodes was trained, and perhaps tuned, as the run that it starts from.
    own_runs = {run: study.runs[run] for run in rows.run}
    trained = [run if each["steps"] else each["started_from"] for run, each in own_runs.items()]
    records = [study.runs[run] for run in trained if run in study.runs]
    systems = {system, *(record["settings"][SYSTEM] for record in records)}
    trials, at_ends, ways = [0, 0], [], 0
    best_of = experiment.declared.get("use_best", [])
    for name in [*experiment.declared["use_tuned"], *best_of]:
        tried = study.results.trials[study.results.trials.experiment == name]
        for _, own in tried[tried.temporal.isin(systems)].groupby("temporal") if len(tried) else []:
            chosen = experiment.best_first(
                own[own.chosen].set_index("search")[study.measure.validation]
            )
            own = own[own.search == chosen.index[0]]
            runs = (study.runs[run] for run in " ".join(own.runs).split() if run in study.runs)
            trials[not all(record["steps"] for record in runs)] += len(own)
            keys = study.results.summary["experiments"][name]["search"]
            at_ends += [study.setting_name(key) for key in keys if end_of(own, key)]
            ways += len(chosen) // rows.fold.nunique() * (name in best_of)
    has_chain = system in study.report.systems and study.report.systems[system].has_chain
    steps = pd.Series([record["steps"] for record in records], dtype=float).mean()
    decoding = trials[1] if has_chain or trials[1] else nan
    late = doubling_gains(study).reindex(trained).astype(float).mean()
    late = late if pd.notna(late) else late_gains(study, 0.5).reindex(trained).mean()
    return Effort(rows.seed.nunique(), steps, trials[0], decoding, late, at_ends, ways)


def inequalities(experiment: Experiment) -> list[str]:
    """Say in what its modules were not treated alike."""
    found, said = efforts(experiment), []
    facts = {
        title.lower(): {k: getattr(found[k], key) for k in found} for key, title in COUNTS.items()
    }
    variants = {label: experiment.by_label[label] for label in found}
    facts["front ends"] = {k: v.settings.get("model.front_end") for k, v in variants.items()}
    for what, values in facts.items():
        groups: dict[Any, list[str]] = {}
        for label in (label for label in values if pd.notna(values[label])):
            groups.setdefault(values[label], []).append(f"“{label}”")
        if len(groups) > 1:
            shown = {k if isinstance(k, str) else f"{k:,.0f}": groups[k] for k in groups}
            said.append(
                f"The {what} differ: {'; '.join(f'{k} for {listed(shown[k])}' for k in shown)}."
            )
    other_data = len({each.data for each in variants.values()}) > 1
    return said + ["The rows differ in their data."] * other_data


def unsettled(experiment: Experiment) -> str:
    """Say so if the second half of training gained more than lies between the modules."""
    found, measure = efforts(experiment), experiment.measure
    gains = pd.Series({label: each.second_half_gain for label, each in found.items()}).dropna()
    if gains.empty:
        return ""
    scores = experiment.best_first(experiment.validated[list(found)])
    lead, spread = (abs(scores.iloc[0] - scores.iloc[place]) for place in (1, -1))
    if gains.max() <= lead:
        return ""
    what = "any two modules differ" if gains.max() > spread else "the best module leads by"
    gap = gap_text(measure, spread if gains.max() > spread else lead)
    return (
        f"On validation, the second half of training gained up to {gap_text(measure, gains.max())}."
        f" That is more than {what} ({gap}), so longer training could change their order."
    )


def remarks(experiment: Experiment) -> Iterator[str]:
    """Yield all that a reader must know of how its modules were reached."""
    found = efforts(experiment)
    yield from filter(None, [*inequalities(experiment), unsettled(experiment)])
    if not any(each.training_trials or each.decoding_trials > 0 for each in found.values()):
        yield "No row was tuned."
    if ends := [f"“{k}” ({listed(each.at_ends)})" for k, each in found.items() if each.at_ends]:
        yield f"A better value may lie beyond those that were tried for {listed(ends)}."
    for label in (label for label in found if found[label].ways):
        yield f"Only “{label}” is also the best of {found[label].ways} ways to train it."


def fairness_table(experiment: Experiment, found: Mapping[str, Effort], name: str) -> Table:
    measure, rows = experiment.measure, pd.DataFrame(found.values())
    over_none = measure.merit(
        experiment.validated - experiment.validated[modules_of(experiment)[NO_MODULE]]
    )
    columns = [
        Column("Module", list(found)),
        Column.of(measure, "Gain on validation", over_none.reindex([*found]), signed=True, best=0),
        Column.of(measure, "Gain in the second half", rows.second_half_gain, signed=True, best=0),
        *(Column(title, rows[key].tolist(), digits=0) for key, title in COUNTS.items()),
    ]
    caption = (
        f"How each module was reached. Both gains are in validation {measure.title}"
        f"{', in points' * measure.percent}. The first is over no module. The second is from half "
        "the steps to all, and is read from a run of half the length if the study has one, or else "
        "from the runs' own curves. Only a module with a chain has something to tune in decoding."
    )
    return Table(f"{name}.fairness", caption, experiment.data, columns)


def add_fairness(section: Section, experiment: Experiment) -> None:
    """Add the checks to a comparison of modules. Its finding says if training was too short."""
    if modules_of(experiment) and section.group in (MAIN, RIVALS):
        section.finding = f"{section.finding} {unsettled(experiment)}".strip()
        said = [each for each in remarks(experiment) if each != unsettled(experiment)]
        alike = [] if inequalities(experiment) else ["They have the same seeds, steps and trials."]
        section.blocks.append(" ".join(["Were the modules treated alike?", *alike, *said]))
        section.blocks.append(fairness_table(experiment, efforts(experiment), experiment.name))
