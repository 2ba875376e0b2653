"""Training one network, resumably."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.data.cache import INACTIVE, SongFeatures
from dcrf_bench.data.mixing import Batch, mix, training_epoch
from dcrf_bench.files import replacing
from dcrf_bench.models.network import Network
from dcrf_bench.settings.catalogue import TEMPORAL_MODULES
from dcrf_bench.settings.run import RunSettings
from dcrf_bench.training.scoring import accuracy, count_frames


@dataclass
class Progress:
    """How far a run has come, and its best model so far."""

    epoch: int = 0
    steps: int = 0
    seconds: float = 0.0
    best_epoch: int = 0
    best_accuracy: float = -1.0
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    last_cut_epoch: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)


def make_optimizer(network: Network, settings: RunSettings) -> torch.optim.Optimizer:
    training = settings.training
    reads = TEMPORAL_MODULES[settings.model.temporal].reads
    factor = training.transition_lr_factor if "training.transition_lr_factor" in reads else 1
    groups: list[dict[str, Any]] = [
        {"params": list(network.front_end.parameters())},
        {"params": list(network.temporal.parameters()), "lr": training.lr * factor},
    ]
    return torch.optim.Adam(groups, lr=training.lr, weight_decay=training.weight_decay)


def take_step(
    network: Network, optimizer: torch.optim.Optimizer, batch: Batch, clip_norm: float | None
) -> float:
    """One update on the cross-entropy of the active frames. Returns that loss."""
    log_probabilities = network(batch.spectra, batch.lengths).flatten(0, 1)
    classes = batch.classes.flatten()
    total = torch.nn.functional.nll_loss(
        log_probabilities, classes, ignore_index=INACTIVE, reduction="sum"
    )
    loss = total / (classes != INACTIVE).sum().clamp(min=1)
    optimizer.zero_grad()
    loss.backward()
    if clip_norm is not None:
        torch.nn.utils.clip_grad_norm_(network.parameters(), clip_norm)
    optimizer.step()
    return loss.item()


def fit(
    settings: RunSettings,
    seed: int,
    train: Sequence[SongFeatures],
    validation: Sequence[SongFeatures],
    device: torch.device,
    checkpoint: Path,
    report: Callable[[Progress], None] = lambda progress: None,
) -> tuple[Network, Progress]:
    """Train, and return the network of the best validated epoch.

    A checkpoint is written at each validation, and an existing one is resumed. Each epoch's
    randomness depends only on the seed and the epoch, so resuming changes no number, and all
    temporal modules see the same mixtures.
    """
    training = settings.training
    torch.manual_seed(seed)
    network = Network(settings.features, settings.model).to(device)
    optimizer = make_optimizer(network, settings)
    progress = Progress()
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        network.load_state_dict(saved["network"])
        optimizer.load_state_dict(saved["optimizer"])
        progress = Progress(**saved["progress"])

    while progress.epoch < training.epochs:
        began = time.perf_counter()
        network.train()
        losses = []
        for _ in range(min(training.validate_every, training.epochs - progress.epoch)):
            progress.epoch += 1
            rng = np.random.default_rng([seed, progress.epoch])
            torch.manual_seed(int(rng.integers(2**31)))
            for mixtures in training_epoch(train, training, settings.features.frame_rate, rng):
                batch = mix(mixtures, settings.mixing, device)
                losses.append(take_step(network, optimizer, batch, training.clip_norm))
                if not math.isfinite(losses[-1]):
                    raise FloatingPointError(f"training diverged in epoch {progress.epoch}")
        counts = count_frames(network, validation, training.validation_sir_db, settings.mixing)
        progress.steps += len(losses)
        progress.curve.append(
            {
                "epoch": progress.epoch,
                "step": progress.steps,
                "loss": float(np.mean(losses)),
                "validation_accuracy": accuracy(counts),
                "lr": optimizer.param_groups[0]["lr"],
            }
        )
        if accuracy(counts) > progress.best_accuracy:
            progress.best_accuracy, progress.best_epoch = accuracy(counts), progress.epoch
            progress.best_weights = copy.deepcopy(network.state_dict())
        waited = progress.epoch - max(progress.best_epoch, progress.last_cut_epoch)
        if waited >= training.plateau_epochs:
            progress.last_cut_epoch = progress.epoch
            for group in optimizer.param_groups:
                group["lr"] *= training.plateau_factor
        progress.seconds += time.perf_counter() - began
        with replacing(checkpoint) as scratch:
            state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save(state | {"progress": vars(progress)}, scratch)
        report(progress)

    network.load_state_dict(progress.best_weights)
    return network, progress
