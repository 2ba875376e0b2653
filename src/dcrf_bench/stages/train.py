"""Train one run."""

import sys
import time

import torch
from filelock import FileLock

from dcrf_bench import provenance
from dcrf_bench.data.cache import SongFeatures
from dcrf_bench.files import write_json
from dcrf_bench.models.network import count_parameters
from dcrf_bench.settings.jobs import TrainJob
from dcrf_bench.settings.study import flatten
from dcrf_bench.training.devices import claim_device
from dcrf_bench.training.fitting import Progress, fit
from dcrf_bench.training.weights import save_network

SECONDS_BETWEEN_LINES = 15


class ProgressLines:
    """Lines rather than a bar, because several jobs share the terminal."""

    def __init__(self, job: TrainJob) -> None:
        self.job = job
        self.last_line = -float("inf")

    def __call__(self, progress: Progress) -> None:
        epochs = self.job.settings.training.epochs
        if time.monotonic() - self.last_line < SECONDS_BETWEEN_LINES and progress.epoch < epochs:
            return
        self.last_line = time.monotonic()
        left = progress.seconds * (epochs / progress.epoch - 1)
        print(
            f"{self.job.id}: epoch {progress.epoch}/{epochs}, "
            f"loss {progress.curve[-1]['loss']:.3f}, "
            f"best validation accuracy {progress.best_accuracy:.3f}, {left:.0f} s left",
            file=sys.stderr,
        )


def run(job: TrainJob) -> None:
    # One thread, so that the numbers do not depend on --cores.
    torch.set_num_threads(1)
    commit = provenance.commit()
    train = [SongFeatures.load(path) for path in job.train]
    validation = [SongFeatures.load(path) for path in job.validation]
    # Not an output of the rule, because Snakemake deletes those when a job fails.
    checkpoint = job.output.with_name("checkpoint.pt")
    # A job can outlive the Snakemake that started it, and meet its own successor.
    lock = FileLock(job.output.with_name(".lock"))
    with lock, claim_device(job.device, job.jobs_per_gpu) as device:
        network, progress = fit(
            job.settings, job.seed, train, validation, device, checkpoint, ProgressLines(job)
        )
        save_network(network, job.weights)
        record = {
            "seed": job.seed,
            "settings": {
                key: value
                for key, value in flatten(job.settings).items()
                if not key.startswith(("evaluation.", "split.", "dataset."))
            }
            | {
                "dataset.name": job.settings.dataset.name,
                "dataset.labels": job.settings.dataset.labels,
                "split.train": [song.song for song in train],
                "split.validation": [song.song for song in validation],
            },
            "parameters": count_parameters(network.temporal),
            "total_parameters": count_parameters(network),
            "best_epoch": progress.best_epoch,
            "validation_accuracy": progress.best_accuracy,
            "steps": progress.steps,
            "seconds": round(progress.seconds, 1),
            "commit": commit,
            "versions": provenance.versions("torch", "numpy", "numba", "librosa"),
            "hardware": (
                torch.cuda.get_device_name(device)
                if device.type == "cuda"
                else provenance.processor()
            ),
            "curve": progress.curve,
        }
        write_json(job.output, record)
        checkpoint.unlink()
