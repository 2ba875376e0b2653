"""Training by gradient descent, resumably."""

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

from dcrf_bench.training import checkpoints
from dcrf_bench.training.optimizers import make_optimizer, make_schedule
from dcrf_bench.training.progress import Progress, TrainingData, TrainingRun


def seed_everything(seed: int) -> None:
    """Seed each global generator that a user's model may draw from."""
    for set_seed in (random.seed, np.random.seed, torch.manual_seed):
        set_seed(seed)


def take_step(
    system: Any, optimizer: torch.optim.Optimizer, batch: Any, clip_norm: float | None
) -> float:
    """Make one update, and return the loss."""
    loss = system.loss(batch)
    optimizer.zero_grad()
    loss.backward()
    if clip_norm is not None:
        torch.nn.utils.clip_grad_norm_(system.parameters(), clip_norm)
    optimizer.step()
    return loss.item()


def only_validate(system: nn.Module, run: TrainingRun) -> Progress:
    """Validate a system that has nothing to fit."""
    progress = Progress()
    progress.validate(system, run)
    return progress


def fit(system: nn.Module, run: TrainingRun) -> Progress:
    """Train, with a checkpoint at each validation. An existing checkpoint is resumed.

    Each epoch's randomness depends only on the seed and the epoch, so resuming changes no
    number, and all systems see the same batches.
    """
    training = run.settings.training
    progress, saved = checkpoints.resume(run, system)
    optimizer = make_optimizer(system, training)
    schedule = make_schedule(system, optimizer, run)
    if saved:
        schedule.catch_up(progress)
        optimizer.load_state_dict(saved["optimizer"])

    epochs = _epochs_after(progress.epoch, run)
    while progress.epoch < training.epochs:
        began = run.clock()
        system.train()
        losses = []
        for _ in range(min(training.validate_every, training.epochs - progress.epoch)):
            progress.epoch += 1
            seed, batches = next(epochs)
            torch.manual_seed(seed)
            for batch in batches:
                losses.append(take_step(system, optimizer, batch, training.clip_norm))
                if not math.isfinite(losses[-1]):
                    raise FloatingPointError(f"the loss is {losses[-1]} in epoch {progress.epoch}")
                schedule.after_step()
            schedule.after_epoch()
        progress.steps += len(losses)
        rate = float(optimizer.param_groups[0]["lr"])
        progress.validate(system, run, float(np.mean(losses)), rate)
        schedule.after_validation(progress)
        progress.seconds += run.clock() - began
        checkpoints.save(run, system, progress, optimizer=optimizer.state_dict())
        run.report(progress, training.epochs)
    return progress


def fine_tuning(run: TrainingRun, **loop: Any) -> TrainingRun:
    """Return the run with other training settings, and with batches that it has not begun with."""
    training = run.settings.training.model_copy(update=loop)
    settings = run.settings.model_copy(update={"training": training})
    return replace(run, settings=settings, seed=run.seed + 2**32)


class _Epochs(Dataset[tuple[int, Iterable[Any]]]):
    """Each epoch's seed for torch, and its batches. No epoch depends on another."""

    def __init__(self, data: TrainingData, seed: int, whole: bool) -> None:
        self.data, self.seed, self.whole = data, seed, whole

    def __getitem__(self, epoch: int) -> tuple[int, Iterable[Any]]:
        rng = np.random.default_rng([self.seed, epoch])
        seed, batches = int(rng.integers(2**31)), self.data.epoch(rng)
        return seed, list(batches) if self.whole else batches


def _epochs_after(done: int, run: TrainingRun) -> Iterator[tuple[int, Iterable[Any]]]:
    """Yield the epochs to come. Each worker makes a whole one, so their count moves no number."""
    left = range(done + 1, run.settings.training.epochs + 1)
    workers = min(run.workers, len(left)) * run.data.made_ahead
    epochs = _Epochs(run.data, run.seed, whole=bool(workers))
    if not workers:
        return map(epochs.__getitem__, left)
    ahead = DataLoader(
        epochs, None, sampler=left, num_workers=workers, collate_fn=tuple, prefetch_factor=1
    )
    return iter(ahead)
