"""Small studies on generated recordings, with their jobs run in this process."""

import csv
from importlib import import_module
from pathlib import Path

import numpy as np
import soundfile
from snakemake.utils import update_config

from dcrf_bench.common.files import write_result
from dcrf_bench.results.tables import Results
from dcrf_bench.tasks.registry import load_study
from dcrf_bench.workflow.current import recover
from dcrf_bench.workflow.jobs import JOBS
from dcrf_bench.workflow.plan import Plan
from dcrf_bench.workflow.running import run_job
from tests.fixtures import harmonic_tones


def write_custom(folder, songs=("one", "three", "two"), voices=("high", "low"), seconds=1.2):
    """Random melodies with tables of notes, and their manifest."""
    folder.mkdir(parents=True, exist_ok=True)
    random, rows = np.random.default_rng(0), [("song", "voice", "audio", "annotation")]
    for number, song in enumerate(songs):
        for place, voice in enumerate(voices):
            starts = np.arange(0, seconds - 0.2, 0.3).round(2)
            pitches = 64 - 14 * place + random.permutation(12)[np.arange(len(starts)) % 12]
            notes = list(zip(starts, (starts + 0.28).round(2), pitches, strict=True))
            stem = f"{number}-{place}"
            soundfile.write(folder / f"{stem}.wav", harmonic_tones(notes, seconds, 16_000), 16_000)
            write_rows(folder / f"{stem}.csv", [("start", "end", "midi"), *notes])
            rows.append((song, voice, f"{stem}.wav", f"{stem}.csv"))
    return write_rows(folder / "manifest.csv", rows)


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def small_study(**changes):
    return load_study(small_config(**changes))


def small_config(**changes):
    config = {
        "study": "small",
        "dataset": {"name": "custom", "root": "recordings"},
        "device": "cpu",
        "seeds": 1,
        "features": {"bins": 60, "bins_per_semitone": 1},
        "training": {"epochs": 2, "validate_every": 1, "segment_seconds": 0.4},
        "evaluation": {"sir_db": [5]},
        "enabled": ["modules"],
        "experiments": {"modules": {"grid": {"model.temporal": ["none", "dcrf_t"]}}},
    }
    update_config(config, changes)
    return config


def run_study(study, run=run_job, summarise=True):
    """As the workflow would, in the current folder, up to the result files."""

    def make(job):
        if not job.output.exists():
            for path in job.inputs:
                make(plan.maker(path))
            job.output.parent.mkdir(parents=True, exist_ok=True)
            run(JOBS[job.rule].model_validate_json(job.model_dump_json()))

    recover(Path("results", study.study))
    plan = Plan(study, wait_for=make)
    summaries = [plan.summary(rule) for rule in ("collect", "illustrate")]
    for job in list(plan.planner.jobs.values()):
        make(job)
    if summarise:
        for job in summaries:
            run(job)
        return Results.load(plan.planner.folder)
    return None


def list_only(job):
    """For planning: lists the dataset, and takes the checks as passed."""
    if job.rule == "check":
        write_result(job.output, {"files": {}, "remarks": []})
    else:
        import_module(f"dcrf_bench.workflow.rules.{job.rule}").run(job)
