"""Training by gradient descent, resumably."""

import math
import sys
from typing import Any

import numpy as np
import torch

from dcrf_bench.data.mixing import Batch, mix, training_epoch
from dcrf_bench.files import is_damaged
from dcrf_bench.models.system import System
from dcrf_bench.settings.run import TrainingSettings
from dcrf_bench.training.progress import Lesson, Progress
from dcrf_bench.training.weights import load_tensors, save_tensors


def make_optimizer(system: System, training: TrainingSettings) -> torch.optim.Optimizer:
    """Adam. The CRF layers, known by their `transitions`, learn at a rate of their own."""
    layers = [module for module in system.modules() if hasattr(module, "transitions")]
    transitions = {weight: None for layer in layers for weight in layer.parameters()}
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in system.parameters() if weight not in transitions]},
        {"params": list(transitions), "lr": training.lr * training.transition_lr_factor},
    ]
    return torch.optim.Adam(groups, lr=training.lr, weight_decay=training.weight_decay)


def take_step(
    system: System, optimizer: torch.optim.Optimizer, batch: Batch, clip_norm: float | None
) -> float:
    """One update. Returns the loss."""
    loss = system.loss(batch)
    optimizer.zero_grad()
    loss.backward()
    if clip_norm is not None:
        torch.nn.utils.clip_grad_norm_(system.parameters(), clip_norm)
    optimizer.step()
    return loss.item()


def fit(system: System, lesson: Lesson) -> Progress:
    """Train, with a checkpoint at each validation. An existing checkpoint is resumed.

    Each epoch's randomness depends only on the seed and the epoch, so resuming changes no
    number, and all systems see the same mixtures.
    """
    settings, training = lesson.settings, lesson.settings.training
    optimizer = make_optimizer(system, training)
    progress = Progress()
    if lesson.checkpoint.exists() and is_damaged(lesson.checkpoint):
        print(f"{lesson.checkpoint} is damaged, so this run starts again.", file=sys.stderr)
    elif lesson.checkpoint.exists():
        saved = load_tensors(lesson.checkpoint)
        system.load_state_dict(saved["system"])
        optimizer.load_state_dict(saved["optimizer"])
        progress = Progress(**saved["progress"])

    while progress.epoch < training.epochs:
        began = lesson.clock()
        system.train()
        losses = []
        for _ in range(min(training.validate_every, training.epochs - progress.epoch)):
            progress.epoch += 1
            rng = np.random.default_rng([lesson.seed, progress.epoch])
            torch.manual_seed(int(rng.integers(2**31)))
            frame_rate = settings.features.frame_rate
            for mixtures in training_epoch(lesson.train, training, frame_rate, rng):
                batch = mix(mixtures, settings.mixing, lesson.device)
                losses.append(take_step(system, optimizer, batch, training.clip_norm))
                if not math.isfinite(losses[-1]):
                    raise FloatingPointError(f"the loss is {losses[-1]} in epoch {progress.epoch}")
        progress.steps += len(losses)
        progress.validate(system, lesson, float(np.mean(losses)), optimizer.param_groups[0]["lr"])
        waited = progress.epoch - max(progress.best_epoch, progress.last_cut_epoch)
        if waited >= training.plateau_epochs:
            progress.last_cut_epoch = progress.epoch
            for group in optimizer.param_groups:
                group["lr"] *= training.plateau_factor
        progress.seconds += lesson.clock() - began
        state = {"system": system.state_dict(), "optimizer": optimizer.state_dict()}
        save_tensors(lesson.checkpoint, state | {"progress": vars(progress)})
        lesson.report(progress, training.epochs)
    return progress
