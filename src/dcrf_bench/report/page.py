"""The report as one self-contained page."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from dcrf_bench.files import read_json, write_json, write_text
from dcrf_bench.report.blocks import Picture, Section, Table
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.sections.comparison import comparison
from dcrf_bench.report.sections.example import example
from dcrf_bench.report.sections.provenance import provenance
from dcrf_bench.report.sections.search import search
from dcrf_bench.report.sections.temperature import is_sweep, sweep
from dcrf_bench.report.sections.transitions import transitions
from dcrf_bench.report.style import themed
from dcrf_bench.results import Results
from dcrf_bench.settings.keys import flatten
from dcrf_bench.settings.run import RunSettings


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
    manifest = results.summary["data"][next(iter(leading.variants.values()))["data"]]
    page = environment.get_template("index.html").render(
        study=results.summary["study"],
        data=leading.data,
        rendered="rendered" in set(results.metrics.dataset),
        test_songs=sum(song["split"] == "test" for song in manifest["songs"]),
        departures=_departures(leading),
        shorter=_exposure(leading.settings) < _exposure(flatten(RunSettings())),
        sections=sections,
    )
    write_text(folder / "index.html", page)


def _sections(
    results: Results, leading: Experiment, arrays: Mapping[str, np.ndarray]
) -> list[Section]:
    others = [name for name in results.summary["experiments"] if name != leading.name]
    sections = []
    for experiment in [leading, *(Experiment.of(results, name) for name in others)]:
        if experiment.search:
            sections.append(search(experiment, results.trials))
        elif is_sweep(experiment):
            sections.append(sweep(experiment))
        else:
            sections.append(comparison(experiment))
    if arrays:
        sections += filter(None, [transitions(leading, arrays), example(leading, arrays)])
    return [*sections, provenance(results, leading.data)]


def _exposure(settings: Mapping[str, Any]) -> float:
    """For how many seconds each training track is the target."""
    return math.prod(
        settings[f"training.{name}"] for name in ("epochs", "passes_per_epoch", "segment_seconds")
    )


def _departures(experiment: Experiment) -> list[str]:
    """The settings of the leading experiment that are not the protocol's."""
    varied = {*experiment.grid, *experiment.search, "model.temporal"}
    return [
        f"{key} is {experiment.settings[key]}, not {default}"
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
