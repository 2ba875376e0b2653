"""The report as one self-contained page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from dcrf_bench.files import read_json, write_json, write_text
from dcrf_bench.report.blocks import Picture, Section, Table
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.sections.comparison import comparison
from dcrf_bench.report.sections.conditions import conditions
from dcrf_bench.report.sections.costs import costs
from dcrf_bench.report.sections.cross_validation import cross_validation
from dcrf_bench.report.sections.decoders import decoders, is_about_decoders
from dcrf_bench.report.sections.errors import errors
from dcrf_bench.report.sections.example import example
from dcrf_bench.report.sections.growth import growth, is_about_growth
from dcrf_bench.report.sections.provenance import provenance
from dcrf_bench.report.sections.search import search
from dcrf_bench.report.sections.searches import searches
from dcrf_bench.report.sections.streams import streams
from dcrf_bench.report.sections.temperature import is_sweep, sweep
from dcrf_bench.report.sections.toy import toy
from dcrf_bench.report.sections.transitions import transitions
from dcrf_bench.report.style import themed
from dcrf_bench.results import Results
from dcrf_bench.settings.keys import flatten
from dcrf_bench.settings.run import RunSettings, TrainingSettings

OPENING_QUESTIONS = 6  # the rest are folded away


def write_report(results: Results, folder: Path) -> None:
    leading = Experiment.of(results, results.summary["leading_experiment"])
    with themed():
        sections = _sections(results, leading, results.illustrations())
        blocks = [block for section in sections for block in section.blocks]
        files = [
            path for block in blocks if not isinstance(block, str) for path in block.save(folder)
        ]
    _remove_outdated(folder, files)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dcrf_bench.report"), autoescape=True, trim_blocks=True
    )
    environment.tests["table"] = lambda block: isinstance(block, Table)
    environment.tests["picture"] = lambda block: isinstance(block, Picture)
    page = environment.get_template("index.html").render(
        study=results.summary["study"],
        data=leading.data,
        rendered=any(data["dataset"] == "rendered" for data in results.summary["data"].values()),
        validated=any(declared["compare"] for declared in results.summary["experiments"].values()),
        test_songs=len(_songs(results, leading, "test")),
        diverged=results.summary["diverged"],
        departures=_departures(leading),
        shorter=_shorter(results, leading),
        sections=sections,
        questions=[section for section in sections if section.question],
        opening=OPENING_QUESTIONS,
    )
    write_text(folder / "index.html", page)


def _sections(
    results: Results, leading: Experiment, arrays: Mapping[str, np.ndarray]
) -> list[Section]:
    summary = results.summary
    tested = [name for name, declared in summary["experiments"].items() if declared["variants"]]
    others = [Experiment.of(results, name) for name in tested if name != leading.name]
    sections = [
        *(_section(results, experiment) for experiment in [leading, *others]),
        errors(leading, results.pairs),
        transitions(leading, arrays) if arrays else None,
        example(leading, arrays) if arrays else None,
        streams(leading, arrays) if "streams/thetas" in arrays else None,
        summary["toy"] and toy(summary["toy"], results.toy),
        searches(results),
        provenance(results),
    ]
    return list(filter(None, sections))


def _section(results: Results, experiment: Experiment) -> Section:
    """An experiment is shown in the way that suits what it varies."""
    if experiment.search:
        section = search(experiment, results.trials)
    elif experiment.declared["compare"]:
        section = cross_validation(experiment, results.pairs)
    elif experiment.declared["costs"]:
        section = costs(experiment, results.summary["runs"])
    elif is_about_decoders(experiment):
        section = decoders(experiment)
    elif len(experiment.conditions) > 1:
        section = conditions(experiment)
    elif is_sweep(experiment):
        section = sweep(experiment)
    elif is_about_growth(experiment):
        section = growth(experiment)
    else:
        section = comparison(experiment)
    section.question = experiment.declared["question"]
    return section


def _shorter(results: Results, experiment: Experiment) -> bool:
    """Each training track is the target for fewer seconds than in the paper."""
    paper, settings = TrainingSettings(), experiment.settings
    tracks = sum(len(song["tracks"]) for song in _songs(results, experiment, "train"))
    segments = settings["training.segments_per_epoch"]
    turns = segments / tracks if segments else 1
    seconds = turns * settings["training.epochs"] * settings["training.segment_seconds"]
    return seconds < paper.epochs * paper.segment_seconds


def _songs(results: Results, experiment: Experiment, split: str) -> list[dict[str, Any]]:
    manifest = results.summary["data"][next(iter(experiment.variants.values()))["data"]]
    return [song for song in manifest["songs"] if song["split"] == split]


def _departures(experiment: Experiment) -> list[str]:
    """The settings of the leading experiment that are not the protocol's."""
    varied = {*experiment.grid, *experiment.search, "model.temporal"}
    return [
        f"{key} is {experiment.settings[key]}, not {'unset' if default is None else default}"
        for key, default in flatten(RunSettings()).items()
        if key.startswith(("features.", "mixing.", "model.", "training."))
        and key not in varied
        and experiment.settings.get(key, default) != default
    ]


def _remove_outdated(folder: Path, files: list[Path]) -> None:
    """Delete what an earlier report wrote here and this one did not, and nothing else."""
    listing = folder / ".files.json"
    names = [path.relative_to(folder).as_posix() for path in files]
    outdated = set(read_json(listing)) - set(names) if listing.exists() else set()
    for path in folder.glob("*/*"):
        if path.relative_to(folder).as_posix() in outdated:
            path.unlink()
    write_json(listing, names)
