"""MLflow should show an entry for each run, search and trial."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from dcrf_bench.results.tables import Results
from dcrf_bench.results.tracking.names import SYSTEM, in_words, run_names
from dcrf_bench.settings.systems import Measure

Series = dict[int, float]  # value by step
MetricName = Callable[[Any], str]  # of a row of metrics.csv
CHOSEN, IN_EXPERIMENT, YES = "chosen", "in.", "true"


@dataclass(frozen=True)
class Entry:
    key: str  # unique within the study, and the same from one sync to the next
    name: str
    params: dict[str, Any]
    metrics: dict[str, Series]
    tags: dict[str, str]
    seconds: float  # of training
    ended: float  # the time of its file, or of its last news
    parent: str | None = None
    files: tuple[Path, ...] = ()
    status: str = "FINISHED"
    early: bool = False  # its study has not been summed up with it yet
    illustrated: bool = False  # its picture has arrays to draw, which come after the tables
    higher_is_better: bool = True  # of its validation score

    @cached_property
    def fingerprint(self) -> str:
        shown = [self.name, self.params, self.metrics, self.tags, self.seconds, self.status]
        digest = hashlib.sha256(
            json.dumps([*shown, self.early, self.illustrated], sort_keys=True).encode()
        )
        for path in self.files:
            digest.update(path.read_bytes())
        return digest.hexdigest()[:16]


def entries(
    results: Results, metric_name: MetricName, titles: Mapping[str, str] = {}
) -> Iterator[Entry]:
    """Yield the entries, each parent before its children. `titles` names the systems."""
    runs, illustrated = {}, {name.rpartition("/")[2] for name in results.illustrations()}
    for run, name in run_names(results.summary["runs"], titles).items():
        entry = _run(results, run, name, metric_name, titles)
        runs[run] = replace(entry, illustrated=run in illustrated)
    yield from runs.values()
    for (experiment, search), trials in results.trials.groupby(["experiment", "search"]):
        title = runs[trials[trials.chosen].runs.iloc[0].split()[0]].tags["system"]
        yield from _search(results, experiment, f"{experiment}/{search}", trials, title, runs)


def run_entry(
    run: str,
    name: str,
    record: Mapping[str, Any],
    curve: Iterable[Mapping[str, Any]],
    measure: Measure,
    ended: float,
    titles: Mapping[str, str],
) -> Entry:
    """Return a run's entry without its tests. While it trains, its record lacks most keys."""
    metrics: dict[str, Series] = {column: {} for column in ("loss", measure.validation, "lr")}
    for point in curve:
        for column, series in metrics.items():
            if pd.notna(point[column]):
                series[int(point["epoch"])] = point[column]
    if record.get(measure.validation) is not None:
        metrics[f"best_{measure.validation}"] = {0: record[measure.validation]}
        metrics |= {key: {0: record[key]} for key in ("best_epoch", "seconds", "parameters")}
    system = record["settings"][SYSTEM]
    tags = {"kind": "run", "run": run, "system": titles.get(system) or system}
    tags |= {k: record[k] for k in ("commit", "hardware", "diverged", "failed") if k in record}
    if "commit" in record:
        tags["mlflow.source.git.commit"] = record["commit"]
    params = record["settings"] | {"seed": record["seed"]}
    entry = Entry(run, name, params, metrics, tags, record.get("seconds", 0), ended)
    return replace(entry, higher_is_better=measure.higher_is_better)


def with_scores(entry: Entry, rows: Iterable[Any], measure: Measure, name_of: MetricName) -> Entry:
    """Add test scores to an entry, from rows like those of metrics.csv."""
    metrics = dict(entry.metrics)
    for row in rows:
        name, value = name_of(row), getattr(row, measure.name)
        if pd.notna(value):
            if metrics.get(name, {0: value}) != {0: value}:
                name = f"{row.evaluation}/{name}"  # the same model on other test songs
            metrics[name] = {0: value}
    return replace(entry, metrics=metrics)


def _run(
    results: Results, run: str, name: str, metric_name: MetricName, titles: Mapping[str, str]
) -> Entry:
    record, measure = results.summary["runs"][run], results.measure
    curve = results.curves[results.curves.run == run].to_dict("records")
    rows = results.metrics[results.metrics.run == run]
    trials = [trial for trial in results.trials.itertuples() if run in trial.runs.split()]
    folder = results.folder / "runs" / run
    files = tuple(path for path in (folder / "weights.pt", folder / "run.json") if path.exists())
    if files:
        ended = files[-1].stat().st_mtime
    else:  # shared results have no times; these put the runs in the study's own order
        place = list(results.summary["runs"]).index(run)
        ended = (results.folder / "study.json").stat().st_mtime - place + record["seconds"]

    entry = run_entry(run, name, record, curve, measure, ended, titles)
    entry = with_scores(entry, rows.itertuples(), measure, metric_name)
    tags = _of_experiments(*rows.experiment, *(trial.experiment for trial in trials))
    tags |= {CHOSEN: YES} if any(trial.chosen for trial in trials) else {}
    return replace(entry, tags=entry.tags | tags, files=files)


def _search(
    results: Results,
    experiment: str,
    key: str,
    trials: pd.DataFrame,
    system: str,
    runs: Mapping[str, Entry],
) -> Iterator[Entry]:
    ranges = results.summary["experiments"][experiment]["search"]
    column = results.measure.validation
    trials = trials.dropna(subset=column)  # those that diverged
    children = []
    for trial in trials.to_dict("records"):
        point = {setting: trial[setting] for setting in ranges}
        own = [runs[run] for run in trial["runs"].split()]
        title = f"trial {trial['trial']}{' (chosen)' * trial['chosen']}"
        tags = {"kind": "trial", "runs": trial["runs"]} | _of_experiments(experiment)
        child = Entry(
            f"{key}/{trial['trial']}",
            f"{title}: {', '.join(in_words(point))}",
            point,
            {f"best_{column}": {0: trial[column]}},
            tags | ({CHOSEN: YES} if trial["chosen"] else {}),
            sum(run.seconds for run in own),
            max(run.ended for run in own),
            parent=key,
        )
        children.append(child)
    chosen = trials[trials.chosen].iloc[0]
    choice = {setting: float(chosen[setting]) for setting in ranges}
    plain = re.fullmatch(r"default|model\.temporal=\w+", chosen.variant)
    variant = system if plain else chosen.variant
    scores = dict(zip(trials.trial.tolist(), trials[column].tolist(), strict=True))
    yield Entry(
        key,
        f"{experiment} ({variant}) chose {', '.join(in_words(choice))}",
        {f"chosen.{setting}": value for setting, value in choice.items()},
        {"trial_score": scores, f"best_{column}": {0: float(chosen[column])}},
        {"kind": "search"} | _of_experiments(experiment),
        sum(child.seconds for child in children),
        max(child.ended for child in children),
    )
    yield from children


def _of_experiments(*names: str) -> dict[str, str]:
    """Return a tag that lists the experiments, and one for each, on which filters are exact."""
    listed = {"experiments": ", ".join(dict.fromkeys(names))}
    return listed | {IN_EXPERIMENT + name: YES for name in names}
