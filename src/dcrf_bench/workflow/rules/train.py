"""Train one run."""

import sys
import time
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from dcrf_bench.common import provenance
from dcrf_bench.common.digests import content_digest
from dcrf_bench.common.errors import ChangedWhileRunning
from dcrf_bench.common.files import file_checksum, read_result
from dcrf_bench.results.model_file import ModelFile
from dcrf_bench.results.weights import load_weights, save_weights
from dcrf_bench.settings.keys import only_what_is_read, training_settings
from dcrf_bench.tasks.task import SongFiles
from dcrf_bench.training.devices import claim_device
from dcrf_bench.training.fitting import seed_everything
from dcrf_bench.training.progress import Progress, TrainingRun
from dcrf_bench.training.system import System, build_system
from dcrf_bench.workflow.jobs import TrainJob, divergence

SECONDS_BETWEEN_LINES = 15


class ProgressLines:
    """This writes to the job's log, from which the terminal reads how far it has come."""

    def __init__(self, name: str, measure: str) -> None:
        self.name, self.measure = name, measure
        self.last_line = -float("inf")

    def __call__(self, progress: Progress, epochs: int) -> None:
        if time.monotonic() - self.last_line < SECONDS_BETWEEN_LINES and progress.epoch < epochs:
            return
        self.last_line = time.monotonic()
        left = progress.seconds * (epochs / progress.epoch - 1)
        print(
            f"{self.name}: epoch {progress.epoch}/{epochs}, "
            f"loss {progress.curve[-1]['loss']:.3f}, "
            f"best validation {self.measure} {progress.best_score:.3f}, {left:.0f} s left",
            file=sys.stderr,
        )


def run(job: TrainJob) -> None:
    # One thread, so that the numbers do not depend on --cores.
    torch.set_num_threads(1)
    commit = provenance.commit()
    # A job can outlive the Snakemake that started it, and meet its own successor.
    lock = FileLock(job.output.with_name(".lock"))
    with lock, claim_device(job.device, job.jobs_per_gpu) as device:
        try:
            weights, record = _fit(job, device)
        except FloatingPointError as error:
            # Recorded as the run's result, so that the rest of the study can go on.
            weights, record = {}, {"diverged": str(error)}
            print(f"{job.id} diverged: {error}", file=sys.stderr)
        save_weights(weights, job.settings, job.weights)
        stored = {"commit": commit, "weights": file_checksum(job.weights)}
        job.finish(record | stored)
        job.checkpoint.unlink(missing_ok=True)


def _fit(job: TrainJob, device: torch.device) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    songs = SongFiles(job.train, job.validation, job.copies)
    data = job.task.batches.load(job.settings, songs, device)
    seed_everything(job.seed)
    system = build_system(job.settings)
    origin: dict[str, Any] = {}
    if job.parent is None:
        system.prepare(data.train)
        if job.settings.start_file:
            origin = _start_from_file(system, job.settings.start_file, job)
    elif divergence(job.parent):
        raise FloatingPointError(f"it starts from {job.parent.parent.name}, which diverged")
    else:
        system.start_from(load_weights(job.parent.with_name(job.weights.name)))
    lines = ProgressLines(job.id, job.task.measure.title)
    settings = only_what_is_read(job.settings)
    training = TrainingRun(settings, job.seed, data, device, job.checkpoint, lines, job.workers)
    progress = system.to(device).fit(training)
    return progress.best_weights, _record(job, system, device, progress) | origin


def _start_from_file(system: System, path: Path, job: TrainJob) -> dict[str, Any]:
    """Give the system that model's weights, and return what the run's record must say of it."""
    file = ModelFile.read(path)
    if content_digest(path) != job.start_digest:
        raise ChangedWhileRunning(path)
    system.start_from(file.weights_for(system, job.settings))
    seen = [each.model_dump() for each in file.header.card.seen]
    return {"start_file": {"notes": file.notes_on(job.settings), "seen": seen}}


def _record(
    job: TrainJob, system: System, device: torch.device, progress: Progress
) -> dict[str, Any]:
    """Return a run's record. Its time and memory include those of the run that it started from."""
    parent = read_result(job.parent) if job.parent else {"seconds": 0, "peak_megabytes": 0}
    on_gpu = device.type == "cuda"
    own = job.settings.models.get(job.settings.model.temporal)
    return {
        **({"role": own.role} if own else {}),
        "seed": job.seed,
        "settings": training_settings(job.settings)
        | {
            "dataset.name": job.settings.dataset.name,
            "dataset.labels": job.settings.dataset.labels,
            **{f"split.{part}": names for part, names in job.songs.items()},
        },
        "started_from": job.parent and job.parent.parent.name,
        **({"start_file": parent["start_file"]} if "start_file" in parent else {}),
        "parameters": system.temporal_size(),
        "total_parameters": system.size(),
        "best_epoch": progress.best_epoch,
        job.task.measure.validation: progress.best_score,
        "steps": progress.steps,
        "seconds": round(parent["seconds"] + progress.seconds, 1),
        "peak_megabytes": max(parent["peak_megabytes"], provenance.peak_megabytes()),
        "versions": provenance.versions("torch", "numpy", "numba", "librosa"),
        "hardware": torch.cuda.get_device_name(device) if on_gpu else provenance.processor(),
        "curve": progress.curve,
    }
