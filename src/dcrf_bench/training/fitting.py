"""Training by gradient descent, resumably."""

import math
from typing import Any

import numpy as np
import torch
from torch import nn

from dcrf_bench.training import checkpoints
from dcrf_bench.training.optimizers import make_optimizer, make_schedule
from dcrf_bench.training.progress import Progress, TrainingRun


def take_step(
    system: Any, optimizer: torch.optim.Optimizer, batch: Any, clip_norm: float | None
) -> float:
    """One update. Returns the loss."""
    loss = system.loss(batch)
    optimizer.zero_grad()
    loss.backward()
    if clip_norm is not None:
        torch.nn.utils.clip_grad_norm_(system.parameters(), clip_norm)
    optimizer.step()
    return loss.item()


def only_validate(system: nn.Module, run: TrainingRun) -> Progress:
    """For a system that has nothing to fit."""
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

    while progress.epoch < training.epochs:
        began = run.clock()
        system.train()
        losses = []
        for _ in range(min(training.validate_every, training.epochs - progress.epoch)):
            progress.epoch += 1
            rng = np.random.default_rng([run.seed, progress.epoch])
            torch.manual_seed(int(rng.integers(2**31)))
            for batch in run.data.epoch(rng):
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
