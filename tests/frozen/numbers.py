"""What each job of the tiny studies gives, by its id. One id must always mean the same numbers."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

from dcrf_bench.common.files import read_json, read_result
from dcrf_bench.tasks.registry import load_study
from dcrf_bench.training.tensor_files import load_tensors
from dcrf_bench.workflow.plan import Plan
from dcrf_bench.workflow.running import run_job
from tests.frozen.studies import write_studies
from tests.studies import list_only, run_study

FROZEN = Path(__file__).with_name("numbers.json")
TOLERANCE = {"rtol": 1e-3, "atol": 1e-5}  # for the rounding of other processors
OF_SCORES = 1e-2  # that rounding can decide a near tie, and one frame is up to 0.5% of a score


class Measured(NamedTuple):
    parts: dict[str, str]  # the marks of the job, and of the jobs before it
    numbers: list[float]


def measure(folder):
    jobs = {}

    def run(job):
        run_job(job)
        jobs.update(dict.fromkeys(job.outputs, job))

    def parts(job):
        return job.parts | {k: v for path in job.inputs for k, v in parts(jobs[path]).items()}

    with contextlib.chdir(folder), contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.dict(os.environ, MIR1K_PATH=str(folder / "mir1k")))
        studies, datasets = write_studies(folder, patches)
        for study in studies:
            run_study(load_study(study), run, summarise=False)
        for config in datasets:
            plan = Plan(load_study(config), lambda job: job.output.exists() or list_only(job))
            first = plan.planner.songs(plan.study, "test")[0]
            run(plan.job("features", first.stem))
        return {
            f"{job.rule}/{job.id}": Measured(
                parts(job), [float(f"{n or 0:.6g}") for n in numbers(job)]
            )
            for job in jobs.values()
            if job.rule not in ("check", "manifest")
        }


def numbers(job):
    if job.output.suffix == ".npz":
        with np.load(job.output) as song:
            if "cqt" not in song:
                arrays = (each for each in song.values() if each.dtype.kind == "f" and each.size)
                return [n for array in arrays for n in moments(array)]
            arrays = (np.hypot(*song["cqt"].swapaxes(0, 1)), song["pitches"], song["waves"] ** 2)
            return [*(n for array in arrays for n in moments(array)), song["correlation"].sum()]
    result = read_result(job.output)
    if job.rule == "train":
        weights = load_tensors(job.weights)["weights"].values()
        size = sum(float(each.double().nan_to_num(neginf=0).square().sum()) for each in weights)
        curve = [point[key] or 0 for point in result["curve"] for key in point]
        return [size, result["total_parameters"], result["parameters"], *curve]
    if job.rule == "evaluate":
        counts = [
            np.array([n or 0 for n in score["counts"].values()]) for score in result["scores"]
        ]
        rates = [score[job.task.measure.name] or 0 for score in result["scores"]]
        return [
            *rates,
            *(n for each in counts for n in moments(each)),
            *result["transitions"].values(),
        ]
    if job.rule == "toy":
        return [value for row in result["rows"] for value in row.values() if type(value) is not str]
    return [result["audio_seconds"]]  # its other figures are times


def moments(array):
    """The mean, and along each axis the mean place, which tells a shift."""
    array = np.abs(array.astype(float)) + 1e-9
    places = ((array * place).sum() / array.sum() for place in np.indices(array.shape, sparse=True))
    return [array.mean(), *places]


def frozen():
    return {name: Measured(**entry) for name, entry in read_json(FROZEN).items()}


def agree(name, new, old):
    relative = np.full(len(old), TOLERANCE["rtol"])
    if name.startswith("evaluate/"):
        relative[:] = OF_SCORES
    elif name.startswith("train/"):
        relative[6::5] = OF_SCORES  # each point of a curve is epoch, step, loss, score and rate
    return len(new) == len(old) and np.allclose(new, old, relative, TOLERANCE["atol"])


def faults(before, now):
    """What has changed, although no version has risen."""
    versions = {part: mark for job in now.values() for part, mark in job.parts.items()}
    for name, old in before.items():
        if name in now:
            if not agree(name, now[name].numbers, old.numbers):
                yield f"{name} gives other numbers. It uses {', '.join(now[name].parts)}"
        elif all(versions.get(part, mark) == mark for part, mark in old.parts.items()):
            yield f"{name} is no longer planned, so users' stored jobs would be lost"
