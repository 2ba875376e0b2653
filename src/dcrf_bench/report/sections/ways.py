"""The ways to train a module among which `use_best` chose, and what each setting of them gains."""

from typing import NamedTuple

import pandas as pd

from dcrf_bench.report.experiment import FOLD, SYSTEM, Experiment
from dcrf_bench.report.page import Section
from dcrf_bench.report.tables import Column, Table
from dcrf_bench.report.wording import capitalised, counted, gap_text, heading_of, listed, scale_of


class Ways(NamedTuple):
    """One system's searches in a grid. Each is a way to train it."""

    experiment: Experiment  # which tests the best
    search: str
    system: str
    chosen: pd.DataFrame  # each way's chosen trials, with its settings in words and its `way`
    keys: list[str]  # of the grid

    @property
    def scores(self) -> pd.Series:
        """Return each way's validation score, with the best first."""
        scores = self.chosen.groupby("way", sort=False)[self.experiment.measure.validation]
        return self.experiment.best_first(scores.mean())

    @property
    def effects(self) -> dict[str, float]:
        """Return each value's gain over its key's first value, as a mean over the other keys."""
        measure, found = self.experiment.measure, dict[str, float]()
        for key in self.keys:
            means = self.chosen.groupby(key, sort=False)[measure.validation].mean()
            first = str(means.index[0]).rpartition(" = ")[2]
            gains = measure.merit(means.iloc[1:] - means.iloc[0])
            found |= {capitalised(f"{value}, not {first}"): gain for value, gain in gains.items()}
        return found

    @property
    def seed_deviation(self) -> float:
        """Return the standard deviation of the best way's validation score between seeds."""
        rows = self.experiment.validation.query("temporal == @self.system")
        return rows.groupby(["label", "fold"])[self.experiment.measure.name].std().mean()

    def verdict(self) -> str:
        scores, measure = self.scores, self.experiment.measure
        lead, first = scores.iloc[0] - scores.iloc[1], self.chosen.way.iloc[0]
        said = f"Of {counted(len(scores), 'way')}, validation prefers “{scores.index[0]}”."
        tied = not round(scale_of(measure) * lead, measure.digits)
        leads = ["the next only barely" if tied else f"the next by {gap_text(measure, lead)}"]
        if first not in scores.index[:2]:
            leads.append(f"“{first}” by {gap_text(measure, scores.iloc[0] - scores[first])}")
        said += f" It leads {listed(leads)}."
        if pd.notna(noise := self.seed_deviation):
            said += f" Its seeds have a standard deviation of {gap_text(measure, noise)}."
        return said

    def table(self, name: str) -> Table:
        study, measure, scores = self.experiment.study, self.experiment.measure, self.scores
        searched = list(study.results.summary["experiments"][self.search]["search"])
        values = self.chosen.groupby("way")[searched].median().loc[scores.index]
        columns = [
            Column("Way", list(scores.index)),
            Column.of(measure, f"Validation {heading_of(measure)}", scores),
            *(
                Column(f"Chosen {study.setting_name(key)}", values[key].map("{:.3g}".format).array)
                for key in searched
            ),
        ]
        seeds = counted(len(self.chosen.runs.iloc[0].split()), "seed")
        caption = (
            f"Each way to train “{study.system_title(self.system)}”, by its best trial, with "
            f"{seeds}. No test {self.experiment.unit} had a part in the choice."
        )
        return Table(f"{name}.{self.search}.{self.system}", caption, self.experiment.data, columns)


def ways_in(experiment: Experiment) -> list[Ways]:
    """Return the ways of each system that had at least two."""
    study, found = experiment.study, []
    for name in experiment.declared.get("use_best", []):
        trials = study.results.trials.query("experiment == @name and chosen")
        grid = study.results.summary["experiments"][name]["grid"]
        keys = [key for key in grid if key not in (SYSTEM, FOLD)]
        for system, own in trials.groupby("temporal"):
            runs = [study.runs[each.split()[0]]["settings"] for each in own.runs]
            words = [study.describe({key: run.get(key) for key in keys}) for run in runs]
            cases = own.variant.str.replace(r"(^|, )[\w.]+=.*", "", regex=True)
            names = [", ".join(filter(None, [a, *b])) for a, b in zip(cases, words, strict=True)]
            chosen = own.assign(way=names, **pd.DataFrame(words, own.index, keys))
            if chosen.way.nunique() > 1:
                found.append(Ways(experiment, name, str(system), chosen, keys))
    return found


def add_ways(section: Section, experiment: Experiment) -> None:
    """If a row is the best of several ways to train it, show them all."""
    for ways in ways_in(experiment):
        title = experiment.study.system_title(ways.system)
        section.blocks += [f"How is “{title}” best trained? {ways.verdict()}"]
        section.blocks += [ways.table(experiment.name)]


def ways_side_by_side(experiments: dict[str, Experiment]) -> Section | None:
    """Return the overview's section on what each setting gains, in each task by its title."""
    found = {task: ways for task, each in experiments.items() for ways in ways_in(each)[:1]}
    if not found:
        return None
    gains = pd.DataFrame({task: pd.Series(ways.effects) for task, ways in found.items()})
    gains = gains.loc[list({name: 0 for ways in found.values() for name in ways.effects})]
    columns = [Column("Setting", list(gains.index))]
    for task, ways in found.items():
        measure = ways.experiment.measure
        heading = task + " (points)" * measure.percent
        columns.append(Column.of(measure, heading, gains[task], signed=True, best=0))
    caption = (
        "What each value gains on validation over the grid's first, as a mean over the other "
        "settings. Each task has its own measure, and for an error rate a gain is a fall."
    )
    data = "; ".join(dict.fromkeys(ways.experiment.data for ways in found.values()))
    systems = {ways.experiment.study.system_title(ways.system): 0 for ways in found.values()}
    everywhere = [f"“{name}”" for name in gains.index[(gains > 0).all(axis="columns")]]
    finding = "No setting gains in every task."
    if everywhere:
        finding = f"In {'every' if len(found) > 1 else 'this'} task, there is a gain from "
        finding += f"{listed(everywhere)}."
    return Section(
        "the.ways",
        f"How {listed(f'“{name}”' for name in systems)} is best trained",
        finding,
        [Table("the.ways", caption, data, columns)] * bool(len(gains))
        + [f"{task}: {ways.verdict()}" for task, ways in found.items()],
    )
